"""Exports a checkpoint for the ONNX Runtime scripts, as plain.onnx and dropout.onnx."""

import argparse
import itertools
import warnings
from pathlib import Path
from unittest import mock

import onnxruntime
import torch
from transformers import PreTrainedModel

from . import torch_model
from .batches import POOL_SIZE
from .ort_model import INPUTS, MOST_SITES


class Exported(torch.nn.Module):
    """Gives each dropout site, as its mask, the pool from that site's start on."""

    def __init__(self, model: PreTrainedModel, dropping: bool) -> None:
        super().__init__()
        self.model, self.dropping = model, dropping

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        ids, segments, mask, pool, starts = inputs
        sites = itertools.count()

        def dropout(
            x: torch.Tensor, p: float, training: bool, inplace: bool = False
        ) -> torch.Tensor:
            if not self.dropping:
                return x
            start = starts[next(sites)] % (POOL_SIZE - x.numel())
            return x * pool[start : start + x.numel()].view(x.shape)

        with mock.patch("torch.nn.functional.dropout", dropout):
            return torch_model.forward(self.model, ids, segments, mask)


def export(model: PreTrainedModel, dropping: bool, path: Path) -> None:
    ids = torch.ones(2, 8, dtype=torch.int64)
    mask = ids.tril(6)  # with padding, or the trace would leave the mask out
    starts = torch.zeros(MOST_SITES, dtype=torch.int64)
    raw = path.with_suffix(".raw")
    torch.onnx.export(
        Exported(model, dropping).eval(),
        (ids, torch.zeros_like(ids), mask, torch.ones(POOL_SIZE), starts),
        raw,
        dynamo=False,
        input_names=INPUTS,
        dynamic_axes={name: {0: "rows", 1: "tokens"} for name in INPUTS[:3]},
    )
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(path)
    options.add_session_config_entry(
        "session.optimized_model_external_initializers_file_name", f"{path.stem}.data"
    )
    onnxruntime.InferenceSession(raw, options, ["CPUExecutionProvider"])
    raw.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("graphs", type=Path, help="the folder to write to")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    args.graphs.mkdir()
    model = torch_model.load(args.model)
    model.set_attn_implementation("eager")
    export(model, False, args.graphs / "plain.onnx")
    export(model, True, args.graphs / "dropout.onnx")


if __name__ == "__main__":
    main()
