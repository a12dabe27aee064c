"""Spreadsheets: which sheet to read, and its cells as the text that a faithful CSV export would hold."""

import re
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any
from xml.etree.ElementTree import ParseError

import fastexcel
import numpy as np
import polars as pl

from assay.core.baskets import Baskets
from assay.core.errors import AssayError, unknown
from assay.core.options import Reading
from assay.core.threads import in_parallel
from assay.core.words import counted, listing
from assay.sources import limits, numbers
from assay.sources.delimited import read_grid
from assay.sources.mixed import DOUBTFUL, beside
from assay.sources.sheet import Grid, NoRows, Sheet
from assay.sources.workbooks_dates import dates_as_shown
from assay.sources.workbooks_xml import Package, Survey

_DATA_NAME = re.compile(r"(?i)rows|(?:raw ?)?data")
_ASIDE_NAME = re.compile(r"(?i)notes?|read ?me|about|cover|info|instructions|contents|legend|metadata|.*dictionary")
_PLAIN = r"^-?(?:0|[1-9][0-9]*)(?:\.[0-9]*[1-9])?$"  # how fastexcel writes a number, to nine decimals
_DAMAGE = (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, ParseError, KeyError, EOFError, RuntimeError)


def read_workbook(data: bytes, name: str, options: Reading, wants_columns: bool) -> Sheet | Baskets:
    try:
        package = Package(data, name) if data.startswith(b"PK") else None
        sheet, notes = _chosen(data, package, name, options.get("table"))
        survey = package.survey(sheet) if package else Survey()
        cells = _cells(data, sheet, survey, notes)
    except _DAMAGE as error:
        locked = "EncryptedPackage".encode("utf-16-le") in data or "password" in str(error).lower()
        cause = "has a password; save a copy without one" if locked else "is damaged, or is not a workbook"
        raise AssayError(f"{name} {cause}.") from error
    read = read_grid(Grid.of(cells), options, wants_columns)
    if isinstance(read, Sheet):
        kept = options.get("roles") or ()
        columns = [column if column.name in kept else _fractions(column) for column in read.frame]
        read = replace(read, frame=pl.DataFrame(columns))
    return replace(read, notes=(*notes, *read.notes))


def _chosen(data: bytes, package: Package | None, name: str, table: str | None) -> tuple[str, list[str]]:
    """The sheet that was asked for, or else the first that is in view, is no page of notes, and is not dwarfed."""
    book = fastexcel.read_excel(data)
    if table is not None:
        found = [sheet for sheet in book.sheet_names if sheet.strip().casefold() == table.strip().casefold()]
        if not found:
            raise unknown("sheet", table, book.sheet_names)
        return table if table in found else found[0], []
    if len(book.sheet_names) == 1:
        return book.sheet_names[0], []
    sizes, hidden = (package.sizes(), package.hidden) if package else ({}, set())
    for sheet in () if sizes else book.sheet_names:
        loaded = book.load_sheet(sheet, header_row=None, dtypes="string")
        sizes[sheet] = loaded.width * loaded.height
        hidden |= {sheet} if loaded.visible != "visible" else set()
    if not (filled := [sheet for sheet, size in sizes.items() if size]):
        raise NoRows(f"Every sheet of {name} is empty.")
    likely = [sheet for sheet in filled if sheet not in hidden] or filled
    likely = [sheet for sheet in likely if not _ASIDE_NAME.fullmatch(sheet.strip())] or likely
    likely = [sheet for sheet in likely if _DATA_NAME.fullmatch(sheet.strip())] or likely
    largest = max(sizes[sheet] for sheet in likely)
    first = next(sheet for sheet in likely if 4 * sizes[sheet] >= largest)
    others = listing((repr(sheet) for sheet in filled if sheet != first), "or", most=6)
    return first, [f"Read the sheet {first!r} alone; --table picks {others}."] if others else []


def _cells(data: bytes, sheet: str, survey: Survey, notes: list[str]) -> pl.DataFrame:
    """Every cell from the first row on, as text."""

    def load(dtype: Any) -> pl.DataFrame:
        loaded = fastexcel.read_excel(data).load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)
        limits.check_sheet(sheet, loaded.height, loaded.width)
        places = [str(column.absolute_index) for column in loaded.selected_columns]
        return pl.DataFrame([column.alias(place) for place, column in zip(places, pl.DataFrame(loaded), strict=True)])

    # As text, numbers lose their tenth decimal and beyond. As numbers, words are lost.
    texts, values = in_parallel(load, ["string", "float"], "Reading")
    if not any(text.count() for text in texts):
        raise NoRows(f"The sheet {sheet!r} is empty.")
    further = cache(load)  # each takes as long as the first, and is seldom needed
    columns = []
    for text, value in zip(texts, values, strict=True):
        if not text.count():
            continue
        cells = _exact(text, value, lambda place: further("boolean")[place])
        cells = dates_as_shown(cells, lambda place: further("duration")[place], notes)
        unsaved = [row for place, row in survey.unsaved if str(place) == text.name]
        columns.append(cells.scatter(unsaved, None) if unsaved else cells)
    if survey.errors:
        notes.append(f"Took {counted(survey.errors, 'cell')} with an error such as #N/A as missing.")
    if survey.unsaved:
        formulas = counted(len(survey.unsaved), "formula")
        notes.append(f"Took {formulas} with no stored result as missing; a spreadsheet stores them when it saves.")
    return pl.DataFrame([_unmerged(column, survey, notes) for column in columns])


def _exact(text: pl.Series, value: pl.Series, truths: Callable[[str], pl.Series]) -> pl.Series:
    """The cells with every digit of their numbers. Only a stored number has a truth value, which tells it from text."""
    huge = value.abs() >= 2**63  # or a long code
    if not ((value != value.round()) | huge).any():
        return text
    stored = (text.str.contains(_PLAIN) & (huge | (value.abs() < 2**53))).fill_null(False)
    fractions = text.filter(stored & text.str.contains(".", literal=True))
    if huge.any() or (len(fractions) and fractions.str.contains(DOUBTFUL).all()):
        stored &= truths(text.name).is_not_null()
    return beside(value.set(~stored, None), text.filter(~stored)).fill_null(text)


def _unmerged(column: pl.Series, survey: Survey, notes: list[str]) -> pl.Series:
    """A label that is merged over several rows holds for each. An amount does not, or sums would count it again."""
    origins = np.arange(len(column))
    for place, top, bottom in survey.merged:
        if str(place) == column.name:
            origins[top : bottom + 1] = top
    if (origins == np.arange(len(column))).all():
        return column
    filled = column.fill_null(column.gather(origins))
    copied = filled.filter(column.is_null()).drop_nulls()
    if copied.str.contains(r"^-?\d+[.,]\d+$").any():
        note = "Counted each amount that is merged over several rows once, in the first of them."
        filled = column
    else:
        note = "Repeated the cells that are merged over several rows in each of them."
    notes += [note] if len(copied) and note not in notes else []
    return filled


def _fractions(column: pl.Series) -> pl.Series:
    """Stored fractions as numbers, so that their points say nothing about the decimal mark of other cells' text."""
    plain = numbers.plain_numbers(column)
    if plain is None or not plain.dtype.is_float():
        return column
    sure = column.str.contains(r"^-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:e-[0-9]+)?$").all()
    sure = sure and (column.str.contains("[.e]") & ~column.str.contains(DOUBTFUL)).any()
    return numbers.whole(plain) if sure else column
