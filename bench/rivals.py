"""Readies and times the scripts in peers/."""

import argparse
import hashlib
import json
import sys
from dataclasses import dataclass
from pathlib import Path

import harness
from harness import MB, Usage

# Each peer's module, then its flags.
PEERS = {
    "plain": ["plain"],
    "torch": ["tuned_torch"],
    "torch-bf16": ["tuned_torch", "--bf16"],
    "ort": ["tuned_ort"],
}


@dataclass
class Timing(Usage):
    without_imports: float

    @classmethod
    def of(cls, usage: Usage, without_imports: float | None = None) -> "Timing":
        return cls(**vars(usage), without_imports=without_imports or usage.seconds)

    def show(self, name: str) -> None:
        times = f"{self.seconds:7.1f} s{self.without_imports:7.1f} s without imports"
        rest = f"{self.cpu_seconds:7.1f} CPU s{self.peak_bytes / MB:6.0f} MB"
        print(f"  {name:14}{times}{rest}")


def script(module: str) -> list[object]:
    return [sys.executable, "-m", f"bench.peers.{module}"]


def label(model: Path) -> str:
    return hashlib.sha256(bytes(model)).hexdigest()[:12]


def export(work: Path, model: Path) -> Path:
    """Return the folder of a model's ONNX graphs, which the first call writes."""
    graphs = work / f"graphs-{label(model)}"
    if not graphs.exists():
        harness.run([*script("ort_export"), model, graphs], work / "stdout", quiet=True)
    return graphs


class Peer:
    """A script on one model. Making one exports the graphs that it needs."""

    def __init__(
        self, args: argparse.Namespace, work: Path, model: Path, words: list[str]
    ) -> None:
        module, *flags = words
        self.command = [*script(module), *flags, "--threads", args.threads, model]
        self.output = work / "peer.json"
        if "ort" in module.split("_"):
            self.command += ["--graphs", export(work, model)]
        self.warmed = work / f"{module}-{label(model)}.warm"

    def warm_up(self, *arguments: object) -> None:
        """Run once on a small input, so that all files are cached and compiled."""
        if not self.warmed.exists():
            harness.run([*self.command, *arguments], self.warmed, quiet=True)

    def run(self, *arguments: object) -> tuple[Timing, dict]:
        usage = harness.run([*self.command, *arguments], self.output, quiet=True)
        found = json.loads(self.output.read_text())
        return Timing.of(usage, found["seconds"]), found
