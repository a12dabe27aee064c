"""Fitted steps as a Model of JSON data, and back."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

from assay.core.errors import AssayError
from assay.core.model import Model
from assay.preparation.steps.binning import Discretise
from assay.preparation.steps.cleaning import Blank, Respell
from assay.preparation.steps.expressions import Derive
from assay.preparation.steps.filling import Fill, Mark
from assay.preparation.steps.inputs import Input
from assay.preparation.steps.noise import Clip, Smooth
from assay.preparation.steps.ranking import Select
from assay.preparation.steps.rolling import Period, RollUp
from assay.preparation.steps.scaling import Components, Normalise
from assay.preparation.steps.step import Step

KIND, VERSION = "preparation", 1
DAMAGED = "The saved steps are damaged; fit and save them again."
Record = TypeVar("Record")
_STEPS: dict[str, type[Step]] = {
    step.name: step
    for step in (
        Blank,
        Respell,
        Derive,
        RollUp,
        Period,
        Clip,
        Mark,
        Fill,
        Smooth,
        Discretise,
        Normalise,
        Select,
        Components,
    )
}


@dataclass(frozen=True)
class Fitted:
    inputs: Sequence[Input]
    steps: Sequence[Step]
    target: str | None

    def to_model(self) -> Model:
        steps = [{"step": step.name, **vars(step)} for step in self.steps]
        return Model(
            KIND, VERSION, {"target": self.target, "inputs": [dict(vars(one)) for one in self.inputs], "steps": steps}
        )

    @staticmethod
    def of(model: Model) -> "Fitted":
        if model.kind != KIND:
            raise AssayError(f"--replay needs steps that `prepare` saved, and this is a model of kind {model.kind!r}.")
        if model.version > VERSION:
            raise AssayError(
                f"These steps were saved by a newer Assay (format {model.version}); upgrade to replay them."
            )
        try:
            steps = [record_of(_STEPS[data["step"]], data) for data in model.data["steps"]]
            return Fitted([record_of(Input, data) for data in model.data["inputs"]], steps, model.data["target"])
        except (LookupError, TypeError) as error:
            raise AssayError(DAMAGED) from error


def record_of(kind: type[Record], data: Any) -> Record:
    """A dataclass from JSON data, once each field is known to have its declared type."""
    declared = fields(kind)  # type: ignore[arg-type]
    if not isinstance(data, dict) or not all(one.name in data and _fits(data[one.name], one.type) for one in declared):
        raise AssayError(DAMAGED)
    return kind(**{one.name: data[one.name] for one in declared})


def _fits(value: Any, declared: Any) -> bool:
    origin, parts = get_origin(declared), get_args(declared)
    if origin in (Union, UnionType):
        return any(_fits(value, part) for part in parts)
    if origin is Literal:
        return value in parts
    if origin is list or origin is dict:
        members = value.values() if isinstance(value, dict) else value
        return isinstance(value, origin) and all(_fits(member, parts[-1]) for member in members)
    return isinstance(value, int | float if declared is float else declared)
