"""Features as byte codes, with round cut points between the codes of a number."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from assay.core.kernel import kernel
from assay.core.threads import in_parallel
from assay.models.examples import Examples, Feature, Matrix

Numbers = NDArray[np.float64]
MOST_CUTS = 254  # which leaves one code of a byte for missing values
WORTH_THREADS = 1_000_000  # cells; fewer are done before a second thread has started
_SAMPLE = 50_000  # rows that are enough to place cut points


@dataclass(frozen=True, eq=False)
class Bins:
    """Code `c` of a number or date is over `cuts[c - 1]` and up to `cuts[c]`; a category keeps its own code.

    A feature's codes run below its size, and the code equal to its size is a missing value.
    """

    features: tuple[Feature, ...]
    cuts: tuple[Numbers, ...]  # empty for a category

    @classmethod
    def of(cls, examples: Examples) -> Self:
        rows: slice | NDArray[np.int64] = slice(None)
        if len(examples) > _SAMPLE:
            rows = np.sort(np.random.default_rng(0).choice(len(examples), _SAMPLE, replace=False))
        features = examples.schema.features
        cuts = (
            np.empty(0) if feature.kind == "category" else _cut_points(column[rows], feature)
            for feature, column in zip(features, examples.x.T, strict=True)
        )
        return cls(features, tuple(cuts))

    @cached_property
    def sizes(self) -> NDArray[np.int64]:
        pairs = zip(self.features, self.cuts, strict=True)
        return np.array([len(feature.values) + len(cuts) + 1 for feature, cuts in pairs], np.int64)

    def encode(self, x: Matrix) -> NDArray[np.uint8]:
        """A row of codes for each feature."""
        codes, sizes = np.empty(x.shape[::-1], np.uint8), self.sizes

        def fill(place: int) -> None:
            cuts = np.arange(sizes[place] - 1.0) if self.features[place].kind == "category" else self.cuts[place]
            _encode(np.require(x[:, place], np.float64, ["C", "W"]), cuts, codes[place])

        if x.size >= WORTH_THREADS:
            in_parallel(fill, range(len(codes)), "Binning")
        else:
            for place in range(len(codes)):
                fill(place)
        return codes

    def cut_between(self, place: int, lower: int, upper: int) -> float:
        """A round cut that parts two codes, near the middle of the gap if the codes between them are unused."""
        low, high = self.cuts[place][[lower, upper - 1]]
        if low == high:
            return float(low)
        margin = high / 4 - low / 4 if upper - lower > 2 else 0
        ends = np.array([low + margin]), np.nextafter([high - margin], np.inf)
        return float(_roundest(*ends, self.features[place])[0])


def _cut_points(column: Numbers, feature: Feature) -> Numbers:
    distinct, counts = np.unique(column[np.isfinite(column)], return_counts=True)
    if len(distinct) < 2:
        return np.empty(0)
    if len(distinct) <= MOST_CUTS + 1:
        quarters = np.diff(distinct / 4)
        # New values may fall into a wide gap, so it is cut near its middle. Between 3 and 4, "up to 3" reads best.
        margins = np.where(quarters < 1.5 * quarters.min(), 0, quarters)
        return _roundest(distinct[:-1] + margins, distinct[1:] - margins, feature)
    # A value that fills many bins, such as the zeros of an amount, counts for little so that the rest get cuts too.
    below = np.minimum(counts, 4 * np.quantile(counts, 1 - 16 / len(counts))).cumsum()
    # Bins narrow towards both ends, where rare classes tend to lie.
    shares = (1 - np.cos(np.linspace(0, np.pi, MOST_CUTS + 1))) / 2
    edges = distinct[np.unique(np.searchsorted(below / below[-1], shares))]
    return _roundest(edges[:-1], edges[1:], feature)


def _roundest(lows: Numbers, highs: Numbers, feature: Feature) -> Numbers:
    """In each range, short of its high end, the number with the fewest digits, or the last day of a year or month."""
    middles = lows / 2 + highs / 2
    with np.errstate(all="ignore"):
        if feature.kind == "date":
            days = np.floor(middles).astype("datetime64[D]")
            starts = [days.astype(f"datetime64[{unit}]") + later for unit in "DMY" for later in (0, 1)]
            candidates = [start.astype("datetime64[D]").astype(np.float64) - 1 for start in starts]
        else:
            exponents = np.floor(np.log10(highs - lows))
            # Dividing by a whole power of ten gives the float nearest to a decimal; multiplying by 0.1 does not.
            up, down = 10 ** np.maximum(exponents, 0), 10 ** np.maximum(-exponents, 0)
            units = middles * down / up
            candidates = [
                whole(units / step) * step * up / down for step in (1, 5, 10) for whole in (np.ceil, np.floor, np.rint)
            ]
    best = lows
    for candidate in candidates:  # each rounder than the last
        best = np.where((lows <= candidate) & (candidate < highs), candidate, best)
    return best + 0.0  # never -0


@kernel
def _encode(values: Numbers, cuts: Numbers, codes: NDArray[np.uint8]) -> None:
    """A binary search of fixed length, which has no branch to mispredict."""
    padded = np.empty(MOST_CUTS + 1)
    for place in range(len(padded)):
        padded[place] = cuts[place] if place < len(cuts) else np.inf
    for row in range(len(values)):
        value, code = values[row], 0
        for shift in range(7, -1, -1):
            code += (value > padded[np.uint64(code + (1 << shift) - 1)]) << shift
        codes[row] = code if value == value else len(cuts) + 1
