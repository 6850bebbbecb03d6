"""JSON with one case to a line, so that a diff of the values can be read."""

import json
from collections.abc import Iterable, Mapping


def listed(cases: Iterable[object]) -> str:
    lines = (json.dumps(case, separators=(",", ":")) for case in cases)
    return "[\n" + ",\n".join(lines) + "\n]"


def grouped(groups: Mapping[str, Iterable[object]]) -> str:
    blocks = (f"{json.dumps(name)}:{listed(cases)}" for name, cases in groups.items())
    return "{" + ",\n".join(blocks) + "}"
