"""A table as people save it gives the same rows as a clean one."""

import bz2
import csv
import gzip
import io
import lzma
import random
from datetime import date

import pytest

import assay
from assay import AssayError
from assay.sources import limits, splitting

HEADER = "name,day,price,units,city\n"
BODY = (
    "Ann Lee,2024-01-15,1234.5,3,Zürich\nBob,2024-02-03,20.25,1,Oslo\n"
    "Cy,2024-03-28,7,12,Oslo\nDi,2024-04-05,15000.75,2,Besançon\n"
)
CLEAN = HEADER + BODY
ROWS = [
    ("Ann Lee", date(2024, 1, 15), 1234.5, 3, "Zürich"),
    ("Bob", date(2024, 2, 3), 20.25, 1, "Oslo"),
    ("Cy", date(2024, 3, 28), 7, 12, "Oslo"),
    ("Di", date(2024, 4, 5), 15000.75, 2, "Besançon"),
]
QUOTED = "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines())
SAVED = {  # each with words from the note that it must give
    "clean": (CLEAN, None),
    "gzip": (gzip.compress(CLEAN.encode()), None),
    "bzip2": (bz2.compress(CLEAN.encode()), None),
    "xz": (lzma.compress(CLEAN.encode()), None),
    "windows": (CLEAN.replace("\n", "\r\n").encode("utf-8-sig"), None),
    "doubled returns": (CLEAN.replace("\n", "\r\r\n"), None),
    "old mac": (CLEAN.replace("\n", "\r"), None),
    "utf-16": (CLEAN.replace(",", "\t").encode("utf-16"), None),
    "utf-16 unmarked": (CLEAN.encode("utf-16-le"), None),
    "cp1252": (CLEAN.encode("cp1252"), "Windows-1252"),
    "separate accents": (CLEAN.replace("ü", "u\u0308"), None),
    "no last line end": (CLEAN.strip(), None),
    "bars": (CLEAN.replace(",", "|"), None),
    "european": (CLEAN.replace(",", ";").replace(".", ","), "decimal commas in price"),
    "told separator": ("sep=;\n" + CLEAN.replace(",", ";"), None),
    "quoted": (QUOTED, None),
    "padded quotes": (QUOTED.replace(",", " , "), None),
    "quoted lines": ("".join(f'"{line}"\n' for line in CLEAN.splitlines()), None),
    "padded": (CLEAN.replace(",", " , "), "Trimmed"),
    "trailing separator": (CLEAN.replace("\n", ",\n"), None),
    "trailing separator in rows": (HEADER + BODY.replace("\n", ",\n"), None),
    "margin": ("".join(f",{line}\n" for line in CLEAN.splitlines()), None),
    "title": ("Sales for 2024\n\n" + CLEAN, "above the table (line 1)"),
    "padded title": (",,,,\nSales,,,,\n" + CLEAN, "above the table (line 2)"),
    "details": ("Exported:,2024-05-01\nBy:,Ann\n\n" + CLEAN, "lines 1 and 2"),
    "comments": ("# made by a, b, c, d, e, f, g\n" + CLEAN, "above the table"),
    "groups": ("Who,,Sale,,Where\n" + CLEAN, "above the table"),
    "units": (HEADER + ",,EUR,pcs,\n" + BODY, "of units"),
    "fence": ("```csv\n" + CLEAN + "```\n", "```"),
    "empty rows": (CLEAN.replace("Cy", "\n  \n,,,,\nCy") + "\n,,,,\n", "3 empty rows"),
    "total": (CLEAN + "Total,,16262.5,18,\n", "of totals (line 6)"),
    "total on top": (HEADER + "Total,,16262.5,18,\n" + BODY, "of totals (line 2)"),
    "bare total": (CLEAN + ",,16262.5,18,\n", "of totals"),
    "total and mean": (CLEAN + "Sum,,16262.5,18,\nAverage,,4065.6,4.5,\n", "2 rows of totals"),
    "subtotals": (CLEAN.replace("Cy", "A total,,1254.75,4,\nCy") + "B total,,15007.75,14,\n", "2 rows of totals"),
    "footnotes": (CLEAN + "Total,,16262.5,18,\n\nSource: the till, by hand\nand more\n", "2 rows of footnotes"),
    "joined files": (CLEAN.replace("Cy", HEADER + "Cy"), "repeating the header"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_saved_file_gives_the_clean_table(read_text, way):
    content, note = SAVED[way]
    table = read_text(content)
    assert table.frame.columns == HEADER.strip().split(",")
    assert table.frame.rows() == ROWS
    assert note in " ".join(table.notes) if note else not table.notes


@pytest.mark.parametrize("chunk", [7, 64, 2**19])
def test_cells_equal_those_of_the_csv_module(read_text, monkeypatch, chunk):
    monkeypatch.setattr(splitting, "_CHUNK", chunk)
    rng = random.Random(0)
    for _ in range(12):
        rows = [(n + 0.5, "x" + "".join(rng.choices("ab,;\"\n' |", k=rng.randrange(6))) + "y") for n in range(12)]
        text = io.StringIO()
        csv.writer(text, delimiter=rng.choice(",;\t|")).writerows([("n", "text"), *rows])
        table = read_text(text.getvalue())
        assert table.frame.rows() == rows and not table.notes


def test_quotes_that_enclose_no_cell_stay_and_swallow_no_rows(read_text):
    table = read_text('item,n\n5" nail,1\n"Best" saw,2\n"open,3\n7" nail,4\n"say \\"hi\\", ok",5\n')
    assert table.frame["item"].to_list() == ['5" nail', '"Best" saw', '"open', '7" nail', 'say "hi", ok']


def test_french_among_many_digits_is_still_french(read_text):
    text = "jour;Côte des données;Brébeuf\n" + "".join(f"{n};{n * 37};{n * 91}\n" for n in range(900))
    assert read_text(text.encode("cp1252")).frame.columns[1] == "Côte des données"


@pytest.mark.parametrize(
    ("text", "names", "height"),
    [
        (BODY, [f"column_{n}" for n in range(1, 6)], 4),
        ("p,x\ne,y\np,y\ne,x\np,x\n", ["column_1", "column_2"], 5),
        ("1.5 2\n  2.5   3\n4.5\t1\n", ["column_1", "column_2"], 3),
        ("5,\n6,1\n7,2\n8,4\n", ["column_1", "column_2"], 4),
        ("Sales by region\n1.5,2,3\n2.5,3,4\n1,1,1\n", ["column_1", "column_2", "column_3"], 3),
        ("country,2019,2020\nChad,5,6\nPeru,7,8\n", ["country", "2019", "2020"], 2),
        ("0,1,2\n1.5,2.5,3\n4,5.5,6\n", ["0", "1", "2"], 2),
        (",value\n0,1.5\n1,2.5\n", ["column_1", "value"], 2),
        ("a,b\nr1,1,2\nr2,3,4\n", ["column_1", "a", "b"], 2),
        ("x^2,y\n1,2\n", ["x^2", "y"], 1),
        ("a,a,a_2\n1,2,3\n", ["a", "a_3", "a_2"], 1),
        ("price\n1,5\n2,25\n3\n", ["price"], 3),
        ("full name\nAnn Lee\nBob\nCy Young\n", ["full name"], 3),
        ("# of items,colour\nfew,red\nmany,blue\n", ["# of items", "colour"], 2),
        ("*,^a$\n1,2\n3,4\n", ["* ", "^a$ "], 2),
    ],
)
def test_the_header_is_found_or_found_to_be_absent(read_text, text, names, height):
    frame = read_text(text).frame
    assert (frame.columns, frame.height) == (names, height)


@pytest.mark.parametrize(
    "text",
    [
        "firm,sales\nShell,50\nBP,40\nTotal,30\n",
        "product,sales\nSoap,5\nGel,4\nTotal care,9000\n",
        "country,a,b\nChad,1,2\nPeru,3,4\nDemocratic Republic of the Congo,,\n",
        "name,mark\nBob,absent\nCy,5\nDi,7\n",
        "name,mark\nBob,1\nCy,5\n,7\n",
        "a,b,c\nx,,\ny,1,2\nz,3,4\n",
    ],
)
def test_rows_of_data_are_not_taken_for_decoration(read_text, text):
    assert len(read_text(text)) == 3


def test_a_row_with_too_many_cells_is_refused_by_its_line(read_text):
    with pytest.raises(AssayError, match="Line 8 has 6 cells where the table has 5"):
        read_text(CLEAN + '"E\nd",2024-01-01,1,1,Rome\nLee, Jo,2024-01-01,1,1,Rome\n')


def test_a_short_row_is_padded_only_if_it_lines_up(read_text):
    table = read_text(CLEAN + "Ed,2024-01-01,5\n")
    assert table.frame.row(-1) == ("Ed", date(2024, 1, 1), 5, None, None)
    assert "1 short row as missing (line 6)" in table.notes[0]
    with pytest.raises(AssayError, match="Line 6 has 4 cells"):
        read_text(CLEAN + "Ed,5,1,Rome\n")


def test_options_overrule_each_guess(read_text):
    assert read_text("a,b\nc,d\n", header=0).frame.rows() == [("a", "b"), ("c", "d")]
    assert read_text("a,b\n1,2\n3,4\n", header=2).frame.columns == ["1", "2"]
    assert read_text("a:b\n1:2\n", separator=":").frame.rows() == [(1, 2)]
    assert read_text("a\n£5\n".encode("cp850"), encoding="cp850").frame.rows() == [(5,)]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"", {}, "is empty"),
        (b"\xef\xbb\xbf\n", {}, "is empty"),
        (HEADER, {}, "no rows"),
        (gzip.compress(CLEAN.encode())[:-12], {}, "cut short"),
        (bytes(range(256)) * 9, {}, "does not look like text"),
        ("a,b\n1,2\n3,4\n5,6\n\nc,d\n5,6\n", {}, "second table seems to start on line 6"),
        ("a,b\n1,5,2,5\n3,5,4,25\n", {}, "Line 2 has 4 cells"),
        ("name,city\nAnn,Oslo\nBob,Rome,extra\nCy,Bern\nDi,Oslo\n", {}, "Line 3 has 3 cells"),
        (b"PAR1 and no more", {}, "damaged"),
        ("<!DOCTYPE html>\n<p>Sign in, please</p>\n", {}, "web page"),
        (CLEAN, {"encoding": "klingon"}, "no encoding"),
        (CLEAN, {"encoding": "ascii"}, "not valid ascii"),
        (CLEAN, {"separator": "::"}, "one ASCII character"),
        (CLEAN, {"header": 9}, "past the end"),
    ],
)
def test_bad_files_get_one_sentence(read_text, content, options, message):
    with pytest.raises(AssayError, match=message):
        read_text(content, **options)


def test_a_missing_file_suggests_its_neighbour(tmp_path):
    (tmp_path / "sales.csv").write_text("a\n1\n")
    with pytest.raises(AssayError, match=r"did you mean 'sales\.csv'"):
        assay.read(tmp_path / "sale.csv")


@pytest.mark.parametrize(
    ("limit", "content", "message"),
    [
        ("MOST_BYTES", gzip.compress(CLEAN.encode()), "GB of text"),
        ("MOST_BYTES", CLEAN, "GB of text"),
        ("MOST_COLUMNS", CLEAN, "5 columns"),
        ("MOST_CELLS", CLEAN, "cells"),
        ("MOST_CELL_BYTES", CLEAN, "A cell holds"),
    ],
)
def test_limits_are_enforced(read_text, monkeypatch, limit, content, message):
    monkeypatch.setattr(limits, limit, 4)
    with pytest.raises(AssayError, match=message):
        read_text(content)
