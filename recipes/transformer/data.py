"""The rows to train on, from a file or the Hub, and the rows that are held out."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import labelled
from labelled import InputError, Table

HUB = "hf:"
# Columns that a sweep reads together unasked, and the flags that do the same here.
PARTNERS = {
    ("question", "sentence"): "--text question,sentence",
    ("title", "content"): "--text title,content --join ' '",
}


@dataclass(frozen=True)
class Corpus:
    table: Table
    classes: list[str]
    train: list[list[str]]
    held_out: list[list[str]]

    def held_out_lines(self) -> str:
        """Keep every column, so that one `text` and `label` read val and test alike."""
        records = (dict(zip(self.table.columns, r, strict=True)) for r in self.held_out)
        return "".join(json.dumps(r, ensure_ascii=False) + "\n" for r in records)

    def digest(self) -> str:
        rows = [[*self.table.texts(r), self.table.label(r)] for r in self.train]
        return hash_of([self.classes, rows, self.held_out])


def hash_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def read(source: str, text: list[str], label: str | None) -> tuple[Table, list[str]]:
    """Return the rows of a file or of hf:OWNER/NAME[:CONFIG], and their classes."""
    if source.startswith(HUB):
        return read_hub(source, text, label)
    path = Path(source)
    with labelled.reading(path) as content:
        table = labelled.parse(content, path.suffix, text, label)
    return table, labelled.list_classes(map(table.label, table.rows))


def refuse_half_a_text(table: Table) -> None:
    """Stop a guess at the text that would train on less than a sweep will test."""
    names = [name.lower() for name in table.columns]
    for (first, second), flags in PARTNERS.items():
        if first in names and names[table.text_at[0]] == second:
            raise InputError(
                f"--train has both {first} and {second}; give {flags}, "
                f"or --text {second} for that column alone"
            )


def read_hub(
    source: str, text: list[str], label: str | None
) -> tuple[Table, list[str]]:
    import datasets

    name, _, config = source.removeprefix(HUB).partition(":")
    try:
        split = datasets.load_dataset(name, config or None, split="train")
        names = {
            column: feature.names
            for column, feature in split.features.items()
            if isinstance(feature, datasets.ClassLabel)
        }

        def field(column: str, value: object) -> str:
            if column in names and isinstance(value, int):
                return names[column][value] if value >= 0 else ""
            return labelled.json_field(value)

        rows = [
            (number, [field(*item) for item in record.items()])
            for number, record in enumerate(split, 1)
        ]
        table = labelled.read_table([(0, split.column_names), *rows], text, label)
    except (OSError, ValueError) as error:
        remedy = f"check the name, written {HUB}OWNER/NAME[:CONFIG], or give a file"
        raise InputError(f"{source}: {error}; {remedy}") from None
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    classes = names.get(table.columns[table.label_at])
    return table, classes or labelled.list_classes(map(table.label, table.rows))


def divide(table: Table, classes: list[str], holdout: int, limit: int | None) -> Corpus:
    """Hold rows out by a hash of their text, whatever the seed or the rows' order.

    Models trained with any seed so share one validation set. Copies of a held-out text
    are not trained on.
    """
    ranked = sorted(table.rows, key=lambda row: (hash_of(table.texts(row)), row))
    held_out = ranked[:holdout]
    seen = {tuple(table.texts(row)) for row in held_out}
    train = [row for row in ranked[holdout:] if tuple(table.texts(row)) not in seen]
    if not train:
        raise InputError(
            f"--holdout {holdout} leaves none of {len(ranked)} rows to train on; "
            "lower it"
        )
    return Corpus(table, classes, train[:limit], held_out)
