"""Ordinary awkward tables, on which the default model must not be confidently wrong."""

import json
import warnings
from datetime import date, timedelta
from itertools import product

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.metrics import log_loss

from naivete import DataWarning, InputError, NaiveBayes
from naivete.terms.imputation import Imputation

pytestmark = pytest.mark.filterwarnings("ignore:.*is blank in 100%")
ALIKE = "far more alike than chance"


def fitted(rows, **settings):
    return NaiveBayes(**settings).fit(rows, "y")


def loss(model, rows):
    return log_loss(rows["y"], model.predict_proba(rows), labels=model.classes_)


def customers(n_rows, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 6))
    plan, town = random.choice(list("abc"), n_rows), random.choice(list("pqrstu"), n_rows)
    chance = expit(X[:, 0] - X[:, 1] + (plan == "a") - 0.5)
    frame = pl.DataFrame(X, schema=list("abcdef")).with_columns(plan=plan, town=town)
    return frame.with_columns(y=1 * (random.random(n_rows) < chance))


def monthly(rows, jitter=0.0, drift=0.0, ids=None, uneven=False):
    random, months = np.random.default_rng(1), []
    if ids:
        number = pl.int_range(len(rows)) * 7 + 1000
        rows = rows.with_columns(customer_id=number if ids is int else pl.format("C{}", number))
    last_month = random.integers(1 if uneven else 8, 15 if uneven else 9, len(rows))
    for month in range(14):
        own = rows.with_columns(
            rows[name] + jitter * random.normal(size=len(rows)) + drift * month * (name < "c")
            for name in "abcdef"
        )
        months.append(own.with_columns(month=month).filter(last_month > month))
    return pl.concat(months)


NEW = customers(4000, seed=9)
REPEATS = {
    "copies": {},
    "jitter": {"jitter": 0.01},
    "numbers that roll on": {"drift": 0.03},
    "uneven stays": {"jitter": 0.01, "uneven": True},
    "text ids": {"drift": 0.03, "ids": str},
    "number ids": {"drift": 0.03, "ids": int},
}


@pytest.mark.parametrize("how", REPEATS)
def test_new_entities_fare_as_with_one_row_each(how):
    with pytest.warns(DataWarning, match=ALIKE):
        model = fitted(monthly(customers(500), **REPEATS[how]))
    new = NEW.with_columns(month=3, customer_id=pl.lit(5 if how == "number ids" else None))
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        assert loss(model, new) < 1.08 * loss(fitted(customers(500)), NEW)


@pytest.mark.parametrize("how", REPEATS)
def test_evaluate_holds_an_entity_out_whole(how, naivete):
    rows = monthly(customers(500), **REPEATS[how])
    rows[:1500].write_csv("first.csv")
    rows[1500:].write_csv("second.csv")
    outcome = naivete("evaluate", "first.csv", "second.csv", "--target", "y", "--json")
    facts = json.loads(outcome.out)
    assert "together" in facts["method"] and facts["rows"] == len(rows)
    assert outcome.err.count("more alike") == 1
    assert facts["log_loss"] == approx(loss(fitted(customers(500)), NEW), abs=0.07)


@pytest.mark.parametrize("ids", [str, int])
def test_a_dozen_entities_are_found_by_the_name_of_their_id(ids):
    rows = pl.concat([monthly(customers(12), jitter=0.05, ids=ids)] * 4)
    rows = rows.with_columns(noise=np.random.default_rng(0).random(len(rows)))
    with pytest.warns(DataWarning, match=f"'customer_id' are {ALIKE}"):
        model = fitted(rows)
    assert loss(model, NEW.with_columns(month=3, noise=0.5, customer_id=None)) < 0.8


def test_a_declared_group_is_held_out_and_is_no_evidence(naivete):
    """The wards' rows are not alike, but each ward has one nurse and one label."""
    random = np.random.default_rng(0)
    ward = random.integers(30, size=3000)
    rows = pl.DataFrame({"ward": ward, "nurse": [f"n{w}" for w in ward], "x": random.random(3000)})
    rows = rows.with_columns(y=random.integers(2, size=30)[ward])
    model = fitted(rows, columns={"ward": "group"})
    assert model.kinds_["ward"] == "group"
    assert model.predict_proba(rows.drop("ward")) == approx(model.predict_proba(rows))
    rows.write_csv("rows.csv")
    facts = json.loads(naivete("evaluate", "rows.csv", "--kind", "ward=group", "--json").out)
    assert "'ward'" in facts["method"] and facts["accuracy"] < facts["baseline"]["accuracy"] + 0.05
    with pytest.raises(InputError, match="Only one column"):
        fitted(rows, columns={"ward": "group", "nurse": "group"})


