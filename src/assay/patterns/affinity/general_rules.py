"""Among the rules of baskets extended with categories, those that are worth telling (Srikant and Agrawal)."""

import numpy as np
import polars as pl

from assay.patterns.affinity.taxonomy import Taxonomy

DEPARTURE = 1.2  # the factor, either way, by which a rule's lift must differ from that of the rule above it


def worth_telling(rules: pl.DataFrame, taxonomy: Taxonomy, redundant: bool) -> tuple[pl.DataFrame, int]:
    """Without the rules that hold an item and its ancestor and, unless `redundant`, those that a parent rule among
    them predicts; and the number of the latter. A parent rule has one item replaced by its category."""
    width = len(taxonomy.parents)
    sides = [rules[side] for side in ("antecedent", "consequent")]
    owners = np.concatenate([np.repeat(np.arange(len(rules)), side.list.len().to_numpy()) for side in sides])
    codes = np.concatenate([taxonomy.baskets.codes_of(side.explode().drop_nulls()) for side in sides])
    right = (np.arange(len(codes)) >= int(sides[0].list.len().sum())).astype(np.intp)

    kin, held = np.zeros(len(rules), np.bool_), pl.Series(owners * width + codes).implode()
    for ancestors in taxonomy.lineages[1:]:
        above = ancestors[codes]
        kin[owners[(above >= 0) & pl.Series(owners * width + above).is_in(held).to_numpy()]] = True
    if redundant or kin.all():
        return rules.filter(~kin), 0

    # A rule's digest is the sum of a random key for each item on its side, so a parent's differs by two keys.
    keys = np.random.default_rng(0).integers(2**64, size=(2, width), dtype=np.uint64)
    digests, lifts = np.zeros(len(rules), np.uint64), rules["lift"].to_numpy()
    np.add.at(digests, owners, keys[right, codes])
    climbs = (taxonomy.parents[codes] >= 0) & ~kin[owners]
    owners, codes, right = owners[climbs], codes[climbs], right[climbs]
    sought = digests[owners] - keys[right, codes] + keys[right, taxonomy.parents[codes]]
    parents = pl.DataFrame({"digest": digests, "lift": lifts}).filter(~kin)
    found = pl.DataFrame({"digest": sought, "rule": owners, "own": lifts[owners]}).join(parents, on="digest")
    alike = found.filter((pl.col("own") / pl.col("lift")).is_between(1 / DEPARTURE, DEPARTURE, closed="none"))
    predicted = np.zeros(len(rules), np.bool_)
    predicted[alike["rule"].to_numpy()] = True
    return rules.filter(~kin & ~predicted), int(predicted.sum())
