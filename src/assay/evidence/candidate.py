"""What a miner proposes."""

from dataclasses import dataclass

from assay.core.condition import EVERY_ROW, Condition
from assay.core.finding import Outcome
from assay.core.levels import Levels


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
    given: tuple[Condition | Levels, ...] = ()  # known patterns and earlier candidates, which it has to add to
    simpler: "Candidate | None" = None  # what to claim instead if one of its tests does not hold up
    rivals: tuple[tuple[Levels, ...], ...] = ()  # for each test, columns that must not explain it away
    reverses: bool = False  # the claim is that the opposite holds within the levels of the rival
    among: Condition = EVERY_ROW  # the rows to which its columns apply
    whole: bool = False  # its tests need not each earn their place, as it was stated and not searched for
