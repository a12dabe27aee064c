"""CSV and its kin, and lines of items."""

import polars as pl

from assay.core.baskets import Baskets
from assay.sources.sheet import Sheet


def read_delimited(data: bytes, extension: str, form: str | None) -> Sheet | Baskets:
    separator = {".dat": " ", ".tsv": "\t"}.get(extension, ",")
    lines = data[:100_000].splitlines()[:-1][:200]
    ragged = b'"' not in data[:100_000] and len({line.count(separator.encode()) for line in lines}) > 1
    if extension == ".dat" or form == "baskets" or ragged:
        return Baskets.from_lists(pl.Series(data.decode().strip().split("\n")).str.split(separator))
    header = not lines or not lines[0].split(separator.encode())[0].replace(b".", b"").isdigit()
    return Sheet(pl.read_csv(data, separator=separator, infer_schema=False, has_header=header), as_typed=True)
