"""From delimited text to cells. The text is UTF-8, and its lines end in line feeds."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from assay.core.errors import AssayError
from assay.sources import limits
from assay.sources.cells import Row
from assay.sources.sheet import Grid

SPACES = " "  # as a separator, any run of spaces and tabs
_SEPARATORS = ("\t", ";", "|", ",")  # in a tie the first wins, as commas also occur inside numbers and names
_QUOTED = r'"[^"]*(?:""[^"]*)*"'
_HEAD_BYTES = 2**16
_HEAD_LINES = 20  # at least, however long they are
_QUOTE, _LINE_FEED = b'"\n'
_CHUNK = 2**22


def head_of(data: bytes) -> str:
    """The first lines, which are enough to tell a file's layout."""
    end = 0
    for _ in range(_HEAD_LINES):
        end = data.find(b"\n", end) + 1 or len(data)
    end = data.find(b"\n", max(end - 1, _HEAD_BYTES)) + 1 or len(data)
    return data[: min(end, 2**21)].decode(errors="ignore")


def rows_of(head: str, separator: str) -> list[Row]:
    """The lines that are not blank, as cells."""
    rows: list[Row] = []
    row: list[str] = []
    if separator == SPACES:
        head, separator = _tabbed(head.encode()).decode(), "\t"
    mark = re.escape(separator)
    for quoted, bare, end in re.findall(rf"(?: *({_QUOTED}) *|([^{mark}\n]*))({mark}|\n|\Z)", head):
        row.append((quoted[1:-1].replace('""', '"') or bare).strip())
        if end != separator:
            rows += [row] if any(row) else []
            row = []
    return rows


def separator_of(head: str) -> str | None:
    """The separator that gives the most lines one width or, if lines are ragged, that the most lines hold."""
    scores = {}
    bare = re.sub(rf"(?m)(?:^|(?<=[\t;|,])) *{_QUOTED} *(?=[\t;|,]|$)", "x", head)
    for separator in (separator for separator in _SEPARATORS if separator in bare):
        counts = Counter(line.count(separator) for line in bare.split("\n") if line.strip())
        lines, without = counts.total(), counts.pop(0, 0)
        if counts and (lines - without >= 0.3 * lines or (separator == "," and ", " not in bare)):
            scores[separator] = max(counts.values()) + lines - without
    return max(scores, key=scores.__getitem__, default=None)


def grid_of(data: bytes, separator: str) -> Grid:
    """Every line as a row of strings, padded with nulls to the longest."""
    if separator == SPACES:
        data, separator = _tabbed(data), "\t"
    mark = separator.encode()
    if not _well_quoted(data, mark):
        data = _requoted(data, mark)
    widths, lines = _shape(data, mark)
    width = int(widths.max())
    limits.check_shape(len(widths), width)
    if widths[0] < width:  # Polars takes the width from the first line
        data = mark * (width - 1) + b"\n" + data
    try:
        frame = pl.read_csv(data, has_header=False, separator=separator, infer_schema=False).slice(
            int(widths[0] < width)
        )
    except pl.exceptions.PolarsError as error:
        raise AssayError(f"The file cannot be split into cells: {str(error).splitlines()[0][:120]}.") from error
    if len(data) > limits.MOST_CELL_BYTES:
        limits.check_cell(max(frame.select(pl.all().str.len_bytes().max().fill_null(0)).row(0)))
    return Grid(frame, lines[: len(frame)], widths[: len(frame)])


def lists_of(data: bytes, separator: str) -> pl.Series:
    """Every line as a list of its cells, however many."""
    text = data.decode()
    if '"' not in text:
        return pl.Series((text.replace("\t", " ") if separator == SPACES else text).split("\n")).str.split(separator)
    mark = r"\s" if separator == SPACES else f"\\x{ord(separator):02x}"
    text = re.sub(rf"(?<![^{mark}\n]){_QUOTED}(?![^{mark}\n])", lambda cell: cell[0].replace("\n", " "), text)
    unquoted = pl.element().str.replace(r'^ *"(.*)" *$', "$1").str.replace_all('""', '"', literal=True)
    return pl.Series(text.split("\n")).str.extract_all(f" *{_QUOTED}|[^{mark}]+").list.eval(unquoted)


def _tabbed(data: bytes) -> bytes:
    data = re.sub(rb"(?m)^[ \t]+|[ \t]+$", b"", data)
    if b'"' not in data:
        return re.sub(rb"[ \t]+", b"\t", data)
    return re.sub(rb'("[^"\n]*")|[ \t]+', lambda match: match[1] or b"\t", data)


def _chunks(data: bytes) -> Iterator[tuple[int, NDArray[np.uint8]]]:
    text = np.frombuffer(data, np.uint8)
    for start in range(0, len(text), _CHUNK):
        yield start, text[start : start + _CHUNK]


def _well_quoted(data: bytes, mark: bytes) -> bool:
    """Whether each quote opens a cell, closes one or is doubled, which is all that Polars reads reliably."""
    if b'"' not in data:
        return True
    text = np.frombuffer(data, np.uint8)
    borders = np.zeros(256, np.bool_)
    borders[[mark[0], _QUOTE, _LINE_FEED]] = True
    inside = 0
    for start, chunk in _chunks(data):
        quotes = np.flatnonzero(chunk == _QUOTE) + start
        before, after = quotes[inside::2] - 1, quotes[1 - inside :: 2] + 1
        if not (borders[text.take(before, mode="clip")].all() and borders[text.take(after, mode="clip")].all()):
            return False
        inside = (inside + len(quotes)) % 2
    return not inside


def _requoted(data: bytes, mark: bytes) -> bytes:
    """The text with padding moved from around quotes, and with a quote that encloses no cell, as in 5" nail, kept."""
    doubled = rb' *+("(?:[^"]++|"")*+") *+(?![^@\n])'  # @ stands for the separator
    escaped = rb' *+"((?:[^"\\\n]++|\\.)*+)" *+(?![^@\n])'
    cell = rb'(?<![^@\n])(?:%s|%s|([^@\n"]*+"[^@\n]*+))' % (doubled, escaped)

    def mended(match: re.Match[bytes]) -> bytes:
        return match[1] or b'"' + (match[3] or match[2].replace(b'\\"', b'"')).replace(b'"', b'""') + b'"'

    return re.sub(cell.replace(b"@", b"\\x%02x" % mark[0]), mended, data)


def _shape(data: bytes, mark: bytes) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each row's number of cells and the line that it starts on, neither of which Polars tells."""
    ends, lines = [np.array([-1])], [np.array([1])]
    inside, borders, breaks = False, 0, 1
    for _, chunk in _chunks(data if data.endswith(b"\n") else data + b"\n"):
        marks = chunk[np.flatnonzero((chunk == mark[0]) | (chunk == _LINE_FEED) | (chunk == _QUOTE))]
        quotes, feeds = marks == _QUOTE, marks == _LINE_FEED
        ending = np.ones(np.count_nonzero(feeds), np.bool_)
        if inside or quotes.any():
            within = np.logical_xor.accumulate(quotes) ^ inside
            inside = bool(within[-1]) if len(within) else inside
            ending, feeds = ~within[feeds], feeds[~(within | quotes)]
        ends.append(np.flatnonzero(feeds) + borders)
        lines.append(np.flatnonzero(ending) + breaks + 1)
        borders, breaks = borders + len(feeds), breaks + len(ending)
    return np.diff(np.concatenate(ends)), np.concatenate(lines)[:-1]
