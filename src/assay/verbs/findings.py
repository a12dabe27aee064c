"""The verb that finds what holds up."""

from typing import TYPE_CHECKING, Annotated, Unpack

from assay.core.options import COLUMN, Range, Shared, Source
from assay.verbs.registry import verb

if TYPE_CHECKING:
    from assay.core.result import Result


@verb
def discover(
    source: Source,
    *,
    target: Annotated[str | None, "The outcome to explain: a column of classes or numbers.", COLUMN] = None,
    top: Annotated[int, "The most findings to report.", Range(1)] = 20,
    **options: Unpack[Shared],
) -> "Result":
    """Find the few patterns that hold up, with no thresholds to guess.

    In baskets, these are items that go together or avoid each other. In a table they are the subgroups where the
    target is unusual or, without a target, the columns that depend on each other. On data with no real pattern,
    at most 5% of runs report anything.
    """
    from assay.discovery.plan import discover_in
    from assay.sources.reading import read_source

    data = read_source(source, options, needed=[target] if target else [])
    return discover_in(data, target, top, options)
