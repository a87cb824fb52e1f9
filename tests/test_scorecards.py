"""Monotone columns, few bins, and points that add up."""

import json
import re
import sqlite3

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit
from sklearn.metrics import log_loss

from naivete import InputError, NaiveBayes, load

pytestmark = pytest.mark.filterwarnings("ignore::naivete.errors.DataWarning")
NATURAL = {
    "Debt": "bad",
    "Amount": "bad",
    "Expenses": "bad",
    "Time": "bad",
    "Income": "good",
    "Assets": "good",
    "Seniority": "good",
}


def applicants(n_rows, seed=0, sign=1):
    """Risk rises with debt only on the whole, and debt matters together with other columns."""
    random = np.random.default_rng(seed)
    debt, job = random.normal(size=n_rows), random.choice(["fixed", "own", "temporary"], n_rows)
    income, age = debt + random.normal(size=n_rows), random.integers(20, 70, n_rows)
    risk = (
        sign * (debt + 2 * np.sin(3 * debt) - 2 * debt * (job == "own")) - income * (age - 35) / 15
    )
    debt[random.random(n_rows) < 0.05] = np.nan
    status = np.where(random.random(n_rows) < expit(risk), "bad", "good")
    status[:2] = "bad", "good"
    return pl.DataFrame(
        {"debt": debt * 1000, "income": income * 100, "age": age, "job": job, "status": status}
    )


def swept(rows, column, values):
    return rows.drop(column).join(
        pl.DataFrame({column: values}), how="cross", maintain_order="left_right"
    )


@given(
    seed=st.integers(0, 10**6),
    n_rows=st.sampled_from([6, 40, 400, 3000]),
    settings=st.sampled_from(
        [{}, {"tune": False}, {"bins": 5}, {"bins": {"debt": [-500, 0, 100, 9000]}}]
    ),
    label=st.sampled_from(["bad", "good"]),
)
def test_monotone_for_every_row_and_value_after_any_update(seed, n_rows, settings, label):
    training, contrary = applicants(n_rows, seed), applicants(500, seed + 1, sign=-1)
    model = NaiveBayes(monotone={"debt": label}, **settings).fit(training, "status")
    k, values = int(label == "good"), np.r_[-1e9, np.linspace(-4000, 4000, 120), 1e9]
    blank = dict.fromkeys(training.columns)
    rows = swept(
        pl.concat([applicants(12, seed + 2), pl.DataFrame([blank], training.schema)]),
        "debt",
        values,
    )

    def check(probabilities):
        assert np.diff(np.reshape(probabilities, (-1, len(values))), axis=1).min() > -1e-12

    check(model.predict_proba(rows)[:, k])
    check([model.predict_proba_one({"debt": value, "age": 30})[label] for value in values])
    check(model.partial_fit(contrary).predict_proba(rows)[:, k])
    check(model.merge(model.blank().fit(contrary)).predict_proba(rows)[:, k])
    check(model.forget(training).predict_proba(rows)[:, k])
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE t ({', '.join(rows.columns)})")
    database.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?)", rows.rows())
    check([line[1 + k] for line in database.execute(model.to_sql(dialect="sqlite"))])


