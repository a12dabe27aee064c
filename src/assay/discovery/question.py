"""What a user asked `discover`."""

from dataclasses import dataclass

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
