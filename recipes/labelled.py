"""Readers of labelled files: CSV, TSV, text;label, fastText and JSON Lines."""

import csv
import io
import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

TEXT_NAMES = ["text", "sentence", "review", "content", "tweet"]
LABEL_NAMES = ["label", "class", "target", "sentiment", "category"]
FASTTEXT = "__label__"
NO_LABELS = "no row has a label; name a file with labelled texts"

Row = tuple[int, list[str]]  # a line number and the fields that start there


class InputError(Exception):
    """A fault that the user can mend. The message says how."""


@dataclass(frozen=True)
class Table:
    """The labelled rows of a file, with all their columns."""

    columns: list[str]
    rows: list[list[str]]
    text_at: list[int]
    label_at: int
    layout: str  # how the file was read, for the user to check

    def texts(self, row: list[str]) -> list[str]:
        return [row[at] for at in self.text_at]

    def label(self, row: list[str]) -> str:
        return row[self.label_at].strip().removeprefix(FASTTEXT)


@contextmanager
def reading(path: Path) -> Iterator[str]:
    """Give a file's text, and put its name before any fault found in it."""
    try:
        content = decode(path.read_bytes())
        if not content.strip():
            raise InputError("the file is empty; name one with labelled texts")
        yield content
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def parse(content: str, suffix: str, text: list[str], label: str | None) -> Table:
    """Read a table. text and label are columns, by name or by number from 1."""
    lines = [(n, s) for n, s in enumerate(content.split("\n"), 1) if s.strip()]
    return read_table(split_rows(content, lines, suffix), text, label)


def list_classes(labels: Iterable[str]) -> list[str]:
    """Return the training labels in order, after checking that they are classes."""
    counts = Counter(labels)
    names = sorted(counts, key=lambda s: (int(s) if s.isdecimal() else math.inf, s))
    if len(names) < 2:
        raise InputError(f"--train has only the label {names[0]}; give two or more")
    if len(names) > max(20, counts.total() / 2):
        raise InputError(
            f"--train has {len(names)} different labels, such as {names[0][:40]!r}; "
            "name the column of classes with --label"
        )
    return names


