"""The parts `sweep` and `rerun`: whole sweeps beside the peers and the SGEMM limit."""

import argparse
import json
import statistics
import sys
from pathlib import Path

import flops
import harness
from figures import Record, Spread, ratios
from harness import Check
from peers.texts import read_set
from rivals import PEERS, Peer, Timing
from sweeps import (
    INTENSITY,
    MCD_RATE,
    MCD_SAMPLES,
    METHODS,
    NOISES,
    Grid,
    Scores,
    Sweep,
    write_sample,
)
from workloads import Workload

OURS, OURS_INT8 = "calgrid", "int8"
SIDES = [OURS_INT8, *PEERS]
REDUCED_PRECISION = [OURS_INT8, "torch-bf16"]
DROPOUT = ["--rate", MCD_RATE, "--samples", MCD_SAMPLES]

TARGET_RATIOS = {"plain": 8, "torch": 2}
TARGET_SHARE = 0.85
ECE_TOLERANCE = 1e-3
RERUN_SECONDS = 2


def size(args: argparse.Namespace, workload: Workload) -> Grid:
    """Fit the budget, giving up noised sets down to one before rows."""
    row_passes = flops.Counter(workload).rows_within(args.tokens)
    for noised in range(len(NOISES), 0, -1):
        rows = row_passes // (1 + (1 + noised) * (1 + MCD_SAMPLES))
        if rows >= args.least_rows:
            break
    rows = min(max(rows, args.least_rows), len(workload.val), len(workload.test))
    return Grid(rows, NOISES[:noised], [INTENSITY], METHODS)


class Race:
    """One workload's rounds, in each of which every side runs once."""

    def __init__(self, args: argparse.Namespace, work: Path, sweep: Sweep) -> None:
        self.args, self.sweep, self.name = args, sweep, sweep.workload.name
        model = sweep.workload.model
        self.sets = [sweep.val, sweep.test, *sweep.write_noised()]
        self.counter = flops.Counter(sweep.workload)
        val, *tests = (self.counter.of_set(read_set(path)[0]) for path in self.sets)
        self.gflop = (val + (1 + MCD_SAMPLES) * sum(tests)) / 1e9
        self.peers = {
            name: Peer(args, work, model, words)
            for name, words in PEERS.items()
            if name in args.peers
        }
        sample = write_sample(work, sweep.workload)
        for peer in self.peers.values():
            peer.warm_up(sample, sample, *DROPOUT)
        self.timings: dict[str, list[Timing]] = {}
        self.scores: dict[str, Scores] = {}
        self.limits: list[dict] = []

    def note(self, side: str, timing: Timing, scores: Scores) -> None:
        timing.show(side)
        self.timings.setdefault(side, []).append(timing)
        self.scores[side] = scores

    def time_calgrid(self, side: str, precision: str) -> None:
        timing = Timing.of(self.sweep.run(precision))
        self.note(side, timing, self.sweep.scores(precision, "ece"))

    def measure_limit(self) -> None:
        command: list[object] = [sys.executable, harness.ROOT / "bench/sgemm.py"]
        command += ["--width", self.counter.width, "--inner", self.counter.inner]
        harness.run([*command, "--threads", self.args.threads], self.sweep.log)
        limit = json.loads(self.sweep.log.read_text())
        self.limits.append(limit)
        rates = (
            f"{limit['all_cores']:7.1f} GFLOP/s, {limit['one_core']:.1f} on one core"
        )
        print(f"  {'SGEMM':14}{rates}; {limit['best']}")

    def run_round(self) -> None:
        self.measure_limit()
        self.time_calgrid(OURS, "fp32")
        if OURS_INT8 in self.args.peers:
            self.time_calgrid(OURS_INT8, "int8")
        for name, peer in self.peers.items():
            timing, found = peer.run(*self.sets, *DROPOUT)
            self.note(name, timing, found["ece"])

    def seconds(self, side: str) -> list[float]:
        return [timing.seconds for timing in self.timings[side]]

    def ece_gap(self, side: str) -> tuple[float, str]:
        """Return the largest gap to calgrid, and its place. mcd's masks differ."""
        ours, theirs = self.scores[OURS], self.scores[side]
        if ours.keys() != theirs.keys():
            sys.exit(f"only one side scored {sorted(ours.keys() ^ theirs.keys())}")
        fixed = [method for method in METHODS if method != "mcd"]
        return max(
            (abs(ours[s][m] - theirs[s][m]), f"{m} on {s}") for s in ours for m in fixed
        )

    def figures(self) -> dict:
        ours = self.seconds(OURS)
        rates = [self.gflop / seconds for seconds in ours]
        sides = {
            side: {
                "seconds": Spread(self.seconds(side)),
                "ratio": ratios(self.seconds(side), ours),
                "without_imports": ratios((t.without_imports for t in timings), ours),
                "ece_gap": self.ece_gap(side),
                "mcd_ece": statistics.mean(
                    s["mcd"] for s in self.scores[side].values()
                ),
                "rounds": timings,
            }
            for side, timings in self.timings.items()
        }
        return {
            "model": str(self.sweep.workload.model),
            "grid": self.sweep.grid,
            "devices": self.sweep.manifest("fp32")["devices"],
            "gflop": self.gflop,
            "rate": Spread(rates),
            "limit": Spread(limit["all_cores"] for limit in self.limits),
            "one_core": Spread(limit["one_core"] for limit in self.limits),
            "share": ratios(rates, (limit["all_cores"] for limit in self.limits)),
            "sides": sides,
        }


