"""What the columns of related tables are called, and what they are for."""

import re
from collections.abc import Sequence

import polars as pl

from assay.core.table import Role
from assay.sources.databases_base import ForeignKey, Kind, Layout
from assay.sources.roles import naming, role_of

_KEY_ENDING = re.compile(r"(?:[_ ](?i:id|key|fk|code|no)|(?<=[a-z0-9])(?:Id|ID|Key|Code|No))$")
_SECRET = re.compile(r"passw(or)?d|pwd|secret|(api|private|access)_?key|token$", re.IGNORECASE)
_PERSONAL = re.compile(r"(first_?name|address\d?|street|phone|mobile|fax|e_?mail|url)$", re.IGNORECASE)
_LABELS = ("name", "title", "label", "lastname", "surname", "description")


def link_name(key: ForeignKey, upward: bool, links: Sequence[tuple[ForeignKey, bool]]) -> str:
    """What the columns that a key leads to start with. `links` are all that lead from the same table.

    A parent is named for the part it plays, so SupportRepId gives SupportRep. A child is named for its table.
    """

    def plain(one: ForeignKey, up: bool) -> str:
        if not up:
            return one.child.table
        column = one.columns[0]
        stem = _KEY_ENDING.sub("", column)
        generic = stem.lower() in ("", "id", "key", "code", one.child.table.lower()) or len(one.columns) > 1
        return one.parent.table if generic or column.lower() == f"{one.parent.table.lower()}id" else stem

    name = plain(key, upward)
    rivals = [up for other, up in links if plain(other, up) == name and (up or not upward)]
    if len(rivals) == 1 and (upward or key.child != key.parent):
        return name
    return f"{key.parent.table if upward else name}_by_{'_'.join(key.columns)}"


def is_withheld(name: str, kind: Kind) -> bool:
    """Whether a column of a table that the user did not name is better left in the database."""
    return kind == "bytes" or (kind == "other" and _SECRET.search(name) is not None)


def key_roles(layout: Layout, links: Sequence[tuple[ForeignKey, Layout]]) -> dict[str, Role]:
    """Keys are identifiers, except those that are data too: dates, and the year in a key of country and year."""
    roles: dict[str, Role] = {name: "id" for name in layout.primary if len(layout.primary) == 1 or naming(name)}
    for key, parent in links:
        # A parent with no other column is a list of allowed words, and only the key can tell them.
        words = len(parent.kinds) == 1 and layout.kinds[key.columns[0]] == "other"
        roles |= dict.fromkeys(key.columns, "category" if words else "id")
    return {name: role for name, role in roles.items() if layout.kinds[name] != "date"}


def parent_roles(table: str, rows: pl.DataFrame) -> dict[str, Role]:
    """Roles judged on a parent's own rows: once repeated for each order, an address would pass for a category.

    The column that names the rows is the exception, since an artist or a country is what findings should speak of.
    """
    roles = {
        column.name: "id" if _PERSONAL.search(column.name) else role_of(column)
        for column in rows
        if column.dtype == pl.String
    }
    plain = {re.sub(rf"^{re.escape(table.lower())}?|[_ ]", "", name.lower()): name for name in roles}
    label = next(
        (plain[word] for word in (*_LABELS, "") if word in plain), next(iter(roles)) if len(roles) == 1 else None
    )
    own = [name for name in roles if _PERSONAL.search(name) or rows[name].n_unique() > 0.95 * rows[name].count()]
    return {name: roles[name] for name in own if name != label and roles[name] in ("id", "text")}
