"""Tuned ONNX Runtime. As a script it prints JSON with one file's plain logits.

It runs the batches of batches.py on one session, a thread for each core. The graphs are
ort_export.py's: optimised ahead, with their weights in a file apart, the last
feed-forward block for the first position only, and masks cut from one random pool.

Tried with no gain: the transformer optimiser's fused attention and layer norms, batches
of equal lengths only or of 256 tokens, and threads within an operator.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from .batches import POOL_SIZE, BatchedClassifier, Ints, mask_pool
from .texts import read_set

INPUTS = ["ids", "segments", "mask", "pool", "starts"]
MOST_SITES = 128


class Classifier(BatchedClassifier):
    def __init__(self, args: argparse.Namespace) -> None:
        super().__init__(args.model, args.threads)
        self.args, self.random = args, np.random.default_rng(1)

    def set_dropout(self, on: bool) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # The export has optimised the graph already.
        level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.graph_optimization_level = level
        graph = self.args.graphs / ("dropout.onnx" if on else "plain.onnx")
        self.session = onnxruntime.InferenceSession(
            graph, options, ["CPUExecutionProvider"]
        )
        self.wanted = [node.name for node in self.session.get_inputs()]
        self.pool = mask_pool(self.args.rate) if on else None

    def forward(self, ids: Ints, segments: Ints, mask: Ints) -> NDArray[np.float32]:
        starts = self.random.integers(POOL_SIZE, size=MOST_SITES)
        given = dict(zip(INPUTS, (ids, segments, mask, self.pool, starts), strict=True))
        return self.session.run(None, {name: given[name] for name in self.wanted})[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("file", type=Path)
    parser.add_argument("--graphs", type=Path, required=True, help="from ort_export")
    parser.add_argument("--threads", type=int, required=True)
    args = parser.parse_args()
    start = time.perf_counter()
    rows, _ = read_set(args.file)
    logits = Classifier(args).logits([rows])[0][0].tolist()
    print(json.dumps({"seconds": time.perf_counter() - start, "logits": logits}))


if __name__ == "__main__":
    main()
