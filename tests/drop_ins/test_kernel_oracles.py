"""Kernels check no bounds, so try them on each side of every tile and group of classes."""

import numpy as np
import pytest
from input_forms import DENSE, SPARSE
from numpy.testing import assert_allclose
from numpy_oracles import ORACLES, membership
from scipy import sparse
from scipy.special import log_softmax

import naivete
from naivete.estimators import classic

EDGES = [1, 3, 31, 32, 33, 63, 64, 65, 129]
FORMS = DENSE | SPARSE
PATHS = ["C", "Fortran", "CSR", "CSC"]  # Each takes its own way through the kernels.


def pairs(forms):
    return pytest.mark.parametrize(
        ("name", "form"),
        [(n, f) for n in ORACLES for f in forms if f in DENSE or n != "CategoricalNB"],
    )


def counts(rng, n_rows, width, blanks):
    X = rng.integers(0, 6, (n_rows, width)) * (rng.random((n_rows, width)) < 0.6) * 1.0
    X[rng.random(X.shape) < blanks] = np.nan
    X[rng.random(n_rows) < 0.1] = 0
    return X


def compare(name, convert, n_rows, width, n_classes, blanks=0.0, weighted=False):
    rng = np.random.default_rng([n_rows, width, n_classes])
    # Two rows of each class come first, so that no variance is zero.
    X = np.vstack([np.full((n_classes, width), 1.0), np.full((n_classes, width), 4.0)])
    X = np.vstack([X, counts(rng, n_rows, width, blanks)])
    y = np.r_[np.tile(np.arange(n_classes), 2), rng.integers(0, n_classes, n_rows)]
    weights = np.ones(len(y))
    if weighted:
        weights[2 * n_classes :] = rng.choice([0, 0.1, 1, 2.7], n_rows)
    asked = counts(rng, n_rows, width, blanks)
    joint = ORACLES[name](X, membership(y, weights), asked)

    model = getattr(naivete, name)().fit(convert(X), y, weights if weighted else None)
    asked, close = convert(asked), {"rtol": 1e-9, "atol": 1e-9}
    assert_allclose(model.predict_joint_log_proba(asked), joint, **close)
    assert_allclose(model.predict_log_proba(asked), log_softmax(joint, axis=1), **close)
    assert_allclose(model.predict_proba(asked), np.exp(log_softmax(joint, axis=1)), **close)
    assert_allclose(joint[np.arange(n_rows), model.predict(asked)], joint.max(axis=1), **close)


@pairs(PATHS)
def test_rows_and_columns_around_a_tile(name, form):
    for turn, (n_rows, width) in enumerate((r, w) for r in EDGES for w in EDGES):
        compare(name, FORMS[form], n_rows, width, 3, 0.1 * (turn % 2), turn % 4 > 1)


@pairs(["C", "CSR", "CSC"])
def test_every_number_of_classes(name, form):
    for n_classes in range(1, 71):
        compare(name, FORMS[form], 33, 7, n_classes, 0.1 * (n_classes % 3 == 0))


@pairs(FORMS)
def test_every_form_with_blanks_and_weights(name, form):
    compare(name, FORMS[form], 1, 1, 2)
    compare(name, FORMS[form], 65, 67, 5, blanks=0.1, weighted=True)


@pytest.mark.parametrize("name", ORACLES)
@pytest.mark.parametrize(
    "dtype", ["f2", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", ">f8", ">i4", "g", "O"]
)
def test_every_dtype(name, dtype):
    compare(name, lambda X: X.astype(dtype), 33, 65, 3)
    compare(name, lambda X: X.astype(dtype, order="F"), 33, 65, 3)
    if name != "CategoricalNB" and dtype[0] in "iug":
        compare(name, lambda X: sparse.csr_array(X.astype(dtype)), 33, 65, 3)


@pytest.mark.parametrize("name", ORACLES)
@pytest.mark.parametrize("dtype", [bool, np.float32])
def test_flags_and_single_precision(name, dtype):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 2, (130, 65)), np.arange(130) % 3
    joint = ORACLES[name](X * 1.0, membership(y, 1.0), X * 1.0)
    for convert in [np.asarray] + [sparse.csr_array, sparse.csc_array] * (name != "CategoricalNB"):
        given = convert(X.astype(dtype))
        model = getattr(naivete, name)().fit(given, y)
        assert_allclose(model.predict_joint_log_proba(given), joint, rtol=1e-6)


@pairs([*PATHS, "chunked polars", "CSC repeated"])
def test_rows_shared_among_threads(name, form, monkeypatch):
    monkeypatch.setattr(classic, "core_count", lambda: 3)
    compare(name, FORMS[form], 16_001, 33, 3, blanks=0.02, weighted=True)


@pytest.mark.parametrize("form", PATHS)
def test_far_values_and_columns_far_from_zero(form):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(130, 67)) + 1e5 * (np.arange(67) % 3 == 0), np.arange(130) % 5
    asked = X * rng.choice([1, 0, 1e4, np.nan], X.shape, p=[0.97, 0.01, 0.01, 0.01])
    model = naivete.GaussianNB().fit(FORMS[form](X), y)
    joint = ORACLES["GaussianNB"](X, membership(y, 1.0), asked)
    assert_allclose(model.predict_joint_log_proba(FORMS[form](asked)), joint, rtol=1e-9)


@pytest.mark.parametrize(
    ("name", "form"),
    [(name, form) for name in ("MultinomialNB", "ComplementNB", "BernoulliNB") for form in PATHS]
    + [("CategoricalNB", "C")],
)
def test_no_smoothing_is_the_limit_of_a_little(name, form):
    rng = np.random.default_rng(0)
    X, y, asked = counts(rng, 12, 9, 0.1), np.arange(12) % 4, FORMS[form](counts(rng, 65, 9, 0.1))
    models = [getattr(naivete, name)(alpha=alpha).fit(FORMS[form](X), y) for alpha in (0, 1e-100)]
    assert_allclose(*(model.predict_proba(asked) for model in models), atol=1e-9)


@pytest.mark.parametrize("name", ["MultinomialNB", "BernoulliNB"])
def test_sums_too_large_for_the_cache(name):
    compare(name, sparse.csr_array, 65, 7_000, 40, blanks=0.01, weighted=True)


@pairs(PATHS)
@pytest.mark.parametrize("place", [(0, 0), (31, 63), (32, 64), (39, 69)])
def test_an_infinite_cell_is_found_wherever_it_lies(name, form, place):
    X, y = counts(np.random.default_rng(0), 40, 70, 0.05), np.arange(40) % 2
    model = getattr(naivete, name)().fit(FORMS[form](X), y)
    for X[place] in (np.inf, -np.inf):
        for call in (model.predict, lambda X: model.fit(X, y)):
            with pytest.raises(
                ValueError, match=f"Column {place[1]} .* row {place[0] + 1}, an inf"
            ):
                call(FORMS[form](X))


@pairs(["CSR", "CSC"])
@pytest.mark.parametrize("index", [-1, 4, 2**30])
def test_a_sparse_entry_outside_the_shape_is_refused(name, form, index):
    X, y = FORMS[form](np.eye(4) + 1), [0, 0, 1, 1]
    model = getattr(naivete, name)().fit(X, y)
    X = FORMS[form](np.eye(4) + 1)
    X.indices[0 if index < 0 else -1] = index
    for call in (model.predict, lambda X: model.fit(X, y)):
        with pytest.raises(ValueError, match=r"outside its shape|axis 1 index"):
            call(X)
