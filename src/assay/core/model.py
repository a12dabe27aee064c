"""What was fitted to some rows, to be used on others."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Model:
    """Plain JSON data, never code. The module that fits a `kind` also applies it, and owns its `version`."""

    kind: str
    version: int
    data: dict[str, Any]
