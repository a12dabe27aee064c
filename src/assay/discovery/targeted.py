"""Findings about a target: the subgroups where it is unusual."""

import math
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from assay.core.condition import Condition, OneOf, spelled
from assay.core.errors import AssayError
from assay.core.finding import Finding, Outcome
from assay.core.progress import progress
from assay.core.table import Table, col
from assay.core.words import counted
from assay.discovery.confirm import measure
from assay.discovery.harvest import TOO_FEW, Harvest
from assay.discovery.study import Study
from assay.evidence.candidate import Candidate
from assay.patterns.beam import MOST_OVERLAP
from assay.patterns.histograms import likeness, packed
from assay.patterns.subgroups import SubgroupSearch

_MOST_CLASSES = 50
_FEWEST_CASES = 5
_SLIGHT = 0.15  # of a standard deviation
_POSITIVE = {"yes", "y", "true", "t", "1", "positive"}


def explain_target(table: Table, columns: list[str], target: str, top: int, seed: int) -> Harvest:
    outcomes, cases, notes = _outcomes(table, target)
    known = table.frame.select(col(target).is_finite() if outcomes[0].event is None else col(target).is_not_null())
    study = Study.of(table, columns, seed, cases, searchable=known.to_series().fill_null(False).to_numpy())
    harvest = Harvest(len(table), "row", _opening(table, outcomes), notes=notes, summary={"target": target})

    search = SubgroupSearch(study.coded, study.strictness)
    verdicts = study.jury.confirm(_proposed(study, search, outcomes, max(top, 20)))
    distinct, repeats = _without_repeats(study, [study.finding("subgroup", verdict) for verdict in verdicts])
    harvest.findings, harvest.more, harvest.tried = distinct[:top], distinct[top:] + repeats, search.tried
    if verdicts:
        harvest.notes += study.notes()
    elif len(study.searched) < TOO_FEW or (cases is not None and cases < _FEWEST_CASES):
        guesses = _proposed(study, SubgroupSearch(study.coded, strictness=0), outcomes, 3)
        harvest.untested = [study.guess("subgroup", guess) for guess in guesses]
    return harvest


def _outcomes(table: Table, target: str) -> tuple[list[Outcome], int | None, list[str]]:
    """The mean, the notable one of two classes, or each of many; how many rows are not of the commonest class."""
    column, role = table.column(target).drop_nulls(), table.roles[target]
    if role not in ("number", "category"):
        what = {"id": "identifiers", "date": "dates", "text": "free text"}[role]
        raise AssayError(f"The target {target!r} holds {what}; if these are classes, add --roles {target}=category.")
    distinct = column.n_unique()
    if distinct < 2:
        raise AssayError(f"The target {target!r} {'never varies' if distinct else 'is empty'}: nothing to explain.")
    blank = len(table) - len(column)
    notes = [f"{target} is missing in {counted(blank, 'row')}, which rates leave out."] if blank else []
    if role == "number" and distinct > 2:
        return [Outcome(target)], None, notes
    tally = column.alias("value").value_counts().sort("count", "value", descending=[True, False])
    classes = tally["value"].head(_MOST_CLASSES).to_list()
    if distinct == 2:
        classes = [value for value in classes if spelled(value).casefold() in _POSITIVE][:1] or classes[1:]
    elif distinct > _MOST_CLASSES:
        notes.append(f"Only the {_MOST_CLASSES} commonest of the {distinct:,} classes of {target} were searched.")
    outcomes = [Outcome(target, Condition((OneOf(target, (value,)),))) for value in classes]
    return outcomes, len(column) - tally["count"][0], notes


def _opening(table: Table, outcomes: list[Outcome]) -> str:
    size = f"{counted(len(table), 'row')}, {counted(table.frame.width, 'column')}."
    outcome = outcomes[0]
    if len(outcomes) > 1:
        return f"{size} {outcome.column} has {table.column(outcome.column).drop_nulls().n_unique():,} classes."
    own = col(outcome.column)
    values = own.filter(own.is_finite()) if outcome.event is None else outcome.event.expr().filter(own.is_not_null())
    overall = table.frame.select(values.cast(pl.Float64).mean()).item()
    return f"{size} {outcome.subject()} {outcome.level(overall)}."


def _proposed(study: Study, search: SubgroupSearch, outcomes: list[Outcome], wanted: int) -> list[Candidate]:
    # Of one outcome, a rise is told before the fall that mirrors it. Of many classes, only rises say something.
    favour = (1.0, 0.7) if len(outcomes) == 1 else (1.0, 0.0)
    each = max(math.ceil(1.2 * wanted / math.sqrt(len(outcomes))), 3)
    candidates = []
    with progress("Searching") as advance:
        for done, outcome in enumerate(outcomes):
            scores = measure(study.searched.frame, outcome).scores
            proposals = search.propose(outcome, scores, favour, math.log(len(outcomes)))
            for turn, candidate in enumerate(islice(proposals, each), 1):
                candidates.append(candidate)
                advance((done + turn / each) / len(outcomes))
    return candidates


def _without_repeats(study: Study, findings: list[Finding]) -> tuple[list[Finding], list[Finding]]:
    """The findings by score, apart from those that are slight or mostly select the rows of a better one."""
    distinct: list[Finding] = []
    covers: dict[Outcome, list[NDArray[np.uint64]]] = {}
    repeats, seen = [], set()
    findings = sorted(findings, key=lambda finding: -finding.score)
    for finding in findings:
        cover, others = packed(study.jury.cover(finding.condition)), covers.setdefault(finding.outcome, [])
        if not (others and likeness(cover, np.array(others)) > MOST_OVERLAP) and not _is_slight(
            study, finding, findings[0]
        ):
            distinct.append(finding)
            others.append(cover)
        elif (finding.condition, finding.outcome) not in seen:
            repeats.append(finding)
        seen.add((finding.condition, finding.outcome))
    return distinct, repeats


def _is_slight(study: Study, finding: Finding, best: Finding) -> bool:
    """Whether an effect is small both in itself and beside the best one: with enough rows, anything is certain."""

    def size(of: Finding) -> float:
        measured = study.jury.measured(of.outcome)
        inside = measured.scores.compress(measured.known & study.jury.cover(of.condition))
        return abs(float(inside.mean()) - measured.mean) / measured.deviation

    return size(finding) < min(_SLIGHT, size(best) / 4)
