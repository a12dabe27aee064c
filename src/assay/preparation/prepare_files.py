"""The further files of `prepare`: saved steps, and the test side of a split."""

import glob
import os
from collections.abc import Iterable, Mapping
from os import PathLike, fsdecode
from pathlib import Path
from typing import Any

import polars as pl

from assay.core import __version__
from assay.core.errors import AssayError
from assay.core.model import Model
from assay.core.result import Result
from assay.core.words import counted
from assay.report import files


def model_in(saved: Any) -> Model:
    """The steps in a file, a Result or a Model."""
    if isinstance(saved, str | PathLike):
        saved = files.load(Path(saved).expanduser())
    model = saved.model if isinstance(saved, Result) else saved
    if not isinstance(model, Model):
        raise AssayError("--replay needs the steps that `prepare` saved with --save-steps, or its Result or Model.")
    return model


def check_outputs(outputs: Mapping[str, Path], inputs: Iterable[Any]) -> None:
    """Refuses, before any work, a file that cannot be written or that would replace another of this run."""
    sources = [Path(fsdecode(one)).expanduser() for one in inputs if isinstance(one, str | PathLike)]
    if outputs:
        sources += [Path(match) for source in sources for match in glob.glob(str(source), recursive=True)]  # noqa: PTH207
    for flag, path in outputs.items():
        files.check_destination(path)
        if flag == "--save-steps" and path.suffix.lower() != ".json":
            raise AssayError(f"--save-steps writes JSON, so {path} must end in .json.")
        existing = [source for source in sources if os.path.exists(source)] if path.exists() else []  # noqa: PTH110
        if any(path.samefile(source) or source.resolve() in path.resolve().parents for source in existing):
            raise AssayError(f"{flag} {path} would overwrite the input; choose another name.")
    if len({path.resolve() for path in outputs.values()}) < len(outputs):
        raise AssayError("Two of the files to save have the same name; give each its own.")


def save_steps(result: Result, path: Path) -> str:
    """As a Result with no rows, which `assay.load` reads."""
    steps = result.tables["steps"]
    summary = {"headline": f"{counted(len(steps), 'fitted step')}, for `assay prepare --replay`.", "shown": ["steps"]}
    provenance = {"verb": "prepare", "version": __version__}
    Result(pl.DataFrame(), {"steps": steps}, summary, provenance=provenance, model=result.model).save(path)
    return f"Saved the steps as {path}."


def save_test(result: Result, path: Path) -> str:
    test = result.tables["test"]
    summary = {"headline": f"{counted(len(test), 'row')} to test on.", "roles": result.summary["roles"]}
    Result(test, summary=summary, provenance={"verb": "prepare", "version": __version__}).save(path)
    return f"Saved the test side as {path}."
