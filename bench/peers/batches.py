"""The batching that the tuned scripts share.

Rows of all sets are pooled, and equal ones are computed once. All their dropout passes
are sorted by length together and cut into batches by a budget of tokens. Each core
takes whole batches, longest first.
"""

from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .texts import Encoder, Row, Tokens, read_config

BATCH_TOKENS = 512
# A row joins a batch of longer ones only if at most this share of it would be padding.
MOST_PADDING = 0.1
# Dropout masks are windows of a random pool of this size. The largest one is for the
# attention of one text of 512 tokens, which takes half of it with 16 heads.
POOL_SIZE = 1 << 23

Ints = NDArray[np.int64]


def mask_pool(rate: float) -> NDArray[np.float32]:
    """Return factors that are 0 with the given chance, and have a mean of 1."""
    draws = np.random.default_rng(1).random(POOL_SIZE, dtype=np.float32)
    return (draws >= rate) * np.float32(1 / (1 - rate))


def cut(passes: list[Tokens]) -> list[list[Tokens]]:
    """Cut passes, which are sorted longest first, into batches."""
    batches = [passes[:1]]
    for tokens in passes[1:]:
        width = len(batches[-1][0][0])
        fits = (len(batches[-1]) + 1) * width <= BATCH_TOKENS
        if fits and len(tokens[0]) >= (1 - MOST_PADDING) * width:
            batches[-1].append(tokens)
        else:
            batches.append([tokens])
    return batches


class BatchedClassifier(ABC):
    def __init__(self, model: Path, threads: int) -> None:
        self.encoder, self.threads = Encoder(model), threads
        self.pad_id = read_config(model)["pad_token_id"]

    @abstractmethod
    def set_dropout(self, on: bool) -> None:
        """Ready the model for the batches that follow."""

    @abstractmethod
    def forward(self, ids: Ints, segments: Ints, mask: Ints) -> NDArray[np.float32]:
        """Return one batch's logits. Threads call this at once, on a core each."""

    def run(self, batch: list[Tokens]) -> NDArray[np.float32]:
        ids = np.full((len(batch), len(batch[0][0])), self.pad_id, dtype=np.int64)
        segments, mask = np.zeros_like(ids), np.zeros_like(ids)
        for i, tokens in enumerate(batch):
            end = len(tokens[0])
            ids[i, :end], segments[i, :end] = tokens
            mask[i, :end] = 1
        return self.forward(ids, segments, mask)

    def logits(self, sets: list[list[Row]], samples: int = 0) -> list[NDArray]:
        self.set_dropout(samples > 0)
        repeats = max(1, samples)
        encoded = [self.encoder.encode(rows) for rows in sets]
        distinct = list(dict.fromkeys(tokens for rows in encoded for tokens in rows))
        distinct.sort(key=lambda tokens: -len(tokens[0]))
        batches = cut([tokens for tokens in distinct for _ in range(repeats)])
        with ThreadPoolExecutor(self.threads) as pool:
            flat = np.concatenate(list(pool.map(self.run, batches)), dtype=np.float64)
        found = dict(zip(distinct, np.split(flat, len(distinct)), strict=True))
        return [np.stack([found[t] for t in rows], axis=1) for rows in encoded]
