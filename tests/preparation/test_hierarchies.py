import polars as pl
import pytest

from assay import AssayError
from assay.preparation.hierarchies import as_text, read_hierarchy


def written(tmp_path, text):
    path = tmp_path / "hierarchy.csv"
    path.write_text(text)
    return path


def test_a_file_keeps_its_values_as_typed_and_drops_repeats(tmp_path):
    path = written(tmp_path, "sku,shelf,aisle\n007,1.10,1\n008,1.1,1\n007,1.10,1\n010,2.50,2\n")
    found = read_hierarchy(path)
    assert found.columns == ["sku", "shelf", "aisle"]
    assert found.rows() == [("007", "1.10", "1"), ("008", "1.1", "1"), ("010", "2.50", "2")]


def test_a_frame_becomes_text_and_a_blank_parent_is_the_value_itself():
    frame = pl.DataFrame({"shop": [1.0, 2.0, None], "state": ["Saxony", None, "Hesse"], "land": ["DE"] * 3})
    assert read_hierarchy(frame).rows() == [("1", "Saxony", "DE"), ("2", "2", "DE")]
    assert as_text(pl.Series([7.0, 7.5, 10.0, None])).to_list() == ["7", "7.5", "10", None]


def test_links_are_followed_to_the_top(tmp_path):
    links = {"gouda": "cheese", "cheese": "dairy", "milk": "dairy", "salt": "salt"}
    expected = [("gouda", "cheese", "dairy"), ("milk", "milk", "dairy"), ("salt", "salt", "salt")]
    assert read_hierarchy(links).rows() == expected
    path = written(tmp_path, "Child,Parent\n" + "".join(f"{child},{parent}\n" for child, parent in links.items()))
    assert read_hierarchy(path).rows() == expected


def test_one_name_may_stand_on_two_levels():
    frame = pl.DataFrame({"item": ["ham", "sausage"], "group": ["sausage", "sausage"], "aisle": ["meat", "meat"]})
    assert read_hierarchy(frame).equals(frame)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"city": ["Salem", "Salem", "Bend"], "state": ["OR", "MA", "OR"]}, "city 'Salem' is under both 'OR' and 'MA'"),
        ({"a": ["x", "y"], "b": ["m", "m"], "c": ["p", "q"]}, "b 'm' is under both"),
        ({"state": ["OR", "OR"], "city": ["Salem", "Bend"]}, "put the finest level first"),
        ({"a": "b", "b": "c", "c": "a"}, "circle"),
        ({str(n): str(n + 1) for n in range(30)}, "over 20 levels"),
        ({"item": ["x", "y"]}, "2 to 20 columns"),
        ({}, "empty"),
    ],
)
def test_what_is_no_hierarchy_is_refused(source, message):
    with pytest.raises(AssayError, match=message):
        read_hierarchy(source)
