"""Reads and tokenizes sets of texts, with no need of PyTorch or transformers."""

import csv
import json
from pathlib import Path

from tokenizers import BertWordPieceTokenizer, Tokenizer

# One text, or the two of a pair.
Row = tuple[str, ...]
# A row's token ids, and their segment ids.
Tokens = tuple[tuple[int, ...], tuple[int, ...]]


def read_set(path: Path) -> tuple[list[Row], list[int]]:
    """Read CSV with a header, whose last column is the index of the true class."""
    with path.open(encoding="utf-8", newline="") as file:
        _, *records = csv.reader(file)
    return [tuple(r[:-1]) for r in records], [int(r[-1]) for r in records]


def read_config(model: Path, name: str = "config.json") -> dict:
    return json.loads((model / name).read_text(encoding="utf-8"))


class Encoder:
    """A checkpoint's tokenizer. It cuts rows to the model's limit, and pads none."""

    def __init__(self, model: Path) -> None:
        settings = read_config(model, "tokenizer_config.json")
        if (model / "tokenizer.json").exists():
            self.tokenizer = Tokenizer.from_file(str(model / "tokenizer.json"))
        else:
            self.tokenizer = BertWordPieceTokenizer(
                str(model / "vocab.txt"), lowercase=settings.get("do_lower_case", True)
            )
        positions = read_config(model)["max_position_embeddings"]
        limit = min(positions, settings.get("model_max_length", positions))
        self.tokenizer.enable_truncation(limit)
        self.tokenizer.no_padding()

    def encode(self, rows: list[Row]) -> list[Tokens]:
        inputs = [row if len(row) == 2 else row[0] for row in rows]
        encodings = self.tokenizer.encode_batch(inputs)
        return [(tuple(e.ids), tuple(e.type_ids)) for e in encodings]
