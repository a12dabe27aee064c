"""Data to try Assay on, named `sample:NAME`."""

from collections.abc import Callable

import numpy as np
import polars as pl

from assay.core.baskets import Baskets
from assay.core.errors import unknown
from assay.sources.sheet import Sheet

_WEATHER = {
    "outlook": "sunny sunny overcast rainy rainy rainy overcast sunny sunny rainy sunny overcast overcast rainy",
    "temperature": "hot hot hot mild cool cool cool mild cool mild mild mild hot mild",
    "humidity": "high high high high normal normal normal high normal normal normal high normal high",
    "windy": "no yes no no no yes yes no no no yes yes no yes",
    "play": "no no yes yes yes no yes no yes yes yes yes yes no",
}
_SHELF = (  # from the most to the least often picked up
    "milk, bread, bananas, eggs, apples, cheese, yogurt, potatoes, butter, onions, coffee, chicken, orange juice, "
    "carrots, tea, rice, chocolate, tomatoes, beer, crisps, cereal, pasta, ham, wine, biscuits, lettuce, sugar, "
    "toilet paper, ice cream, oat drink, flour, jam, tomato sauce, salmon, lemons, soap, olive oil, sausages, "
    "parmesan, tortilla chips, salsa, nappies, baby wipes, cat food, cat litter, charcoal"
)
_HABITS = (  # what some shoppers come for, and their share
    (("pasta", "tomato sauce", "parmesan"), 0.05),
    (("flour", "sugar", "butter"), 0.04),
    (("tortilla chips", "salsa"), 0.035),
    (("nappies", "baby wipes"), 0.03),
    (("salmon", "lemons"), 0.025),
    (("cat food", "cat litter"), 0.02),
    (("sausages", "charcoal"), 0.015),
)
_RIVALS = (("milk", "oat drink"), ("coffee", "tea"))
_SHOPPERS = 6_000


def read_sample(name: str) -> Sheet | Baskets:
    makers: dict[str, Callable[[], Sheet | Baskets]] = {"cancer": _cancer, "shop": _shop, "weather": _weather}
    if name not in makers:
        raise unknown("sample", name, makers)
    return makers[name]()


def _cancer() -> Sheet:
    from sklearn.datasets import load_breast_cancer

    cells = load_breast_cancer()
    frame = pl.DataFrame(cells.data, schema=cells.feature_names.tolist(), orient="row")
    credit = "Wisconsin breast cancer data by Wolberg, Street and Mangasarian, as shipped with scikit-learn."
    return Sheet(frame.with_columns(diagnosis=pl.Series(cells.target_names[cells.target].tolist())), (credit,))


def _weather() -> Sheet:
    return Sheet(pl.DataFrame({name: values.split() for name, values in _WEATHER.items()}))


def _shop() -> Baskets:
    shelf = _SHELF.split(", ")
    random = np.random.RandomState(0)  # whose stream, unlike a Generator's, is the same in every NumPy
    appeal = 1 / (np.arange(len(shelf)) + 6)
    trips = random.gamma(3, 1.6, _SHOPPERS)  # some pop in, and some do the week's shopping
    held = random.rand(_SHOPPERS, len(shelf)) < 1 - np.exp(-np.outer(trips, appeal / appeal.sum()))
    for items, share in _HABITS:
        shoppers = random.rand(_SHOPPERS) < share
        for item in items:
            held[:, shelf.index(item)] |= shoppers & (random.rand(_SHOPPERS) < 0.85)
    for usual, rival in _RIVALS:
        held[:, shelf.index(usual)] &= ~held[:, shelf.index(rival)] | (random.rand(_SHOPPERS) < 0.2)
    held = held[held.any(axis=1)]
    rows, codes = held.nonzero()
    note = "These baskets are synthetic: generated at random, with a few habits planted."
    return Baskets.from_pairs(rows, codes, shelf, len(held)).noting(note)
