"""The training loop, which can stop at any time and go on from its last checkpoint."""

import random
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from labelled import InputError
from tqdm import tqdm
from transformers import PreTrainedModel, PreTrainedTokenizerBase
from transformers.optimization import get_linear_schedule_with_warmup

WARMUP_SHARE = 0.1
WEIGHT_DECAY = 0.01
POOL = 50  # batches whose rows are sorted by length together

Encoded = dict[str, Any]  # a row's token ids, masks and "labels"


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    learning_rate: float
    seed: int
    save_seconds: float


def plan_batches(lengths: list[int], schedule: Schedule) -> list[list[int]]:
    """Return the rows of every step: random, but alike in length, so little is padded."""
    stream, size = random.Random(schedule.seed), schedule.batch_size
    steps = []
    for _ in range(schedule.epochs):
        order = stream.sample(range(len(lengths)), len(lengths))
        epoch = []
        for start in range(0, len(order), POOL * size):
            pool = sorted(order[start : start + POOL * size], key=lengths.__getitem__)
            epoch += [pool[i : i + size] for i in range(0, len(pool), size)]
        stream.shuffle(epoch)
        steps += epoch
    return steps


def fit(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    rows: list[Encoded],
    batches: list[list[int]],
    schedule: Schedule,
    checkpoint: Path,
) -> None:
    matrices = [p for p in model.parameters() if p.ndim > 1]
    vectors = [p for p in model.parameters() if p.ndim <= 1]
    groups: list[dict[str, Any]] = [
        {"params": matrices, "weight_decay": WEIGHT_DECAY},
        {"params": vectors, "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(groups, lr=schedule.learning_rate, fused=True)
    warmup = int(WARMUP_SHARE * len(batches))
    rate = get_linear_schedule_with_warmup(optimizer, warmup, len(batches))
    parts = {"model": model, "optimizer": optimizer, "rate": rate}
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        for name, part in parts.items():
            part.load_state_dict(saved.pop(name))
        done = saved["done"]
        print(f"resuming after step {done} of {len(batches)}", file=sys.stderr)

    model.train()
    saved_at = time.monotonic()
    pause = 0.1 if sys.stderr.isatty() else 30
    steps = range(done, len(batches))
    progress = tqdm(steps, initial=done, total=len(batches), mininterval=pause)
    for step in progress:
        # Dropout is seeded by the step, so a resumed run ends as an unbroken one does.
        torch.manual_seed(random.Random(f"{schedule.seed} {step}").getrandbits(63))
        batch = tokenizer.pad([rows[i] for i in batches[step]], return_tensors="pt")
        loss = model(**batch.to(model.device)).loss
        if not loss.isfinite():
            raise InputError(f"step {step + 1} diverged; lower --learning-rate")
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        rate.step()
        optimizer.zero_grad()
        progress.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
        if time.monotonic() - saved_at >= schedule.save_seconds:
            state = {name: part.state_dict() for name, part in parts.items()}
            partial = checkpoint.with_suffix(".partial")
            torch.save({**state, "done": step + 1}, partial)
            partial.replace(checkpoint)
            saved_at = time.monotonic()