def test_without_the_constraint_those_rows_are_not_monotone():
    model = NaiveBayes().fit(applicants(3000), "status")
    chances = model.predict_proba(swept(applicants(12, 1), "debt", np.linspace(-3000, 3000, 50)))[
        :, 0
    ]
    assert np.diff(chances.reshape(12, -1)).min() < -0.05


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"monotone": {"job": "bad"}}, "'job'.*no order"),
        ({"monotone": {"det": "bad"}}, "'det'.*'debt'"),
        ({"monotone": {"debt": "bed"}}, "'bed'.*'bad'"),
        ({"monotone": {"debt": "bad"}, "columns": {"debt": "gaussian"}}, "'debt'.*histogram"),
        ({"bins": {"job": 3}}, "'job'.*no order"),
        ({"bins": {"debt": [5, 1]}}, "'debt'.*rise"),
        ({"bins": 1}, "count from 2"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(InputError, match=message):
        NaiveBayes(**settings).fit(applicants(200), "status")


def test_a_third_class_is_refused_by_name(tmp_path):
    rows = applicants(200)
    with pytest.raises(InputError, match="'debt'.*two classes"):
        NaiveBayes(monotone={"debt": "own"}).fit(rows, "job")
    NaiveBayes(monotone={"debt": "bad"}).fit(rows, "status").save(tmp_path / "m.nb")
    model = load(tmp_path / "m.nb")
    with pytest.raises(InputError, match="'debt'.*'awful'"):
        model.learn_one(rows.row(0, named=True), "awful")
    assert model.class_count_.sum() == 200


def line_of(card, value):
    """The one line of a column's card that a value belongs to."""
    if value is None or value != value:
        return card.filter(bin="(blank)")
    if isinstance(value, str):
        return card.filter(bin=value if value in card["bin"] else "(unseen)")
    edges = [
        float(name.rpartition("< ")[2].replace(",", "")) for name in card["bin"] if "< " in name
    ]
    return card[int(np.searchsorted(edges, value, "right"))]


@pytest.mark.parametrize(
    "settings",
    [
        {"bins": 6},
        {"bins": 4, "tune": False},
        {},
        {"bins": {"*": 3, "age": [30, 45]}, "priors": "uniform"},
    ],
)
def test_points_add_up_to_the_odds(settings):
    training = applicants(3000)
    model = NaiveBayes(pairs=0, monotone={"debt": "bad"}, **settings).fit(training, "status")
    card = model.scorecard("good", points=500, odds=10, pdo=40)
    assert card.columns == ["column", "bin", "rows", "rate", "woe", "points"]
    rows = applicants(40, seed=1).drop("status").with_columns(pl.col("job").replace("own", "new"))
    totals = [
        sum(
            line_of(card.filter(column=name), value)["points"].item() for name, value in row.items()
        )
        for row in rows.to_dicts()
    ]
    assert totals == approx(
        500 + 40 * np.log2(np.exp(model.predict_log_proba(rows) @ [-1, 1]) / 10)
    )
    own, is_good = training["job"] == "own", training["status"] == "good"
    woe = np.log(own.filter(is_good).mean() / own.filter(~is_good).mean())
    assert card.filter(bin="own").row(0)[2:5] == approx(
        (own.sum(), is_good.filter(own).mean(), woe)
    )


def test_bins_are_few_and_round_or_the_users_own(naivete):
    applicants(3000).write_csv("loans.csv")
    naivete(
        "train",
        "loans.csv",
        "--pairs",
        0,
        "--bins",
        5,
        "--bins",
        "age=30,45",
        "--monotone",
        "income=Good",
        "-o",
        "m.nb",
    )
    card = pl.DataFrame(json.loads(naivete("show", "m.nb", "--scorecard", "good", "--json").out))
    assert card.filter(column="age")["bin"].to_list() == ["< 30", "30 to < 45", ">= 45", "(blank)"]
    debt = card.filter(column="debt")["bin"]
    assert 3 <= len(debt) <= 6
    assert all(
        int(edge.replace(",", "")) % 10 == 0 for edge in re.findall(r"[\d,.]+", " ".join(debt))
    )
    assert card.filter(column="income")["points"][:-1].is_sorted()
    assert "30 to < 45" in naivete("show", "m.nb", "--scorecard", "good").out


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({}, "pairs=0"),
        ({"tune": False}, "bins=8"),
        ({"tune": False, "alpha": 0, "bins": 4}, "alpha"),
    ],
)
def test_a_model_that_has_no_scorecard_is_refused_with_the_remedy(settings, remedy):
    with pytest.raises(InputError, match=remedy):
        NaiveBayes(**settings).fit(applicants(3000), "status").scorecard("good")


def test_the_cost_on_a_credit_table(shared):
    rows = pl.read_parquet(shared / "tables" / "credit_scoring.parquet")

    def loss(**settings):
        losses = []
        for fold in range(5):
            model = NaiveBayes(**settings).fit(
                rows.filter(pl.col("fold") != fold).drop("fold"), "target"
            )
            losses.append(
                log_loss(
                    rows.filter(fold=fold)["target"], model.predict_proba(rows.filter(fold=fold))
                )
            )
        return np.mean(losses)

    assert loss(monotone=NATURAL) < 1.03 * loss()
    assert loss(pairs=0, bins=8) < 1.05 * loss()
