"""What a user asked `discover`."""

from dataclasses import dataclass
from typing import Any

from assay.discovery.beliefs import Belief


@dataclass(frozen=True)
class Question:
    target: str | None
    top: int
    seed: int
    group: tuple[str, ...] = ()
    time: str | None = None
    keep: tuple[str, ...] = ()
    worth: str | None = None
    known: tuple[Belief, ...] = ()
    shop: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    taxonomy: Any = None
    rare: bool = False

    @property
    def context(self) -> list[str]:
        """The columns that describe rows or baskets, and are not searched themselves."""
        return [name for name in (*self.group, self.time, *self.shop, *self.by, self.worth) if name]

    @property
    def for_baskets(self) -> list[str]:
        """The options given that only baskets take."""
        given = {"--shop": self.shop, "--by": self.by, "--taxonomy": self.taxonomy is not None, "--rare": self.rare}
        return [flag for flag, value in given.items() if value]
