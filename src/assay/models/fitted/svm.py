"""Support vector machines, each class against the rest."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from assay.core.errors import unknown
from assay.models.examples import Examples, Matrix
from assay.models.fitted.base import Arrays, Fitted, against_the_rest, contrasts
from assay.models.fitted.design import Design

KERNELS = ("linear", "poly", "rbf", "sigmoid")
_MOST_ROWS = 8000  # fitting takes time that grows with their square or cube
_MOST_ROUNDS = 2_000_000


def _kernel(one: Matrix, other: Matrix, kind: int, gamma: float, degree: int) -> NDArray[np.float64]:
    products: NDArray[np.float64] = one @ other.T
    if KERNELS[kind] == "rbf":
        return np.asarray(np.exp(-gamma * np.maximum((one**2).sum(1)[:, None] + (other**2).sum(1) - 2 * products, 0)))
    if KERNELS[kind] == "poly":
        return np.asarray((gamma * products + 1) ** degree)
    return np.tanh(gamma * products) if KERNELS[kind] == "sigmoid" else products


class Svm(Fitted):
    settings = frozenset({"kernel", "penalty", "degree", "textbook"})
    complexity: ClassVar[tuple[str, tuple[Any, ...]]] = ("penalty", (100, 10, 1, 0.1, 0.01))

    @classmethod
    def _fit(
        cls,
        design: Design,
        x: Matrix,
        y: NDArray[Any],
        seed: int,
        kernel: str = "rbf",
        penalty: float = 1.0,
        degree: int = 3,
        textbook: bool = False,
    ) -> Arrays:
        from sklearn.svm import SVC, SVR

        if kernel not in KERNELS:
            raise unknown("kernel", kernel, KERNELS)
        rows = np.random.default_rng(seed).permutation(len(y))[:_MOST_ROWS]
        if design.schema.classes:  # no class is lost
            rows = np.union1d(rows, np.unique(y, return_index=True)[1])
        z, y = np.ascontiguousarray(design.matrix(x[rows])), y[rows]
        gamma = 1 / max(float(z.var(0).sum()), 1e-12)
        options = {
            "kernel": kernel,
            "gamma": gamma,
            "degree": degree,
            "coef0": float(kernel == "poly"),
            "max_iter": _MOST_ROUNDS,
        }
        options["C"] = (3 if kernel == "rbf" else 1) / max(penalty, 1e-6)
        machines = (
            [SVC(**options).fit(z, own) for own in contrasts(y)]
            if design.schema.classes
            else [SVR(**options).fit(z, y)]
        )
        weights = np.zeros((len(z), len(machines)))
        for place, machine in enumerate(machines):
            weights[machine.support_, place] = machine.dual_coef_[0]
        used, biases = weights.any(1), np.array([machine.intercept_[0] for machine in machines])
        form = KERNELS.index(kernel), gamma, degree
        if design.schema.classes:
            margins = np.concatenate(
                [_kernel(part, z[used], *form) @ weights[used] for part in np.array_split(z, len(z) // 1000 + 1)]
            )
            # A row's own weight flatters its margin. Taking part of it back comes close to leaving the row out.
            own = np.array([_kernel(row[None], row[None], *form)[0, 0] for row in z])
            margins += biases - np.clip(0.3 * weights * own[:, None], -1.5, 1.5)
            slopes, shifts = np.array([_platt(*pair) for pair in zip(margins.T, contrasts(y), strict=True)]).T
            weights, biases = weights * slopes, biases * slopes + shifts
        return {"vectors": z[used], "weights": weights[used], "biases": biases, "form": np.array(form)}

    def _finished(self, examples: Examples, seed: int) -> Self:
        note = f"The support vector machine learned from {_MOST_ROWS:,} random rows; boosting uses all of them."
        return replace(super()._finished(examples, seed), notes=(note,) if len(examples) > _MOST_ROWS else ())

    def _scores(self, x: Matrix) -> NDArray[np.float64]:
        kind, gamma, degree = self.arrays["form"]
        z = np.clip(self.design.matrix(x), -1e12, 1e12)
        margins = (
            _kernel(z, self.arrays["vectors"], int(kind), gamma, int(degree)) @ self.arrays["weights"]
            + self.arrays["biases"]
        )
        return against_the_rest(margins) if self.schema.classes else margins


def _platt(margins: NDArray[np.float64], positive: NDArray[np.bool_]) -> tuple[float, float]:
    """The line that turns margins into log odds."""
    from sklearn.linear_model import LogisticRegression

    line = LogisticRegression(C=3, solver="newton-cholesky").fit(margins[:, None], positive)
    if line.coef_[0, 0] <= 0:  # the machine is no better than chance
        return 0.0, float(np.log(positive.mean() / (1 - positive.mean())))
    return float(line.coef_[0, 0]), float(line.intercept_[0])
