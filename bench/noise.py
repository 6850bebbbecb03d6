"""Time the five noises that follow TextAttack against it, and compare their edits.

Times are CPU seconds on one thread: calgrid's whole process on all texts of a data set,
and TextAttack's calls alone on a sample, which is a new one in each round.
"""

import argparse
import json
import random
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

import harness
import noise_edits
from harness import Check

TARGET_SPEEDUP = 100
INTENSITY = 0.1  # TextAttack's default. Higher ones cost it more, in proportion.
SEEDS = 10  # of calgrid's, for the statistics
# TextAttack's counter-fitted vectors need its own server, so both sides get these.
VECTORS = "vectors/glove.6B.50d-relativized.txt"

# How many texts TextAttack gets, over all rounds, for roughly equal times.
SAMPLES = {
    "Emotion": {
        "charswap": 600,
        "swap": 1200,
        "wordnet": 210,
        "embedding": 60,
        "eda": 180,
    },
    "QNLI": {"charswap": 90, "swap": 240, "wordnet": 45, "embedding": 15, "eda": 36},
}


@dataclass
class Case:
    noise: str
    data_set: str
    rounds: list[list[str]]  # TextAttack's texts

    def __str__(self) -> str:
        return f"{self.noise} on {self.data_set}"

    def texts(self) -> list[str]:
        return [text for texts in self.rounds for text in texts]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--textattack-python",
        type=harness.existing_file,
        help="an interpreter with bench/requirements-noise.txt",
    )
    parser.add_argument(
        "--textattack-samples",
        type=harness.positive,
        default=1,
        help="times the usual number of texts, for narrower tolerances",
    )


def read_lines(path: Path) -> list[str]:
    if not path.is_file():
        sys.exit(f"{path} is missing: lay out --data as bench/README.md says")
    return path.read_text(encoding="utf-8").removesuffix("\n").split("\n")


def write_lines(path: Path, lines: list[str]) -> Path:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def read_data_sets(data: Path) -> dict[str, list[str]]:
    """Return distinct texts: tweets, and questions joined to their sentences."""
    emotion = [
        line.rpartition(";")[0]
        for split in ("train", "val", "test")
        for line in read_lines(data / f"emotion/{split}.txt")
    ]
    qnli = [
        " ".join(line.split("\t")[1:3])
        for split in ("train-subset", "dev")
        for line in read_lines(data / f"qnli/{split}.tsv")[1:]
    ]
    return {"Emotion": sorted(set(emotion)), "QNLI": sorted(set(qnli))}


def draw_cases(args: argparse.Namespace, sets: dict[str, list[str]]) -> list[Case]:
    cases, draw = [], random.Random(harness.SEED)
    for name, sizes in SAMPLES.items():
        for noise, size in sizes.items():
            size = max(size * args.textattack_samples, args.rounds)
            texts = draw.sample(sets[name], min(size, len(sets[name])))
            rounds = [texts[i :: args.rounds] for i in range(args.rounds)]
            cases.append(Case(noise, name, rounds))
    return cases


def run_textattack(args: argparse.Namespace, work: Path, cases: list[Case]) -> dict:
    request = {
        "cases": [{"noise": case.noise, "rounds": case.rounds} for case in cases],
        "intensity": INTENSITY,
        "seed": harness.SEED,
        "vectors": str((args.data / VECTORS).resolve()),
    }
    path, output = work / "textattack-request.json", work / "textattack.json"
    path.write_text(json.dumps(request), encoding="utf-8")
    # TextAttack draws from sets of strings, whose order follows the hash seed.
    command: list[object] = ["env", "PYTHONHASHSEED=0", "OMP_NUM_THREADS=1"]
    command += [
        "HF_HUB_OFFLINE=1",
        f"TMPDIR={work}",
        f"TA_CACHE_DIR={work / 'textattack'}",
    ]
    command += [args.textattack_python.absolute(), harness.ROOT / "bench/noise_peer.py"]
    harness.run([*command, path], output)
    return json.loads(read_lines(output)[-1])


