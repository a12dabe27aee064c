"""Cells become the values that their authors meant, and columns get the roles that an analyst would give."""

import random
from datetime import UTC, date, datetime, time

import numpy as np
import polars as pl
import pytest

import assay
from assay import AssayError

JANUARY = [date(2024, 1, 31), date(2024, 1, 2)]


@pytest.fixture
def column(read_text):
    """The values and the notes that these cells give."""

    def read(cells, separator=",", name="x", **options):
        lines = [f'{row}{separator}"{cell}"' for row, cell in enumerate(cells)]
        table = read_text("\n".join([f"row{separator}{name}", *lines]), **options)
        return table.frame[name].to_list(), " ".join(table.notes)

    return read


@pytest.mark.parametrize(
    ("cells", "values", "note"),
    [
        (["1,234.5", "12", "1,234,567"], [1234.5, 12, 1234567], "thousands"),
        (["1.234,5", "12", "-0,5"], [1234.5, 12, -0.5], "decimal commas"),
        (["1\u00a0234,5", "2 000"], [1234.5, 2000], "thousands"),
        (["1'234.50", "12,34,567"], [1234.5, 1234567], "thousands"),
        ([" $1,200.00 ", "($5.50)", "$(3.00)", " $-  ", "-$2", "7"], [1200, -5.5, -3, 0, -2, 7], "'$'"),
        (["12,50 €", "3 €"], [12.5, 3], "'€'"),
        (["12%", "0.5 %"], [12, 0.5], "'%'"),
        (["12 kg", "3.5kg"], [12, 3.5], "'kg'"),
        (["−3", "１２", "4-", "1.5E+03"], [-3, 12, -4, 1500], ""),
        (["1", "?", "NA", "n/a", "#DIV/0!", " ", "2"], [1, None, None, None, None, None, 2], "as missing"),
        (["1.5", "-", "None", "NaN", "2"], [1.5, None, None, None, 2], "'-'"),
        (["9007199254740993", " 1"], [9007199254740993, 1], ""),
        (["TRUE", "false", ""], [True, False, None], ""),
        (["1:00:30", "26:00:00"], [3630, 93600], "seconds"),
        (["31/01/2024", "02/01/2024"], JANUARY, "day first"),
        (["1/31/2024", "1/2/2024"], JANUARY, "month first"),
        (["31.01.24", "02.01.24"], JANUARY, "two-digit"),
        (["2024/01/31", "2024-1-2"], JANUARY, ""),
        (["31 Jan 2024", "Tuesday, January 2nd, 2024"], JANUARY, ""),
        (["31-Jan-24", "2-Jan-24"], JANUARY, "two-digit"),
        (["1/31/2024 12:05 AM", "2/1/2024 1:00 PM"], [datetime(2024, 1, 31, 0, 5), datetime(2024, 2, 1, 13)], ""),
        (["2024-01-31T10:00:00+02:00", "2024-01-31T08:00:00Z"], [datetime(2024, 1, 31, 8, tzinfo=UTC)] * 2, "UTC"),
        (["2024-01-31", "2024-01-31 10:00:01.5"], [datetime(2024, 1, 31), datetime(2024, 1, 31, 10, 0, 1, 500000)], ""),
        (["red", "?", "None", "NA"], ["red", None, "None", None], "as missing"),
        (["'-1'", "'1'"], ["-1", "1"], "single quotes"),
    ],
)
def test_cells_are_converted_with_a_note(column, cells, values, note):
    found, notes = column(cells)
    assert found == values
    assert note in notes


@pytest.mark.parametrize(
    ("cells", "note"),
    [
        (["007", "7", "12"], "as codes"),
        (["+4722334455", "+4722334456"], "as codes"),
        (["12345678901234567890123", "1"], "as codes"),
        (["US", "NA", "DE"], ""),
        (["1.2.10", "1.3.11"], ""),
        (["10.0.0.1", "192.168.100.200"], ""),
        (["1st", "2nd", "3rd"], ""),
        (["0", "1", "2", "3+", "3+"], ""),
        (["18-24", "25-34"], ""),
        (["$5", "€6"], "mixes $ and €"),
        (["5%", "0.2"], "mixes"),
        (["1.5", "about 2", "3"], "'about 2' among its numbers; --roles x=number"),
        (["01/02/2024", "03/04/2024"], "--date-order dmy or mdy"),
        (["31/01/2024", "01/31/2024", "02/02/2024"], "no one order"),
        (["2024-01-31", "2024-02-30", "2024-03-01"], "'2024-02-30' among its dates"),
        (["Oslo", "oslo", "Rome"], "both 'Oslo' and 'oslo'"),
    ],
)
def test_what_is_in_doubt_stays_as_typed(column, cells, note):
    found, notes = column(cells)
    assert found == cells
    assert note in notes if note else not notes


def test_formatted_numbers_come_back_exactly(column):
    rng = random.Random(1)
    for marks in (",.", ".,", " ,", "'."):
        values = [round(rng.uniform(-1, 1) * 10 ** rng.randrange(9), 2) for _ in range(200)]
        cells = [f"{value:,.2f}".translate(str.maketrans(",.", marks)) for value in values]
        assert column(cells, ";")[0] == values


