"""A second source beside the first, matched on a key. Every row of the first is kept."""

import re
from collections.abc import Callable, Sequence
from os import PathLike, fsdecode
from typing import Any

import polars as pl

from assay.core.baskets import Baskets
from assay.core.condition import spelled
from assay.core.errors import AssayError, unknown
from assay.core.options import Reading
from assay.core.table import Table
from assay.core.words import counted, listing
from assay.sources import limits
from assay.sources.drafts import text_draft
from assay.sources.joins_keys import comparable, complete, matches, repeats
from assay.sources.sheet import Sheet, distinct_names

Opener = Callable[[Any, Reading], Sheet | Table | Baskets]
Typer = Callable[[Sheet | Table, Reading], Table]
JOINING = ("join", "on", "join_table", "join_sql")
MOST_GROWTH = 10  # times the rows of both sides together
_HARMLESS_ROWS = 10_000
_NAMELESS = "other"


def read_joined(source: Any, options: Reading, opened: Opener, typed: Typer) -> Table:
    """The source with the one that `join` names. Options that say where a file's cells lie apply to the first only."""
    other, table = options.get("join"), options.get("join_table")
    if other is None:
        stray = next(key for key in JOINING if options.get(key) is not None)
        raise AssayError(f"--{stray.replace('_', '-')} needs --join SOURCE.")
    if isinstance(source, str) and isinstance(other, str) and source == other == "-":
        raise AssayError("Only one side of a join can come from standard input.")
    first = _side(opened(source, options | {"form": "table"}), "The source")
    label = _label(other, table)
    try:
        second = _side(opened(other, _of_second(options)), "It")
    except AssayError as error:
        hint = re.sub(r"--(table|sql)\b", r"--join-\1", str(error))
        raise AssayError(f"In --join: {hint}") from None
    return _joined(first, second, label, options, typed)


def _of_second(options: Reading) -> Reading:
    return {
        "form": "table",
        "table": options.get("join_table"),
        "sql": options.get("join_sql"),
        "follow": 0,
        "date_order": options.get("date_order"),
        "decimal": options.get("decimal"),
    }


def _side(data: Sheet | Table | Baskets, subject: str) -> Sheet | Table:
    if isinstance(data, Baskets):
        raise AssayError(f"{subject} holds baskets of items, and only tables can be joined.")
    if not data.frame.height:
        raise AssayError(f"{subject} has no rows.")
    return data


def _label(source: Any, table: str | None) -> str:
    """A short name for a source, which its clashing columns carry."""
    if table is not None or not isinstance(source, str | PathLike) or ":/" in fsdecode(source)[2:]:
        return table or _NAMELESS
    last = re.split(r"[/\\:]", fsdecode(source).rstrip("/\\"))[-1]
    return last.partition(".")[0].strip("*?-_ ") or _NAMELESS


def _joined(first: Sheet | Table, second: Sheet | Table, label: str, options: Reading, typed: Typer) -> Table:
    """Each side is typed by its own conventions, and `roles` speak of the columns as they are named afterwards."""
    on = options.get("on") or ()
    ours, theirs = _keys([on] if isinstance(on, str) else on, first.frame.columns, second.frame.columns, label)
    added = [name for name in second.frame.columns if name not in theirs]
    clashes = [name for name in added if name in first.frame.columns]
    wished = [f"{label}.{name}" if name in clashes else name for name in added]
    renamed = dict(zip(added, distinct_names([*first.frame.columns, *wished])[first.frame.width :], strict=True))
    # In order lines, codes stay as they were typed.
    codes = {name: "id" for name in (options.get("basket"), options.get("item"), options.get("label")) if name}
    roles, names = {**codes, **(options.get("roles") or {})}, [*first.frame.columns, *renamed.values()]
    if strangers := [name for name in roles if name not in names]:
        raise unknown("column", strangers[0], names)
    left = typed(first, options | {"roles": {name: roles[name] for name in first.frame.columns if name in roles}})
    right = typed(second, options | {"roles": {old: roles[new] for old, new in renamed.items() if new in roles}})

    sides = [_key_pair(first, left, second, right, names) for names in zip(ours, theirs, strict=True)]
    keys, others = comparable([side[0] for side in sides], [side[1] for side in sides])
    on_words = listing(a if a == b else f"{a} = {b}" for a, b in zip(ours, theirs, strict=True))
    if repeats(others):
        _check_growth(keys, others, left.frame.width + len(added), f"Joining {label} on {on_words}")
    pairs = matches(keys, others)
    if not pairs["right"].count():
        seen = f"the first has keys such as {_examples(keys)}, and the second {_examples(others)}"
        raise AssayError(f"No row has a match in {label} on {on_words}: {seen}.")

    kept = left.frame if len(pairs) == len(left) else left.frame[pairs["left"]]
    frame = kept.hstack([right.frame[old].gather(pairs["right"]).alias(new) for old, new in renamed.items()])
    notes = [
        *left.notes,
        *(f"In {label}: {note}" for note in right.notes),
        *_account(pairs, keys, others, label, on_words),
    ]
    if clashes:
        new_names = listing((renamed[name] for name in clashes), most=3)
        notes.append(f"Both sides have {listing(clashes, most=3)}; from {label} came {new_names}.")
    return Table(frame, left.roles | {new: right.roles[old] for old, new in renamed.items()}, tuple(notes))


