"""The verb that finds what holds up."""

from typing import TYPE_CHECKING, Annotated, Any, Unpack

from assay.core.options import COLUMN, Marker, Names, Range, Shared, Source
from assay.verbs.registry import verb

if TYPE_CHECKING:
    from assay.core.result import Result


@verb
def discover(
    source: Source,
    *,
    target: Annotated[str | None, "The outcome to explain: a column of classes or numbers.", COLUMN] = None,
    top: Annotated[int, "The most findings to report.", Range(1)] = 20,
    group: Annotated[Names, "Rows with the same value here, such as one customer's, are not independent.", COLUMN] = (),
    time: Annotated[str | None, "The column that orders rows in time; the first date unless given.", COLUMN] = None,
    keep: Annotated[Names, "Never set these columns aside as leaks, repeats or identifiers.", COLUMN] = (),
    known: Annotated[Any, "Earlier findings, or a text file of rules: report only what is new.", Marker.SOURCE] = None,
    worth: Annotated[str | None, "Rank findings by this amount, such as money, rather than by rows.", COLUMN] = None,
    **options: Unpack[Shared],
) -> "Result":
    """Find the few patterns that hold up, with no thresholds to guess.

    In baskets, these are items that go together or avoid each other. In a table they are the subgroups where the
    target is unusual or, without a target, the columns that depend on each other. On data with no real pattern,
    at most 5% of runs report anything.
    """
    from assay.discovery.beliefs import read_beliefs
    from assay.discovery.plan import as_asked, discover_in
    from assay.discovery.question import Question
    from assay.sources.reading import read_source

    named = [] if options.get("basket") else [*group, time, worth]
    data = read_source(source, options, needed=[name for name in (target, *named) if name])
    data = as_asked(data, target, options.get("form"))
    beliefs = () if known is None else read_beliefs(known, data)
    question = Question(target, top, options.get("seed", 0), tuple(group), time, tuple(keep), worth, beliefs)
    return discover_in(data, question)
