"""Fitting the steps of a Plan to some rows, and applying them to any others.

`apply` keeps the rows and their order, and gives each row a result that no other row affects. So steps that are
fitted on the training rows of a fold carry nothing over from its test rows.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import polars as pl

from assay.core.errors import AssayError
from assay.core.itemize import known_names
from assay.core.model import Model
from assay.core.table import Table
from assay.core.words import counted, listing
from assay.preparation.steps.binning import fit_discretise
from assay.preparation.steps.cleaning import Respell, fit_placeholders, fit_spellings
from assay.preparation.steps.expressions import Derive, fit_derived
from assay.preparation.steps.filling import Mark, fit_fill, fit_marks
from assay.preparation.steps.inputs import Input, conformed, unseen_notes
from assay.preparation.steps.noise import fit_clip, fit_smooth
from assay.preparation.steps.plan import Plan
from assay.preparation.steps.ranking import Select, fit_selection
from assay.preparation.steps.rolling import RollUp, fit_roll_up
from assay.preparation.steps.scaling import Components, fit_components, fit_normalise
from assay.preparation.steps.step import ColumnStep, Step, for_each
from assay.preparation.steps.stored import DAMAGED, Fitted

_Fit = Callable[[Table, Plan], list[Step]]


@dataclass(frozen=True)
class Prepared:
    table: Table
    log: list[tuple[Step, int | None]]  # each step that ran, and how many values it changed
    remarks: Sequence[str] = ()  # those of the table's notes that tell of something unforeseen


def fit(table: Table, plan: Plan) -> Model:
    """The steps of the plan, fitted to these rows."""
    return fit_and_apply(table, plan)[0]


def apply(model: Model, table: Table) -> Table:
    """The same rows, prepared by the fitted steps, with a note on what each kind of step changed."""
    return replayed(model, table).table


def fit_and_apply(table: Table, plan: Plan) -> tuple[Model, Prepared]:
    """Fitting has to prepare the rows anyway, since each step is fitted to what the earlier ones leave."""
    names = [*table.roles, *plan.derive]
    plan = replace(plan, keep=known_names((plan.keep,) if isinstance(plan.keep, str) else plan.keep, names, "column"))
    if plan.target is not None and plan.target not in names:
        table.column(plan.target)
    inputs = for_each(table.roles, lambda name: Input.of(table.frame[name], table.roles[name]), len(table))
    log = []
    for flag, fit_stage in _stages(plan):
        steps = fit_stage(table, plan)
        done = _run(steps, table)
        idle = [] if steps else [f"--{flag} found nothing to change."]
        if flag == "fill" and (gaps := [column.name for column in done.table.frame if column.has_nulls()]):
            idle.append(f"--fill left the gaps in {listing(gaps, most=6)}; COLUMN=METHOD fills one by name.")
        table = replace(done.table, notes=(*done.table.notes, *idle))
        log += done.log
    fitted = Fitted(inputs, [step for step, _ in log], plan.target)
    return fitted.to_model(), Prepared(replace(table, notes=(*table.notes, *_leak_notes(fitted))), log)


def _stages(plan: Plan) -> Iterator[tuple[str, _Fit]]:
    """The one order in which steps run."""

    def derived(name: str, table: Table, plan: Plan) -> list[Step]:
        return [fit_derived(table, name, plan.derive[name])]

    stages: list[tuple[object, str, _Fit]] = [
        (plan.placeholders, "placeholders", fit_placeholders),
        (plan.merge_spellings, "merge-spellings", fit_spellings),
        *((True, "derive", partial(derived, name)) for name in plan.derive),
        (plan.roll_up or plan.hierarchy, "roll-up", fit_roll_up),
        (plan.clip, "clip", fit_clip),
        (plan.mark_missing, "mark-missing", fit_marks),
        (plan.fill, "fill", fit_fill),
        (plan.smooth, "smooth", fit_smooth),
        (plan.discretise, "discretise", fit_discretise),
        (plan.normalise, "normalise", fit_normalise),
        (plan.rank or plan.select, "rank", fit_selection),
        (plan.pca is not None, "pca", fit_components),
    ]
    return ((flag, fit_stage) for asked, flag, fit_stage in stages if asked)


def replayed(model: Model, table: Table) -> Prepared:
    """`apply`, with a record of each step."""
    fitted = Fitted.of(model)
    used = {name for step in fitted.steps for name in step.reads()}
    known = conformed(table, fitted.inputs, _needed(fitted), used)
    try:
        done = _run(fitted.steps, known)
    except AssayError:
        raise
    except (pl.exceptions.PolarsError, ValueError, TypeError, LookupError) as error:
        raise AssayError(DAMAGED) from error  # the data has the types that the steps were fitted on
    # A rolled-up column has a remark of its own, and a respelled one is judged by what it became.
    rolled = {step.column for step in fitted.steps if isinstance(step, RollUp | Derive)}
    watched = [one for one in fitted.inputs if one.name not in rolled and done.table.roles.get(one.name) == "category"]
    respelled = {step.column for step in fitted.steps if isinstance(step, Respell)} & set(done.table.roles)
    seen = known.frame.with_columns(done.table.frame[name] for name in sorted(respelled - rolled))
    notes = unseen_notes(replace(known, frame=seen), watched)
    if extra := [name for name in table.roles if name not in known.roles]:
        notes.append(
            f"Left out {listing(extra, most=6)}, which the steps were not fitted on; --keep carries them along."
        )
    return Prepared(replace(done.table, notes=(*done.table.notes, *notes)), done.log, [*done.remarks, *notes])


def _needed(fitted: Fitted) -> set[str]:
    """The columns that the prepared features depend on. New rows need no target, identifier or dropped column."""
    unneeded = {fitted.target}
    needed: set[str] = set()
    for step in reversed(fitted.steps):
        if isinstance(step, Select):
            unneeded.update(step.columns[step.kept :])
            continue
        made = step.flag if isinstance(step, Mark) else step.column if isinstance(step, ColumnStep) else None
        if isinstance(step, Components) or made in needed or made not in unneeded:
            needed = (needed - {made}) | set(step.reads())
        if isinstance(step, Derive) and made not in step.inputs:
            unneeded.add(made)
    derived = {step.column for step in fitted.steps if isinstance(step, Derive)}
    features = {one.name for one in fitted.inputs if one.role in ("number", "category")}
    # The columns from which only the target is derived are as unknown as the target.
    sources = {name for step in fitted.steps if step.subject() == fitted.target for name in step.reads()}
    return needed | (features - unneeded - derived - sources)


def _run(steps: Sequence[Step], table: Table) -> Prepared:
    columns, roles, notes = {column.name: column for column in table.frame}, dict(table.roles), list(table.notes)
    log, unforeseen = [], []
    for _, alike in groupby(steps, type):
        ran, remarks = [], []
        for step in alike:
            if not all(name in columns for name in step.reads()):
                continue
            change = step.apply(columns)
            for name in change.dropped:
                columns.pop(name, None)
                roles.pop(name, None)
            for column in change.written:
                columns[column.name], roles[column.name] = column, change.role or roles[column.name]
            ran.append((step, change.count))
            remarks += [change.remark] if change.remark else []
        notes += [_note(ran), *remarks] if ran else []
        log += ran
        unforeseen += remarks
    return Prepared(Table(pl.DataFrame(list(columns.values())), roles, tuple(notes)), log, unforeseen)


def _note(ran: list[tuple[Step, int | None]]) -> str:
    told = [
        f"{step.subject()} ({'; '.join(filter(None, [step.detail(), counted(count, 'value') if count else '']))})"
        for step, count in ran
        if count != 0
    ]
    first = ran[0][0]
    return first.note.format(listing(told, most=4)) if told else f"--{first.name.replace(' ', '-')} changed no value."


def _leak_notes(fitted: Fitted) -> list[str]:
    return [
        f"{step.column} is derived from the target {fitted.target}, so a model that uses it will look too good."
        for step in fitted.steps
        if isinstance(step, Derive) and fitted.target in step.inputs and step.column != fitted.target
    ]
