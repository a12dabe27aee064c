import numpy as np
import polars as pl
import pytest

from assay.preparation.spellings import spelling_variants


def variants(counts):
    return spelling_variants(pl.Series([value for value, count in counts.items() for _ in range(count)] + [None]))


@pytest.mark.parametrize(
    ("usual", "variant"),
    [
        ("Yes", "yes"),
        ("No", "NO"),
        ("F", "f"),
        ("NY", "ny"),
        ("New York", " New  York\u00a0"),
        ("New York", "new_york"),
        ("McDonald's", "Mcdonalds"),
        ("USA", "U.S.A."),
        ("Acme Inc", "Acme, Inc."),
        ("Research and Development", "Research & Development"),
        ("São Paulo", "Sao Paulo"),
        ("Café", "Cafe\u0301"),
        ("Room 12", "room12"),
        ("Москва", "МОСКВА"),
        ("California", "Califronia"),
        ("California", "Califrnia"),
        ("Mississippi", "Missisippi"),
        ("North Carolina", "north carolinna"),
        ("Electronics", "Electronocs"),
    ],
)
def test_a_variant_goes_to_the_commonest_spelling(usual, variant):
    assert variants({variant: 2, usual: 100, "something else": 50}) == {variant: usual}


@pytest.mark.parametrize(
    "pair",
    [
        *("Type A|Type B", "<=50K|>50K", "A+|A-", "AB|AB-", "C|C++", "C|C#", "$|$$", "-|+", "NET|.NET"),
        *("Austria|Australia", "Australia|Australian", "Iceland|Ireland", "Gambia|Zambia", "Niger|Nigeria"),
        *("Slovakia|Slovenia", "Colombia|Columbia", "male|female", "married|unmarried", "typical|atypical"),
        *("Contract|Contact", "Dessert|Desert", "trial|trail", "microeconomics|macroeconomics"),
        *(
            "1.5|15",
            "1-2|12",
            "1 2|12",
            "5|-5",
            "5|.5",
            "UTC-5|UTC 5",
            "category 11|category 12",
            "Henry VII|Henry VIII",
        ),
        *("MW|mW", "AA|Aa", "aB3x|Ab3X", "мой|мои", "かき|かぎ", "ann.lee@example.org|annlee@example.org"),
    ],
)
@pytest.mark.parametrize("counts", [(500, 1), (1, 500), (50, 50)])
def test_different_things_stay_apart(pair, counts):
    assert variants(dict(zip(pair.split("|"), counts, strict=True))) == {}


def test_a_typo_must_be_rare_and_have_one_meaning():
    assert variants({"Marital": 100, "Martial": 30}) == {}
    assert variants({"Charlestown": 100, "Charlestoun": 100, "Charlestoan": 1}) == {}


def test_among_many_rare_values_a_near_twin_is_no_typo():
    towns = {f"town {number}": 1 for number in range(40)}
    assert variants({"Middleton": 100, "Middletown": 1, **towns}) == {}


def test_letters_that_are_common_in_both_cases_are_different_codes():
    assert variants({"a": 50, "A": 40, "b": 30, "B": 45}) == {}


def test_merging_once_is_enough_whatever_the_order_of_rows():
    words = ["California", "california", "CALIFORNIA ", "Califronia", "califronia", "Texas", "texas", "TEXAS"]
    column = pl.Series(np.repeat(words, [200, 5, 5, 1, 1, 7, 7, 7]))
    found = spelling_variants(column)
    assert set(column.replace(found)) == {"California", "Texas"}
    assert all(spelling_variants(column.shuffle(seed)) == found for seed in range(5))
    assert spelling_variants(column.cast(pl.Categorical)) == found


@pytest.mark.parametrize(
    "column", [pl.Series([], dtype=pl.String), pl.Series([None, None]), pl.Series([1, 1.0, 2], strict=False)]
)
def test_a_column_without_words_has_no_variants(column):
    assert spelling_variants(column) == {}
