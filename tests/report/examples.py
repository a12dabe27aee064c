"""Results with made-up figures, for every view to show."""

import math
from dataclasses import replace

import polars as pl

from assay.core.condition import Between, Condition, Has, OneOf
from assay.core.finding import Estimate, Finding, Outcome, frame_of
from assay.core.result import Result

SHARE = Finding(
    "subgroup",
    Condition((OneOf("plan", ("monthly",)), Between("tenure", high=15))),
    Outcome("left", Condition((OneOf("left", ("yes",)),))),
    ("plan", "tenure", "left"),
    title="plan is monthly and tenure is up to 15",
    detail="left is yes in 60% (55-70%) against 25% overall; 1,036 rows",
    count=1036,
    rate=0.6,
    base_rate=0.25,
    low=0.55,
    high=0.7,
    p=0.0042,
    score=12.5,
    method="Confirmed on rows that the search never saw.",
    estimates=(Estimate("These rows", 518, 0.6, 0.55, 0.7), Estimate("The others", 3003, 0.2, 0.18, 0.22)),
)
MEAN = replace(
    SHARE,
    outcome=Outcome("balance"),
    title="region is 東京",
    detail="balance averages -42,000 against 10,000 overall",
    base_rate=10_000.0,
    p=1e-30,
    estimates=(Estimate("東京", 40, -42e3, -55e3, -29e3), Estimate("Elsewhere", 900, 12e3, 11e3, 13e3)),
)
APART = replace(
    SHARE,
    kind="apart",
    condition=Condition((Has("tea"), Has("beer"))),
    outcome=Outcome("items", Condition((Has("beer"),))),
    title="tea and beer avoid each other",
    detail="never together, where 40 baskets were expected",
    count=0,
    score=math.inf,
    estimates=(Estimate("With tea", 200, 0.0, 0.0, 0.02), Estimate("Nobody", 0, math.inf, 0.0, 1.0)),
)
UNTESTED = replace(SHARE, title="outlook is overcast", detail="play is yes in 4 of 4 rows", p=None)
PROVENANCE = {"verb": "discover", "source": "data/shop.csv", "seed": 0, "settings": {"target": "left"}, "version": "1"}


def found(*findings, **fields):
    summary = {
        "headline": "7,043 rows; some held up.",
        "captions": {"untested": "Too few rows to test these.", "explained": "Others explain these."},
        "shown": ["untested"],
    }
    return replace(Result(frame_of(findings), summary=summary, provenance=PROVENANCE, findings=findings), **fields)


FINDINGS = found(SHARE, MEAN, APART, notes=("Left out: id.",), tables={"explained": frame_of([UNTESTED])})
NOTHING = found(tables={"explained": frame_of([]), "untested": frame_of([UNTESTED])})


def rules(height):
    first = pl.DataFrame(
        {
            "antecedent": [["whole milk", "root vegetables", "tropical fruit", "yogurt"], ["nuts, salted"]],
            "consequent": [["other vegetables"], ["beer"]],
            "count": [12345, 7],
            "confidence": [2 / 3, 1.0],
            "conviction": [2.25, math.inf],
        }
    )
    rows = first[pl.int_range(height, eager=True) % 2]
    return Result(rows, summary={"headline": f"{height:,} rules."}, provenance={"verb": "rules"})


def saying(text):
    """A Result with this text in every place where a user's text can be."""
    condition = Condition((OneOf(text, (text,)),))
    estimates = (Estimate(text, 10, 0.5, 0.4, 0.6),)
    words = dict.fromkeys(("title", "detail", "method"), text)
    finding = replace(SHARE, condition=condition, outcome=Outcome(text, condition), estimates=estimates, **words)
    return Result(
        frame_of([finding]),
        {"untested": frame_of([finding]), "cells": pl.DataFrame({text: [text], "list": [[text]]})},
        {"headline": text, "captions": {"untested": text, "cells": text}, "shown": ["untested", "cells"]},
        (text,),
        provenance=PROVENANCE | {"source": text, "settings": {"target": text}},
        findings=(finding,),
    )
