"""What a model's predictions on unseen rows say about it, beside the trivial baseline."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import polars as pl

from assay.core.condition import spelled
from assay.core.words import amount, counted, listing, percent
from assay.evidence.intervals import share_interval
from assay.models.costs import cost_matrix, decided, positive_of, threshold_of
from assay.models.curves import class_curves, residual_tables, score_counts
from assay.models.examples import Examples, Matrix
from assay.models.measures import (
    MISS,
    Labels,
    Numbers,
    auc_of,
    beats,
    confusion_of,
    interval_of,
    kappa_of,
    mean_auc,
    rmse_of,
    worth,
)
from assay.models.training import Attempt, Fold

_CURVED_CLASSES = 6
_RARE = 0.2  # of the commonest class's rows
_NEW = "(a new class)"


@dataclass(frozen=True, eq=False)
class Tested:
    """Rows that their model never saw."""

    truth: Numbers  # as in `Examples.y`, with -1 for a class that no training row had
    scores: Matrix
    keys: Labels  # equal for rows that are not independent
    means: Numbers  # of the target in each row's training rows

    @classmethod
    def of(cls, outcomes: Examples, folds: Sequence[Fold], attempts: Sequence[Attempt]) -> Self:
        rows = np.concatenate([np.flatnonzero(fold.test) for fold in folds])
        means = np.repeat([outcomes.y[fold.train].mean() for fold in folds], [fold.test.sum() for fold in folds])
        return cls(outcomes.y[rows], np.concatenate([one.scores for one in attempts]), outcomes.units.keys[rows], means)


@dataclass
class Verdict:
    sentence: str
    summary: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def measure_of(outcomes: Examples, costs: Matrix | None) -> str:
    """The one measure by which models of this target are tuned and drawn."""
    return "rmse" if not outcomes.schema.classes else "accuracy" if costs is None else "cost"


def measured(measure: str, truth: Numbers, scores: Matrix, costs: Matrix | None) -> float:
    if measure in ("rmse", "mae"):
        errors = truth - scores[:, 0]
        return rmse_of(errors) if measure == "rmse" else float(np.abs(errors).mean())
    labels, chosen = truth.astype(np.intp), decided(scores, costs)
    if measure == "auc":
        return 0.5 if (auc := mean_auc(labels, scores)) is None else auc
    if measure == "kappa":
        return kappa_of(confusion_of(labels, chosen, scores.shape[1]))
    return float((costs[labels, chosen] if measure == "cost" and costs is not None else labels == chosen).mean())


def gain_sign(measure: str) -> int:
    """1 if more is better, and -1 if less is."""
    return -1 if measure in ("rmse", "mae", "cost") else 1


def judged(outcomes: Examples, tested: Tested, costs: Matrix | None, model: str) -> Verdict:
    """`model` is how the sentence starts, such as `A tree of 5 leaves`."""
    lead = f"{model} predicts {outcomes.schema.target}"
    return _of_classes(outcomes, tested, costs, lead) if outcomes.schema.classes else _of_numbers(tested, lead)


def _of_numbers(tested: Tested, lead: str) -> Verdict:
    truth, predicted = tested.truth, tested.scores[:, 0]
    errors, trivial, spread = truth - predicted, truth - tested.means, float(truth.var())
    low, high = (math.sqrt(max(end, 0)) for end in interval_of(errors**2, tested.keys))
    rmse, baseline, better = rmse_of(errors), rmse_of(trivial), beats(errors**2, trivial**2, tested.keys)
    summary = {"rmse": rmse, "low": low, "high": high, "baseline": baseline, "better": better}
    summary |= {"mae": float(np.abs(errors).mean()), "r2": 1 - rmse**2 / spread if spread else 0.0}
    own = f"with an RMSE of {amount(rmse)} ({amount(low)} to {amount(high)})"
    sentence = _compared(f"{lead} {own}", amount(baseline), "always saying the mean", better, rmse < baseline)
    return Verdict(sentence, summary, residual_tables(truth, predicted))


def _compared(own: str, baseline: str, trivial: str, better: bool, ahead: bool) -> str:
    if better:
        return f"{own}, against {baseline} for {trivial}."
    return f"{own}. That is no better than {trivial} ({baseline}){', within chance' if ahead else ''}."


def _of_classes(outcomes: Examples, tested: Tested, costs: Matrix | None, lead: str) -> Verdict:
    names, scores, keys = [spelled(value) for value in outcomes.schema.classes], tested.scores, tested.keys
    known, chosen = len(names), decided(scores, costs)
    truth = np.where(tested.truth < 0, known, tested.truth).astype(np.intp)
    prices = 1 - np.eye(known) if costs is None else costs
    prices = np.vstack([prices, np.full(known, prices.max())])
    names += [_NEW] if truth.max() == known else []
    confusion, right = confusion_of(truth, chosen, len(names)), (truth == chosen).astype(np.float64)
    # The constant that does best on the very rows that were tested is the hardest of the trivial baselines.
    counts = confusion.sum(1)
    constant = int((counts @ prices[: len(names)]).argmin())
    losses, trivial = prices[truth, chosen], prices[truth, constant]
    accuracy, rows = float(right.mean()), worth(right, keys)
    low, high = share_interval(accuracy * rows, rows, MISS)
    classes = _class_table(names, confusion, truth, scores)
    summary: dict[str, Any] = {
        "accuracy": accuracy,
        "low": low,
        "high": high,
        "baseline": float(counts[:known].max() / len(truth)),
        "better": beats(losses, trivial, keys),
        "kappa": kappa_of(confusion),
        "auc": mean_auc(truth, scores),
        "balanced_accuracy": classes["recall"].mean(),
    }
    own, baseline = f"{lead} with {accuracy:.1%} accuracy ({low:.1%} to {high:.1%})", f"{summary['baseline']:.1%}"
    if costs is not None:
        summary |= {"cost": float(losses.mean()), "baseline_cost": float(trivial.mean())}
        own, baseline = f"{own} and at a cost of {amount(summary['cost'])} a row", amount(summary["baseline_cost"])
    always = f"always saying {names[constant]}"
    sentence = _compared(own, baseline, always, summary["better"], bool(losses.mean() < trivial.mean()))

    if known == 2:
        positive = positive_of(outcomes, costs)
        summary |= {"positive": names[positive], "threshold": threshold_of(costs, positive)}
        shown, sides = [positive], {names[place]: truth == place for place in (positive, 1 - positive)}
        histogram = score_counts(scores[:, positive], sides)
    else:
        shown = sorted(np.argsort(-counts[:known], kind="stable")[:_CURVED_CLASSES].tolist())
        histogram = score_counts(scores[np.arange(len(truth)), chosen], {"right": right > 0, "wrong": right == 0})
    cells = [(names[one], names[other], int(confusion[one, other])) for one, other in np.argwhere(confusion)]
    tables = {
        "classes": classes,
        "confusion": pl.DataFrame(cells, ["actual", "predicted", "count"], orient="row"),
        **class_curves(names, truth, scores, shown),
        "scores": histogram,
    }
    notes = rare_notes(outcomes, truth, scores, costs, unseen=True)
    if len(names) > known:
        notes.append(f"In {counted(int(counts[-1]), 'test row')} the class is a new one, which counts as a mistake.")
    return Verdict(sentence, summary, tables, notes)


def _class_table(names: list[str], confusion: Labels, truth: Labels, scores: Matrix) -> pl.DataFrame:
    hits, actual, said = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
    with np.errstate(invalid="ignore"):
        ratios = {"precision": hits / said, "recall": hits / actual, "f": 2 * hits / (actual + said)}
    aucs = [auc_of(truth == place, scores[:, place]) if name != _NEW else None for place, name in enumerate(names)]
    return pl.DataFrame({"class": names, "count": actual, **ratios, "auc": pl.Series(aucs, dtype=pl.Float64)}).fill_nan(
        None
    )


def rare_classes(outcomes: Examples) -> list[int]:
    counts = np.bincount(outcomes.labels) if outcomes.schema.classes else np.ones(1)
    return np.flatnonzero(counts <= _RARE * counts.max()).tolist()


def rare_notes(outcomes: Examples, truth: Labels, scores: Matrix, costs: Matrix | None, unseen: bool) -> list[str]:
    """Accuracy hardly notices a rare class that is mostly missed, so it is said in words."""
    chosen, classes = decided(scores, costs), outcomes.schema.classes
    missed = [one for one in rare_classes(outcomes) if 2 * (chosen[truth == one] == one).sum() < (truth == one).sum()]
    if not missed:
        return []
    events = np.isin(truth, missed)
    names, found = listing((spelled(classes[one]) for one in missed), "or", 4), int((chosen == truth)[events].sum())
    note = (
        f"Only {percent(float(events.mean()))} of the rows are {names}, and the model finds "
        f"{f'only {found:,} of these {int(events.sum()):,}' if found else 'none of them'}, which accuracy hardly shows."
    )
    if costs is not None:
        return [f"{note} A higher cost for missing them may find more."]
    fair = decided(scores, cost_matrix(outcomes, {}, balance=True))
    hits, alarms = int((fair == truth)[events].sum()), int(np.isin(fair, missed).sum())
    advice = "--balance, or --costs CLASS=N for what a miss costs, moves the threshold"
    if not unseen:
        return [f"{note} {advice}."]
    if hits <= found or share_interval(hits, alarms, MISS)[0] <= events.mean() / len(missed):
        return [f"{note} Nor do its probabilities tell them from the rest; another --method or more rows may."]
    return [f"{note} {advice}: --balance would find {hits:,}, with {percent(hits / alarms)} of its alarms right."]
