"""The five classes inside scikit-learn's tools, threads and forked processes."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import clone, config_context, naive_bayes
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import naivete
from naivete.estimators import classic

rng = np.random.default_rng(0)
MANY_Y = rng.integers(0, 3, 40_000)
MANY_X = rng.binomial(3, rng.uniform(0.3, 0.7, (3, 10))[MANY_Y])  # Enough for the thread pool.
X, Y, WEIGHTS = MANY_X[:300], MANY_Y[:300], rng.uniform(0.1, 3, 300)


@pytest.fixture(
    params=["GaussianNB", "MultinomialNB", "ComplementNB", "BernoulliNB", "CategoricalNB"]
)
def model(request):
    return getattr(naivete, request.param)()


@pytest.fixture
def two_threads(monkeypatch):
    monkeypatch.setattr(classic, "core_count", lambda: 2)


def assert_same_inside(wrap, model, **fit_options):
    peer = getattr(naive_bayes, type(model).__name__)()
    ours, theirs = (wrap(one).fit(X, Y, **fit_options) for one in (model, peer))
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)
    return ours, theirs


def in_pipeline(model):
    return make_pipeline(FunctionTransformer(np.fliplr), model)


def test_pipeline(model):
    assert_same_inside(in_pipeline, model)


def test_calibration(model):
    assert_same_inside(CalibratedClassifierCV, model, sample_weight=WEIGHTS)


def test_metadata_routing(model):
    with config_context(enable_metadata_routing=True):
        assert_same_inside(
            lambda one: in_pipeline(one.set_fit_request(sample_weight="trust")),
            model,
            trust=WEIGHTS,
        )


def test_grid_search_in_two_processes(model):
    grid = {"var_smoothing" if isinstance(model, naivete.GaussianNB) else "alpha": [0.001, 10.0]}
    options = {"n_jobs": 2, "cv": 3, "scoring": "neg_log_loss", "error_score": "raise"}
    searches = assert_same_inside(lambda one: GridSearchCV(one, grid, **options), model)
    assert_allclose(*(search.cv_results_["mean_test_score"] for search in searches))


def test_a_clone_is_unfitted(model):
    twin = clone(model.fit(X, Y))
    assert twin.get_params() == model.get_params()
    assert not hasattr(twin, "classes_") and not hasattr(twin, "class_count_")


def test_a_pickle_predicts_and_learns_on(model):
    answers = model.fit(X, Y).predict_proba(X)
    twin = pickle.loads(pickle.dumps(model))
    assert_array_equal(twin.predict_proba(X), answers)
    assert_array_equal(*(one.partial_fit(X[:9], Y[:9]).predict_proba(X) for one in (twin, model)))


def test_a_memory_mapped_model_predicts(model, tmp_path):
    joblib.dump(model.fit(X, Y), tmp_path / "model")
    twin = joblib.load(tmp_path / "model", mmap_mode="r")
    assert_array_equal(twin.predict_proba(X), model.predict_proba(X))


@pytest.mark.usefixtures("two_threads")
def test_threads(model):
    expected = clone(model).fit(MANY_X, MANY_Y).predict_proba(MANY_X)
    model.fit(MANY_X, MANY_Y)

    def work(turn):
        mine = clone(model).fit(MANY_X, MANY_Y) if turn % 2 else model
        assert mine.class_count_.sum() == len(MANY_Y)
        return mine.predict_proba(MANY_X)

    with ThreadPoolExecutor(4) as pool:
        for answers in pool.map(work, range(8)):
            assert_array_equal(answers, expected)


@pytest.mark.usefixtures("two_threads")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_after_fork(model):
    expected = model.fit(MANY_X, MANY_Y).predict_proba(MANY_X)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_array_equal(model.fit(MANY_X, MANY_Y).predict_proba(MANY_X), expected)
    )
    child.start()
    child.join(120)  # Only so that a child that hangs cannot hang the suite.
    child.kill()
    assert child.exitcode == 0
