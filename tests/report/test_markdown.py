from dataclasses import replace

import pytest
from markdown_it import MarkdownIt
from report.examples import FINDINGS, NOTHING, rules, saying

from assay.report.markdown import as_markdown


def parsed(result):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(as_markdown(result))
    return [token for block in blocks for token in block.children or [block]]


def texts(result):
    return [token.content for token in parsed(result) if token.content]


def test_findings_come_with_their_test_and_sql():
    assert texts(FINDINGS)[:6] == [
        "Findings on left in shop.csv",
        "7,043 rows; some held up.",
        "1. plan is monthly and tenure is up to 15",
        "left is yes in 60% (55-70%) against 25% overall; 1,036 rows",
        "Confirmed on rows that the search never saw. p = 0.0042, corrected for all that was tried.",
        '"plan" = \'monthly\' AND "tenure" <= 15\n',
    ]
    assert {"Left out: id.", "Source: data/shop.csv", "Target: left"} < set(texts(FINDINGS))


def test_what_is_missing_is_said():
    assert {"No confirmed findings.", "Too few rows to test these."} < set(texts(NOTHING))
    said = texts(replace(rules(250), complete=False))
    assert said.count("12,345") == 50
    assert "Incomplete." in said
    assert any("150 more rows" in text for text in said)


@pytest.mark.parametrize(
    "text",
    [
        *["<img src=x>", "![a](b)", "[a]: b", "*a* _b_ ~~c~~", "a|b", "a\\|b", "```", "`a`", "&amp;", "a_b_ __c__"],
        *["# a #", "- a", "+ a", "1. a", "2)", "> a", "---", "===", "___", "a\\", "<ftp:a>"],
    ],
)
def test_users_text_stays_text(text):
    assert [token.type for token in parsed(saying(text))] == [token.type for token in parsed(saying("word"))]
    assert texts(saying(text)).count(text) == texts(saying("word")).count("word")


def test_line_breaks_cannot_leave_a_cell_or_a_code_block():
    assert [one.type for one in parsed(saying("a\n```\n# b"))] == [one.type for one in parsed(saying("word"))]
