"""One table gives one model, whichever library holds it."""

from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from pytest import approx
from scipy import stats
from scipy.special import softmax

from naivete import DataWarning, InputError, NaiveBayes

pytestmark = pytest.mark.filterwarnings("ignore:Possible leak")  # The dates tell the label.


def mixed(n_rows):
    random = np.random.default_rng(n_rows)
    y = random.integers(3, size=n_rows)

    def gappy(values):
        return [None if random.random() < 0.1 else value for value in values.tolist()]

    columns = {
        "size": gappy(random.normal(y)),
        "visits": gappy(random.poisson(y + 1)),
        "colour": gappy(
            np.array(["red", "grün", "blue", "x"])[y + random.integers(2, size=n_rows)]
        ),
        "member": gappy(random.random(n_rows) < 0.3 + 0.2 * y),
        "seen": [datetime(2024, 1 + k, 1 + random.integers(28), 8 + k) for k in y],
    }
    return columns, y


FORMS = {
    "pandas": pd.DataFrame,
    "nullable pandas": lambda c: pd.DataFrame(c).convert_dtypes(),
    "arrow pandas": lambda c: pd.DataFrame(c).convert_dtypes(dtype_backend="pyarrow"),
    "pandas categories": lambda c: pd.DataFrame(c).astype({"colour": "category"}),
    "polars": pl.DataFrame,
    "polars categories": lambda c: pl.DataFrame(c).cast({"colour": pl.Categorical}),
    "chunked polars": lambda c: pl.concat(pl.DataFrame(c).iter_slices(17), rechunk=False),
    "pyarrow": pa.table,
    "dicts": lambda c: [dict(zip(c, row)) for row in zip(*c.values())],
    "rows": lambda c: list(zip(*c.values())),
    "objects": lambda c: np.array(list(zip(*c.values())), dtype=object),
}


@pytest.mark.parametrize("n_rows", [60, 12_000])
@pytest.mark.parametrize("tune", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_model(form, tune, n_rows):
    columns, y = mixed(n_rows)
    reference, X = NaiveBayes(tune=tune).fit(columns, y), FORMS[form](columns)
    model = NaiveBayes(tune=tune).fit(X, y)
    assert list(model.kinds_.values()) == list(reference.kinds_.values())
    assert abs(model.predict_proba(X) - reference.predict_proba(columns)).max() < 1e-9


def test_each_kind_equals_scipy():
    random = np.random.default_rng(0)
    y = random.integers(2, size=80)
    X = np.c_[
        random.normal(y),
        random.lognormal(y),
        random.poisson(y + 2),
        random.integers(2, size=80),
        random.poisson(3, size=(80, 2)) + 1,
    ]
    kinds = ["gaussian", "lognormal", "poisson", "bernoulli", "multinomial", "multinomial"]
    model = NaiveBayes(tune=False, alpha=0, columns=dict(enumerate(kinds))).fit(X, y)
    expected = np.transpose(
        [
            np.log(len(own) / 80)
            + stats.norm.logpdf(X[:, 0], own[:, 0].mean(), own[:, 0].std())
            + stats.lognorm.logpdf(X[:, 1], np.log(own[:, 1]).std(), 0, stats.gmean(own[:, 1]))
            + stats.poisson.logpmf(X[:, 2], own[:, 2].mean())
            + stats.bernoulli.logpmf(X[:, 3], own[:, 3].mean())
            + X[:, 4:] @ np.log(own[:, 4:].sum(axis=0) / own[:, 4:].sum())
            for own in (X[y == 0], X[y == 1])
        ]
    )
    assert model.predict_joint_log_proba(X) == approx(expected, rel=1e-10)
    assert model.predict_proba(X) == approx(softmax(expected, axis=1))
    assert model.predict_log_proba(X) == approx(np.log(softmax(expected, axis=1)))


@pytest.mark.parametrize("form", [sp.csr_array, sp.csc_matrix, sp.coo_array])
@pytest.mark.parametrize("tune", [False, True])
def test_sparse_is_one_multinomial_block(form, tune):
    random = np.random.default_rng(0)
    y = random.integers(3, size=300)
    X = random.poisson(random.random((3, 40))[y] / 2)
    expected = NaiveBayes(tune=tune, columns="multinomial").fit(X, y).predict_proba(X)
    assert NaiveBayes(tune=tune).fit(form(X), y).predict_proba(form(X)) == approx(expected)


def test_columns_match_by_name():
    columns, y = mixed(60)
    model, frame = NaiveBayes().fit(columns, y), pl.DataFrame(columns)
    shuffled = frame.select(pl.lit(1).alias("extra"), *reversed(frame.columns))
    assert model.predict_proba(shuffled) == approx(model.predict_proba(frame))
    assert model.predict_proba([]).shape == (0, 3)
    with pytest.raises(InputError, match="'colour'.*'color'"):
        model.predict(frame.rename({"colour": "color"}))


def test_many_unseen_cells_warn_once():
    columns, y = mixed(60)
    model = NaiveBayes().fit(columns, y)
    with pytest.warns(DataWarning, match="'colour' has 60 unseen") as caught:
        model.predict(columns | {"colour": ["pink"] * 60})
    assert len(caught) == 1


def test_an_identifier_is_ignored_with_a_notice():
    columns, y = mixed(60)
    with pytest.warns(DataWarning, match="identifiers: 'ticket'"):
        model = NaiveBayes().fit(columns | {"ticket": [f"T{n}" for n in range(60)]}, y)
    assert model.kinds_["ticket"] == "ignore"
    assert model.kinds_["seen"] == "date"


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[1.0], [np.inf]], "ab", "row 2, an infinite value"),
        ([[1.0], [2.0]], [0.5, 1.5], "continuous"),
        ([[1.0], [2.0]], "abc", "2 rows and y has 3"),
        ([[1.0], [2.0, 3.0]], "ab", "Row 2 has 2 cells"),
        ([1.0, 2.0], "ab", "Reshape"),
    ],
)
def test_bad_input_names_its_cause(X, y, message):
    with pytest.raises(InputError, match=message):
        NaiveBayes().fit(X, list(y))
