"""Metrics, fits and shifts from scikit-learn and SciPy, for the tests of package calib.

Make the checked-in values, on seeded synthetic logits:

    python reference/calib_values.py > calib/testdata/reference.json

With --stdin it reads a JSON array of cases and prints it with "want" filled in.
"""

import json
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from listing import listed
from numpy.typing import NDArray
from scipy.optimize import minimize, minimize_scalar
from scipy.special import entr, log_softmax, logsumexp, softmax, xlog1py
from scipy.stats import entropy
from sklearn.calibration import calibration_curve
from sklearn.metrics import accuracy_score, brier_score_loss, log_loss
from sklearn.metrics.pairwise import rbf_kernel

Floats = NDArray[np.float64]
Labels = NDArray[np.int64]
Case = dict[str, Any]


def brier(probs: Floats, labels: Labels) -> float:
    """Label -1 becomes one more class, of probability 0."""
    padded = np.pad(probs, ((0, 0), (1, 0)))
    classes = range(-1, probs.shape[1])
    return float(brier_score_loss(labels, padded, labels=classes, scale_by_half=False))


def nll(log_probs: Floats, labels: Labels) -> float:
    log_probs, labels = log_probs[labels >= 0], labels[labels >= 0]
    picked = log_probs[np.arange(len(labels)), labels]
    if picked.min() < np.log(np.finfo(float).eps):  # log_loss would clip
        return float(-picked.mean())
    return float(log_loss(labels, np.exp(log_probs), labels=range(log_probs.shape[1])))


def metrics(log_probs: Floats, labels: Labels, bins: int) -> dict[str, float]:
    probs = np.minimum(np.exp(log_probs), 1)
    predicted, confidence = probs.argmax(axis=1), probs.max(axis=1)
    right, claimed = calibration_curve(predicted == labels, confidence, n_bins=bins)
    sizes, _ = np.histogram(confidence, bins=bins, range=(0, 1))
    return {
        "N": len(labels),
        "Accuracy": float(accuracy_score(labels, predicted)),
        "ECE": float(np.average(np.abs(right - claimed), weights=sizes[sizes > 0])),
        "NLL": nll(log_probs, labels),
        "Brier": brier(probs, labels),
    }


def row_entropies(probs: Floats) -> Floats:
    """scipy.stats.entropy loses the term of a probability that rounds to 1."""
    others = np.sort(probs, axis=1)[:, :-1]
    rest = others.sum(axis=1)
    return entr(others).sum(axis=1) - xlog1py(1 - rest, -rest)


def least(loss: Callable[[float], float], low: float, high: float) -> float:
    """The global minimiser: Brent's method around the best point of a fine grid."""
    grid = np.geomspace(low, high, 121)
    i = int(np.argmin([loss(t) for t in grid]))
    bounds = (grid[max(i - 1, 0)], grid[min(i + 1, len(grid) - 1)])
    fit = minimize_scalar(loss, bounds=bounds, options={"xatol": 1e-12})
    return float(min(fit.x, grid[i], key=loss))


def members(logits: Floats, t: float) -> Floats:
    rows = (logits / t, logits, np.zeros_like(logits))
    return np.stack([log_softmax(z, axis=1) for z in rows], axis=-1)


def fit_ensemble(logits: Floats, labels: Labels) -> tuple[float, Floats]:
    onehot = np.eye(logits.shape[1])[labels]

    def score(probs: Floats) -> float:
        return float(np.square(probs - onehot).sum())

    t = least(lambda t: score(softmax(logits / t, axis=1)), 0.05, 5)
    probs = np.exp(members(logits, t))
    fit = minimize(
        lambda w: score(probs @ w),
        np.full(3, 1 / 3),
        jac=lambda w: 2 * np.einsum("nk,nkm->m", probs @ w - onehot, probs),
        method="SLSQP",
        bounds=[(0, 1)] * 3,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1, "jac": np.ones_like},
        options={"ftol": 1e-14, "maxiter": 1000},
    )
    weights = np.clip(fit.x, 0, 1)
    return t, weights / weights.sum()


def expected(case: Case) -> dict[str, Any]:
    clean = np.reshape(case["clean"], (-1, case["classes"])).astype(float)
    noisy = np.reshape(case["noisy"], clean.shape).astype(float)
    labels, bins = np.array(case["labels"]), case["bins"]
    known, truth = clean[labels >= 0], labels[labels >= 0]
    rows = np.arange(len(truth))

    ts = least(lambda t: -log_softmax(known / t, axis=1)[rows, truth].sum(), 0.01, 1000)
    t, weights = fit_ensemble(known, truth)
    mixed = logsumexp(members(clean, t), b=weights, axis=-1)
    before, after = softmax(clean, axis=1), softmax(noisy, axis=1)
    h_before, h_after = row_entropies(before), row_entropies(after)
    blocks = [slice(i, i + 100) for i in range(0, len(labels), 100)]
    kernel = np.concatenate(
        [rbf_kernel(before[b], after[b], gamma=0.5).diagonal() for b in blocks]
    )
    return {
        "base": metrics(log_softmax(clean, axis=1), labels, bins),
        "temperature": ts,
        "scaled": metrics(log_softmax(clean / ts, axis=1), labels, bins),
        "ensemble": {"Temperature": t, "Weights": weights.tolist()},
        "mixed": metrics(mixed, labels, bins),
        "meanEntropy": entropy(softmax(clean / ts, axis=1), axis=1).mean(),
        "entropyShift": h_after.mean() / h_before.mean() - 1,
        "rowEntropyShift": (h_after / h_before).mean() - 1,
        "mmdShift": np.sqrt(2 - 2 * kernel).mean(),
    }


def synthetic_cases() -> list[Case]:
    random = np.random.default_rng(7)

    def case(name: str, logits: Floats, labels: Labels, bins: int) -> Case:
        noisy = 0.7 * logits + random.normal(size=logits.shape)
        return {
            "name": name,
            "classes": logits.shape[1],
            "bins": bins,
            "labels": labels.tolist(),
            "clean": logits.round(3).ravel().tolist(),
            "noisy": noisy.round(3).ravel().tolist(),
        }

    def sample(classes: int, t: float, flipped: float = 0) -> tuple[Floats, Labels]:
        """Logits whose true temperature is t, with a share of random labels."""
        logits = random.normal(scale=2, size=(150, classes))
        labels = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
        others = random.integers(classes, size=len(labels))
        return t * logits, np.where(
            random.random(len(labels)) < flipped, others, labels
        )

    cases = [
        case("overconfident binary", *sample(2, 2), 10),
        case("underconfident", *sample(3, 0.4), 15),
        case("label noise", *sample(6, 1.5, flipped=0.25), 10),
        case("underconfident with label noise", *sample(4, 0.3, flipped=0.2), 7),
    ]
    logits, labels = sample(4, 1.5)
    labels[::7] = -1
    cases.append(case("lacked class", logits, labels, 10))
    # Narrow margins want a low temperature and wide ones a high one, so the
    # Brier score has two minima. The lower is the one far from 1.
    margins = np.repeat([0.2, 4.0], [100, 50])
    labels = np.repeat([0, 1, 0, 1], [90, 10, 40, 10])
    logits = np.stack([margins, np.zeros_like(margins)], axis=1)
    cases.append(case("two minima", logits, labels, 10))
    return cases


def main() -> None:
    cases = json.load(sys.stdin) if sys.argv[1:] == ["--stdin"] else synthetic_cases()
    print(listed(case | {"want": expected(case)} for case in cases))


if __name__ == "__main__":
    main()
