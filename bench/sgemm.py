"""Prints JSON with this machine's best rate of fp32 matrix products, in GFLOP/s.

Each core multiplies on a thread of its own. Every library is tried briefly on every
shape, and the two fastest are then timed for longer, since the best of many short
trials would be a lucky one.
"""

import argparse
import json
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import onnx
import onnxruntime
import torch
from threadpoolctl import threadpool_limits

TRIAL_SECONDS = 0.2
FINAL_SECONDS = 1.5

Multiply = Callable[[], object]


def with_numpy(x: np.ndarray, weights: np.ndarray) -> Multiply:
    out = np.empty((len(x), weights.shape[1]), dtype=np.float32)
    return lambda: np.matmul(x, weights, out=out)


def with_onednn(x: np.ndarray, weights: np.ndarray) -> Multiply:
    ops, rows = torch.ops.mkldnn, torch.from_numpy(x)
    packed = ops._reorder_linear_weight(torch.from_numpy(weights.T.copy()), len(x))
    return lambda: ops._linear_pointwise(rows, packed, None, "none", [], "")


def with_onnxruntime(x: np.ndarray, weights: np.ndarray) -> Multiply:
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]>'
        "product (float[m, k] x) => (float[m, n] y) { y = MatMul(x, w) }"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    return lambda: session.run(None, {"x": x})


LIBRARIES = {"NumPy": with_numpy, "ONNX Runtime": with_onnxruntime}
if torch.backends.mkldnn.is_available():
    LIBRARIES["oneDNN"] = with_onednn

# A library's name, and the sizes m, k and n.
Trial = tuple[str, tuple[int, int, int]]


def rate(trial: Trial, threads: int, seconds: float) -> float:
    library, (m, k, n) = trial
    ready = threading.Barrier(threads, timeout=120)

    def one_core(seed: int) -> float:
        torch.set_num_threads(1)
        random = np.random.default_rng(seed)
        x, weights = (random.random(size, np.float32) for size in ((m, k), (k, n)))
        multiply = LIBRARIES[library](x, weights)
        multiply()
        ready.wait()
        start, count = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < seconds:
            multiply()
            count += 1
        return 2 * m * k * n * count / elapsed / 1e9

    with ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(one_core, range(threads)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--width", type=int, default=768, help="the model's")
    parser.add_argument("--inner", type=int, default=3072, help="its feed-forward's")
    parser.add_argument("--threads", type=int, required=True)
    args = parser.parse_args()
    threadpool_limits(1)
    width, inner = args.width, args.inner
    shapes = [(384, width, width), (384, width, inner), (384, inner, width)]
    trials = list(product(LIBRARIES, [*shapes, (1536, 1536, 1536)]))
    trials.sort(key=lambda trial: rate(trial, args.threads, TRIAL_SECONDS))
    all_cores, best = max(
        (rate(trial, args.threads, FINAL_SECONDS), trial) for trial in trials[-2:]
    )
    one_core = rate(best, 1, FINAL_SECONDS)
    found = f"{best[0]} at {'x'.join(map(str, best[1]))}"
    print(json.dumps({"all_cores": all_cores, "one_core": one_core, "best": found}))


if __name__ == "__main__":
    main()
