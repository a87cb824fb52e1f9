"""Ordinary calls that must either work or be refused by name."""

import multiprocessing
import pickle
import threading

import joblib
import numpy as np
import pytest
import scipy.sparse as sp
from family_tables import model_of, rows_of
from pytest import approx

import naivete
from naivete import InputError, NaiveBayes, load
from naivete.kernels import threads

pytestmark = pytest.mark.filterwarnings("ignore:.*unseen cell")
ROWS = rows_of("tuned", 400)


def test_priors_and_costs_apply_at_once_and_are_saved(tmp_path):
    decisions = {"priors": [0.7, 0.2, 0.1], "costs": {("two", "one"): 9}}
    expected, model = NaiveBayes(**decisions).fit(ROWS, "label"), NaiveBayes().fit(ROWS, "label")
    before = model.predict_proba(ROWS)
    model.set_params(**decisions).save(tmp_path / "m.nb")
    for changed in (model, load(tmp_path / "m.nb"), pickle.loads(pickle.dumps(model))):
        assert changed.predict_proba(ROWS) == approx(expected.predict_proba(ROWS))
        assert (changed.predict(ROWS) == expected.predict(ROWS)).all()
    with pytest.raises(InputError, match="costs names 'nine'"):
        model.set_params(costs={("nine", "one"): 2}).predict(ROWS)
    assert model.set_params(priors=None, costs=None).predict_proba(ROWS) == approx(before)


@pytest.mark.parametrize("change", [{"alpha": 5}, {"columns": {"a": "ignore"}}, {"tune": False}])
@pytest.mark.parametrize("call", ["fit", "partial_fit"])
def test_a_blank_model_refuses_to_change_its_plan(change, call):
    with pytest.raises(InputError, match=f"{next(iter(change))} cannot change"):
        getattr(model_of("tuned").blank().set_params(**change), call)(ROWS, "label")


def test_a_lazy_frame_that_changes_between_passes():
    random, rows = np.random.default_rng(0), rows_of("text", 2000)
    lazy = rows.lazy().map_batches(lambda batch: batch.filter(random.random(len(batch)) < 0.5))
    with pytest.raises(InputError, match="other rows when it was read again"):
        NaiveBayes().fit(lazy, "label")


@pytest.mark.parametrize("form", ["csr", "csc"])
@pytest.mark.parametrize("bad", [-(10**9), 10**9])
def test_a_sparse_matrix_with_a_bad_indptr(form, bad):
    matrix = sp.random(60, 40, 0.3, form, random_state=0)
    model = naivete.MultinomialNB().fit(matrix, np.arange(60) % 2)
    matrix.indptr[5] = bad
    for call in (model.predict, lambda X: NaiveBayes().fit(X, np.arange(60) % 2)):
        with pytest.raises(InputError, match="sparse matrix"):
            call(matrix)


def test_another_thread_swaps_a_sparse_matrixs_data():
    matrix, done = sp.random(20_000, 500, 0.05, "csr", random_state=0), threading.Event()
    model = naivete.MultinomialNB().fit(matrix, np.arange(20_000) % 3)
    expected = model.predict_proba(matrix)

    def swap():
        while not done.is_set():
            matrix.data = matrix.data * 1.0

    thread = threading.Thread(target=swap)
    thread.start()
    try:
        assert all(np.array_equal(model.predict_proba(matrix), expected) for _ in range(30))
    finally:
        done.set()
        thread.join()


@pytest.mark.parametrize("weight", [1e12, 1e15, 1e30])
def test_forgetting_one_enormous_weight_is_refused(weight):
    model = NaiveBayes(tune=False).fit({"x": list("uuvv")}, list("aabb"))
    model.partial_fit({"x": ["u"]}, ["a"], sample_weight=[weight])
    with pytest.raises(InputError, match="dwarf the rest"):
        model.forget({"x": ["u"]}, ["a"], sample_weight=[weight])
    assert model.classes_.tolist() == ["a", "b"]


@pytest.mark.parametrize("n_messages", [1, 3000])
def test_forgotten_words_are_gone(n_messages):
    model = NaiveBayes(tune=False).fit([f"kept w{n} here" for n in range(500)], np.arange(500) % 2)
    size = len(pickle.dumps(model))
    for turn in range(5):
        messages, labels = [f"kept secret{turn}x{n}" for n in range(n_messages)], [1] * n_messages
        model.partial_fit(messages, labels).forget(messages, labels)
    (table,) = model._model.tally.statistics[0].tables
    assert b"secret" not in pickle.dumps(model) + table.vocabulary._table.keys.tobytes()
    assert len(pickle.dumps(model)) < 1.01 * size and len(table.vocabulary) < 1000


@pytest.mark.parametrize("name", [name for name in naivete.__all__ if name.endswith("NB")])
def test_masked_cells_are_blanks(name):
    random = np.random.default_rng(0)
    X = np.ma.masked_array(random.integers(4, size=(60, 3)), random.random((60, 3)) < 0.3)
    masked, blank = (
        getattr(naivete, name)().fit(rows, np.arange(60) % 2).predict_proba(rows)
        for rows in (X, X.astype(float).filled(np.nan))
    )
    assert masked == approx(blank)


def test_feature_names_can_be_assigned_as_shap_does():
    model = NaiveBayes().fit(ROWS.to_pandas(), "label")
    expected, model.feature_names_in_ = model.predict_proba(ROWS), None
    assert model.feature_names_in_ is None
    assert model.predict_proba(ROWS.drop("label").to_numpy()) == approx(expected)


def test_learning_goes_on_after_a_read_only_load(tmp_path):
    rows, numbers = rows_of("tuned kinds", 50, seed=3), np.arange(40).reshape(20, 2) % 5
    models = [(model_of("tuned kinds"), rows, "label")]
    for name in ("GaussianNB", "MultinomialNB", "CategoricalNB"):
        models.append((getattr(naivete, name)().fit(numbers, [0, 1] * 10), numbers, [0, 1] * 10))
    for at, (model, X, y) in enumerate(models):
        joblib.dump(model, tmp_path / f"{at}")
        mapped, loaded = (joblib.load(tmp_path / f"{at}", mode) for mode in ("r", None))
        answers = [own.partial_fit(X, y).predict_proba(X) for own in (mapped, loaded)]
        assert answers[0] == approx(answers[1])


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_reading_a_file_after_a_fork_is_refused(examples):
    model = NaiveBayes().fit(examples / "iris.csv")

    def predict():
        with pytest.raises(InputError, match="forked.*spawn"):
            model.predict(examples / "iris.csv")

    child = multiprocessing.get_context("fork").Process(target=predict)
    child.start()
    child.join(120)  # Only so that a child that hangs cannot hang the suite.
    child.kill()
    assert child.exitcode == 0


def test_a_containers_quota_limits_the_threads(monkeypatch):
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 64)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # joblib takes the least of this and the quota.
    assert threads.core_count.__wrapped__() == 1
