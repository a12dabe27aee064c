"""Holte's 1R: the one feature whose values, each with its commonest class, make the fewest mistakes."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from assay.models.examples import Examples
from assay.models.trees.branching import Branching


class OneRule(Branching):
    @classmethod
    def fit(cls, examples: Examples, seed: int, **settings: Any) -> Self:
        from assay.models.trees.tree import grow_tree

        return cls(examples.schema, grow_tree(examples, max_depth=1).nodes)
