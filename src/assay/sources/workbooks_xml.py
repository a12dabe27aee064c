"""What fastexcel does not tell about an .xlsx file: how large its sheets are, what is merged, and what is an error."""

import posixpath
import re
import zipfile
from dataclasses import dataclass
from io import BytesIO
from xml.etree import ElementTree

from assay.core.errors import AssayError
from assay.sources import limits

_MERGE = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d+):([A-Z]{1,3})(\d+)"')
_FAR_CELL = re.compile(rb' r="([A-Z]{2,3})\d+"[^>/]*+>')  # one that is only formatted ends in />
_UNSAVED = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]*+><f[^<]*+</f>(?:<v ?/>|<v>0?</v>)?</c>')
_WIDEST = 16_384
_HEADING_ROWS = 10  # among these, a row with cells merged sideways is a title or names groups of columns


@dataclass(frozen=True)
class Survey:
    """Rows and columns count from 0, and from the corner of the sheet."""

    merged: tuple[tuple[int, int, int], ...] = ()  # the column, first row and last row of cells merged downwards
    errors: int = 0
    unsaved: tuple[tuple[int, int], ...] = ()  # the column and row of formulas that were never worked out


class Package:
    """The zip file that a workbook is, checked against the limits before anything is unpacked."""

    def __init__(self, data: bytes, name: str) -> None:
        self._zip = zipfile.ZipFile(BytesIO(data))
        limits.check_bytes(sum(part.file_size for part in self._zip.infolist()), name)
        parts = set(self._zip.namelist())
        if not parts & {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}:
            raise AssayError(f"Assay cannot read {name}, which is an archive; unpack it first.")
        self._sheets: dict[str, str] = {}
        self.hidden: set[str] = set()
        if "xl/workbook.xml" in parts:
            links = {link.get("Id"): link.get("Target", "") for link in self._tree("xl/_rels/workbook.xml.rels")}
            for sheet in self._tree("xl/workbook.xml").iterfind(".//{*}sheet"):
                link = next(value for key, value in sheet.attrib.items() if key.endswith("}id"))
                self._sheets[sheet.attrib["name"]] = posixpath.normpath(posixpath.join("/xl", links[link]))[1:]
                self.hidden |= {sheet.attrib["name"]} if sheet.get("state", "visible") != "visible" else set()

    def sizes(self) -> dict[str, int]:
        """How many cells of each sheet hold something. Nothing, if this is not an .xlsx file."""
        return {sheet: self._count_cells(part) for sheet, part in self._sheets.items()}

    def survey(self, sheet: str) -> Survey:
        if sheet not in self._sheets:
            return Survey()
        xml = self._zip.read(self._sheets[sheet])
        end = max(xml.rfind(b"</c>"), xml.rfind(b":c>", 0, max(xml.rfind(b"sheetData>"), 0)), 0)
        last = re.match(rb' r="[A-Z]*(\d+)"', xml[(at := xml.rfind(b' r="', 0, end)) : at + 20])
        # fastexcel sets aside room for the whole rectangle, even if one stray cell spans it.
        if last and (rows := int(last[1])) * _WIDEST > limits.MOST_SHEET_CELLS:
            limits.check_sheet(sheet, rows, max(map(_place, set(_FAR_CELL.findall(xml))), default=25) + 1)
        merges = [(left, int(top) - 1, right, int(bottom) - 1) for left, top, right, bottom in _MERGE.findall(xml, end)]
        heading = {top for left, top, right, _ in merges if left != right and top < _HEADING_ROWS}
        spans = tuple((_place(left), top, bottom) for left, top, _, bottom in merges if top not in {bottom, *heading})
        return Survey(spans, xml.count(b' t="e"'), self._unsaved(xml))

    def _unsaved(self, xml: bytes) -> tuple[tuple[int, int], ...]:
        """Programs that write formulas store nothing or 0 for each, and ask the spreadsheet to work them out."""
        if b'fullCalcOnLoad="1"' not in self._zip.read("xl/workbook.xml") or not (formulas := xml.count(b"</f>")):
            return ()
        cells = _UNSAVED.findall(xml)
        return tuple((_place(letters), int(row) - 1) for letters, row in cells) if len(cells) == formulas else ()

    def _count_cells(self, part: str) -> int:
        """Stops counting at a size that no page of notes has."""
        with self._zip.open(part) as file:
            xml = file.read(2**22)
        return xml.count(b"</c>") or xml.count(b":c>")

    def _tree(self, part: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._zip.read(part))


def _place(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters))) - 1
