"""Inputs from which a row, a column or an option could vanish without a word."""

import sqlite3
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pytest import approx

from naivete import InputError, NaiveBayes, load, read_table


@pytest.fixture
def trained(naivete):
    Path("train.csv").write_text(
        "op,x,z,y\n" + "sum,1,2,a\nmean,5,3,b\nsum,2,4,a\nmean,6,1,b\n" * 3
    )
    naivete("train", "train.csv", "--plain", "-o", "m.nb")
    return load("m.nb")


def test_a_known_category_is_no_row_of_totals(trained):
    Path("new.csv").write_text("op,x,z\nmean,5,3\nmean,6,1\nmean,4,1\nsum,1,\n")
    assert trained.predict("new.csv").tolist() == list("bbba")


def test_one_json_line_is_one_row(tmp_path):
    (path := tmp_path / "one.jsonl").write_text('{"id": 1, "items": [{"n": 1}, {"n": 2}]}\n')
    assert read_table(path).shape == (1, 2)


def test_a_nested_key_cannot_hide_a_flat_one(tmp_path):
    (path := tmp_path / "rows.jsonl").write_text('{"a.b": 1, "a": {"b": 2}}\n' * 2)
    with pytest.raises(InputError, match=r"duplicate keys: 'a\.b'"):
        read_table(path)


def test_an_impossible_hour_is_no_time(tmp_path):
    (path := tmp_path / "rows.csv").write_text(
        "when,n\n1/30/2024 1:00 pm,1\n1/30/2024 25:00 pm,2\n"
    )
    assert read_table(path)["when"].n_unique() == 2


def test_kept_columns_with_the_outputs_names(trained, naivete):
    Path("new.csv").write_text("op,x,z,prediction,prediction_input\nsum,1,2,old,older\n")
    keep = ["prediction", "prediction_input"]
    naivete("predict", "m.nb", "new.csv", "--keep", keep[0], "--keep", keep[1], "-o", "out.csv")
    assert pl.read_csv("out.csv").row(0)[:3] == ("old", "older", "a")
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE t (op, x, z, {', '.join(keep)})")
    database.execute("INSERT INTO t VALUES ('sum', 1, 2, 'old', 'older')")
    found = database.execute(trained.to_sql("t", "sqlite", keep=keep)).fetchone()
    assert found[:3] == ("old", "older", "a")


@pytest.mark.parametrize("option", ["--alpha", "--pairs"])
def test_an_option_of_zero_is_not_passed_over(trained, naivete, option):
    assert option in naivete("evaluate", "train.csv", "--model", "m.nb", option, 0, code=2).err


def test_small_weights_are_no_drift():
    random, weights = np.random.default_rng(0), np.full(2000, 1 / 2000)
    X, y = {"c": random.choice(list("abc"), 2000)}, random.integers(2, size=2000)
    for learn in (NaiveBayes().fit, NaiveBayes().partial_fit):
        assert not learn(X, y, sample_weight=weights).drift(X)["shifted"].any()
    with pytest.raises(InputError, match="weights that average 1"):
        NaiveBayes(tune=False).fit(X, y, sample_weight=weights).drift(X)


@pytest.mark.parametrize("kind", ["poisson", "gaussian"])
def test_importances_heed_all_of_many_classes(kind):
    random, y = np.random.default_rng(0), np.repeat(np.arange(100), 30)
    X = random.poisson(5 + 3 * np.maximum(np.c_[y - 49, 50 - y], 0))
    model = NaiveBayes(tune=False, columns=kind).fit(X, y)
    assert model.feature_importances_ == approx([0.5, 0.5], abs=0.03)
