"""The sweep in PyTorch, tuned as far as an hour with the stock model goes."""

import argparse
import random

import numpy as np
import torch
from numpy.typing import NDArray

from . import methods, torch_model
from .batches import BATCH_TOKENS, POOL_SIZE, BatchedClassifier, Ints, mask_pool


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
