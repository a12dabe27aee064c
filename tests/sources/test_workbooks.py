import zipfile
from datetime import date, datetime, time, timedelta

import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

import assay
from assay import AssayError
from assay.sources import limits

NAMES = ["town", "day", "units", "price"]
ROWS = [[f"Town {n % 4}", date(2024, 1 + n % 3, 10 + n), 3 * n + 1, 1000.25 + n * n] for n in range(12)]
SHOWN = {date: "dd/mm/yyyy", datetime: "dd/mm/yyyy hh:mm", time: "hh:mm", timedelta: "[h]:mm"}


@pytest.fixture
def book(tmp_path):
    """Writes sheets of rows. A pair is a formula and its stored result."""

    def write(rows=None, merged=(), hidden=(), settings=None, **sheets):
        with xlsxwriter.Workbook(path := tmp_path / "book.xlsx", settings) as workbook:
            for name, lines in (sheets or {"Sheet1": rows}).items():
                sheet = workbook.add_worksheet(name)
                sheet.hide() if name in hidden else sheet.activate()
                for span in merged:
                    sheet.merge_range(span, None)
                for row, cells in enumerate(lines):
                    for place, cell in enumerate(cells):
                        if isinstance(cell, tuple):
                            sheet.write_formula(row, place, cell[0], None, cell[1])
                        else:
                            shown = SHOWN.get(type(cell))
                            sheet.write(row, place, cell, shown and workbook.add_format({"num_format": shown}))
        return path

    return write


def changed(place, change, every=1):
    return [
        [*row[:place], row[place] if n % every else change(row[place]), *row[place + 1 :]] for n, row in enumerate(ROWS)
    ]


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


UNTIDY = {
    "title": [["Sales by town, first quarter"], [], NAMES, *ROWS],
    "offset": [[], *([None, None, *row] for row in [NAMES, *ROWS])],
    "title further left": [["Sales by town"], *([None, *row] for row in [NAMES, *ROWS])],
    "gaps": [NAMES, *ROWS[:5], [], *ROWS[5:]],
    "total": [NAMES, *ROWS, ["Total", None, ("=SUM(C2:C13)", 210), ("=SUM(D2:D13)", 12509)]],
    "footnote": [NAMES, *ROWS, [], ["Source: the tills"]],
    "groups": [["Where and when", None, "Sales"], NAMES, *ROWS],
    "numbers as text": [NAMES, *changed(3, str)],
    "some with commas": [NAMES, *changed(3, "{:,}".format, 3)],
    "some in German": [NAMES, *changed(3, german, 3)],
    "dates as text": [NAMES, *changed(1, "{:%d/%m/%Y}".format)],
    "some dates as text": [NAMES, *changed(1, "{:%d.%m.%Y}".format, 4)],
}


@pytest.mark.parametrize("form", UNTIDY)
def test_a_sheet_as_people_lay_it_out_gives_the_clean_table(form, book):
    table = assay.read(book(UNTIDY[form]))
    assert (table.frame.columns, table.frame.rows()) == (NAMES, list(map(tuple, ROWS)))
    assert list(table.roles.values()) == ["category", "date", "number", "number"]
    assert table.notes or form in ("offset", "numbers as text")


def test_numbers_keep_every_digit_even_among_words(book):
    values = [1e-12, 0.1234567890123456, -2.5e-7, 123456.7890123456, 3.0]
    table = assay.read(book([["x", "y"], *([value, value] for value in values), ["n/a", 1e300]]))
    assert table.frame.to_dict(as_series=False) == {"x": [*values, None], "y": [*values, 1e300]}


def test_stored_numbers_and_text_do_not_settle_each_others_decimal_mark(book):
    rows = [["stored", "typed", "shows"], [1.234, "1.234", "0,5"], [2.125, "2.125", "12,25"]]
    assert assay.read(book(rows)).frame.rows() == [(1.234, 1234, 0.5), (2.125, 2125, 12.25)]
    table = assay.read(book([["stored", "typed"], [0.5, "1,234"], [2.25, "2,500"]]))
    assert table.frame["typed"].to_list() == ["1,234", "2,500"] and "--decimal" in table.notes[0]


def test_codes_flags_and_mixed_columns_stay_what_they_are(book):
    rows = [["code", "ok", "size", "n"], ["007", True, "XL", 1], [12, False, 1.125, 2], ["1.10", True, "S", 3]]
    assert assay.read(book(rows)).frame.rows() == [
        ("007", True, "XL", 1),
        ("12", False, "1.125", 2),
        ("1.10", True, "S", 3),
    ]


@pytest.mark.parametrize("old_mac", [False, True])
def test_moments_clock_times_and_durations(old_mac, book):
    rows = [[datetime(2024, 1, 2, n % 24, 30), time(n % 24, n), timedelta(hours=n, minutes=1)] for n in range(60)]
    frame = assay.read(book([["at", "clock", "took"], *rows], settings={"date_1904": old_mac})).frame
    assert frame.rows() == [(at, clock, took.total_seconds()) for at, clock, took in rows]


