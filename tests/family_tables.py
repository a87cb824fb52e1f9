"""For each family, a table that it counts and a model whose plan uses it."""

from datetime import datetime, timedelta
from functools import cache

import numpy as np
import polars as pl

from naivete import NaiveBayes

WORDS = np.array([
    "cash", "win", "now", "lunch", "today", "meeting", "café", "東京", "agenda",
    "free", "call", "me",
])  # fmt: skip
PLAIN_KINDS = (
    "gaussian",
    "lognormal",
    "poisson",
    "histogram",
    "categorical",
    "bernoulli",
    "multinomial",
    "text",
    "date",
)


def table(n_rows, seed=0, blanks=0.03):
    """Three classes. a and b matter only together, as do x and y; x and z move together."""
    random = np.random.default_rng(seed)
    k, a = random.integers(3, size=(2, n_rows))
    x = random.normal(size=n_rows)
    columns = {
        "x": x,
        "y": abs(random.normal(size=n_rows)) * np.where((x > 0) == (k == 0), 1, -1),
        "z": x + random.normal(k / 4, 0.4),
        "a": np.array(["p", "q", "r"])[a],
        "b": np.array(["s", "t", "u"])[(a + k + (random.random(n_rows) < 0.3)) % 3],
        "gaussian": random.normal(k / 2),
        "lognormal": random.lognormal(k / 2),
        "poisson": random.poisson(k + 1),
        "histogram": random.exponential(k + 1),
        "categorical": (k + random.integers(4, size=n_rows)).astype(str),
        "bernoulli": (random.random(n_rows) < 0.2 + k / 4) * 1,
        "multinomial": random.poisson(k + 1),
        "multinomial 2": random.poisson(2, n_rows),
        "text": [" ".join(random.choice(WORDS[own : own + 10], 4)) for own in k],
        "date": [datetime(2024, 1, 1) + timedelta(hours=int(h)) for h in random.normal(k, 2) * 500],
    }
    frame = pl.DataFrame(columns)
    gaps = random.random((frame.width, n_rows)) < blanks
    frame = pl.DataFrame([c.scatter(np.flatnonzero(gap), None) for c, gap in zip(frame, gaps)])
    return frame.with_columns(label=pl.Series(np.array(["one", "three", "two"])[k]))


def fine_table(n_rows, seed=0):
    """The class turns on narrow windows of u and v, which move with the shop and the weekday."""
    random = np.random.default_rng(seed)
    (u, v), shop = random.random((2, n_rows)), random.integers(40, size=n_rows)
    day = random.integers(700, size=n_rows)
    inside = (abs(u - 0.3 - 0.36 * (shop % 2)) < 0.19) & (abs(v - 0.3 - 0.4 * (day % 7 < 3)) < 0.27)
    k = np.where(random.random(n_rows) < 0.05, random.integers(3, size=n_rows), 2 * (v > u))
    columns = {
        "u": pl.Series(u).scatter(np.flatnonzero(random.random(n_rows) < 0.03), None),
        "v": v,
        "shop": [f"shop {n}" if n else None for n in shop],
        "day": [datetime(2024, 1, 1) + timedelta(int(n)) for n in day],
        "label": np.array(["one", "three", "two"])[np.where(inside, 1, k)],
    }
    return pl.DataFrame(columns)


KINDS = {kind: kind for kind in PLAIN_KINDS} | {"multinomial 2": "multinomial"}
CASES = {
    **{kind: ([c for c in KINDS if KINDS[c] == kind], {"tune": False}) for kind in PLAIN_KINDS},
    "unsmoothed": (list(KINDS), {"tune": False, "alpha": 0, "ddof": 1}),
    "tuned": (["x", "y", "z", "a", "b"], {}),
    "tuned kinds": (["x", "y", "a", "b", *KINDS], {}),
    "trees": (["u", "v", "shop", "day"], {}),
}


def rows_of(case, n_rows, seed=0):
    return (fine_table if case == "trees" else table)(n_rows, seed).select(*CASES[case][0], "label")


@cache
def model_of(case):
    """Shared between tests: take its `blank()` rather than changing it."""
    columns, settings = CASES[case]
    kinds = {column: KINDS[column] for column in columns if column in KINDS}
    return NaiveBayes(columns=kinds, **settings).fit(rows_of(case, 1500), "label")


@cache
def online_model(half_life, without=()):
    """It has every kind but those, and stops in mid-stream.

    Returns it, and rows that it never saw.
    """
    columns = [column for column in CASES["tuned kinds"][0] if column not in without]
    kinds = {column: KINDS[column] for column in columns if column in KINDS}
    rows = table(700).select(*columns, "label")
    model = NaiveBayes(columns=kinds, half_life=half_life).partial_fit(rows[:500], "label")
    for row in rows[500:611].drop("label").to_dicts():
        model.learn_one(row, "one" if (row["x"] or 0) > 0 else "two")
    return model, rows[611:].drop("label")
