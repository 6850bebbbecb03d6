"""The training loop."""

import copy
import random
import sys
from dataclasses import dataclass

import torch
from labelled import InputError
from torch import Tensor, nn
from tqdm import tqdm

from .data import Example
from .network import Batch, Network, encode, pad

PADDING = -100  # the target that cross_entropy ignores
UNKNOWN = -1  # a validation label that training lacks; it is never predicted


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    learning_rate: float
    embedding_learning_rate: float
    seed: int


def group(examples: list[Example], size: int) -> list[list[Example]]:
    """Cut examples into batches of like length, so that little is padded."""
    ordered = sorted(examples, key=lambda example: len(example.words))
    return [ordered[i : i + size] for i in range(0, len(ordered), size)]


def tensors(examples: list[Example], network: Network) -> tuple[Batch, Tensor]:
    index = {label: i for i, label in enumerate(network.labels)}
    targets = [[index.get(label, UNKNOWN) for label in e.labels] for e in examples]
    batch = encode([example.words for example in examples], network.config)
    return batch, pad(targets, PADDING).flatten()


@torch.no_grad()
def accuracy(network: Network, batches: list[tuple[Batch, Tensor]]) -> float:
    network.eval()
    right = total = 0
    for batch, targets in batches:
        right += int((network(batch).argmax(-1).flatten() == targets).sum())
        total += int((targets != PADDING).sum())
    return right / total


def fit(
    network: Network, train: list[Example], val: list[Example], schedule: Schedule
) -> tuple[int, float]:
    """Leave the network at its best epoch on val; return that and its accuracy."""
    table = network.embedding.weight
    dense = [p for p in network.parameters() if p is not table]
    optimizers = [
        torch.optim.Adam(dense, schedule.learning_rate, fused=True),
        torch.optim.SparseAdam([table], schedule.embedding_learning_rate),
    ]
    val_batches = [tensors(examples, network) for examples in group(val, 64)]
    shuffler = random.Random(schedule.seed)
    best_epoch, best, best_state = 0, -1.0, {}
    for epoch in range(1, schedule.epochs + 1):
        batches = group(shuffler.sample(train, len(train)), schedule.batch_size)
        shuffler.shuffle(batches)
        network.train()
        title = f"epoch {epoch}/{schedule.epochs}"
        for examples in tqdm(batches, title, unit="batch", leave=False, disable=None):
            batch, targets = tensors(examples, network)
            loss = nn.functional.cross_entropy(network(batch).flatten(0, -2), targets)
            if not loss.isfinite():
                raise InputError(f"{title} diverged; lower --learning-rate")
            network.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(dense, 5.0)
            for optimizer in optimizers:
                optimizer.step()
        score = accuracy(network, val_batches)
        print(f"{title}: validation accuracy {score:.4f}", file=sys.stderr)
        if score > best:
            best_epoch, best = epoch, score
            best_state = copy.deepcopy(network.state_dict())
    network.load_state_dict(best_state)
    return best_epoch, best