def _keys(on: Sequence[str], ours: list[str], theirs: list[str], label: str) -> tuple[list[str], list[str]]:
    """The key's columns on each side, from `KEY`, `OURS=THEIRS`, or several of them."""
    if not on:
        shared = [name for name in ours if name in theirs]
        hint = f"both sides have {listing(shared, most=6)}" if shared else "write OURS=THEIRS if the names differ"
        raise AssayError(f"--join needs --on KEY; {hint}.")
    pairs = []
    for part in (piece for text in on for piece in _pieces(text, ours)):
        one, _, other = (part, "", "") if part in ours else map(str.strip, part.partition("="))
        if one not in ours:
            raise unknown("column", one, ours)
        near = [name for name in theirs if name.casefold() == (other or one).casefold()]
        if (other or one) not in theirs and len(near) != 1:
            choices = listing(theirs, "or", most=8)
            raise AssayError(f"{label} has no column {other or one!r}; write --on {one}=NAME with {choices}.")
        pairs.append((one, near[0] if len(near) == 1 else other or one))
    return [one for one, _ in pairs], [other for _, other in pairs]


def _pieces(text: str, names: list[str]) -> list[str]:
    """A comma parts two keys, unless it is in a column's name."""
    return [text] if any("," in name and name in text for name in names) else text.split(",")


def _key_pair(
    first: Sheet | Table, left: Table, second: Sheet | Table, right: Table, names: tuple[str, str]
) -> list[pl.Series]:
    """A key's column on each side: as typed into the file where its type would lose something, as of 1.10 and 1.1."""
    typed = [left.frame[names[0]], right.frame[names[1]]]
    found = []
    for data, column, other in zip((first, second), typed, typed[::-1], strict=True):
        cells = data.frame[column.name]
        if cells.dtype == pl.String and (
            column.dtype.is_float() or (column.dtype.is_temporal() and other.dtype == pl.String)
        ):
            draft = text_draft(cells)
            text = draft.spread(draft.values).set(column.is_null(), None)
            column = text if other.dtype == pl.String or text.n_unique() > column.n_unique() else column
        found.append(column)
    return found


def _check_growth(keys: pl.DataFrame, others: pl.DataFrame, width: int, action: str) -> None:
    """Counts the rows of the join without making them."""
    ours, theirs = (side.drop_nulls().group_by(side.columns).len(name) for side, name in ((keys, "a"), (others, "b")))
    both = ours.join(theirs, on=keys.columns).with_columns(extra=pl.col("a").cast(pl.Int64) * (pl.col("b") - 1))
    rows = len(keys) + int(both["extra"].sum())
    if rows > max(MOST_GROWTH * (len(keys) + len(others)), _HARMLESS_ROWS):
        worst = both.sort("extra", *keys.columns).tail(1)
        key, (a, b) = _examples(worst[keys.columns]), worst["a", "b"].row(0)
        cause = f"{key} is in {a:,} rows of one and {b:,} of the other"
        raise AssayError(f"{action} would turn {len(keys):,} rows into {rows:,}, as {cause}; add a column to --on.")
    limits.check_shape(rows, width)


def _account(pairs: pl.DataFrame, keys: pl.DataFrame, others: pl.DataFrame, label: str, on: str) -> list[str]:
    """What matched, what did not, and what was multiplied."""
    lone = keys[pairs["left"].filter(pairs["right"].is_null())]
    share = f"{len(keys) - len(lone):,} of {counted(len(keys), 'row')}" if len(lone) else "every row"
    notes = [f"Joined {label} on {on}; {share} found a match."]
    if len(lone):
        blank = len(lone) - int(complete(lone).sum())
        causes = [f"keys such as {_examples(lone)}"] * (blank < len(lone)) + [f"{blank:,} with no key"] * (blank > 0)
        notes.append(f"Kept {counted(len(lone), 'unmatched row')} ({'; '.join(causes)}), with blanks for {label}.")
    if unused := len(others) - pairs["right"].drop_nulls().n_unique():
        notes.append(f"Left out {counted(unused, 'row')} of {label} that nothing matched.")
    if len(pairs) > len(keys):
        many = keys[pairs["left"].filter(pairs["left"].is_duplicated()).unique(maintain_order=True)]
        notes.append(
            f"The join multiplied {counted(len(many), 'row')}, as {label} repeats keys such as {_examples(many)}:"
            f" {len(keys):,} rows became {len(pairs):,}, and sums will count the copies."
        )
    return notes


def _examples(keys: pl.DataFrame) -> str:
    rows = keys.drop_nulls().head(1000).unique(maintain_order=True).head(3).rows()
    return listing(f"{', '.join(map(spelled, row))!r:.40}" for row in rows) or "none"
