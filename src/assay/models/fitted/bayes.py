"""Naive Bayes: a normal curve for each class and number, and smoothed counts for each class and category."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from assay.models.examples import Matrix
from assay.models.fitted.base import Arrays, Fitted, softmax
from assay.models.fitted.design import BLANK, Design


class Bayes(Fitted):
    settings = frozenset({"smoothing", "textbook"})
    regresses = False
    complexity: ClassVar[tuple[str, tuple[Any, ...]]] = ("smoothing", (1000, 100, 10, 1, 0.1))

    @classmethod
    def _fit(
        cls,
        design: Design,
        x: Matrix,
        y: NDArray[Any],
        seed: int,
        smoothing: float | None = None,
        textbook: bool = False,
    ) -> Arrays:
        from sklearn.naive_bayes import CategoricalNB, GaussianNB

        alpha, classes, arrays = max(float(not textbook) if smoothing is None else smoothing, 1e-9), np.unique(y), {}
        for place in sorted({term.feature for term in design.terms if term.code != BLANK}):
            feature, known = design.schema.features[place], np.isfinite(x[:, place])
            values, labels = x[known, place : place + 1], y[known]
            if feature.kind == "category":
                counts = CategoricalNB(alpha=alpha, fit_prior=False).partial_fit(
                    values.astype(np.intp), labels, classes
                )
                arrays[f"logs{place}"] = counts.feature_log_prob_[0].T
            else:
                # A class of one value would otherwise rule out every other value.
                curves = GaussianNB(
                    priors=np.full(len(classes), 1 / len(classes)), var_smoothing=1e-9 if textbook else 1e-3
                ).partial_fit(values, labels, classes)
                seen = curves.class_count_ > 0
                means, variances = curves.theta_[:, 0], curves.var_[:, 0]
                arrays[f"curves{place}"] = np.where(seen, [means, variances], [[values.mean()], [values.var()]])
        return arrays

    def _scores(self, x: Matrix) -> NDArray[np.float64]:
        """A missing value, or a category that was never seen, is no evidence."""
        logits = np.tile(np.log(self.arrays["base"]), (len(x), 1))
        for place, values in enumerate(x.T):
            if (logs := self.arrays.get(f"logs{place}")) is not None:
                logits[values < len(logs)] += logs[values[values < len(logs)].astype(np.intp)]
            elif (curves := self.arrays.get(f"curves{place}")) is not None:
                known = np.isfinite(values)
                distances = np.clip((values[known, None] - curves[0]) / np.sqrt(curves[1]), -1e100, 1e100)
                logits[known] -= (distances**2 + np.log(curves[1])) / 2
        return softmax(logits)
