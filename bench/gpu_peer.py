"""PyTorch's parts in the GPU checks: the peer for speed, and a rival for memory."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModelForSequenceClassification, AutoTokenizer

CUDA_BATCH_TOKENS = 16_384
CPU_BATCH_TOKENS = 512


@dataclass
class Timed:
    logits: NDArray[np.float64]
    tokens: int  # without padding
    seconds: float


def card_name(device: str) -> str | None:
    """Return the name of a CUDA device, or None if PyTorch cannot use it."""
    if (torch.device(device).index or 0) >= torch.cuda.device_count():
        return None
    return torch.cuda.get_device_name(device)


def classify(folder: Path, texts: list[str], device: str, threads: int) -> Timed:
    """Time tokenizing and inference, after a warm-up: in fp16 on a card, else in fp32."""
    torch.set_num_threads(threads)
    on_card = device != "cpu"
    budget = CUDA_BATCH_TOKENS if on_card else CPU_BATCH_TOKENS
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForSequenceClassification.from_pretrained(folder).eval()
    model.to(device, torch.float16 if on_card else torch.float32)

    @torch.inference_mode()
    def run(texts: list[str]) -> Timed:
        start = time.perf_counter()
        rows = tokenizer(texts, truncation=True, return_attention_mask=False)
        ids = rows["input_ids"]
        lengths = np.array([len(row) for row in ids])
        # Batches of one length need no padding and no mask, and so get the fastest
        # attention kernel. Nothing waits for the card until the end.
        order, outputs = [], []
        for length in np.unique(lengths)[::-1]:
            alike = np.flatnonzero(lengths == length)
            count = min(len(alike), -(-len(alike) * length // budget))
            for part in np.array_split(alike, count):
                batch = torch.from_numpy(np.array([ids[i] for i in part]))
                outputs.append(model(batch.to(device, non_blocking=True)).logits)
                order.append(part)
        logits = torch.cat(outputs).cpu().double().numpy()
        in_order = logits[np.argsort(np.concatenate(order))]
        return Timed(in_order, int(lengths.sum()), time.perf_counter() - start)

    run(texts[: max(1, len(texts) // 10)])
    return run(texts)


@contextmanager
def leaving_free(device: str, size: int) -> Iterator[None]:
    """Hold all of a card's free memory but so many bytes."""
    torch.cuda.empty_cache()
    free, _ = torch.cuda.mem_get_info(device)
    held = torch.empty(max(0, free - size), dtype=torch.uint8, device=device)
    try:
        yield
    finally:
        del held
        torch.cuda.empty_cache()
