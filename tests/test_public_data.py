"""Accuracy and log-loss over the stored folds of the public data sets."""

import numpy as np
import polars as pl
import pytest

from naivete import NaiveBayes

pytestmark = pytest.mark.filterwarnings("ignore:.*unseen cell")


def scores(path, tune):
    data, found = pl.read_parquet(path), []
    for fold in range(5):
        held = pl.col("fold") == fold
        train, test = (data.filter(rows).drop("fold") for rows in (~held, held))
        model = NaiveBayes(tune=tune).fit(train, "target")
        p, truth = model.predict_proba(test), np.searchsorted(model.classes_, test["target"])
        right = np.maximum(p[np.arange(len(truth)), truth], 1e-15)
        found.append([np.mean(p.argmax(axis=1) == truth), -np.log(right).mean()])
    return np.mean(found, axis=0)


def test_tables(shared):
    paths = sorted((shared / "tables").glob("*.parquet"))
    plain, tuned = (np.array([scores(path, tune) for path in paths]) for tune in (False, True))
    assert plain[:, 0].mean() >= 0.768
    assert tuned[:, 0].mean() >= 0.882
    assert tuned[:, 1].mean() <= 0.305
    assert (tuned[:, 1] <= 1.05 * plain[:, 1]).all()


def test_text(shared):
    accuracy, loss = np.mean([scores(p, True) for p in (shared / "text").glob("*.parquet")], axis=0)
    assert accuracy >= 0.937
    assert loss <= 0.225


def test_tripled_credit_applications(shared):
    data = pl.read_parquet(shared / "tables/credit_a.parquet")
    train, test = (
        data.filter(rows).drop("fold") for rows in (pl.col("fold") > 1, pl.col("fold") < 2)
    )
    once, thrice = (NaiveBayes().fit(pl.concat([train] * n), "target") for n in (1, 3))
    assert abs(once.predict_proba(test) - thrice.predict_proba(test)).mean() < 0.03
