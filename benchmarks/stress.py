"""The default model on every table under each stress that ordinary data puts on it.

python benchmarks/stress.py [FOLDER] reads FOLDER/tables (default: ../shared/data), trains on folds
1 to 4 and tests on fold 0. Each stress is compared with the prior, which knows only the class rates
of its training rows, and with a clean model, which each stress defines.
"""

import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from timing import header, row

from naivete import NaiveBayes

FLOOR = 0.02  # Added to both log-losses in a ratio, so that 0.002 over 0.001 is no disaster.
ENTITIES = 1500  # At most, in the tables that are repeated.


def fitted(rows, **settings):
    return NaiveBayes(**settings).fit(rows, "target")


def loss(model, test):
    """On the rows of the classes that it has seen: its log-loss, and its prior's."""
    test = test.filter(pl.col("target").is_in(model.classes_.tolist()))
    truth = np.searchsorted(model.classes_, test["target"])
    right = model.predict_proba(test)[np.arange(len(test)), truth]
    return -np.log(np.maximum(right, 1e-15)).mean(), -np.log(model.class_prior_[truth]).mean()


def numbers(rows):
    return [name for name, dtype in rows.drop("target").schema.items() if dtype.is_numeric()]


def repeated(rows, random, times=10, jitter=0.0, drift=0.0, redrawn=0.0, ids=False):
    """Each row becomes an entity with one row for each month."""
    names = rows.drop("target").columns
    rolling, fresh = numbers(rows)[::3], random.choice(names, int(redrawn * len(names)), False)
    months = []
    for month in range(times):
        own = rows.with_columns(month=month)
        for name in numbers(rows):
            change = jitter * random.normal(size=len(rows)) + drift * month * (name in rolling)
            own = own.with_columns(own[name] + change * (rows[name].std() or 0))
        if month:
            own = own.with_columns(own[name].shuffle(month + at) for at, name in enumerate(fresh))
        months.append(own.with_columns(customer=pl.format("C{}", pl.int_range(len(rows)))))
    return pl.concat(months).drop([] if ids else ["customer"])


def repeats(train, test, random, **how):
    """The clean model has one row of each entity."""
    train = train[:ENTITIES]
    rows = repeated(train, random, **how)
    test = repeated(test, random, **how).sample(fraction=0.3, seed=0)
    test = test.with_columns(customer=pl.lit("new"))
    one_each = np.arange(len(train)) + len(train) * random.integers(
        len(rows) // len(train), size=len(train)
    )
    return loss(fitted(rows), test), loss(
        fitted(rows[one_each].drop("customer", strict=False)), test
    )


def few_rows(train, test, random, n_rows):
    """The clean model has all rows. This is the mean of three draws."""
    found = [
        loss(fitted(train.sample(min(n_rows, len(train)), seed=seed)), test) for seed in range(3)
    ]
    return np.mean(found, axis=0), loss(fitted(train), test)


def growth(train, test, random, n_rows):
    """The clean model is the same one before it learned the other rows."""
    model = fitted(train[:n_rows])
    test = test.filter(pl.col("target").is_in(model.classes_.tolist()))
    rest = train[n_rows:].filter(pl.col("target").is_in(model.classes_.tolist()))
    before = loss(model, test)
    return loss(model.partial_fit(rest, "target"), test), before


def blank_column(train, test, random):
    """The clean model was trained without the column. This is the mean over six columns."""
    model, full = fitted(train), [c.name for c in train.drop("target") if not c.has_nulls()]
    chosen = random.permutation(full)[:6].tolist()
    blank = [loss(model, test.with_columns(pl.lit(None).alias(name))) for name in chosen]
    without = [loss(fitted(train.drop(name)), test) for name in chosen]
    return (np.mean(blank, axis=0), np.mean(without, axis=0)) if chosen else [loss(model, test)] * 2


def with_columns(train, test, random, make, n_rows=None):
    """The clean model lacks the new columns."""
    train = train[:n_rows]
    both = pl.concat([train, test]).hstack(make(len(train), len(test), random))
    return loss(fitted(both[: len(train)]), both[len(train) :]), loss(fitted(train), test)


