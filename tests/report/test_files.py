import csv
import errno
import os
import stat

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from report.examples import FINDINGS, NOTHING, rules

from assay import AssayError, Result
from assay.core.files import atomic_write
from assay.report.files import check_destination

posix = pytest.mark.skipif(os.name != "posix", reason="Permissions and links differ on Windows.")


def as_csv(frame, folder):
    Result(frame).save(folder / "rows.csv")
    with (folder / "rows.csv").open(newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("name", ["a.html", "a.json", "a.csv", "a.parquet", "a.md", "A.CSV", "n" * 250 + ".md"])
@pytest.mark.parametrize("result", [FINDINGS, NOTHING, rules(3), Result(pl.DataFrame())])
def test_every_result_saves_in_every_form_and_alike_each_time(result, name, tmp_path):
    result.save(tmp_path / name)
    first = (tmp_path / name).read_bytes()
    result.save(str(tmp_path / name))
    assert (tmp_path / name).read_bytes() == first
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_parquet_holds_the_rows(tmp_path):
    rules(5).save(tmp_path / "rules.parquet")
    assert_frame_equal(pl.read_parquet(tmp_path / "rules.parquet"), rules(5).rows)


def test_csv_has_readable_lists_and_whole_numbers(tmp_path):
    assert as_csv(rules(2).rows, tmp_path) == [
        ["antecedent", "consequent", "count", "confidence", "conviction"],
        ["whole milk, root vegetables, tropical fruit, yogurt", "other vegetables", "12345", repr(2 / 3), "2.25"],
        ['"nuts, salted"', "beer", "7", "1.0", "inf"],
    ]
    assert as_csv(rules(0).rows, tmp_path) == [rules(0).rows.columns]


def test_a_list_in_a_cell_can_be_split_again(tmp_path):
    items = ["a, b", 'say "hi", twice', '"quoted"', '7" plate', "naïve"]
    cell = as_csv(pl.DataFrame({"items": [items]}), tmp_path)[1]
    assert list(csv.reader(cell, skipinitialspace=True)) == [items]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1", "-1\n+A1"])
def test_formulas_stay_text_and_numbers_stay_numbers(text, tmp_path):
    frame = pl.DataFrame({text: [text], "'" + text: [[text]], "c": pl.Series([text], dtype=pl.Categorical)})
    header, row = as_csv(frame.with_columns(n=-3, x=-0.5, s=pl.lit("-7.5"), t=pl.lit("a=b")), tmp_path)
    assert header[:2] == ["'" + text] * 2
    assert row == ["'" + text] * 3 + ["-3", "-0.5", "-7.5", "a=b"]


@pytest.mark.parametrize(
    ("name", "complaint"),
    [("a.txt", r"must end in \.html"), ("a", "must end in"), ("no/a.csv", "no folder"), ("d.csv", "is a folder")],
)
def test_a_hopeless_destination_is_refused_beforehand(name, complaint, tmp_path):
    (tmp_path / "d.csv").mkdir()
    with pytest.raises(AssayError, match=complaint):
        check_destination(tmp_path / name)


@pytest.mark.parametrize(
    ("failure", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space left"), AssayError)],
)
def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(failure, seen, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("old")
    with pytest.raises(seen), atomic_write(path) as file:
        file.write(b"half")
        raise failure
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@posix
@pytest.mark.parametrize("name", ["a.json", "a.csv", "a.parquet"])
def test_a_disk_that_fills_up_gets_one_sentence(name, tmp_path):
    import resource

    result, limits = Result(pl.select(row=pl.int_range(100_000).hash())), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(AssayError, match=r"Cannot write .*file too large"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
        try:
            result.save(tmp_path / name)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


@posix
def test_permissions_and_links_end_up_as_after_a_plain_write(tmp_path):
    plain, new, link = tmp_path / "plain", tmp_path / "new.csv", tmp_path / "link.csv"
    plain.touch()
    rules(0).save(new)
    assert new.stat().st_mode == plain.stat().st_mode
    new.chmod(0o600)
    link.symlink_to(new)
    rules(2).save(link)
    assert link.is_symlink() and "beer" in new.read_text()
    assert stat.S_IMODE(new.stat().st_mode) == 0o600
