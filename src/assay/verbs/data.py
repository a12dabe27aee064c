"""Reading data, and results that were saved."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from assay.core.options import Reading, Source
from assay.core.secrets import guarded
from assay.verbs.signature import checked_arguments

if TYPE_CHECKING:
    from assay.core.baskets import Baskets
    from assay.core.result import Result
    from assay.core.table import Table


def read(source: Source, **options: Unpack[Reading]) -> "Table | Baskets":
    """A source as a Table if it is rectangular, and as Baskets if it is ragged or `basket` and `item` are given."""
    from assay.sources.reading import read_source

    given = checked_arguments(read, [source], options)
    checked = Reading(**{key: value for key, value in given.items() if key != "source"})  # type: ignore[typeddict-item]
    return guarded(lambda: read_source(source, checked), given.values())


def load(path: str | PathLike[str]) -> "Result":
    """A Result that was saved as `.json`."""
    from assay.report.files import load

    return load(Path(path))