def test_dates_that_a_spreadsheet_half_converted_are_put_right(book):
    days = [date(2024, 3, 1) + timedelta(n) for n in range(50)]
    cells = [date(day.year, day.day, day.month) if day.day <= 12 else f"{day:%d/%m/%Y}" for day in days]
    table = assay.read(book([["day", "n"], *([cell, 1] for cell in cells)]))
    assert table.frame["day"].to_list() == days and "Swapped" in table.notes[0]


def test_errors_and_formulas_never_worked_out_are_missing(book):
    table = assay.read(book([["a", "b"], [1, ("=1/0", "#DIV/0!")], [2, ("=A3*2", 4)], [3, ("=A4*0", 0)]]))
    assert table.frame["b"].to_list() == [None, 4, 0] and "1 cell with an error" in table.notes[0]
    table = assay.read(book([["a", "b"], [1, "=A2*2"], [2, "=A3*2"], [3, 0]]))
    assert table.frame["b"].to_list() == [None, None, 0] and "2 formulas" in table.notes[0]


@pytest.mark.parametrize("merged", [(), ("A1:A2", "B1:C1", "D1:E1")])
def test_a_header_of_two_rows_gives_whole_names(merged, book):
    head = [["shop", 2023, None, 2024], [None, "in", "out", "in", "out"]]
    frame = assay.read(book([*head, ["a", 1, 2, 3, 4], ["b", 5, 6, 7, 9], ["c", 2, 2, 7, 1]], merged)).frame
    assert frame.columns == ["shop", "2023 in", "2023 out", "2024 in", "2024 out"] and frame.height == 3


def test_a_merged_label_holds_for_each_row_and_a_merged_amount_counts_once(book):
    rows = [["area", "n", "fee"], ["North", 1, 9.5], [None, 2], ["South", 3, 2.5], [None, 5, 1.5]]
    frame = assay.read(book([[None, *row] for row in rows], ["B2:B3", "D2:D3"])).frame
    assert frame.rows() == [("North", 1, 9.5), ("North", 2, None), ("South", 3, 2.5), (None, 5, 1.5)]


def test_the_sheet_is_chosen_or_named(book):
    big = [NAMES, *ROWS]
    path = book(Blank=[], Start=[["Made by Ann"]], Old=big * 2, Notes=big, Sales=big, Staff=big[:9], hidden=["Old"])
    assert assay.read(path).notes[0].startswith("Read the sheet 'Sales' alone; --table picks 'Start'")
    assert len(assay.read(path, table="staff")) == 8
    with pytest.raises(AssayError, match="did you mean 'Sales'"):
        assay.read(path, table="Sale")
    with pytest.raises(AssayError, match="'Blank' is empty"):
        assay.read(path, table="Blank")


def test_the_header_option_counts_the_rows_of_the_sheet(book):
    assert assay.read(book([[], ["a\nb", "c"], ["x", "y"], [1, 2]]), header=3).frame.columns == ["x", "y"]


def test_baskets_and_order_lines(book):
    lines = [["tea", "milk"], ["milk"], ["jam", "tea", "milk"], ["jam", "milk"]]
    assert assay.read(book(lines), form="baskets").frame["items"].to_list() == list(map(sorted, lines))
    path = book([["order", "item"], [1, 1.5], [1, 2.5], [2, 1.5]])
    assert assay.read(path, basket="order", item="item").frame["items"].to_list() == [["1.5", "2.5"], ["1.5"]]


def test_open_document_and_text_under_a_workbooks_name(tmp_path, read_text):
    cell = '<table:table-cell office:value-type="{}" office:value="{}"><text:p>{}</text:p></table:table-cell>'
    rows = [cell.format("string", "x", "x"), *(cell.format("float", n, n) for n in (1.5, 2))]
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows).replace(' office:value="x"', "")
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        file.writestr("content.xml", f'<office:body><table:table table:name="S">{table}</table:table></office:body>')
    assert_frame_equal(assay.read(tmp_path / "a.ods").frame, read_text("x\n1.5\n2\n", "a.xls").frame)


def test_what_is_no_workbook_is_refused(book, read_text, tmp_path):
    with pytest.raises(AssayError, match="damaged"):
        read_text(book([NAMES, *ROWS]).read_bytes()[:-200], "cut.xlsx")
    with pytest.raises(AssayError, match="password"):
        read_text(b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "locked.xlsx")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as file:
        file.writestr("a.csv", "a\n1\n")
    with pytest.raises(AssayError, match="archive"):
        assay.read(tmp_path / "a.zip")


def test_limits_hold_before_anything_is_loaded(book, tmp_path, monkeypatch):
    with xlsxwriter.Workbook(tmp_path / "stray.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_column("A1", ["a", 1, 2])
        sheet.write("XFD1048576", "oops")
    with pytest.raises(AssayError, match="1,048,576 rows and 16,384 columns"):
        assay.read(tmp_path / "stray.xlsx")
    path = book([NAMES, *ROWS * 100])
    monkeypatch.setattr(limits, "MOST_BYTES", 2 * path.stat().st_size)
    with pytest.raises(AssayError, match="which is the limit"):
        assay.read(path)
