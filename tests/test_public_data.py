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


# The default model's log-loss in docs/benchmarks.md. No set may get more than a little worse.
LOG_LOSS = {
    "adult": 0.280,
    "anneal": 0.051,
    "breast_w": 0.101,
    "car": 0.054,
    "credit_a": 0.328,
    "credit_scoring": 0.430,
    "ecoli": 0.359,
    "heart_c": 0.376,
    "kr_vs_kp": 0.060,
    "letter": 0.135,
    "mushroom": 0.001,
    "penguins": 0.015,
    "primary_tumor": 1.643,
    "satimage": 0.255,
    "segment": 0.080,
    "sonar": 0.311,
    "spambase": 0.161,
    "telco_churn": 0.411,
    "titanic": 0.427,
    "vehicle": 0.343,
    "vote": 0.110,
    "banking77": 0.402,
    "sms_spam": 0.045,
}


def measured(folder):
    """Each set's accuracy and log-loss, once it has passed its own gate."""
    found = {path.stem: scores(path, tune=True) for path in sorted(folder.glob("*.parquet"))}
    assert {
        name: loss for name, (_, loss) in found.items() if loss > 1.03 * LOG_LOSS[name] + 0.003
    } == {}
    return np.array(list(found.values()))


def test_tables(shared):
    tuned = measured(shared / "tables")
    plain = np.array([scores(p, tune=False) for p in sorted((shared / "tables").glob("*.parquet"))])
    assert plain[:, 0].mean() >= 0.780
    assert tuned[:, 0].mean() >= 0.890
    assert tuned[:, 1].mean() <= 0.285
    assert (tuned[:, 1] <= plain[:, 1]).all()


def test_text(shared):
    accuracy, loss = measured(shared / "text").mean(axis=0)
    assert accuracy >= 0.937
    assert loss <= 0.225


def test_tripled_credit_applications(shared):
    data = pl.read_parquet(shared / "tables/credit_a.parquet")
    train, test = (
        data.filter(rows).drop("fold") for rows in (pl.col("fold") > 1, pl.col("fold") < 2)
    )
    once, thrice = (NaiveBayes().fit(pl.concat([train] * n), "target") for n in (1, 3))
    assert abs(once.predict_proba(test) - thrice.predict_proba(test)).mean() < 0.03
