"""Statistics of the edits that a noise made, told from the texts alone."""

import difflib
import math
import re
import statistics
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

WORD = re.compile(r"[^\W_]+(?:['’-][^\W_]+)*")
OPERATIONS = ("swap", "substitute", "delete", "insert")

# Two samples of one distribution are this many standard errors apart once in 16,000.
STANDARD_ERRORS = 4

# For each statistic, what one text adds to its numerator and to its denominator.
Tally = dict[str, tuple[float, float]]


def changes(old: list[str], new: list[str]) -> Iterator[tuple[int, str, str]]:
    """Yield the index, old word and new word of each change; "" stands for no word."""
    blocks = [(0, len(old), 0, len(new))]
    if len(old) != len(new):
        opcodes = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
        blocks = [opcode[1:] for opcode in opcodes]
    for start, end, new_start, new_end in blocks:
        for k in range(max(end - start, new_end - new_start)):
            before = old[start + k] if start + k < end else ""
            after = new[new_start + k] if new_start + k < new_end else ""
            if before != after:
                yield min(start + k, end), before, after


def operation(old: Sequence[str], new: Sequence[str]) -> str:
    """Name what was done to the characters of a word, or the words of a text."""
    if len(old) != len(new):
        return "delete" if len(new) < len(old) else "insert"
    return "swap" if sorted(old) == sorted(new) else "substitute"


def tally(noise: str, source: str, noised: str, stop_words: Collection[str]) -> Tally:
    old, new = WORD.findall(source), WORD.findall(noised)
    edits = list(changes(old, new))
    edited = [before for _, before, _ in edits if before]
    pairs = [(before, after) for _, before, after in edits if before and after]

    def mean(values: Sequence[float]) -> tuple[float, float]:
        return sum(values), len(values)

    counts: Tally = {
        "words changed": (len(edits), len(old)),
        "texts unchanged": (source == noised, 1),
        "characters added": (len(noised) - len(source), 1),
        "on stop words": mean([word in stop_words for word in edited]),
        "place in text": mean([(i + 0.5) / len(old) for i, _, _ in edits]),
        "word length": mean([len(word) for word in edited]),
        "capitals added": mean([a.islower() and not b.islower() for a, b in pairs]),
    }
    if noise in ("charswap", "swap"):
        counts["first character"] = mean([a[0] != b[0] for a, b in pairs])
        counts["last character"] = mean([a[-1] != b[-1] for a, b in pairs])
    if noise == "charswap":
        counts |= {
            o: mean([operation(a, b) == o for a, b in pairs]) for o in OPERATIONS
        }
    if noise == "eda":
        done = [operation(old, new)] if edits else []
        counts |= {o: mean([d == o for d in done]) for o in OPERATIONS}
    return counts


@dataclass
class Comparison:
    name: str
    ours: float
    theirs: float
    tolerance: float

    def agrees(self) -> bool:
        return abs(self.ours - self.theirs) <= self.tolerance + 1e-12


def ratio(parts: Sequence[tuple[float, float]]) -> tuple[float, list[float]]:
    """Return a ratio of sums, and each part's share of its error to first order."""
    total = sum(under for _, under in parts) or 1
    value = sum(over for over, _ in parts) / total
    return value, [(over - value * under) / total for over, under in parts]


def compare(ours: list[list[Tally]], theirs: list[Tally]) -> list[Comparison]:
    """Compare several seeds of calgrid with one of the peer, on the same texts.

    The standard error is that of the difference, paired by text. That is too small for
    a rare event which the peer's sample lacks, so it is at least the spread of the seeds.
    """
    comparisons = []
    for name in theirs[0]:
        seeds = [[text[name] for text in seed] for seed in ours]
        pooled = [
            (sum(over for over, _ in text), sum(under for _, under in text))
            for text in zip(*seeds, strict=True)
        ]
        our_value, our_errors = ratio(pooled)
        their_value, their_errors = ratio([text[name] for text in theirs])
        paired = math.dist(our_errors, their_errors)
        spread = statistics.stdev(ratio(seed)[0] for seed in seeds)
        tolerance = STANDARD_ERRORS * max(paired, spread)
        comparisons.append(Comparison(name, our_value, their_value, tolerance))
    return comparisons
