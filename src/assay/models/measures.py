"""How good predictions are, as numbers."""

import math

import numpy as np
from numpy.typing import NDArray

from assay.evidence.intervals import mean_interval

Numbers = NDArray[np.float64]
Labels = NDArray[np.integer]
MISS = 0.05  # of every interval


def confusion_of(truth: Labels, predicted: Labels, classes: int) -> NDArray[np.intp]:
    """The rows of each true class (row) that got each prediction (column)."""
    cells = truth.astype(np.intp) * classes + predicted
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def kappa_of(confusion: NDArray[np.intp]) -> float:
    """Cohen's: the share of the mistakes of chance that were avoided."""
    shares = confusion / confusion.sum()
    chance = float(shares.sum(0) @ shares.sum(1))
    return (float(shares.trace()) - chance) / (1 - chance) if chance < 1 else 0.0


def sweep(events: NDArray[np.bool_], scores: Numbers) -> tuple[Numbers, Numbers, Numbers]:
    """For each threshold from the highest down: itself, and the events and other rows that score at least that."""
    thresholds, places = np.unique(-scores, return_inverse=True)
    hits = np.bincount(places, events).astype(np.float64).cumsum()
    return -thresholds, hits, np.bincount(places).cumsum() - hits


def auc_of(events: NDArray[np.bool_], scores: Numbers) -> float | None:
    """The chance that an event scores above another row, with ties as half; None without both kinds."""
    if events.all() or not events.any():
        return None
    _, hits, alarms = sweep(events, scores)
    return float(np.trapezoid(np.r_[0, hits], np.r_[0, alarms]) / (hits[-1] * alarms[-1]))


def mean_auc(truth: Labels, scores: Numbers) -> float | None:
    """Each class against the rest, weighted by its rows."""
    found = [(auc_of(truth == place, scores[:, place]), (truth == place).sum()) for place in range(scores.shape[1])]
    known = [(auc, rows) for auc, rows in found if auc is not None]
    return float(sum(auc * rows for auc, rows in known) / sum(rows for _, rows in known)) if known else None


def rmse_of(errors: Numbers) -> float:
    return math.sqrt(float((errors * errors).mean()))


def worth(values: Numbers, keys: Labels) -> float:
    """How many independent rows these are worth for their mean, given that those of one key are alike."""
    deviations = values - values.mean()
    sums, units = np.bincount(keys, deviations), int(np.count_nonzero(np.bincount(keys)))
    between = float(sums @ sums) * units / max(units - 1, 1)
    if units == len(values) or not between:
        return float(units)
    return float(np.clip(len(values) * float(deviations @ deviations) / between, units, len(values)))


def interval_of(values: Numbers, keys: Labels) -> tuple[float, float]:
    """For the mean."""
    variance = float(values.var(ddof=1)) if len(values) > 1 else 0.0
    return mean_interval(float(values.mean()), variance, worth(values, keys), MISS)


def beats(losses: Numbers, others: Numbers, keys: Labels) -> bool:
    """Whether the first losses are lower than the others, on the same rows, by more than chance."""
    return worth(others - losses, keys) >= 2 and interval_of(others - losses, keys)[0] > 0
