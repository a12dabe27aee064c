"""The phrases that findings share."""

from assay.core.condition import Condition, Missing, OneOf
from assay.core.finding import Estimate, Outcome
from assay.core.words import amount, percent


def subject(outcome: Outcome) -> str:
    """`Churn is Yes in` or `price averages`, to be followed by a level."""
    return f"{outcome.column} averages" if outcome.event is None else f"{outcome.event.words()} in"


def level(outcome: Outcome, value: float, beside: float | None = None) -> str:
    """A share or a mean, with enough digits to tell it from the value beside it."""
    if outcome.event is not None:
        return percent(value) if beside is None or percent(value) != percent(beside) else f"{100 * value:.1f}%"
    digits = next((d for d in range(3, 12) if beside is None or amount(value, d) != amount(beside, d)), 3)
    return amount(value, digits)


def with_interval(outcome: Outcome, estimate: Estimate, beside: float | None = None) -> str:
    bounds = estimate.low, estimate.high
    if outcome.event is not None:  # rounded outwards, rather than to a string of nines
        bounds = (0.0 if estimate.low < min(1e-3, estimate.high / 100) else estimate.low), estimate.high
        bounds = bounds[0], (1.0 if estimate.high > 0.999 else estimate.high)
    low, high = level(outcome, *bounds), level(outcome, *reversed(bounds))
    span = f"{low} to {high}" if estimate.low < 0 else f"{low.removesuffix('%')}–{high}"
    return f"{level(outcome, estimate.value, beside)} ({span})"


def about_this_many(count: float) -> str:
    """A count to two significant digits."""
    return f"{round(float(f'{count:.2g}')):,}"


def failing(condition: Condition, index: int) -> str:
    """The label of the rows that pass every test of a condition but one."""
    test = condition.tests[index]
    if isinstance(test, OneOf | Missing):
        opposite = test.predicate().replace("is not ", "is ", 1) if test.negated else "is not" + test.predicate()[2:]
        opposite = "is missing" if isinstance(test, Missing) and test.negated else opposite
    else:
        opposite = "is not" + test.predicate()[2:]
    return f"The same, but {test.column} {opposite}"
