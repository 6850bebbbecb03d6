"""The part `inference`: plain logits from `calgrid predict` and from ONNX Runtime."""

import argparse
from pathlib import Path

import flops
import numpy as np
import sweeps
from figures import Record, ratios
from harness import Check
from rivals import Peer, Timing
from workloads import Workload, write_set

LOGIT_TOLERANCE = 1e-3


def benchmark(
    args: argparse.Namespace, work: Path, workload: Workload, record: Record
) -> list[Check]:
    rows = flops.Counter(workload).rows_within(args.tokens // 2)
    examples = workload.test[: max(args.least_rows, rows)]
    file = write_set(work / "inference.csv", examples)
    peer = Peer(args, work, workload.model, ["ort_model"])
    peer.warm_up(sweeps.write_sample(work, workload))
    print(f"{len(examples)} rows")

    ours, theirs, gap = [], [], 0.0
    for _ in range(args.rounds):
        usage, logits = sweeps.predict(args, work, workload, file)
        ours.append(Timing.of(usage))
        ours[-1].show("calgrid")
        timing, found = peer.run(file)
        theirs.append(timing)
        timing.show("ort")
        gaps = np.abs(np.subtract(logits, found["logits"]))
        gap = float(np.maximum(gap, gaps.max()))  # unlike max, this keeps a NaN

    seconds = [timing.seconds for timing in ours]
    whole = ratios((timing.seconds for timing in theirs), seconds)
    bare = ratios((timing.without_imports for timing in theirs), seconds)
    figures = {"rows": len(examples), "ratio": whole, "without_imports": bare}
    rounds = {"calgrid": ours, "ort": theirs}
    record.add(f"inference {workload.name}", {**figures, "logit_gap": gap, **rounds})
    speed = f"{whole.show()} times as fast as ort, {bare.show()} without its imports"
    agreement = f"logits within {gap:.0e} of ort; limit {LOGIT_TOLERANCE}"
    return [
        (whole.median >= 1, f"{speed}; target 1"),
        (gap <= LOGIT_TOLERANCE, agreement),
    ]
