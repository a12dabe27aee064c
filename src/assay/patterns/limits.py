"""What a search for itemsets may be asked. Nothing heavy is imported here, as the verbs' signatures use it."""

from typing import Literal

Kind = Literal["all", "closed", "maximal"]
Measure = Literal["support", "confidence", "lift", "leverage", "conviction"]

LIMIT = 5_000_000  # sets or rules, which with everything that leads to them stay under 2 GB
SHORT = 8  # against the limit, a set or rule of more items than this counts for more than one, in proportion
