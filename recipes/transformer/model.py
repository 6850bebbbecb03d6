"""From a pretrained checkpoint to a saved classifier."""

import argparse
from pathlib import Path

import torch
from labelled import InputError
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils import logging

from .data import Corpus
from .training import Schedule, fit, plan_batches


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    cards = [f"cuda:{i}" for i in range(torch.cuda.device_count())]
    if name != "cpu" and name not in cards and not (name == "cuda" and cards):
        found = ", ".join(["cpu", *cards])
        raise InputError(f"--device {name} is not there; PyTorch finds {found}")
    return torch.device(name)


def train(args: argparse.Namespace, corpus: Corpus, checkpoint: Path) -> None:
    device = choose_device(args.device)
    if args.threads:
        torch.set_num_threads(args.threads)
    torch.set_flush_denormal(True)  # fading gradients are slow on a CPU otherwise
    torch.manual_seed(args.seed)
    logging.set_verbosity_error()  # a new classifier is no cause for a warning here
    logging.disable_progress_bar()
    index = {name: i for i, name in enumerate(corpus.classes)}
    try:
        tokenizer = AutoTokenizer.from_pretrained(args.model)
        model = AutoModelForSequenceClassification.from_pretrained(
            args.model,
            id2label=dict(enumerate(corpus.classes)),
            label2id=index,
            problem_type="single_label_classification",
            ignore_mismatched_sizes=True,
            dtype=torch.float32,
        )
    except (OSError, ValueError) as error:
        raise InputError(f"--model {args.model}: {error}") from None

    texts = [corpus.table.texts(row) for row in corpus.train]
    if args.join is not None:
        texts = [[args.join.join(parts)] for parts in texts]
    # Saved with the tokenizer, this is also where calgrid cuts texts by default.
    tokenizer.model_max_length = min(args.max_length, tokenizer.model_max_length)
    encoded = tokenizer(*map(list, zip(*texts, strict=True)), truncation=True)
    encoded["labels"] = [index[corpus.table.label(row)] for row in corpus.train]
    rows = [{key: encoded[key][i] for key in encoded} for i in range(len(texts))]

    schedule = Schedule(
        args.epochs, args.batch_size, args.learning_rate, args.seed, args.save_seconds
    )
    batches = plan_batches([len(ids) for ids in encoded["input_ids"]], schedule)
    fit(model.to(device), tokenizer, rows, batches, schedule, checkpoint)
    model.save_pretrained(args.out)
    tokenizer.save_pretrained(args.out)