class Calgrid:
    def __init__(self, args: argparse.Namespace, work: Path) -> None:
        self.binary, self.work = harness.build_calgrid(work), work
        self.vectors, self.runs = (args.data / VECTORS).resolve(), 0

    def noise(
        self, noise: str, texts: list[str], intensity: float, seed: int
    ) -> tuple[list[str], float]:
        """Return the noised texts, and the CPU seconds of the whole process."""
        source = write_lines(self.work / "noise-source.txt", texts)
        output = self.work / "noise-output.txt"
        self.runs += 1
        cache = self.work / f"noise-cache-{self.runs}"  # so no run reuses neighbours
        command: list[object] = ["env", "GOMAXPROCS=1", f"XDG_CACHE_HOME={cache}"]
        command += [self.binary, "noise", source, "--lines", "--type", noise]
        command += ["--intensity", intensity, "--seed", seed, "--vectors", self.vectors]
        usage = harness.run(command, output)
        return read_lines(output), usage.cpu_seconds


def check_speed(
    calgrid: Calgrid, case: Case, texts: list[str], their_seconds: list[float]
) -> Check:
    ours, theirs = [], []
    for seed, sample in enumerate(case.rounds):
        ours.append(len(texts) / calgrid.noise(case.noise, texts, INTENSITY, seed)[1])
        theirs.append(len(sample) / their_seconds[seed])
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    ratio = statistics.median(ratios)
    found = f"{case}: {ratio:.0f} ({min(ratios):.0f}-{max(ratios):.0f}) times"
    found += f" TextAttack's speed, {statistics.median(ours):.0f} texts/s against"
    found += f" {statistics.median(theirs):.1f}; target {TARGET_SPEEDUP}"
    return ratio >= TARGET_SPEEDUP, found


def check_edits(
    calgrid: Calgrid, case: Case, noised: list[str], stop_words: set[str]
) -> Check:
    """Check that the edits agree, and that they would not at twice the intensity."""
    texts = case.texts()

    def tallies(results: list[str]) -> list[noise_edits.Tally]:
        pairs = zip(texts, results, strict=True)
        return [noise_edits.tally(case.noise, *pair, stop_words) for pair in pairs]

    theirs = tallies(noised)

    def compare(intensity: float, seeds: int) -> list[noise_edits.Comparison]:
        runs = [calgrid.noise(case.noise, texts, intensity, s) for s in range(seeds)]
        return noise_edits.compare([tallies(run[0]) for run in runs], theirs)

    comparisons = compare(INTENSITY, SEEDS)
    title = f"{case}, {len(texts)} texts"
    print(f"\n{title:36}{'calgrid':>10}{'TextAttack':>12}{'tolerance':>11}")
    for c in comparisons:
        figures = f"{c.ours:10.4f}{c.theirs:12.4f}{c.tolerance:11.4f}"
        print(f"{c.name:36}{figures}{'' if c.agrees() else '  differs'}", flush=True)

    if differing := [c.name for c in comparisons if not c.agrees()]:
        return False, f"{case}: edits differ from TextAttack's in {differing}"
    if all(c.agrees() for c in compare(2 * INTENSITY, seeds=2)):
        return False, f"{case}: too few texts to tell twice the intensity apart"
    found = f"{case}: {len(comparisons)} edit statistics are within"
    return (
        True,
        f"{found} {noise_edits.STANDARD_ERRORS} standard errors of TextAttack's",
    )


def benchmark(args: argparse.Namespace, work: Path) -> list[Check]:
    if args.textattack_python is None or args.data is None:
        print("skipped: the noise benchmark needs --textattack-python and --data")
        return []
    sets = read_data_sets(args.data)
    cases = draw_cases(args, sets)
    if not (args.data / VECTORS).is_file():
        print(f"skipped: embedding needs {args.data / VECTORS}")
        cases = [case for case in cases if case.noise != "embedding"]
    calgrid = Calgrid(args, work)
    peer = run_textattack(args, work, cases)
    checks = []
    for case, result in zip(cases, peer["results"], strict=True):
        checks += [
            check_speed(calgrid, case, sets[case.data_set], result["seconds"]),
            check_edits(calgrid, case, result["texts"], set(peer["stop_words"])),
        ]
    return checks
