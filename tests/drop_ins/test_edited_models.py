"""Users assign fitted attributes, to restore, adjust or age a model. Answers must follow."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import naive_bayes
from sklearn.exceptions import NotFittedError

import naivete

rng = np.random.default_rng(0)
X, Y = rng.integers(0, 4, (90, 4)), np.arange(90) % 3
NAMES = ["GaussianNB", "MultinomialNB", "ComplementNB", "BernoulliNB", "CategoricalNB"]
each_class = pytest.mark.parametrize("name", NAMES)


def assert_follows(name, edit):
    answers = []
    for library in (naivete, naive_bayes):
        model = getattr(library, name)().fit(X, Y)
        model.predict(X)
        answers.append((edit(model) or model).predict_proba(X))
    assert_allclose(*answers, atol=1e-6)


def change(model, how, *names):
    for name in filter(lambda name: hasattr(model, name), names):
        value = getattr(model, name)
        setattr(model, name, list(map(how, value)) if type(value) is list else how(value))


def restored(name, source):
    model = getattr(naivete, name)()
    for attribute, value in vars(source).items():
        if attribute.endswith("_") and attribute != "n_features_in_":
            setattr(model, attribute, copy.deepcopy(value))
    return model


@each_class
def test_an_edit_in_place(name):
    def edit(model):
        (model.theta_ if name == "GaussianNB" else model.feature_log_prob_)[1][0] -= 0.7

    assert_follows(name, edit)


def test_whole_numbers_near_the_fitted_ones():
    assert_follows("GaussianNB", lambda m: change(m, lambda v: v.astype(int), "theta_"))


@each_class
def test_dropping_the_last_class(name):
    names = "classes_ class_count_ class_prior_ class_log_prior_ feature_log_prob_ theta_ var_"
    assert_follows(name, lambda model: change(model, lambda v: v[:2], *names.split()))


@each_class
def test_ageing_the_counts_between_batches(name):
    def edit(model):
        change(model, lambda v: v * 0.1, "class_count_", "feature_count_", "category_count_")
        model.partial_fit(X[:20], Y[:20])

    assert_follows(name, edit)


def test_ageing_keeps_blanks_out_of_the_noes():
    rows, labels = np.array([[1], [np.nan], [0], [1]]), [0, 0, 1, 1]
    aged = naivete.BernoulliNB().fit(rows, labels)
    change(aged, lambda v: v * 0.5, "class_count_", "feature_count_")
    expected = naivete.BernoulliNB().fit(rows, labels, sample_weight=1.5)
    assert_allclose(aged.partial_fit(rows, labels).feature_log_prob_, expected.feature_log_prob_)


@each_class
def test_a_model_restored_from_its_attributes(name):
    theirs = getattr(naive_bayes, name)().fit(X, Y)
    ours = restored(name, theirs)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)
    with pytest.raises(ValueError, match="expecting 4 features"):
        ours.predict(np.hstack([X, X]))
    answers = [model.partial_fit(X[:20], Y[:20]).predict_proba(X) for model in (ours, theirs)]
    assert_allclose(*answers, atol=1e-6)


def test_editing_a_model_of_strings():
    words = X.astype(object)
    words[:, 1] = np.array(list("abcd"))[X[:, 1]]
    answers = []
    for rows in (X, words):
        model = naivete.CategoricalNB().fit(rows, Y)
        model.category_count_[1][0, 2] += 30
        model.partial_fit(rows[:5], Y[:5]).feature_log_prob_[1][2, 0] -= 1
        answers.append(model.predict_proba(rows))
    assert_allclose(*answers)


@each_class
@pytest.mark.parametrize(
    "how", [lambda v: v[:-1], lambda v: [*v, v[0]], lambda v: np.array(v) * np.nan]
)
def test_an_edit_that_does_not_fit_is_refused(name, how):
    model, attribute = getattr(naivete, name)().fit(X, Y), "feature_log_prob_"
    attribute = "var_" if name == "GaussianNB" else attribute
    setattr(model, attribute, how(getattr(model, attribute)))
    with pytest.raises(ValueError, match=attribute):
        model.predict(X)


@each_class
def test_setting_a_parameter_waits_for_the_next_fit(name):
    later = {"priors" if name == "GaussianNB" else "class_prior": [0.1, 0.1, 0.8]}
    later |= {"var_smoothing": 1} if name == "GaussianNB" else {"fit_prior": False, "alpha": 9}
    kind = getattr(naivete, name)
    answers = kind().fit(X[:8], Y[:8]).set_params(**later).predict_proba(X)
    assert_array_equal(answers, kind().fit(X[:8], Y[:8]).predict_proba(X))


def test_an_edited_model_keeps_the_threshold_that_it_learned_with():
    model = naivete.BernoulliNB().fit(X, Y)
    model.feature_log_prob_[0, 0] -= 1
    expected = copy.deepcopy(model).predict_proba(X)
    assert_array_equal(model.set_params(binarize=2).predict_proba(X), expected)


def test_assigning_to_a_shallow_copy_leaves_the_original():
    model = naivete.GaussianNB().fit(X, Y)
    copy.copy(model).class_prior_ = np.array([1.0, 0, 0])
    assert_allclose(model.class_prior_, 1 / 3)


def test_one_assigned_attribute_is_no_model():
    model = naivete.GaussianNB()
    model.class_prior_ = np.array([0.5, 0.5])
    with pytest.raises(NotFittedError):
        model.predict(X)
