"""The default model on tables and calls that are valid but unusual."""

from collections import namedtuple

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse

from naivete import InputError, NaiveBayes, load

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

random = np.random.default_rng(0)
Y = random.integers(0, 2, 400)
A, NOISE = random.normal(size=400) + Y, random.normal(size=400)
TABLE = pd.DataFrame({"a": A, "b": A * (2 * Y - 1) + 0.3 * NOISE})
COUNTS = random.poisson(1 + 2 * Y[:, None] * (np.arange(6) % 2), (400, 6))


def test_a_lone_date_column_can_pair_its_own_parts():
    days = pd.date_range("2020-01-01", periods=2000, freq="7h")
    late = (days.day_of_week < 3) == (days.hour < 12)
    table = pd.DataFrame({"when": days})
    assert NaiveBayes().fit(table, late).score(table, late) > 0.8


@pytest.mark.parametrize("dtype", ["int64", "int8", "float32", "bool"])
def test_sparse_histograms_are_saved_whatever_the_dtype(dtype, tmp_path):
    matrix = sparse.csr_matrix(COUNTS.astype(dtype))
    model = NaiveBayes(columns="histogram").fit(matrix, Y)
    model.save(tmp_path / "m.nb")
    assert load(tmp_path / "m.nb").predict_proba(matrix) == approx(model.predict_proba(matrix))


def test_sparse_rows_with_blanks_are_not_copies_of_each_other():
    matrix = sparse.csr_matrix(TABLE.assign(blank=np.nan).to_numpy())
    assert "Tuned on 400 rows" in str(NaiveBayes(columns="histogram").fit(matrix, Y).summary())


def test_the_smallest_numbers_and_weights_can_be_tuned():
    table = TABLE.assign(c=np.round(9 * A) * 5e-324)
    for weights in (None, np.full(400, 1e-200)):
        assert NaiveBayes().fit(table, Y, weights).score(table, Y) > 0.8


def test_durations_are_seconds_in_frames_dicts_and_questions():
    table = pd.DataFrame({"wait": pd.to_timedelta(np.round(100 * A), unit="s").as_unit("ns")})
    model, rows = NaiveBayes().fit(table, Y), table.to_dict("records")
    expected = model.predict_proba(table)
    assert NaiveBayes().fit(rows, Y).predict_proba(rows) == approx(expected)
    for cell in (rows[0]["wait"], table["wait"].to_numpy()[0]):
        assert model.predict_proba_one({"wait": cell})[0] == approx(expected[0, 0])


def test_the_target_and_the_weight_never_become_evidence():
    rows = TABLE.assign(y=Y, w=2.0).to_dict("records")
    model = NaiveBayes().partial_fit(rows[:50], "y", sample_weight="w")
    model.learn_one(rows[50], Y[50]).partial_fit(rows[51:], Y[51:])
    assert list(model.kinds_) == ["a", "b"]
    assert model.predict_proba_one(rows[0]) == model.predict_proba_one(dict(TABLE.iloc[0]))


def test_a_named_tuple_matches_by_name():
    model, row = NaiveBayes().fit(TABLE, Y), namedtuple("Row", "b a")(-1.0, 2.0)
    assert model.predict_proba_one(row) == model.predict_proba_one(row._asdict())


def test_priors_and_costs_outlast_a_class():
    model = NaiveBayes(priors=[0.3, 0.7], costs={(0, 1): 3}).fit(TABLE, Y)
    first, second = (model.blank().fit(TABLE[k == Y], Y[k == Y]) for k in (0, 1))
    assert first.merge(second).predict_proba(TABLE) == approx(model.predict_proba(TABLE))
    assert set(model.forget(TABLE[Y == 0], Y[Y == 0]).predict(TABLE)) == {1}


def test_a_model_without_rows_answers_nothing():
    model = NaiveBayes().fit(TABLE, Y).blank()
    assert not model.feature_importances_.any()
    model.partial_fit(TABLE, Y, classes=[0, 1, 2]).forget(TABLE, Y)
    assert model.predict_one({"a": 1}) is None


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.predict_one({"a": 10**400}),
        lambda model: model.predict_one({"a": np.ones(2)}),
        lambda model: model.learn_one({"a": 1}, [0, 1]),
        lambda model: model.learn_one({"a": 1}, np.ones(2)),
        lambda model: model.partial_fit(TABLE, Y, classes=2),
        lambda model: model.merge("other.nb"),
    ],
)
def test_bad_arguments_get_an_input_error(call):
    with pytest.raises(InputError):
        call(NaiveBayes(tune=False).fit(TABLE, Y))


@pytest.mark.parametrize("kind", [None, "gaussian", "categorical", "poisson", "multinomial"])
def test_fractional_weights_are_forgotten_down_to_the_last_row(kind):
    table, labels = np.tile(COUNTS, (8, 1)), np.tile(Y, 8)
    weights = np.random.default_rng(1).random(len(labels))
    model = NaiveBayes(columns=kind, tune=kind is None).fit(table, labels, weights)
    for rows in np.split(np.arange(len(labels)), [*range(200, 3190, 230), *range(3190, 3200)]):
        model.forget(table[rows], labels[rows], weights[rows])
    assert not len(model.classes_)


def test_forgetting_a_row_that_dwarfs_its_class_is_refused():
    model = NaiveBayes().fit(TABLE, Y).partial_fit(TABLE[:1], Y[:1], sample_weight=[1e13])
    with pytest.raises(InputError, match="precision"):
        model.forget(TABLE[:1], Y[:1], [1e13])
