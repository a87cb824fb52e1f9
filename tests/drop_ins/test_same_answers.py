"""On healthy data, every answer and fitted attribute is scikit-learn's."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import naive_bayes
from sklearn.datasets import load_digits, load_iris, load_wine

import naivete

rng = np.random.default_rng(0)
Y = rng.integers(0, 3, 300)
X = rng.binomial(4, rng.uniform(0.2, 0.7, (3, 5))[Y])
WEIGHTS = rng.uniform(0.1, 3, 300)
PRIOR = [0.2, 0.5, 0.3]
DISCRETE = ["MultinomialNB", "ComplementNB", "BernoulliNB", "CategoricalNB"]
SETTINGS = [
    ("GaussianNB", {}),
    ("GaussianNB", {"priors": PRIOR}),
    *[(n, s) for n in DISCRETE for s in ({}, {"alpha": 0.01}, {"fit_prior": False})],
    *[(n, {"class_prior": PRIOR}) for n in DISCRETE if n != "ComplementNB"],
    ("MultinomialNB", {"alpha": pd.Series([1, 2, 3, 0.5, 0.1])}),
    ("ComplementNB", {"alpha": [1, 2, 3, 0.5, 0.1], "norm": True}),
    ("BernoulliNB", {"binarize": 2}),
    ("CategoricalNB", {"min_categories": 7}),
    ("CategoricalNB", {"min_categories": [1, 9, 5, 6, 2]}),
]
each_setting = pytest.mark.parametrize(("name", "settings"), SETTINGS)


def both(name, **settings):
    return getattr(naivete, name)(**settings), getattr(naive_bayes, name)(**settings)


def assert_same(ours, theirs, X):
    close = {"rtol": 1e-6, "atol": 1e-6}
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), rtol=0, atol=1e-6)
    assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X), **close)
    assert_allclose(ours.predict_joint_log_proba(X), theirs.predict_joint_log_proba(X), **close)
    second, best = np.sort(theirs.predict_proba(X)).T[-2:]
    clear = best - second > 1e-9  # Rounding breaks a tie either way.
    assert_array_equal(ours.predict(X)[clear], theirs.predict(X)[clear])
    for name in (name for name in vars(theirs) if name.endswith("_")):
        mine, expected = getattr(ours, name), getattr(theirs, name)
        if name in ("classes_", "feature_names_in_"):
            assert_array_equal(mine, expected)
            continue
        tables = zip(mine, expected, strict=True) if type(expected) is list else [(mine, expected)]
        for a, b in tables:
            assert np.shape(a) == np.shape(b), name
            assert_allclose(a, b, **close, err_msg=name)


@each_setting
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["unweighted", "weighted"])
def test_fit(name, settings, weights):
    assert_same(*(model.fit(X, Y, weights) for model in both(name, **settings)), X)


@each_setting
def test_partial_fit(name, settings):
    models = both(name, **settings)
    for model in models:
        for rows in np.split(np.arange(300), [1, 2, 40, 105]):
            model.partial_fit(X[rows], Y[rows], [2, 0, 1], WEIGHTS[rows])
    assert_same(*models, X)


@pytest.mark.parametrize("load", [load_iris, load_wine, load_digits])
@pytest.mark.parametrize("name", ["GaussianNB", *DISCRETE])
def test_real_data(name, load):
    X, y = load(return_X_y=True, as_frame=True)
    settings = {"var_smoothing": 1e-9} if name == "GaussianNB" else {}
    assert_same(*(model.fit(X, y) for model in both(name, **settings)), X)


@pytest.mark.parametrize("name", DISCRETE[:3])
@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse(name, form):
    assert_same(*(model.fit(form(X), Y) for model in both(name)), form(X))


@pytest.mark.parametrize(
    "y",
    [
        np.array(["c", "a", "b"])[Y],
        pd.Series(np.array(["c", "a", "b"])[Y], dtype="category"),
        pl.Series(Y, dtype=pl.Int8),
        Y.astype(np.float32),
        Y > 0,
        Y.astype("datetime64[D]"),
        tuple(Y.tolist()),
        [0, 1.0, 2] * 100,
    ],
)
def test_labels(y):
    ours, theirs = (model.fit(X, y) for model in both("GaussianNB"))
    assert_same(ours, theirs, X)
    assert ours.classes_.dtype == theirs.classes_.dtype or isinstance(y, pd.Series)
    assert ours.score(X, y) == theirs.score(X, y)


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_value_on_the_threshold_is_a_no(form, dtype):
    tenths = form((X / 10).astype(dtype))
    assert_same(*(model.fit(tenths, Y) for model in both("BernoulliNB", binarize=0.1)), tenths)


def test_fractions_without_a_threshold():
    assert_same(*(model.fit(X / 4, Y) for model in both("BernoulliNB", binarize=None)), X / 4)


@pytest.mark.parametrize("codes", [X + 0.5, np.nextafter(X + 1, 0)])
def test_fractional_codes_are_rounded_down(codes):
    assert_same(*(model.fit(codes, Y) for model in both("CategoricalNB")), codes)


def test_float32_stays_float32_after_a_trip_to_a_worker():
    single = pickle.loads(pickle.dumps(X.astype(np.float32)))
    model = naivete.GaussianNB().fit(single, Y)
    assert model.theta_.dtype == model.predict_proba(single).dtype == np.float32
    assert model.predict_proba(X).dtype == np.float64


def test_strings_are_numbered_as_an_ordinal_encoder_would():
    frame = pd.DataFrame(X).assign(word=np.array(list("edcba"))[X[:, 0]]).rename(columns=str)
    frame = frame[["1", "word", "2"]]
    coded = frame.assign(word=4 - X[:, 0])
    ours, theirs = both("CategoricalNB")
    ours.fit(frame, Y), theirs.fit(coded, Y)
    assert_allclose(ours.predict_proba(frame), theirs.predict_proba(coded))
    assert_array_equal(ours.category_count_, theirs.category_count_)
