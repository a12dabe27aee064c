"""Findings without a target: the columns that depend on each other."""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from assay.core.finding import Finding
from assay.core.table import Table
from assay.core.words import counted, listing
from assay.discovery.harvest import TOO_FEW, Harvest
from assay.discovery.study import Study
from assay.patterns.dependences import Link, find_dependences

# Linked columns are one group when every two of them are at least this strongly related, and nearly as strongly
# as the group's closest two.
_TIGHT, _NEARLY = 0.6, 0.85
_MOST_INDIRECT = 200


def relate_columns(table: Table, columns: list[str], top: int, seed: int) -> Harvest:
    study = Study.of(table, columns, seed)
    opening = f"{counted(len(table), 'row')}, {counted(table.frame.width, 'column')}."
    harvest = Harvest(len(table), "row", opening, tried=len(columns) * (len(columns) - 1) // 2)
    found = find_dependences(study.coded, max(5 * top, 100), study.strictness)
    verdicts = {verdict.candidate: verdict for verdict in study.jury.confirm([link.candidate for link in found.links])}
    links = [link for link in found.links if link.candidate in verdicts]
    findings = [
        _about(study.finding("dependence", verdicts[link.candidate]), [columns[c] for c in group], found.strength, link)
        for link, group in _groups(links, found.strength)
    ]
    harvest.findings, harvest.more = findings[:top], findings[top:]
    if findings:
        harvest.notes += study.notes()
        pairs = [(columns[a], columns[b], found.strength[a, b]) for a, b in found.indirect[:_MOST_INDIRECT]]
        harvest.asides["indirect"] = (
            "Pairs of columns that a chain of stronger dependences already joins; these were not tested.",
            pl.DataFrame(pairs, schema=["column", "other", "strength"], orient="row"),
        )
    elif len(table) < TOO_FEW:
        guesses = find_dependences(study.coded, most=3, strictness=0).links
        harvest.untested = [study.guess("dependence", link.candidate) for link in guesses]
    return harvest


def _groups(links: list[Link], strength: NDArray[np.float64]) -> list[tuple[Link, list[int]]]:
    """Each group of columns, with the strongest link in it, which speaks for it."""
    groups: list[tuple[Link, list[int]]] = []
    for link in links:
        ends = {link.first, link.second}
        tight = [group for group in groups if ends & set(group[1]) and _is_tight(group[1], strength)]
        for joined in (tight, *([group] for group in tight)):
            members = list(dict.fromkeys([*(c for _, group in joined for c in group), link.first, link.second]))
            if joined and _is_tight(members, strength):
                groups[groups.index(joined[0])] = (joined[0][0], members)
                groups = [group for group in groups if group not in joined[1:]]
                break
        else:
            groups.append((link, [link.first, link.second]))
    return groups


def _is_tight(members: list[int], strength: NDArray[np.float64]) -> bool:
    pairs = strength[np.ix_(members, members)][np.triu_indices(len(members), 1)]
    return bool(pairs.min() >= max(_TIGHT, _NEARLY * pairs.max()))


def _about(finding: Finding, names: list[str], strength: NDArray[np.float64], link: Link) -> Finding:
    """A claim about two columns, told as the example of their group's dependence."""
    return replace(
        finding,
        about=tuple(names),
        title=f"{listing(names, most=6)} are related",
        detail=f"where {finding.title}, {finding.detail}",
        score=float(strength[link.first, link.second]),
        method=finding.method + (" Each further column was confirmed against one of the others." * (len(names) > 2)),
    )