def show(name: str, figures: dict) -> None:
    print(
        f"\n{name:12}{'seconds':>8}{'over calgrid':>24}{'without imports':>24}", end=""
    )
    print(f"{'ECE gap':>9}{'mcd ECE':>9}")
    for side, row in figures["sides"].items():
        print(
            f"{side:12}{row['seconds'].median:8.1f}{row['ratio'].show():>24}"
            f"{row['without_imports'].show():>24}"
            f"{row['ece_gap'][0]:9.0e}{row['mcd_ece']:9.4f}"
        )
    rate, limit, one = (figures[k].show(".0f") for k in ("rate", "limit", "one_core"))
    print(f"GFLOP/s: calgrid {rate}, SGEMM {limit}, on one core {one}")
    print(f"calgrid's share of the limit: {figures['share'].show('.1%')}")


def judge(figures: dict, model: Path) -> list[Check]:
    share, sides = figures["share"], figures["sides"]
    found = f"{share.show('.1%')} of the SGEMM rate; target {TARGET_SHARE:.0%}"
    checks = [(share.median >= TARGET_SHARE, found)]
    for side, row in sides.items():
        if target := TARGET_RATIOS.get(side):
            found = f"{row['ratio'].show()} times as fast as {side}; target {target}"
            checks.append((row["ratio"].median >= target, found))
        if side not in (OURS, *REDUCED_PRECISION):
            gap, place = row["ece_gap"]
            found = f"ECE within {gap:.0e} of {side} ({place}); limit {ECE_TOLERANCE}"
            checks.append((gap <= ECE_TOLERANCE, found))
    peak = max(timing.peak_bytes for timing in sides[OURS]["rounds"])
    return [*checks, harness.check_memory(peak, model)]


def race(
    args: argparse.Namespace, work: Path, sweep: Sweep, record: Record
) -> list[Check]:
    contest = Race(args, work, sweep)
    sets = f"validation, clean and {', '.join(sweep.grid.noises)} at {INTENSITY}"
    print(f"{sweep.grid.rows} rows each of {sets}; {contest.gflop:.0f} GFLOP")
    for number in range(args.rounds):
        print(f"round {number + 1} of {args.rounds}")
        contest.run_round()
        record.add(f"sweep {contest.name}", contest.figures())
    show(contest.name, contest.figures())
    return judge(contest.figures(), sweep.workload.model)


def rerun(args: argparse.Namespace, sweep: Sweep, record: Record) -> list[Check]:
    sweep.resume("fp32")  # computes the sweep, unless the part `sweep` has
    seconds = Spread(sweep.resume("fp32").seconds for _ in range(args.rounds))
    jobs = sweep.manifest("fp32")["jobs"].values()
    computed = sum(counts["computed"] for counts in jobs)
    record.add(f"rerun {sweep.workload.name}", {"seconds": seconds, "jobs": computed})
    found = f"{seconds.show()} s and {computed} jobs; limit {RERUN_SECONDS} s and none"
    return [(seconds.median < RERUN_SECONDS and computed == 0, found)]
