"""Nearest neighbours over mixed columns. The nearest past cases are the reason."""

from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from assay.core.condition import spelled
from assay.core.words import amount
from assay.models.examples import Examples, Matrix
from assay.models.fitted.base import Arrays, Fitted, cell_words
from assay.models.fitted.design import Design

_CASES_SHOWN, _VALUES_SHOWN = 3, 3


class Knn(Fitted):
    settings = frozenset({"neighbours", "textbook"})
    complexity: ClassVar[tuple[str, tuple[Any, ...]]] = ("neighbours", (101, 41, 17, 7, 3, 1))

    @classmethod
    def _fit(
        cls,
        design: Design,
        x: Matrix,
        y: NDArray[Any],
        seed: int,
        neighbours: int | None = None,
        textbook: bool = False,
    ) -> Arrays:
        neighbours = neighbours or max(round(len(y) ** 0.3), 3)
        return {
            "cases": x,
            "outcomes": y,
            "neighbours": np.array(min(neighbours, len(y))),
            "weighted": np.array(int(not textbook)),
        }

    def _finished(self, examples: Examples, seed: int) -> Self:
        return replace(
            super()._finished(examples, seed), notes=("A saved knn model holds the rows that it learned from.",)
        )

    @cached_property
    def _index(self) -> Any:
        from sklearn.neighbors import NearestNeighbors

        return NearestNeighbors(n_neighbors=int(self.arrays["neighbours"])).fit(
            self.design.matrix(self.arrays["cases"])
        )

    def _scores(self, x: Matrix) -> NDArray[np.float64]:
        distances, nearest = self._index.kneighbors(np.clip(self.design.matrix(x), -1e100, 1e100))
        weights = 1 / (distances + 0.25) ** self.arrays["weighted"]
        weights, outcomes = weights / weights.sum(1, keepdims=True), self.arrays["outcomes"][nearest]
        if not self.schema.classes:
            return np.asarray((weights * outcomes).sum(1, keepdims=True))
        return np.stack([(weights * (outcomes == label)).sum(1) for label in range(len(self.arrays["classes"]))], 1)

    def reasons(self, x: Matrix, chosen: NDArray[np.intp]) -> pl.Series:
        if "fitted" not in self.arrays or not len(x):
            return super().reasons(x, chosen)
        arrays, shown = self.arrays, min(_CASES_SHOWN, int(self.arrays["neighbours"]))
        nearest = self._index.kneighbors(np.clip(self.design.matrix(x), -1e100, 1e100), shown, return_distance=False)
        if self.schema.classes:
            outcomes = [spelled(self.schema.classes[label]) for label in arrays["classes"][arrays["outcomes"]]]
        else:
            outcomes = list(map(amount, arrays["base"] + arrays["outcomes"] * arrays["spread"]))
        values = [
            cell_words(self.schema, arrays["cases"], place)
            for place in np.argsort(-arrays["sway"], kind="stable")[:_VALUES_SHOWN].tolist()
        ]
        told = pl.concat_str(map(pl.lit, values), separator=", ")
        cases = pl.select(
            pl.format("case {} ({}): {}", pl.int_range(1, len(outcomes) + 1), told, pl.Series(outcomes))
        ).to_series()
        return (
            "like "
            + pl.select(pl.concat_str((pl.lit(cases.gather(own)) for own in nearest.T), separator="; ")).to_series()
        )