def test_near_copies_of_messages():
    def messages(n_rows, seed, copies=1):
        random = np.random.default_rng(seed)
        y = random.integers(2, size=n_rows)
        words = random.integers(3000, size=(n_rows, 14))
        words[:, 0] = 3000 + (y ^ (random.random(n_rows) < 0.3))
        texts = [" ".join(f"w{word}" for word in own) for own in words]
        return pl.concat(
            pl.DataFrame(
                {"text": [f"{text} ref{copy}x{n}" for n, text in enumerate(texts)], "y": y}
            )
            for copy in range(copies)
        )

    with pytest.warns(DataWarning, match=ALIKE):
        model = fitted(messages(600, 0, copies=5))
    test = messages(2000, 1)
    assert loss(model, test) < 1.08 * loss(fitted(messages(600, 0)), test)


def test_a_full_grid_and_a_few_flags_are_not_repeats():
    grid = np.array(list(product(range(4), range(4), range(4), range(3), range(3), range(3))))
    flags = np.random.default_rng(0).integers(2, size=(3000, 8))
    for X in (grid, flags):
        y = X[:, 0] * X[:, 1] + X[:, 2] > np.median(X[:, 0] * X[:, 1] + X[:, 2])
        with warnings.catch_warnings(action="error"):
            assert NaiveBayes().fit(X.astype(str), y).score(X.astype(str), y) > 0.95


def test_a_grid_that_comes_again_each_month_is_repeats():
    grid = pl.DataFrame(list(product("abcd", repeat=5)), orient="row")
    grid = grid.with_columns(y=np.random.default_rng(0).integers(2, size=len(grid)))
    with pytest.warns(DataWarning, match=ALIKE):
        model = fitted(pl.concat([grid.with_columns(month=month) for month in range(8)]))
    assert abs(model.predict_proba(grid.with_columns(month=0)) - 0.5).max() < 0.2


@pytest.mark.parametrize("spell", [int, lambda day: str(date(2024, 1, 1) + timedelta(day))])
def test_evaluate_by_time_sees_a_rule_that_turns_round(naivete, spell):
    random = np.random.default_rng(0)
    day, x = random.integers(600, size=3000), random.normal(size=3000)
    y = (x > 0) ^ (day >= 500)
    pl.DataFrame({"day": list(map(spell, day.tolist())), "x": x, "y": y}).write_csv("rows.csv")
    options = "--time", "day", "--kind", "day=ignore", "--json"
    facts = json.loads(naivete("evaluate", "rows.csv", *options).out)
    assert facts["rows"] == approx(2500, abs=15)
    assert facts["accuracy"] == approx(0.8, abs=0.03)  # Only the last of five periods is wrong.


def test_evaluate_by_time_needs_times(naivete):
    customers(50).with_columns(same=1).write_csv("rows.csv")
    for column, message in (("plan", "not a date"), ("same", "two different"), ("when", "'when'")):
        outcome = naivete("evaluate", "rows.csv", "--target", "y", "--time", column, code=2)
        assert message in outcome.err


@pytest.mark.parametrize("n_rows", [30, 60, 99, 130])
def test_few_rows_beat_the_prior(n_rows):
    X, y = load_breast_cancer(return_X_y=True)
    for seed in range(3):
        train, test = np.split(np.random.default_rng(seed).permutation(len(y)), [n_rows])
        assert log_loss(y[test], NaiveBayes().fit(X[train], y[train]).predict_proba(X[test])) < 0.33


def test_more_rows_do_no_harm():
    model = fitted(customers(150))
    before = loss(model, NEW)
    assert loss(model.partial_fit(customers(5000, seed=2), "y"), NEW) < before


def test_pure_noise_gives_the_prior():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(800, 5000)), random.integers(2, size=800)
    assert log_loss(y[300:], NaiveBayes().fit(X[:300], y[:300]).predict_proba(X[300:])) < 0.72


def test_a_timestamp_that_runs_on_decides_nothing():
    random = np.random.default_rng(0)
    y = random.integers(2, size=3000)
    X = np.c_[random.normal(size=(3000, 6)) + 0.7 * y[:, None], random.random(3000).cumsum()]
    assert log_loss(y[300:], NaiveBayes().fit(X[:300], y[:300]).predict_proba(X[300:])) < 0.46


