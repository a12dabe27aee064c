"""The size of an effect then and now, and what the two say together."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from scipy import special

from assay.core.finding import Estimate

Status = Literal["gone", "untestable", "weaker", "holds"]
HALF = 0.5
_MOSTLY = 0.8  # among enough rows any drift is significant, so a loss of under a fifth is none


class Effect(NamedTuple):
    """A difference between shares or means, with its interval."""

    value: float
    low: float
    high: float

    def towards(self, direction: int) -> "Effect":
        """The same with that direction as the positive one."""
        return self if direction > 0 else Effect(-self.value, -self.high, -self.low)

    def p(self, miss: float) -> float:
        """The two-sided p-value that the lower end implies, read as a normal interval that misses this often."""
        if self.value <= 0 or self.value <= self.low:
            return 1.0
        return float(2 * special.ndtr(special.ndtri(miss / 2) * self.value / (self.value - self.low)))


def difference(pairs: Sequence[tuple[Estimate, Estimate]]) -> Effect:
    """The first of each pair less the second, averaged with Cochran's weights. The interval adds the margins of the
    parts in squares, each on its own side (Newcombe's method), so it stays lopsided where they are."""
    weights = [own.rows * rest.rows / (own.rows + rest.rows) for own, rest in pairs]
    value = below = above = 0.0
    for weight, (own, rest) in zip(weights, pairs, strict=True):
        share = weight / sum(weights)
        value += share * (own.value - rest.value)
        below = math.hypot(below, share * (own.value - own.low), share * (rest.high - rest.value))
        above = math.hypot(above, share * (own.high - own.value), share * (rest.value - rest.low))
    return Effect(value, value - below, value + above)


def least_to_hold(before: Effect) -> float:
    """An effect that was measured on the rows that found it is flattered, but its interval allows for the search. So
    the new effect is held against the near end of that interval. `before` is positive."""
    return min(max(before.low, HALF * before.value), _MOSTLY * before.value)


def status_of(before: Effect, now: Effect) -> Status:
    """Both are positive in the finding's direction."""
    if now.low > 0:
        return "weaker" if now.high < least_to_hold(before) else "holds"
    return "gone" if now.high < HALF * before.value else "untestable"
