#!/usr/bin/env python3
"""Train a hashed-word BiLSTM and save it as a folder that calgrid reads.

A CoNLL-U file gives a tagger of UPOS tags. CSV, TSV, text;label, fastText and JSON
Lines files give a classifier. The epoch with the best accuracy on --val is kept.
"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from bilstm import data
from command import count, exit_status, positive, share
from labelled import InputError, list_classes


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--train", type=Path, required=True, metavar="FILE", help="labelled data")
    add("--val", type=Path, required=True, metavar="FILE", help="picks the epoch")
    add("--out", type=Path, required=True, metavar="DIR", help="the model's folder")
    add("--text", metavar="COLUMN", help="by name, or by number from 1")
    add("--label", metavar="COLUMN", help="by name, or by number from 1")
    add("--chars", action="store_true", help="add character-level embeddings")
    add(
        "--lowercase",
        action=argparse.BooleanOptionalAction,
        help="hash A to Z as a to z (default: for classifiers, not for taggers)",
    )
    numbers: list[tuple[str, Callable[[str], float], float, str]] = [
        ("--seed", int, 1, "of the weights, the order and dropout"),
        ("--epochs", count, 12, "passes over --train"),
        ("--batch-size", count, 32, "texts in a step"),
        ("--buckets", count, 1 << 17, "rows that words are hashed into"),
        ("--embedding-size", count, 64, "numbers for a word"),
        ("--hidden-size", count, 64, "of each direction of the LSTM"),
        ("--char-embedding-size", count, 24, "numbers for a character"),
        ("--char-hidden-size", count, 32, "of each direction of the character LSTM"),
        ("--dropout", share, 0.3, "before and after the LSTM"),
        ("--embedding-std", positive, 0.1, "spread of the initial word embeddings"),
        ("--learning-rate", positive, 0.003, "of Adam"),
        ("--embedding-learning-rate", positive, 0.01, "for the word embeddings"),
        ("--threads", count, 1, "of the CPU"),
    ]
    for flag, kind, default, meaning in numbers:
        meaning += " (default: %(default)s)"
        add(flag, type=kind, default=default, metavar="N", help=meaning)
    return parser.parse_args()


def read(path: Path, args: argparse.Namespace) -> data.Dataset:
    dataset = data.read(path, args.text, args.label)
    print(f"{path}: {len(dataset.examples)} texts; {dataset.layout}", file=sys.stderr)
    return dataset


def list_labels(train: data.Dataset, val: data.Dataset) -> list[str]:
    """Return the training labels in order, after checking them against --val."""
    labels = list_classes(label for e in train.examples for label in e.labels)
    val_labels = {label for e in val.examples for label in e.labels}
    unknown = sorted(val_labels - set(labels))
    if len(unknown) == len(val_labels):
        raise InputError(
            f"--val has the labels {unknown[:10]} and --train has {labels[:10]}; "
            "spell them alike"
        )
    if unknown:
        message = f"--train lacks the labels {unknown[:10]}; they count as wrong"
        print(f"warning: {message}", file=sys.stderr)
    return labels


def run(args: argparse.Namespace) -> None:
    train, val = read(args.train, args), read(args.val, args)
    if train.tagging != val.tagging:
        raise InputError("only one of --train and --val is CoNLL-U; give two of a kind")
    labels = list_labels(train, val)
    print(f"labels: {', '.join(labels)}", file=sys.stderr)
    config_file = args.out / "config.json"
    if config_file.exists() and b"calgrid-bilstm" not in config_file.read_bytes():
        raise InputError(f"{args.out} holds another kind of model; change --out")
    args.out.mkdir(parents=True, exist_ok=True)

    # PyTorch takes seconds to load, so --help and bad files are answered first.
    import torch
    from bilstm.network import Config, Network
    from bilstm.training import Schedule, fit

    torch.set_num_threads(args.threads)
    torch.set_flush_denormal(True)  # fading gradients are slow on a CPU otherwise
    torch.manual_seed(args.seed)
    config = Config(
        task="tagging" if train.tagging else "classification",
        buckets=args.buckets,
        lowercase=not train.tagging if args.lowercase is None else args.lowercase,
        embedding_size=args.embedding_size,
        hidden_size=args.hidden_size,
        char_embedding_size=args.char_embedding_size if args.chars else 0,
        char_hidden_size=args.char_hidden_size if args.chars else 0,
    )
    schedule = Schedule(
        epochs=args.epochs,
        batch_size=args.batch_size,
        learning_rate=args.learning_rate,
        embedding_learning_rate=args.embedding_learning_rate,
        seed=args.seed,
    )
    network = Network(config, labels, args.dropout, args.embedding_std)
    epoch, accuracy = fit(network, train.examples, val.examples, schedule)
    network.save(args.out)
    print(f"{args.out}: kept epoch {epoch}, validation accuracy {accuracy:.4f}")


if __name__ == "__main__":
    sys.exit(exit_status(lambda: run(parse_arguments())))
