"""What a miner proposes."""

from dataclasses import dataclass

from assay.core.condition import Condition
from assay.core.finding import Outcome


@dataclass(frozen=True)
class Candidate:
    """The claim that an outcome is higher (`direction` 1) or lower (-1) where a condition holds.

    All of it is fixed before the confirming rows are looked at.
    """

    condition: Condition
    outcome: Outcome
    direction: int
    cost: float  # minus the log of its share of the search space
    test_costs: tuple[float, ...] = ()  # the same for each test alone, when it has several
    given: tuple[Condition, ...] = ()  # earlier candidates, which it has to add to
    simpler: "Candidate | None" = None  # what to claim instead if one of its tests does not hold up