def decode(data: bytes) -> str:
    utf16 = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    try:
        content = data.decode("utf-16" if utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not UTF-8; save the file as UTF-8") from None
    return content.replace("\r\n", "\n").replace("\r", "\n")


def split_rows(content: str, lines: list[tuple[int, str]], suffix: str) -> list[Row]:
    """Split a file into fields. Formats that name their fields get a header row."""
    first = lines[0][1]
    if first.lstrip().startswith("{"):
        return split_json(lines)
    if first.startswith(FASTTEXT):
        return [(0, ["label", "text"]), *(split_fasttext(*line) for line in lines)]
    if suffix.lower() != ".csv" and "\t" in first:
        rows = [(number, line.split("\t")) for number, line in lines]
        even = all(len(fields) == len(rows[0][1]) for _, fields in rows)
        # Most TSV has no quoting, and there a stray quote must not swallow lines.
        return rows if even or '\t"' not in content else split_quoted(content, "\t")
    if all(re.search(r';[^;,"]{1,40}$', line) for _, line in lines):
        if suffix.lower() == ".csv" or all(line.count(";") > 1 for _, line in lines):
            return split_quoted(content, ";")
        return [(number, line.rsplit(";", 1)) for number, line in lines]
    if all(re.match(r"-?\d+ ", line) for _, line in lines):
        return [(number, line.split(" ", 1)) for number, line in lines]
    return split_quoted(content, next((d for d in ",\t;" if d in first), ","))


def split_fasttext(number: int, line: str) -> Row:
    label, text = [*line.split(None, 1), ""][:2]
    if not label.startswith(FASTTEXT) or text.startswith(FASTTEXT):
        raise InputError(f"line {number} must start with exactly one {FASTTEXT}NAME")
    return number, [label, text]


def split_json(lines: list[tuple[int, str]]) -> list[Row]:
    records = []
    for number, line in lines:
        try:
            record = json.loads(line)
        except json.JSONDecodeError:
            record = None
        if not isinstance(record, dict):
            raise InputError(f"line {number} is no JSON object; write one on each line")
        records.append((number, record))
    keys = list(dict.fromkeys(key for _, record in records for key in record))
    rows = [(n, [json_field(r.get(key)) for key in keys]) for n, r in records]
    return [(0, keys), *rows]


def json_field(value: object) -> str:
    if isinstance(value, str):
        return re.sub("[\ud800-\udfff]", "\ufffd", value)  # half of a cut emoji
    return "" if value is None else json.dumps(value)


def split_quoted(content: str, delimiter: str) -> list[Row]:
    csv.field_size_limit(len(content))
    reader = csv.reader(io.StringIO(content), delimiter=delimiter, strict=True)
    rows, start = [], 1
    try:
        for fields in reader:
            if any(field.strip() for field in fields):
                rows.append((start, fields))
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {start}: {error}; check its quotes") from None
    return rows


def read_table(rows: list[Row], text: list[str], label: str | None) -> Table:
    if len(rows) < 2 or len(rows[0][1]) < 2:
        raise InputError("there must be two rows or more, each with a text and a label")
    first = [field.strip().lower() for field in rows[0][1]]
    for number, fields in rows:
        if len(fields) != len(first):
            raise InputError(
                f"line {number} has {len(fields)} fields and the first row has "
                f"{len(first)}; quote any text that holds the separator"
            )
    named = [c.lower() for c in (*text, label) if c and not c.isdigit()]
    headed = rows[0][0] == 0 or bool({*named, *TEXT_NAMES, "label"} & {*first})
    header, body = (first, rows[1:]) if headed else ([], rows)
    named_texts = [find_column("--text", c, [], header, len(first)) for c in text]
    usual_text = find_column("--text", None, TEXT_NAMES, header, len(first))
    text_at = named_texts[0] if text else usual_text
    label_at = find_column("--label", label, LABEL_NAMES, header, len(first))
    if len(first) == 2:
        if text_at is None and label_at is None:
            text_at = max((0, 1), key=lambda i: len({f[i] for _, f in body}))
        if text_at is not None and label_at is None:
            label_at = 1 - text_at
        if label_at is not None and text_at is None:
            text_at = 1 - label_at
    if text_at is None or label_at is None or text_at == label_at:
        raise InputError(
            f"cannot tell the text and the label among {[f[:30] for f in first]}; "
            "give --text and --label, each a column's name or its number from 1"
        )
    texts = [text_at, *(at for at in named_texts[1:] if at is not None)]
    numbers = " and ".join(str(at + 1) for at in texts)
    layout = f"text in column {numbers}, label in column {label_at + 1}"
    later = {fields[label_at] for _, fields in body[1:]}
    # A label that no later row has, where labels recur often, is a column's name.
    if not headed and body[0][1][label_at] not in later and len(body) > 4 * len(later):
        headed, body = True, body[1:]
        layout += ", first row taken for a header"
    kept = [f for _, f in body if f[label_at].strip().removeprefix(FASTTEXT)]
    if not kept:
        raise InputError(NO_LABELS)
    if skipped := len(body) - len(kept):
        layout += f", {skipped} rows without a label left out"
    columns = [name.strip() for name in rows[0][1]]
    if not headed or len(set(columns)) < len(columns):
        roles = {text_at: "text", label_at: "label"}
        columns = [roles.get(at, f"column_{at + 1}") for at in range(len(first))]
    return Table(columns, kept, texts, label_at, layout)


def find_column(
    flag: str, given: str | None, usual: list[str], header: list[str], count: int
) -> int | None:
    if given is None:
        return next((header.index(name) for name in usual if name in header), None)
    if given.lower() in header:
        return header.index(given.lower())
    if given.isdecimal() and 1 <= int(given) <= count:
        return int(given) - 1
    names = f", or one of {', '.join(header)}" if header else ""
    raise InputError(f"{flag} {given} is no column; give 1 to {count}{names}")
