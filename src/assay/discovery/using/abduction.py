"""The conditions that would best explain what one case shows, and what they suggest for its blanks."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assay.discovery.using.cases import Cases, count_of

_MOST_ASSUMED = {"row": 2, "basket": 1}  # an item that a basket lacks is a bolder guess than a blank cell
_MOST_WEIGHED = 5000
_FEWEST_ALIKE = 10


class Explanation(NamedTuple):
    rule: int
    assumed: tuple[int, ...]  # the facts that it needs and the case leaves open
    accounts: float  # the share of the way from the usual level to the case's own value that the rule's rate covers
    chance: float | None  # that the assumptions are true; None where too few other cases can tell

    @property
    def score(self) -> float | None:
        return None if self.chance is None else self.accounts * self.chance


def abduce(cases: Cases, values: NDArray[np.float64], every: bool) -> list[Explanation]:
    """Best first. Unless `every`, only the best rule for each outcome and set of assumptions."""
    book, vacant = cases.book, cases.vacant(values)
    assumed, seen = book.tally(vacant), values[book.gives]
    with np.errstate(divide="ignore", invalid="ignore"):
        accounts = 1 - np.abs(seen - book.rate) / np.abs(seen - book.base)
    possible = (book.tally(~vacant & (values != 1)) == 0) & (assumed <= _MOST_ASSUMED[cases.noun])
    rules = np.flatnonzero(possible & ~vacant[book.gives] & (accounts > 0))
    rules = rules[np.lexsort((book.sizes[rules], -accounts[rules], assumed[rules]))]

    best: dict[object, Explanation] = {}
    weighed = 0
    for rule in rules.tolist():
        needs, outcome = book.needs_of(rule), int(book.gives[rule])
        guesses = tuple(sorted(fact for fact in needs if vacant[fact]))
        # What the case is known to meet explains it at least as well as a guess that does no better.
        if not every and (known := best.get((outcome, ()))) and known.accounts >= accounts[rule]:
            continue
        if (weighed := weighed + bool(guesses)) > _MOST_WEIGHED:
            break
        chance = _chance(cases, rule, guesses, bool(seen[rule] > book.base[rule])) if guesses else 1.0
        own, key = Explanation(rule, guesses, float(accounts[rule]), chance), rule if every else (outcome, guesses)
        if chance != 0 and (key not in best or _merit(own) > _merit(best[key])):
            best[key] = own
    return sorted(best.values(), key=_merit, reverse=True)


def _merit(explanation: Explanation) -> tuple[float, float]:
    return explanation.score or 0.0, explanation.accounts


def _chance(cases: Cases, rule: int, guesses: tuple[int, ...], above: bool) -> float | None:
    """How often the guesses are true of the cases with the same outcome that meet the rule's other conditions."""
    alike = cases.meeting([fact for fact in cases.book.needs_of(rule) if fact not in guesses])
    alike = alike & cases.sides(rule)[0 if above else 1]
    for fact in guesses:
        alike = alike & np.bitwise_or(*cases.bits(fact))
    if (total := count_of(alike)) < _FEWEST_ALIKE:
        return None
    return count_of(alike & cases.meeting(list(guesses))) / total
