"""Faults that users of other libraries meet. Figures are P(a)."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from pytest import approx
from scipy.special import softmax

from naivete import DataWarning, InputError, NaiveBayes

B, AABB = np.array([[0.0], [2], [4], [6]]), list("aabb")  # The log-odds for a is 12 - 4x.
C, AABBB = [["u", "u"], ["u", "u"], ["u", "v"], ["v", "v"], ["v", "v"]], list("aabbb")
NAN = float("nan")


def plain(**settings):
    return NaiveBayes(tune=False, **settings)


@pytest.mark.parametrize(
    ("X", "y", "settings", "row", "expected"),
    [
        pytest.param(C, AABBB, {}, ["w", "u"], 5 / 7, id="unseen category"),
        pytest.param(C, AABBB, {}, [None, "u"], 5 / 7, id="missing at predict"),
        pytest.param(
            [[1, 1], [1, NAN], [0, 0], [NAN, 1]],
            AABB,
            {"columns": "bernoulli"},
            [1, NAN],
            9 / 13,
            id="missing at fit",
        ),
        pytest.param(list(zip(B[:, 0], "rrrg")), AABB, {}, [2.5, "r"], 0.917243, id="mixed"),
        pytest.param(np.c_[B, [-1e6, 1e6] * 2], AABB, {}, [1, 0], 0.99966465, id="other units"),
        pytest.param(B * 1e-9, AABB, {}, [2.5e-9], 0.880797, id="tiny units"),
        pytest.param([[0.1]] * 7, list("aaabbbb"), {}, [0.1], 3 / 7, id="all constant"),
        pytest.param([[0], [2], [10]], list("aab"), {}, [10.01], 0, id="one-row class"),
        pytest.param(B, AABB, {}, [1e17], 0, id="far away"),
        pytest.param(
            [[2, 0], [1, 1]],
            list("ab"),
            {"columns": "multinomial", "alpha": 0},
            [1, 0],
            2 / 3,
            id="no smoothing",
        ),
        pytest.param(
            [["u", "u"], ["v", "v"], ["v", "v"]],
            list("abb"),
            {"alpha": 0},
            ["u", "v"],
            1 / 2,
            id="impossible for all",
        ),
    ],
)
def test_probability(X, y, settings, row, expected):
    model = plain(**settings).fit(X, y)
    why = model.explain([row])
    answers = [
        model.predict_proba([row])[0],
        list(model.predict_proba_one(row).values()),
        softmax(why.prior + why.evidence.sum(axis=1))[0],
    ]
    assert np.array(answers) == approx(np.tile([expected, 1 - expected], (3, 1)), abs=1e-6)


def test_no_smoothing_on_sparse_rows():
    model = plain(alpha=0).fit(sp.csr_array([[2, 0], [1, 1]]), ["a", "b"])
    assert model.predict_proba(sp.csr_array([[1, 0]]))[0, 0] == approx(2 / 3)


@pytest.mark.parametrize("cut", [1, 2, 3])
def test_batches_leave_the_variance_alone(cut):
    X = [[0], [2], [1e6], [3e6]]
    model = plain().partial_fit(X[:cut], AABB[:cut]).partial_fit(X[cut:], AABB[cut:])
    assert model.table(0)["std_used"][0] == approx(1)


def test_large_offset():
    random = np.random.default_rng(0)
    y = random.integers(2, size=2_000_000)
    shifted = (random.normal(y, 1) * 1e-3 + 1e9)[:, None]
    noise = shifted - 1e9
    expected = plain().fit(noise, y).predict_proba(noise[:1000])
    assert plain().fit(shifted, y).predict_proba(shifted[:1000]) == approx(expected, abs=1e-4)


def test_zero_weight_is_no_row():
    model = plain().fit([*B, [1e7]], [*AABB, "a"], sample_weight=[1, 1, 1, 1, 0])
    assert model.predict_proba([[1]])[0, 0] == approx(0.99966465)


def test_bad_prior_weight_and_count():
    with pytest.raises(InputError, match="prior"):
        plain(priors=(-1, 2)).fit(B, AABB)
    with pytest.raises(InputError, match="Row 2 has the weight -1"):
        plain().fit(B, AABB, sample_weight=[1, -1, 1, 1])
    with pytest.raises(InputError, match="negative"):
        plain(columns="multinomial").fit(B, AABB).predict([[-1]])


def test_labels_keep_their_type():
    assert plain().fit(B, [1, 1, "1", "1"]).predict(B).tolist() == [1, 1, "1", "1"]
    with pytest.warns(DataWarning, match="1 row with no label"):
        assert plain().fit(B, ["a", NAN, "b", "b"]).classes_.tolist() == ["a", "b"]


def test_many_classes_need_no_array_of_rows_by_classes():
    X, y = np.random.default_rng(0).normal(size=(100_000, 10)), np.arange(100_000) % 5000
    plain().fit(X[:100], y[:100]).predict(X[:100])
    tracemalloc.start()
    plain().fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000 * 5000 / 10


def test_fit_does_not_copy_its_input():
    X, y = np.random.default_rng(0).normal(size=(200_000, 50)), np.arange(200_000) % 10
    plain().fit(X, y)
    tracemalloc.start()
    plain().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 10


def test_printed_counts_are_raw():
    table = plain().fit([["r"], ["r"], ["g"], ["g"]], list("aaab")).table(0)
    assert table["total"].to_list() == [3, 3, 1, 1]
    assert table["count"].to_list() == [1, 2, 1, 0]
    assert table["smoothed"].to_list() == approx([2 / 5, 3 / 5, 2 / 3, 1 / 3])
