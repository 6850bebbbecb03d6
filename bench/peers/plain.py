"""The sweep as a researcher would script it.

PyTorch and transformers on padded batches of 32 in the files' order, with dropout by
train mode.
"""

import argparse

import numpy as np
import torch
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedModel,
)

from . import methods
from .methods import Floats
from .texts import Row

BATCH_SIZE = 32


class Classifier:
    def __init__(self, args: argparse.Namespace) -> None:
        torch.manual_seed(1)
        torch.set_num_threads(args.threads)
        self.tokenizer = AutoTokenizer.from_pretrained(args.model)
        self.model: PreTrainedModel = (
            AutoModelForSequenceClassification.from_pretrained(args.model)
        )
        for module in self.model.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = args.rate

    @torch.inference_mode()
    def one_pass(self, rows: list[Row]) -> Floats:
        batches = []
        for start in range(0, len(rows), BATCH_SIZE):
            columns = map(list, zip(*rows[start : start + BATCH_SIZE], strict=True))
            batch = self.tokenizer(
                *columns, padding=True, truncation=True, return_tensors="pt"
            )
            batches.append(self.model(**batch).logits)
        return torch.cat(batches).double().numpy()

    def logits(self, sets: list[list[Row]], samples: int = 0) -> list[Floats]:
        self.model.train(samples > 0)
        passes = range(max(1, samples))
        return [np.stack([self.one_pass(rows) for _ in passes]) for rows in sets]


if __name__ == "__main__":
    methods.main(Classifier, methods.new_parser(__doc__).parse_args())
