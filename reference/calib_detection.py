"""Detection figures from scikit-learn and SciPy, for the tests of package calib.

Log-odds come from their definition, in decimal arithmetic of 1,000 digits.

    python reference/calib_detection.py > calib/testdata/detection.json
"""

import statistics
from collections.abc import Iterable
from decimal import Decimal, getcontext
from itertools import pairwise
from typing import Any

import numpy as np
from listing import grouped
from numpy.typing import ArrayLike, NDArray
from scipy.stats import spearmanr
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

Case = dict[str, Any]


def rounded(values: ArrayLike, digits: int) -> NDArray[np.float64]:
    return np.asarray(values, dtype=np.float64).round(digits)


def detector(name: str, inside: ArrayLike, outside: ArrayLike) -> Case:
    positive, negative = rounded(inside, 4), rounded(outside, 4)
    scores = np.concatenate([positive, negative])
    truth = np.arange(len(scores)) < len(positive)
    fpr, tpr, _ = roc_curve(truth, scores, drop_intermediate=False)
    return {
        "name": name,
        "id": positive.tolist(),
        "ood": negative.tolist(),
        "want": {
            "AUROC": roc_auc_score(truth, scores),
            "FPR95": fpr[np.argmax(tpr >= 0.95)],
            "AUPRIn": average_precision_score(truth, scores),
        },
    }


def correlation(name: str, x: ArrayLike, y: ArrayLike) -> Case:
    a, b = rounded(x, 4).tolist(), rounded(y, 4).tolist()
    return {"name": name, "x": a, "y": b, "want": spearmanr(a, b).statistic}


def top_probability(row: list[float], t: float) -> Decimal:
    weights = [(Decimal(z) / Decimal(t)).exp() for z in row]
    return max(weights) / sum(weights)


def log_odds(probabilities: Iterable[Decimal]) -> list[float]:
    return [float((p / (1 - p)).ln()) for p in probabilities]


def scoring(name: str, logits: ArrayLike, t: float) -> Case:
    rows = rounded(logits, 3)
    lengths = [1, 2, 3, 6]
    top = [top_probability(row, t) for row in rows.tolist()]
    sentences = [top[a:b] for a, b in pairwise(np.cumsum([0, *lengths]))]
    return {
        "name": name,
        "classes": rows.shape[1],
        "logits": rows.ravel().tolist(),
        "temperature": t,
        "lengths": lengths,
        "want": {
            "token": log_odds(top),
            "mean": log_odds(sum(s, Decimal(0)) / len(s) for s in sentences),
            "median": log_odds(statistics.median(s) for s in sentences),
        },
    }


def main() -> None:
    getcontext().prec = 1000
    random = np.random.default_rng(11)
    normal, integers = random.normal, random.integers
    scores = normal(size=60)
    groups = {
        "detectors": [
            detector("overlapping", normal(1, size=100), normal(size=70)),
            detector("many ties", integers(1, 8, 90), integers(0, 6, 50)),
            detector("all tied", [2, 2, 2], [2, 2]),
            detector("parted", [3, 4], [1, 2, 2]),
            detector("reversed", [1, 2, 2], [3, 4]),
            detector("one row each", [1], [0]),
            detector("signed zeros", [0.0, 1], [-0.0, -1]),
            *(
                detector(f"95% of {n}", np.arange(n), np.arange(-1, 4, 0.5))
                for n in (19, 20, 21, 39, 40, 60)
            ),
        ],
        "correlations": [
            correlation("no ties", scores, scores + normal(size=60)),
            correlation("right or wrong", scores, 1 * (scores > normal(size=60))),
            correlation("ties in both", integers(0, 4, 60), integers(0, 3, 60)),
            correlation("two rows", [1, 2], [5, 3]),
        ],
        "scorings": [
            scoring("binary", normal(0, 3, (12, 2)), 1),
            scoring("ordinary", normal(0, 3, (12, 5)), 2),
            scoring("tied logits", integers(0, 2, (12, 4)), 1),
            scoring("p rounds to 1", normal(size=(12, 3)) + [0, 60, 0], 1),
            scoring("1 - p underflows", normal(size=(12, 3)) + [0, 0, 900], 1),
            scoring("near 1/K", normal(0, 3, (12, 17)), 10000),
        ],
    }
    print(grouped(groups))


if __name__ == "__main__":
    main()
