"""Gates near the default model's own log-loss, on data that every clone has."""

import numpy as np
import polars as pl
import pytest
from family_tables import rows_of
from sklearn import datasets
from sklearn.model_selection import StratifiedKFold, cross_val_score

from naivete import NaiveBayes


def generated(case):
    rows = rows_of(case, 3000)
    return rows.drop("label").to_pandas(), rows["label"].to_numpy()


def checkerboard():
    X = np.random.default_rng(0).uniform(-1, 1, (3000, 6))
    return X, X[:, 0] * X[:, 1] > 0


def topics():
    random = np.random.default_rng(0)
    y, rates = random.integers(5, size=2000), random.dirichlet([0.3] * 2000, 5) + 0.0002
    rates /= rates.sum(axis=1, keepdims=True)
    texts = [
        " ".join(f"w{n}" for n in np.repeat(random.choice(2000, 15, p=rates[k]), 2)) for k in y
    ]
    return pl.DataFrame({"text": texts}).to_pandas(), y


# Each gate is about 4%, or 0.002, above the figure that was measured.
GATES = {
    "iris": (lambda: datasets.load_iris(return_X_y=True), 0.067),
    "wine": (lambda: datasets.load_wine(return_X_y=True), 0.014),
    "breast cancer": (lambda: datasets.load_breast_cancer(return_X_y=True), 0.074),
    "digits": (lambda: datasets.load_digits(return_X_y=True), 0.055),
    "clusters": (
        lambda: datasets.make_classification(3000, n_informative=8, random_state=0),
        0.141,
    ),
    "moons": (lambda: datasets.make_moons(2000, noise=0.25, random_state=0), 0.167),
    "checkerboard": (checkerboard, 0.038),
    "pairs": (lambda: generated("tuned"), 0.271),
    "every kind": (lambda: generated("tuned kinds"), 0.111),
    "topics": (topics, 0.127),
}


def log_loss_of(name):
    X, y = GATES[name][0]()
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return -cross_val_score(NaiveBayes(), X, y, cv=folds, scoring="neg_log_loss").mean()


@pytest.mark.filterwarnings("ignore:.*unseen cell")
@pytest.mark.parametrize("name", GATES)
def test_log_loss(name):
    assert log_loss_of(name) < GATES[name][1]
