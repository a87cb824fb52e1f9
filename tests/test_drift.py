"""Drift is found where there is some, and not where there is none."""

import json

import numpy as np
import polars as pl
import pytest
from family_tables import CASES, model_of, rows_of
from pytest import approx

from naivete import DataWarning, InputError, NaiveBayes


def shifted(model, rows):
    return model.drift(rows).filter("shifted")["column"].to_list()


@pytest.mark.parametrize("case", CASES)
def test_rows_like_the_training_rows_raise_no_alarm(case):
    found = model_of(case).drift(rows_of(case, 1000, seed=1).drop("label"))
    assert found.columns == ["column", "psi", "blank", "unseen", "shifted"]
    assert found["column"].to_list() == CASES[case][0]
    assert not found["shifted"].any() and found["psi"].max() < 0.1


@pytest.mark.parametrize("case", CASES)
def test_one_class_alone_shifts_every_column_that_tells_of_it(case):
    rows = rows_of(case, 3000, seed=1).filter(label="two")
    says_nothing_alone = (
        {"x", "y", "a", "b", "day"}
        | ({"z"} - set(shifted(model_of(case), rows)))
        | {"multinomial 2"}
    )
    assert set(shifted(model_of(case), rows)) - {"y"} == set(CASES[case][0]) - says_nothing_alone


@pytest.mark.parametrize("case", [case for case in CASES if case != "multinomial"])
def test_a_column_that_goes_blank(case):
    name = CASES[case][0][0]
    found = model_of(case).drift(rows_of(case, 300, seed=1).with_columns(pl.lit(None).alias(name)))
    assert found.filter("shifted").select("column", "blank").rows() == [(name, 1.0)]


def test_the_figures():
    model = NaiveBayes().fit({"x": ["a"] * 50 + ["b"] * 30 + [None] * 20}, [0, 1] * 50)
    then, now = np.array([0.5, 0.3, 0.2]), np.array([0.2, 0.7, 0.1])
    found = model.drift({"x": ["A"] * 40 + ["b"] * 140 + [None] * 20})
    assert found.row(0) == ("x", approx((now - then) @ np.log(now / then)), 0.1, 0.0, True)
    assert model.drift({"x": ["a", "new", "b", None]})["unseen"].item() == 0.25
    with pytest.raises(InputError, match="no rows"):
        model.drift({"x": []})


@pytest.mark.parametrize("tune", [True, False])
def test_skewed_numbers_and_many_rare_categories_raise_few_alarms(tune):
    def rows(n_rows, seed):
        random = np.random.default_rng(seed)
        return {
            "amount": random.lognormal(0, 1.5, n_rows),
            "shop": random.zipf(1.2, n_rows).astype(str),
            "zip": random.integers(600, size=n_rows).astype(str),
        }

    alarms = 0
    for seed in range(15):
        model = NaiveBayes(tune=tune).fit(rows(3000, seed), np.arange(3000) % 2)
        alarms += bool(shifted(model, rows(40 if seed % 2 else 6000, seed + 100)))
    assert alarms <= 1


def test_a_file_streams_and_equals_a_frame(naivete, monkeypatch):
    model, rows = (
        model_of("tuned kinds"),
        rows_of("tuned kinds", 2500, seed=1).with_columns(pl.col("x") + 1),
    )
    expected = model.drift(rows)
    monkeypatch.setattr("naivete.insight.drift._CELLS_AT_ONCE", 5000)
    model.save("m.nb")
    rows[:1000].drop("label").write_csv("1.csv")
    rows[1000:].drop("label").write_csv("2.csv")
    found = pl.DataFrame(
        json.loads(naivete("drift", "m.nb", "1.csv", "2.csv", "--json").out)["columns"]
    )
    assert found["psi"].to_numpy() == approx(expected["psi"].to_numpy())
    assert model.drift(rows.lazy())["psi"].to_numpy() == approx(expected["psi"].to_numpy())


@pytest.mark.parametrize("tune", [True, False])
def test_predict_warns_once_of_an_important_column(naivete, tune):
    random = np.random.default_rng(0)
    label = random.random(2000) < 0.4
    rows = pl.DataFrame(
        {
            "income": random.normal(100 + 20 * label, 15),
            "noise": random.random(2000),
            "job": np.where(label ^ (random.random(2000) < 0.2), "a", "b"),
        }
    )
    model = NaiveBayes(tune=tune, pairs=0).fit(rows, label)
    model.predict(rows.with_columns(pl.col("noise") * 1000))  # A warning would be an error here.
    model.predict(rows[:3].with_columns(income=None))
    for change, words in [
        (pl.col("income") * 1000, "'income' is out of its training range in 100%"),
        (pl.lit(None, pl.String).alias("job"), "'job' is blank in 100%"),
    ]:
        with pytest.warns(DataWarning, match=words) as caught:
            model.predict(pl.concat([rows] * 100).with_columns(change))
        assert len(caught) == 1
        model.save("m.nb")
        rows.with_columns(change).write_csv("new.csv")
        assert naivete("predict", "m.nb", "new.csv").err.count(words) == 1
    assert shifted(model, rows.with_columns(pl.col("income") / 1000)) == ["income"]