def test_a_blank_costs_about_what_its_column_is_worth():
    X, y = load_wine(return_X_y=True)
    X = np.c_[X, np.random.default_rng(0).normal(size=len(y))]
    model = NaiveBayes().fit(X[::2], y[::2])
    excess = []
    for column in range(X.shape[1]):
        blank, rest = X[1::2].copy(), np.delete(X, column, axis=1)
        blank[:, column] = np.nan
        without = NaiveBayes().fit(rest[::2], y[::2]).predict_proba(rest[1::2])
        excess.append(log_loss(y[1::2], model.predict_proba(blank)) - log_loss(y[1::2], without))
    assert np.mean(excess) < 0.05


def test_imputation_gives_the_conditional_mean():
    random = np.random.default_rng(0)
    factors = random.normal(size=(6, 9))
    covariance, mean, row = factors @ factors.T, random.random(6), random.random(6)
    precision = np.linalg.inv(covariance)
    scale = np.sqrt(precision.diagonal())
    imputation = Imputation(mean, scale, precision / np.outer(scale, scale), 3, n_steps=3)
    for n_blanks in (1, 2, 3):
        blank, rest = slice(0, n_blanks), slice(n_blanks, None)
        slopes = np.linalg.solve(covariance[rest, rest], covariance[rest, blank])
        expected = np.r_[mean[blank] + (row - mean)[rest] @ slopes, row[rest]]
        assert imputation.filled(np.r_[[np.nan] * n_blanks, row[rest]][None])[0] == approx(expected)


def test_special_codes_keep_their_own_rates():
    score = np.r_[np.repeat(np.arange(100), 170), np.repeat([-9, -8, -7], 1000)]
    rates = np.r_[np.repeat(np.linspace(0.1, 0.6, 100), 170), np.repeat([0.9, 0.05, 0.6], 1000)]
    model = NaiveBayes().fit(score[:, None], np.random.default_rng(0).random(len(score)) < rates)
    found = model.predict_proba([[-9], [-8], [-7], [0]])[:, 1]
    assert found == approx([0.9, 0.05, 0.6, 0.1], abs=0.05)


@pytest.mark.parametrize("name", ["No", "S.No", "Serial", "anything"])
def test_a_row_counter_is_no_evidence(name):
    with pytest.warns(DataWarning, match="row counters"):
        model = fitted(customers(600).sort("y").with_row_index(name, 1))
    assert model.kinds_[name] == "ignore"


def test_a_counter_that_is_the_only_column_is_used():
    assert NaiveBayes().fit(np.arange(200)[:, None], np.arange(200) > 99).predict([[180]])[0]


@pytest.mark.filterwarnings("ignore:Possible leak")
@pytest.mark.parametrize("from_file", [False, True])
def test_stores_sorted_by_month_are_not_identifiers(from_file, tmp_path):
    random = np.random.default_rng(0)
    store, usual = np.tile(np.arange(12_000), 7), random.integers(2, size=12_000)
    rows = pl.DataFrame({"store": [f"S{n}" for n in store], "month": np.arange(84_000) // 12_000})
    rows = rows.with_columns(y=usual[store] ^ (random.random(84_000) < 0.1))
    rows[:72_000].write_csv(tmp_path / "rows.csv")
    model = fitted(tmp_path / "rows.csv" if from_file else rows[:72_000])
    assert model.score(rows[72_000:], "y") > 0.88


def test_postcodes_as_integers_do_as_well_as_strings():
    random = np.random.default_rng(0)
    codes, rates = random.choice(np.arange(10_000, 99_999), 300, False), random.beta(1, 1, 300)
    at = random.integers(300, size=25_000)
    rows = pl.DataFrame({"zip": codes[at], "x": random.random(25_000)})
    rows = rows.with_columns(y=1 * (random.random(25_000) < rates[at]))
    model, strings = fitted(rows[:20_000]), rows.with_columns(pl.format("z{}", "zip").alias("zip"))
    assert model.kinds_ == {"zip": "categorical", "x": "histogram"}
    as_strings = loss(fitted(strings[:20_000]), strings[20_000:])
    assert loss(model, rows[20_000:]) == approx(as_strings, abs=0.005)


def test_a_column_that_is_filled_for_one_class_is_named():
    cancelled = pl.when(pl.col("y") == 1).then(pl.date(2024, 1 + pl.int_range(2000) % 12, 1))
    with pytest.warns(DataWarning, match="Possible leak: 'cancel_date' alone"):
        fitted(customers(2000).with_columns(cancel_date=cancelled))
