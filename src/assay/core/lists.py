"""Columns of lists of names, built at the speed of memory.

Polars keeps each string as a 16-byte Arrow view. A kernel copies the views of a vocabulary into place, and Polars
adopts that array as it is, which is ten times as fast as gathering the strings.
"""

from dataclasses import dataclass
from typing import Self

import nanoarrow as na
import numpy as np
import polars as pl
from numpy.typing import NDArray

_INLINE = 12  # a view holds a string of up to this many bytes itself, and points at a longer one


@dataclass(frozen=True, eq=False)
class Vocabulary:
    views: NDArray[np.complex128]  # one a name; never numbers, but the only 16-byte scalar that kernels can copy
    text: NDArray[np.uint8]  # what the views of long names point into

    @classmethod
    def of(cls, names: pl.Series) -> Self:
        encoded = [name.encode() for name in names.to_list()]
        sizes = np.fromiter(map(len, encoded), np.int32, len(encoded))
        fields = np.empty((len(encoded), 4), np.int32)
        fields[:, 0] = sizes
        fields[:, 1:] = np.array(encoded, f"S{_INLINE}").view(np.int32).reshape(-1, 3)
        long = sizes > _INLINE
        fields[long, 2] = 0  # which buffer
        fields[long, 3] = (sizes.cumsum() - sizes)[long]
        return cls(fields.view(np.complex128).ravel(), np.frombuffer(b"".join(encoded) + b"\0", np.uint8))

    def lists(self, offsets: NDArray[np.int64], views: NDArray[np.complex128]) -> pl.Series:
        """List `i` holds `views[offsets[i]:offsets[i + 1]]`. Both arrays belong to the Series from now on."""
        buffers = [None, views.view(np.uint8), self.text, np.array([len(self.text)], np.int64)]
        strings = na.c_array_from_buffers(na.string_view(), len(views), buffers, validation_level="none")
        lists = na.c_array_from_buffers(
            na.large_list(na.string_view()),
            len(offsets) - 1,
            [None, offsets],
            children=[strings],
            validation_level="none",
        )
        return pl.Series(lists)
