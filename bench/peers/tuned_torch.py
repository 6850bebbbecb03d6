"""The sweep in PyTorch, tuned as far as an hour with the stock model goes.

- Batches are those of batches.py: sorted, of a few hundred tokens, with all dropout
  passes together and one thread for each core.
- Linear layers run on oneDNN with packed weights, since MKL is slow on AMD.
- The last feed-forward block runs for the first position only (torch_model.py).
- Dropout multiplies by a window of one random pool, as drawing masks is slow.
- It uses inference mode, and SDPA where there is no dropout.
- glibc keeps freed memory, so that activations are not faulted in again and again.

Tried with no clear gain: batches of 256 or 1,024 tokens, more or less padding, GELU
fused into oneDNN's product, and threads within an operator. Batches of equal lengths
only were slower, being small. Not tried: torch.compile.
"""

import argparse
import ctypes
import platform
import random

import numpy as np
import torch
from numpy.typing import NDArray

from . import methods, torch_model
from .batches import BATCH_TOKENS, POOL_SIZE, BatchedClassifier, Ints, mask_pool


def keep_freed_memory() -> None:
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3  # as in malloc.h
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 1 << 30)
        mallopt(top_pad, 64 << 20)
        mallopt(mmap_threshold, 32 << 20)


class PackedLinear(torch.nn.Module):
    """A linear layer on oneDNN, whose weights are put in its own layout once."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(
            layer.weight, BATCH_TOKENS
        )
        self.bias = layer.bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(
            x, self.packed, self.bias, "none", [], ""
        )


class Classifier(BatchedClassifier):
    def __init__(self, args: argparse.Namespace) -> None:
        super().__init__(args.model, args.threads)
        random.seed(1)
        keep_freed_memory()
        torch.set_num_threads(args.threads)
        dtype = torch.bfloat16 if args.bf16 else torch.float32
        self.model = torch_model.load(args.model, dtype)
        for parent in list(self.model.modules()):
            for name, child in parent.named_children():
                if isinstance(child, torch.nn.Linear):
                    setattr(parent, name, PackedLinear(child))
        self.pool = torch.from_numpy(mask_pool(args.rate)).to(dtype)
        vars(torch.nn.functional)["dropout"] = self.dropout

    def dropout(
        self, x: torch.Tensor, p: float, training: bool, inplace: bool = False
    ) -> torch.Tensor:
        if not training:
            return x
        start = random.randrange(POOL_SIZE - x.numel())
        return x.mul_(self.pool[start : start + x.numel()].view(x.shape))

    def set_dropout(self, on: bool) -> None:
        self.model.train(on)
        # SDPA would draw its own masks, and leave its fast kernel to do so.
        self.model.set_attn_implementation("eager" if on else "sdpa")

    @torch.inference_mode()
    def forward(self, ids: Ints, segments: Ints, mask: Ints) -> NDArray[np.float32]:
        torch.set_num_threads(1)  # each thread has a setting of its own
        inputs = map(torch.from_numpy, (ids, segments, mask))
        return torch_model.forward(self.model, *inputs).float().numpy()


if __name__ == "__main__":
    parser = methods.new_parser(__doc__)
    parser.add_argument("--bf16", action="store_true")
    methods.main(Classifier, parser.parse_args())
