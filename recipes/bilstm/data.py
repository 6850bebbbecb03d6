"""Labelled files as words: CoNLL-U for a tagger, any table for a classifier."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import labelled
from labelled import InputError

from . import words


@dataclass(frozen=True)
class Example:
    words: list[str]
    labels: list[str]  # one for the text, or one for each word


@dataclass(frozen=True)
class Dataset:
    examples: list[Example]
    tagging: bool
    layout: str  # how the file was read, for the user to check


def read(path: Path, text: str | None, label: str | None) -> Dataset:
    """Read a file. text and label are columns, by name or by number from 1."""
    with labelled.reading(path) as content:
        lines = (s for s in content.split("\n") if s.strip() and s[0] != "#")
        token_line = re.match(r"1(-\d+)?(\t[^\t]+){9}$", next(lines, ""))
        if path.suffix.lower() == ".conllu" or token_line:
            if sentences := list(read_conllu(content)):
                return Dataset(sentences, True, "CoNLL-U")
            raise InputError(labelled.NO_LABELS)
        table = labelled.parse(content, path.suffix, [text] if text else [], label)
    examples = [
        Example(words.split(table.texts(row)[0]), [table.label(row)])
        for row in table.rows
    ]
    return Dataset(examples, False, table.layout)


def read_conllu(content: str) -> Iterator[Example]:
    sentence = Example([], [])
    for number, line in enumerate([*content.split("\n"), ""], 1):
        fields = line.split("\t")
        if not line.strip():
            if sentence.words:
                yield sentence
            sentence = Example([], [])
        elif line.startswith("#"):
            continue
        elif len(fields) != 10 or not re.fullmatch(r"\d+([-.]\d+)?", fields[0]):
            raise InputError(
                f"line {number} is not CoNLL-U; "
                "a word's line needs 10 fields between tabs, the first its number"
            )
        elif fields[0].isdigit():  # neither a range nor an empty node
            if fields[3] in ("", "_"):
                raise InputError(f"line {number} has no UPOS tag; fill in field 4")
            sentence.words.append(fields[1])
            sentence.labels.append(fields[3])
