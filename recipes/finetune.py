#!/usr/bin/env python3
"""Fine-tune a transformer as a classifier, and save it as a folder that calgrid reads.

Rows that are held out of training go to val.jsonl in that folder: name it as a task's
`val`. The same command resumes a run that was stopped, and skips one that is finished.
"""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path

from command import count, exit_status, positive
from labelled import InputError
from transformer import data

RECORD = "finetune.json"
RECORD_FORMAT = 1
CHECKPOINT = "finetune-checkpoint.pt"
# The flags that decide the weights, besides the data.
DECISIVE = [
    "model",
    "seed",
    "epochs",
    "batch_size",
    "learning_rate",
    "max_length",
    "join",
]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--model", required=True, help="a folder, or OWNER/NAME on the Hub")
    add(
        "--train",
        required=True,
        metavar="DATA",
        help="a labelled file, or hf:OWNER/NAME[:CONFIG] for a Hub data set's train",
    )
    add("--holdout", type=count, required=True, metavar="N", help="rows of val.jsonl")
    add("--out", type=Path, required=True, metavar="DIR", help="the model's folder")
    add("--text", metavar="A[,B]", help="a column or a pair, by name or number from 1")
    add("--join", metavar="TEXT", help="makes the text columns one text")
    add("--label", metavar="COLUMN", help="by name, or by number from 1")
    add("--limit", type=count, metavar="N", help="train on only this many rows")
    add("--device", default="auto", help="auto (the default), cpu or cuda:N")
    add("--threads", type=count, metavar="N", help="of the CPU (default: all)")
    numbers: list[tuple[str, Callable[[str], float], float, str]] = [
        ("--seed", int, 1, "of the new weights, the order and dropout"),
        ("--epochs", count, 1, "passes over the rows"),
        ("--batch-size", count, 32, "texts in a step"),
        ("--learning-rate", positive, 5e-5, "of AdamW, at its peak"),
        ("--max-length", count, 128, "tokens that a text is cut to"),
        ("--save-seconds", positive, 300, "between checkpoints"),
    ]
    for flag, kind, default, meaning in numbers:
        meaning += " (default: %(default)s)"
        add(flag, type=kind, default=default, metavar="N", help=meaning)
    args = parser.parse_args()
    args.model = args.model.removeprefix(data.HUB)
    args.text = args.text.split(",") if args.text else []
    if len(args.text) > 2 and args.join is None:
        parser.error("--text takes one column or two; give --join to make more one")
    return args


def write(path: Path, content: str) -> None:
    partial = path.with_suffix(".partial")
    partial.write_text(content, encoding="utf-8")
    partial.replace(path)


def is_finished(out: Path, settings: dict[str, object]) -> bool:
    """Check that out is new or this run's own, since its files will be replaced."""
    if not (out / RECORD).exists():
        if out.exists() and any(p.suffix != ".partial" for p in out.iterdir()):
            raise InputError(f"{out} holds other files; choose another --out")
        return False
    try:
        record = json.loads((out / RECORD).read_text(encoding="utf-8"))
    except ValueError:
        record = None
    if not isinstance(record, dict) or record.get("format") != RECORD_FORMAT:
        raise InputError(f"{out / RECORD} has another format; choose another --out")
    changed = [name for name in settings if record.get(name) != settings[name]]
    if changed and (record.get("finished") or (out / CHECKPOINT).exists()):
        raise InputError(
            f"{out} holds a run with other values for {', '.join(changed)} "
            f"(see {RECORD}); choose another --out, or delete that folder"
        )
    return bool(record.get("finished"))


def run(args: argparse.Namespace) -> None:
    table, classes = data.read(args.train, args.text, args.label)
    if not args.text:
        data.refuse_half_a_text(table)
    corpus = data.divide(table, classes, args.holdout, args.limit)
    sizes = f"{len(corpus.train)} rows to train on, {len(corpus.held_out)} held out"
    print(f"{args.train}: {sizes}; {table.layout}", file=sys.stderr)
    print(f"labels: {', '.join(classes)}", file=sys.stderr)
    settings = {name: getattr(args, name) for name in DECISIVE}
    settings["data"] = corpus.digest()
    if is_finished(args.out, settings):
        print(f"{args.out}: already trained")
        return

    def record(finished: bool) -> None:
        content = {"format": RECORD_FORMAT, **settings, "finished": finished}
        write(args.out / RECORD, json.dumps(content, indent=2) + "\n")

    args.out.mkdir(parents=True, exist_ok=True)
    record(finished=False)
    # PyTorch takes seconds to load, so --help and bad files are answered first.
    from transformer.model import train

    train(args, corpus, args.out / CHECKPOINT)
    write(args.out / "val.jsonl", corpus.held_out_lines())
    record(finished=True)
    (args.out / CHECKPOINT).unlink(missing_ok=True)
    (args.out / CHECKPOINT).with_suffix(".partial").unlink(missing_ok=True)
    print(f"{args.out}: trained; use {args.out / 'val.jsonl'} as val")


if __name__ == "__main__":
    sys.exit(exit_status(lambda: run(parse_arguments())))
