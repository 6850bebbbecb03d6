"""What a run of run.py measured: spreads over rounds, and the JSON record."""

import json
import platform
import statistics
import subprocess
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

LIBRARIES = ["numpy", "onnxruntime", "scipy", "tokenizers", "torch", "transformers"]


class Spread:
    """One figure's values over the rounds. Checks use the median."""

    def __init__(self, values: Iterable[float]) -> None:
        self.values = list(values)
        self.median = statistics.median(self.values)

    def show(self, form: str = ".2f") -> str:
        least, most = min(self.values), max(self.values)
        return f"{self.median:{form}} ({least:{form}} to {most:{form}})"


def ratios(above: Iterable[float], below: Iterable[float]) -> Spread:
    """Divide within each round, so that the machine's drift between rounds cancels."""
    return Spread(a / b for a, b in zip(above, below, strict=True))


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().split("\n\n")[0].splitlines() if info.exists() else []
    found = {key.strip(): value for key, _, value in (s.partition(": ") for s in lines)}
    if "model name" not in found:
        return platform.processor() or platform.machine()
    family = f"family {found.get('cpu family')}, model {found.get('model')}"
    return f"{found['model name']} ({family})"


def describe_machine(calgrid: Path, threads: int) -> dict[str, object]:
    version = subprocess.check_output([calgrid, "version"], text=True).strip()
    installed = {d.name: d.version for d in metadata.distributions()}
    return {
        "processor": processor(),
        "threads": threads,
        "system": platform.platform(),
        "calgrid": version,
        "python": platform.python_version(),
        **{name: installed.get(name) for name in LIBRARIES},
    }


class Record:
    """Rewrites the file at each result, so that a stopped run keeps its figures."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.content: dict[str, object] = {"format": 1}

    def add(self, key: str, value: object) -> None:
        self.content[key] = value
        if self.path:
            text = json.dumps(self.content, indent=2, default=vars)
            self.path.write_text(text + "\n", encoding="utf-8")
