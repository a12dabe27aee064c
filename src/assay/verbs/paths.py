"""No output of a verb takes the place of an input, or of another output."""

import os
from collections.abc import Callable, Mapping
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from assay.core.errors import AssayError
from assay.core.options import Marker
from assay.verbs.signature import parameters


def check_outputs(function: Callable[..., Any], given: Mapping[str, Any], out: Path | None = None) -> None:
    known, outputs, inputs = parameters(function), {"--out": out} if out else {}, list[Any]()
    for name, value in given.items():
        if value is not None and Marker.OUTPUT_PATH in known[name].markers:
            outputs[known[name].flag] = Path(value).expanduser()
        elif isinstance(value, Mapping):  # such as a hierarchy's file for each column
            inputs += value.values()
        elif known[name].markers & {Marker.SOURCE, Marker.INPUT_PATH}:
            inputs += value if isinstance(value, list | tuple) and known[name].kind is tuple else [value]
    sources = [os.path.expanduser(source) for source in inputs if isinstance(source, str | os.PathLike)]  # noqa: PTH111
    for flag, path in outputs.items():
        if path.exists() and any(_reads(os.fspath(source), path) for source in sources):
            raise AssayError(f"{flag} {path} would overwrite the input; choose another name.")
    if len({path.resolve() for path in outputs.values()}) < len(outputs):
        raise AssayError("Two of the files to save have the same name; give each its own.")


def _reads(source: str, path: Path) -> bool:
    """Whether a file, a folder or a pattern takes in this path. A source may also be no path at all."""
    if os.path.exists(source):  # noqa: PTH110
        return path.samefile(source) or Path(source).resolve() in path.resolve().parents
    return "\0" not in source and fnmatch(os.path.realpath(path), os.path.realpath(source))
