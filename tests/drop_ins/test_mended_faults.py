"""Faults that users of other libraries meet. Figures are the probability of class a."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from scipy import sparse

from naivete import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB

KINDS = [GaussianNB, MultinomialNB, BernoulliNB, ComplementNB, CategoricalNB]
B, AABB = np.array([[0.0], [2], [4], [6]]), list("aabb")  # The log-odds for a is 12 - 4x.
C = [list(row) for row in ("uu", "uu", "uv", "vv", "vv")]
each_kind = pytest.mark.parametrize("kind", KINDS)

# The model, its rows, their labels, a question and the answer.
NUMERIC = {
    "missing at fit": (
        BernoulliNB(),
        [[1, 1], [1, nan], [0, 0], [nan, 1]],
        "aabb",
        [1, nan],
        9 / 13,
    ),
    "another column's units": (GaussianNB(), np.c_[B, [-1e6, 1e6] * 2], "aabb", [1, 0], 0.99966465),
    "tiny units": (GaussianNB(), B * 1e-9, "aabb", [2.5e-9], 0.880797),
    "plain units": (GaussianNB(), B, "aabb", [2.5], 0.880797),
    "all constant": (GaussianNB(), [[0.1]] * 7, "aaabbbb", [0.1], 3 / 7),
    "all constant, asked another": (GaussianNB(), [[0.1]] * 7, "aaabbbb", [0], 3 / 7),
    "one-row class": (GaussianNB(), [[0], [2], [10]], "aab", [10.01], 0),
    "far away": (GaussianNB(), B, "aabb", [1e17], 0),
    "far away below": (GaussianNB(), B, "aabb", [-1e140], 1),
    "no smoothing": (MultinomialNB(alpha=0), [[2, 0], [1, 1]], "ab", [1, 0], 2 / 3),
    "no smoothing, flags": (BernoulliNB(alpha=0), [[1], [1], [1], [0]], "aabb", [1], 2 / 3),
    "prior ignored": (ComplementNB(class_prior=[0.01, 0.99]), [[2, 1], [1, 2]], "ab", [1, 1], 0.01),
}
CATEGORIES = {
    "unseen string": (CategoricalNB(), C, "aabbb", ["w", "u"], 5 / 7),
    "unseen code": (CategoricalNB(), np.array(C) == "v", "aabbb", [2, 0], 5 / 7),
    "missing string": (CategoricalNB(), C, "aabbb", [None, "u"], 5 / 7),
    "missing code": (CategoricalNB(), np.array(C) == "v", "aabbb", [nan, 0], 5 / 7),
    "impossible for all": (CategoricalNB(alpha=0), [C[0], C[3], C[3]], "abb", ["u", "v"], 1 / 2),
}


def assert_answer(model, rows, labels, question, expected, form=lambda rows: rows):
    answer = model.fit(form(rows), list(labels)).predict_proba(form([question]))
    assert_allclose(answer, [[expected, 1 - expected]], atol=1e-6)


@pytest.mark.parametrize("case", NUMERIC)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.csc_array])
def test_numbers(case, form):
    assert_answer(*NUMERIC[case], lambda rows: form(np.array(rows, float)))


@pytest.mark.parametrize("case", CATEGORIES)
def test_categories(case):
    assert_answer(*CATEGORIES[case])


@pytest.mark.parametrize("cuts", [[], [1], [2], [3], [1, 2, 3]])
def test_batches_do_not_change_a_variance(cuts):
    X, y, model = np.array([[0], [1e6], [2], [3e6]]), np.array(list("abab")), GaussianNB()
    for rows in np.split(np.arange(4), cuts):
        model.partial_fit(X[rows], y[rows], classes=["a", "b"])
    assert_allclose(model.var_, [[1], [1e12]])


@pytest.mark.parametrize(
    ("form", "weights"), [(np.asarray, None), (sparse.csr_array, None), (sparse.csr_array, 0.1)]
)
def test_a_large_offset_changes_nothing(form, weights):
    y = np.arange(2_000_000) % 2
    far = 1e9 + 1e-3 * (np.random.default_rng(0).normal(size=len(y)) + y)[:, None]
    near = GaussianNB().fit(far - 1e9, y)
    model = GaussianNB().fit(form(far), y, weights)
    assert_allclose(model.var_, near.var_, rtol=1e-6)
    # A float64 near 1e9 holds a mean to 1e-4 of this deviation, and no better.
    answers = model.predict_proba(form(far[:99]))
    assert_allclose(answers, near.predict_proba(far[:99] - 1e9), atol=1e-4)


def test_weighted_blanks_in_a_sparse_column_are_not_zeros():
    X, y = np.array([[5.0], [7], *[[nan]] * 3]), list("aabbb")
    model = GaussianNB().fit(sparse.csr_array(X), y, sample_weight=0.1)
    assert_allclose(model.theta_, 6)


@pytest.mark.parametrize("smoothing", [None, 1e-9])
def test_weight_zero_is_an_absent_row(smoothing):
    model = GaussianNB(var_smoothing=smoothing).fit([*B, [1e7]], [*AABB, "a"], [1, 1, 1, 1, 0])
    assert model.predict_proba([[1]])[0, 0] == approx(0.99966465)


@each_kind
def test_bad_priors_and_weights(kind):
    with pytest.raises(ValueError, match="non-negative"):
        kind(**{"priors" if kind is GaussianNB else "class_prior": (-1, 2)}).fit(B, AABB)
    with pytest.raises(ValueError, match="weight -1"):
        kind().fit(B, AABB, sample_weight=[1, 1, -1, 1])


@pytest.mark.parametrize(
    "model", [MultinomialNB(), ComplementNB(), CategoricalNB(), BernoulliNB(binarize=None)], ids=str
)
def test_a_negative_count(model):
    with pytest.raises(ValueError, match="Negative values"):
        model.fit(B / 6, AABB).predict([[-1]])
    with pytest.raises(ValueError, match="Negative values"):
        model.fit(B - 1, AABB)


@each_kind
def test_a_failed_call_changes_nothing(kind):
    model = kind().partial_fit(B, AABB, classes=["a", "b"])
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="'c'"):
        model.partial_fit([[1], [1]], ["a", "c"])
    with pytest.raises(ValueError, match="infinite"):
        model.partial_fit([[1], [np.inf]], ["a", "b"])
    with pytest.raises(ValueError, match="infinite"):
        model.fit([[1, 1], [1, np.inf]], ["x", "y"])
    assert pickle.dumps(model) == before


def test_a_repeated_sparse_index_is_one_cell():
    X = sparse.csr_array(([1, 1, 1, 1], [0, 0, 0, 1], [0, 3, 4]), shape=(2, 2))
    dense = BernoulliNB().fit(np.eye(2), ["a", "b"]).predict_proba(np.eye(2))
    assert_allclose(BernoulliNB().fit(X, ["a", "b"]).predict_proba(X), dense)
    assert X.nnz == 4


@each_kind
@pytest.mark.filterwarnings("ignore:A column-vector")
@pytest.mark.parametrize(
    "form", [list, tuple, lambda y: np.array(y, object), lambda y: [[label] for label in y]]
)
def test_labels_keep_their_type(kind, form):
    assert kind().fit(B, form([1, 1, "1", "1"])).classes_.tolist() == [1, "1"]
    with pytest.raises(ValueError, match="NaN"):
        kind().fit(B, form(["a", nan, "b", "b"]))


@each_kind
def test_many_classes_need_no_array_of_rows_by_classes(kind):
    X, y = np.random.default_rng(0).integers(0, 4, (100_000, 10)), np.arange(100_000) % 5_000
    kind().fit(X[:99], y[:99]).predict(X[:99])  # Compiling takes memory too.
    tracemalloc.start()
    try:
        kind().fit(X, y).predict(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < len(X) * 5_000 / 2  # Half of what even an array of bytes would take.


def test_counts_are_shown_without_smoothing():
    model = CategoricalNB().fit([["r"], ["r"], ["g"], ["g"]], list("aaab"))
    assert_array_equal(model.category_count_[0], [[1, 2], [1, 0]])