def timestamp(n_train, n_test, random):
    steps = random.exponential(3600, n_train + n_test) * np.repeat([1, 50], [n_train, n_test])
    return pl.DataFrame({"timestamp": 1.7e9 + steps.cumsum()})


def noise(n_train, n_test, random, width):
    return pl.DataFrame(
        random.normal(size=(n_train + n_test, width)), [f"n{n}" for n in range(width)]
    )


def row_counter(train, test, random):
    """The table is sorted by class. The clean model lacks the counter."""
    counted = [rows.with_row_index("S.No", 1) for rows in (train.sort("target"), test)]
    return loss(fitted(counted[0]), counted[1]), loss(fitted(train.sort("target")), test)


def shuffled_labels(train, test, random):
    """The clean model is the prior."""
    train, test = (rows.with_columns(rows["target"].shuffle(0)) for rows in (train[:300], test))
    own, prior = loss(fitted(train), test)
    return (own, prior), (prior, prior)


def far_out(train, test, random):
    """One number of each test row is a million times too large. The clean model gets a blank."""
    model, name = fitted(train[:300]), random.choice(numbers(train) or ["nothing"])
    cells = [
        pl.lit(value).alias(name)
        for value in (1e6 * (train.get_column(name, default=pl.Series([1])).max() or 1), None)
    ]
    return [loss(model, test.with_columns(cell)) for cell in cells]


STRESSES = {
    "10 rows for each entity": repeats,
    "The same, with an id": partial(repeats, ids=True),
    "The same, with 1% jitter": partial(repeats, jitter=0.01),
    "The same, with numbers that roll on": partial(repeats, drift=0.03),
    "The same, with a quarter of the columns drawn afresh": partial(repeats, redrawn=0.25),
    "3 rows for each entity, with 5% jitter": partial(repeats, times=3, jitter=0.05),
    **{f"{n} rows": partial(few_rows, n_rows=n) for n in (30, 60, 99, 130, 300)},
    **{f"Tuned on {n} rows, then given the rest": partial(growth, n_rows=n) for n in (50, 150)},
    "A blank column": blank_column,
    "A drifting timestamp, 300 rows": partial(with_columns, make=timestamp, n_rows=300),
    "A far-out cell, 300 rows": far_out,
    "200 columns of noise": partial(with_columns, make=partial(noise, width=200), n_rows=3000),
    "2,000 columns of noise, 300 rows": partial(
        with_columns, make=partial(noise, width=2000), n_rows=300
    ),
    "Shuffled labels, 300 rows": shuffled_labels,
    "A row counter": row_counter,
}


def split(path):
    data = pl.read_parquet(path).sample(fraction=1, shuffle=True, seed=0)
    train, test = (
        data.filter(rows).drop("fold") for rows in (pl.col("fold") != 0, pl.col("fold") == 0)
    )
    return train, test[:2000]


def mean_and_worst(ratios):
    worst = max(ratios, key=ratios.get)
    return f"{np.mean(list(ratios.values())):.2f}", f"{ratios[worst]:.2f} ({worst})"


def compare(tables, stresses):
    header(
        "Stress",
        "Log-loss",
        "Clean",
        "Over the prior's",
        "At worst",
        "Over the clean model's",
        "At worst",
    )
    for name, stress in stresses.items():
        found = {
            table: stress(train, test, np.random.default_rng(0))
            for table, (train, test) in tables.items()
        }
        over_prior = {table: own / prior for table, ((own, prior), _) in found.items()}
        over_clean = {
            table: (own + FLOOR) / (clean + FLOOR)
            for table, ((own, _), (clean, _)) in found.items()
        }
        means = np.mean([[own, clean] for (own, _), (clean, _) in found.values()], axis=0)
        row(
            name,
            *(f"{mean:.3f}" for mean in means),
            *mean_and_worst(over_prior),
            *mean_and_worst(over_clean),
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    root = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[2] / "shared/data"
    compare(
        {path.stem: split(path) for path in sorted((root / "tables").glob("*.parquet"))}, STRESSES
    )
