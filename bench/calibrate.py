"""Times `calgrid calibrate` against netcal and probmetrics on the same files.

Each side reads validation and test logits, fits temperature scaling, applies it and
measures ECE. calgrid's whole process must beat each peer's; the peer's time without its
imports is shown too.
"""

import argparse
import json
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import harness
from harness import MB, Check, Usage

CLASSES = 10
BINS = 15
PEERS = ("netcal", "probmetrics")
TEMPERATURE_TOLERANCE = 1e-3  # relative; probmetrics computes in float32
ECE_TOLERANCE = 1e-3
# Ten times the rows may take this many times the time and the memory.
GROWTH_LIMIT = 13


def write_files(folder: Path, rows: int) -> None:
    """Write the logits of a model that is overconfident by a temperature of 1.5."""
    # Imported here to keep the measuring process small.
    import numpy as np
    from pyarrow import Table, csv

    folder.mkdir()
    random = np.random.default_rng(harness.SEED)
    for split in ("val", "test"):
        true_logits = 2.5 * random.standard_normal((rows, CLASSES))
        labels = (true_logits + random.gumbel(size=true_logits.shape)).argmax(axis=1)
        logits = (1.5 * true_logits).astype(np.float32)
        np.save(folder / f"{split}.npy", logits)
        np.save(folder / f"{split}.labels.npy", labels)
        columns = {f"logit_{k}": logits[:, k] for k in range(CLASSES)}
        table = Table.from_pydict({"label": labels, **columns})
        csv.write_csv(table, folder / f"{split}.csv")


class Runner:
    """Runs each side several times, and keeps its fastest run."""

    def __init__(self, args: argparse.Namespace, work: Path) -> None:
        self.args, self.output = args, work / "stdout"
        self.binary = harness.build_calgrid(work, args.calgrid)
        os.environ["GOMAXPROCS"] = str(args.threads)

    def calgrid(self, folder: Path, form: str, *flags: str) -> tuple[Usage, dict]:
        command: list[object] = [self.binary, "calibrate", "--format", "json", *flags]
        command += ["--bins", BINS, "--intervals=false"]
        for split in ("val", "test"):
            command += [f"--{split}", folder / f"{split}.{form}"]
            if form == "npy":
                command += [f"--{split}-labels", folder / f"{split}.labels.npy"]
        runs = [harness.run(command, self.output) for _ in range(self.args.repeats)]
        figures = json.loads(self.output.read_text())[0]
        return min(runs, key=lambda usage: usage.seconds), figures

    def peer(self, name: str, folder: Path, form: str) -> tuple[Usage, dict]:
        command = [sys.executable, harness.ROOT / "bench/calibrate_peer.py", name]
        command += [folder / f"val.{form}", folder / f"test.{form}"]
        command += ["--threads", self.args.threads]
        runs = []
        for _ in range(self.args.repeats):
            usage = harness.run(command, self.output)
            runs.append((usage, json.loads(self.output.read_text().splitlines()[-1])))
        return min(runs, key=lambda run: run[1]["seconds"])


def show(name: str, usage: Usage, figures: dict | None = None) -> None:
    line = f"{name:28}{usage.seconds:9.2f}{usage.cpu_seconds:9.2f}"
    line += f"{usage.peak_bytes / MB:9.0f}"
    if figures:
        line += f"{figures.get('seconds', usage.seconds):12.2f}"
        line += f"{figures['temperature']:11.6f}{figures['ece']:10.6f}"
    print(line, flush=True)


def contest(runner: Runner, large: Path, small: Path, form: str) -> list[Check]:
    ours, figures = runner.calgrid(large, form, "--methods", "ts")
    show(f"{form}: calgrid", ours, figures)
    checks = []
    for name in PEERS:
        usage, theirs = runner.peer(name, large, form)
        show(f"{form}: {name}", usage, theirs)
        bare, whole = theirs["seconds"] / ours.seconds, usage.seconds / ours.seconds
        speed = f"{whole:.1f} times as fast as {name}, {bare:.1f} without its imports"
        t_gap = abs(theirs["temperature"] / figures["temperature"] - 1)
        ece_gap = abs(theirs["ece"] - figures["ece"])
        agree = t_gap < TEMPERATURE_TOLERANCE and ece_gap < ECE_TOLERANCE
        gaps = f"T within {t_gap:.0e} and ECE within {ece_gap:.0e} of {name}'s"
        checks += [(whole > 1, f"{form}: {speed}"), (agree, f"{form}: {gaps}")]
    tenth, _ = runner.calgrid(small, form, "--methods", "ts")
    show(f"{form}: calgrid, a tenth", tenth)
    return [*checks, growth(form, ours, tenth)]


def growth(name: str, whole: Usage, tenth: Usage) -> Check:
    time, memory = whole.seconds / tenth.seconds, whole.peak_bytes / tenth.peak_bytes
    text = f"{name}: 10 times the rows take {time:.1f} times the time"
    text += f" and {memory:.1f} times the memory; limit {GROWTH_LIMIT}"
    return max(time, memory) <= GROWTH_LIMIT, text


def benchmark(args: argparse.Namespace, work: Path) -> list[Check]:
    large, small = work / "large", work / "small"
    # A child's peak memory starts from its parent's, so the arrays are made elsewhere.
    with ProcessPoolExecutor(1) as pool:
        list(pool.map(write_files, (large, small), (args.rows, args.rows // 10)))
    runner = Runner(args, work)
    print(f"{args.rows} rows of {CLASSES} classes in each of validation and test\n")
    head = f"{'':28}{'seconds':>9}{'CPU s':>9}{'peak MB':>9}"
    print(f"{head}{'no imports':>12}{'T':>11}{'ECE':>10}")
    checks = contest(runner, large, small, "npy") + contest(runner, large, small, "csv")
    whole, tenth = runner.calgrid(large, "npy")[0], runner.calgrid(small, "npy")[0]
    show("npy: all default methods", whole)
    show("npy: the same, a tenth", tenth)
    return [*checks, growth("all default methods", whole, tenth)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    positive, cores = harness.positive, harness.cores()
    parser.add_argument("--rows", type=positive, default=10**6, help="in each split")
    parser.add_argument("--threads", type=positive, default=cores, help="each side's")
    parser.add_argument("--repeats", type=positive, default=3, help="the best counts")
    parser.add_argument("--calgrid", type=Path, help="a binary to use, not build")
    harness.main(benchmark, parser.parse_args())
