import os
import subprocess
import sys
from datetime import date, datetime

import pytest

from assay import AssayError

TOWNS = "@relation r\n@attribute n numeric\n@attribute size {S,L}\n@attribute town {Rome,'New York'}\n@data\n"


def test_a_sparse_row_may_quote_a_space_and_omits_first_values(read_text):
    table = read_text(TOWNS + "{2 'New York'}\n{}\n{0 ?, 1 L}\n1.5,L,Rome\n", "a.arff")
    assert table.frame.rows() == [(0, "S", "New York"), (0, "S", "Rome"), (None, "L", "Rome"), (1.5, "L", "Rome")]


def test_a_comma_in_quotes_splits_nothing(read_text):
    text = "@relation r\n@attribute note string\n@attribute k {'x,y',z}\n@data\n'salt, pepper',\"x,y\"\n"
    assert read_text(text, "a.arff").frame.rows() == [("salt, pepper", "x,y")]


def test_utf8_is_read_whatever_the_locale(tmp_path):
    path = tmp_path / "a.arff"
    path.write_text("@relation r\n@attribute city {Łódź,Oslo}\n@data\nŁódź\n", encoding="utf-8")
    script = f"import assay; print(ascii(assay.read({str(path)!r}).frame.item()))"
    plain = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert subprocess.check_output([sys.executable, "-c", script], env=plain, text=True).strip() == ascii("Łódź")


def test_comments_escapes_dates_and_weights(read_text):
    table = read_text(
        r"""% a comment with @data in it
        @RELATION 'a b'
        @ATTRIBUTE 'it\'s' STRING % why
        @attribute day date 'dd/MM/yyyy'
        @attribute at DATE
        @attribute month date "yyyy-MM"
        @attribute grade{ 1 , 2,
            3 }
        @attribute bought {0,1}
        @DATA
        'a\nb 5% \\', 02/01/2024, 2024-01-02T03:04:05, 2024-03, 2, 1, {2.5} % and more
        %
        '?'	?	?	?	?	0
        """,
        "named.txt",
    )
    assert table.frame.columns[0] == "it's"
    assert table.frame.rows() == [
        ("a\nb 5% \\", date(2024, 1, 2), datetime(2024, 1, 2, 3, 4, 5), date(2024, 3, 1), "2", 1),
        ("?", None, None, None, None, 0),
    ]
    assert [table.roles[name] for name in ("day", "grade", "bought")] == ["date", "category", "category"]
    assert "weights" in table.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TOWNS + "1,S,Rome\n1,S,New York\n", "Line 7 .* 4 values for 3"),
        (TOWNS + "1,M,Rome\n", "line 6, the value 'M' of 'size'"),
        (TOWNS + "one,S,Rome\n", "'one' of 'n' is not a number"),
        (TOWNS + "1,S,'Rome\n", "never closed"),
        (TOWNS + "{3 S}\n", "index '3'"),
        (TOWNS + "{1 S\n", "not a sparse row"),
        (TOWNS, "no rows"),
        (TOWNS.replace("@data", ""), "no @data"),
        (TOWNS.replace("numeric", "relational"), "type relational"),
    ],
)
def test_faults_are_named(read_text, text, message):
    with pytest.raises(AssayError, match=message):
        read_text(text, "a.arff")