def test_an_open_decimal_mark_is_settled_by_the_user_or_by_another_column(column, read_text):
    cells = ["1.234", "12.500"]
    assert column(cells)[0] == [1.234, 12.5]
    found, notes = column(cells, ";")
    assert found == cells and "--decimal" in notes
    assert column(cells, ";", decimal="comma")[0] == [1234, 12500]
    assert read_text("a;b\n1.234;0,5\n12.500;7\n").frame["a"].to_list() == [1234, 12500]
    assert read_text("a;b\n1.234;0.5\n12.500;7\n").frame["a"].to_list() == [1.234, 12.5]


def test_an_open_date_order_is_settled_by_the_user_or_by_another_column(column, read_text):
    assert column(["01/02/2024"], date_order="dmy")[0] == [date(2024, 2, 1)]
    assert column(["01/02/2024"], date_order="mdy")[0] == [date(2024, 1, 2)]
    assert column(["01/02/03"], date_order="ymd")[0] == [date(2001, 2, 3)]
    assert read_text("a,b\n01/02/2024,13/02/2024\n").frame["a"].to_list() == [date(2024, 2, 1)]
    assert read_text("a,b\n01/02/2024,1\n").roles["a"] == "date"
    with pytest.raises(AssayError, match="--where needs the dates in x"):
        column(["01/02/2024"], where="x < '2024-01-15'")
    with pytest.raises(AssayError, match="'31/01/2024', which does not fit --date-order mdy"):
        column(["31/01/2024"], date_order="mdy")


def test_numbers_are_dates_only_under_a_name_that_says_so(column):
    assert column([45322, 45293], name="OrderDate")[0] == JANUARY
    assert column([20240131, 20240102], name="date")[0] == JANUARY
    assert column([45322, 45293], name="updates")[0] == [45322, 45293]


def test_many_times_of_day_are_times(column):
    assert column([f"09:{minute:02}:30" for minute in range(60)])[0][5] == time(9, 5, 30)


def test_the_last_row_of_a_long_file_counts(read_text):
    table = read_text("a,b,c\n" + "".join(f"{n},{n},k{n}\n" for n in range(120_000)) + "0.5,007, z \n")
    assert table.frame.row(-1) == (0.5, "007", "z")


def test_a_given_role_converts_or_refuses(column):
    assert column(["007", "8"], roles={"x": "number"})[0] == [7, 8]
    assert column(["1.50", "1.5"], roles={"x": "id"})[0] == ["1.50", "1.5"]
    assert column(["2024-01-31"], roles={"x": "category"})[0] == ["2024-01-31"]
    found, notes = column(["1", "about 2", "3"], roles={"x": "number"})
    assert found == [1, None, 3] and "'about 2'" in notes
    for cells, roles, message in [
        (["red", "blue"], {"x": "number"}, "cannot have the role number"),
        (["red", "blue"], {"x": "date"}, "cannot have the role date"),
        (["01/02/2024"], {"x": "date"}, "--date-order"),
        (["1"], {"x": "numbr"}, "did you mean 'number'"),
        (["1"], {"rows": "id"}, "did you mean 'row'"),
    ]:
        with pytest.raises(AssayError, match=message):
            column(cells, roles=roles)


RANDOM, ROWS = np.random.default_rng(0), 1000
ROLES = {
    "id": {
        "Row ID": RANDOM.permutation(ROWS) * 3,
        "n": np.arange(1, ROWS + 1),
        "CustomerID": RANDOM.integers(12000, 12100, ROWS).astype(float),
        "InvoiceNo": RANDOM.integers(536000, 536200, ROWS),
        "ticket": [f"PC {n}" for n in RANDOM.integers(0, 2000, ROWS)],
    },
    "number": {
        "weight": RANDOM.normal(size=ROWS),
        "salary": RANDOM.choice(10**6, ROWS, replace=False),
        "paid": RANDOM.integers(0, 500, ROWS),
        "children": RANDOM.integers(0, 4, ROWS),
        "education-num": RANDOM.integers(1, 17, ROWS),
        "visit_number": RANDOM.geometric(0.02, ROWS),
    },
    "category": {
        "flag": RANDOM.integers(0, 2, ROWS),
        "store_id": RANDOM.integers(1, 6, ROWS),
        "town": [f"town {n}" for n in RANDOM.integers(0, 120, ROWS)],
        "size": [str(n) for n in RANDOM.integers(0, 5, ROWS)],
    },
    "text": {"name": [f"Lee, Mr. Jo {n}" for n in range(ROWS)]},
    "date": {"day": [f"2024-01-{n:02}" for n in RANDOM.integers(1, 29, ROWS)]},
}


@pytest.mark.parametrize("role", ROLES)
def test_roles_are_inferred(role):
    assert assay.read(pl.DataFrame(ROLES[role])).roles == dict.fromkeys(ROLES[role], role)


def test_years_in_a_row_are_no_row_numbers():
    assert assay.read({"year": range(1900, 2020)}).roles == {"year": "number"}
