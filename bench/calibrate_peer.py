"""Fits temperature scaling with netcal or probmetrics, applies it, and measures ECE.

Prints JSON with the temperature, the ECE, and the seconds spent after the imports.
"""

import argparse
import importlib
import json
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from pyarrow import csv

BINS = 15

Rows = tuple[np.ndarray, np.ndarray]
Method = Callable[[Rows, Rows], tuple[float, float]]


def read(path: Path) -> Rows:
    """Return float32 logits, and labels."""
    if path.suffix == ".npy":
        return np.load(path), np.load(path.with_suffix(".labels.npy"))
    labels, *columns = (column.to_numpy() for column in csv.read_csv(path).columns)
    return np.stack(columns, axis=1, dtype=np.float32), labels.copy()


def netcal() -> Method:
    from netcal.metrics import ECE
    from netcal.scaling import TemperatureScaling

    def probabilities(logits: np.ndarray) -> np.ndarray:
        # In float32 netcal's finite differences vanish, and it never leaves T = 1.
        return torch.from_numpy(logits).softmax(dim=1, dtype=torch.float64).numpy()

    def method(val: Rows, test: Rows) -> tuple[float, float]:
        scaling = TemperatureScaling().fit(probabilities(val[0]), val[1])
        ece = ECE(BINS).measure(scaling.transform(probabilities(test[0])), test[1])
        return 1 / scaling.temperature.item(), float(ece)

    return method


def probmetrics() -> Method:
    # torch's optimisers import this on first use, which would count as work.
    importlib.import_module("torch._dynamo")
    from probmetrics.calibrators import TemperatureScalingCalibrator
    from probmetrics.distributions import CategoricalLogits
    from torchmetrics.functional.classification import multiclass_calibration_error

    def method(val: Rows, test: Rows) -> tuple[float, float]:
        logits, labels, test_logits, test_labels = map(torch.from_numpy, (*val, *test))
        # This reaches the same T in fewer passes than the default, bisection.
        scaling = TemperatureScalingCalibrator(opt="lbfgs_line_search", lr=1)
        scaling.fit_torch(CategoricalLogits(logits), labels)
        probs = scaling.predict_proba_torch(CategoricalLogits(test_logits)).get_probs()
        # probmetrics's ECE is a wrapper of this function.
        ece = multiclass_calibration_error(
            probs, test_labels, probs.shape[1], BINS, validate_args=False
        )
        return 1 / float(scaling.invtemp_), ece.item()

    return method


def main() -> None:
    peers = {"netcal": netcal, "probmetrics": probmetrics}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=peers)
    parser.add_argument("val", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--threads", type=int, required=True)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    # Both peers import libraries that name a decorator which recent torch has dropped.
    # Temperature scaling calls none of the decorated code.
    if not hasattr(torch.jit, "script"):
        vars(torch.jit)["script"] = lambda function: function
    method = peers[args.peer]()
    start = time.perf_counter()
    temperature, ece = method(read(args.val), read(args.test))
    seconds = time.perf_counter() - start
    print(json.dumps({"temperature": temperature, "ece": ece, "seconds": seconds}))


if __name__ == "__main__":
    main()
