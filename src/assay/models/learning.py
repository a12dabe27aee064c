"""The course of `learn`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from assay.core.options import Reading
from assay.core.result import Result
from assay.models.examples import Matrix
from assay.models.predictor import Predictor
from assay.models.task import Task
from assay.models.training import Recipe
from assay.preparation.steps.inputs import Input


@dataclass(frozen=True)
class Wishes:
    folds: int
    split: bool
    test: Any
    curves: bool
    boundary: Sequence[str]
    reading: Reading


def learned(task: Task, recipe: Recipe, costs: Matrix | None, wishes: Wishes) -> Result:
    lesson, table = task.whole(), task.table
    learner = recipe.fit(lesson.examples)
    inputs = [Input.of(table.frame[name], table.roles[name]) for name in lesson.screened.columns]
    target = table.frame[task.asked.target]
    predictor = Predictor(recipe.method, learner, None, costs, inputs, Input.of(target, "category"), target.dtype)
    return Result(learner.rows(), summary={"size": learner.size}, model=predictor.to_model())
