"""The rules of evidence, for every family."""

import pickle
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from family_tables import CASES, model_of, rows_of
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

from naivete import InputError, NaiveBayes, load
from naivete.families.registry import FAMILIES

pytestmark = pytest.mark.filterwarnings("ignore:.*unseen cell", "ignore:.*relies on it")
every_case = pytest.mark.parametrize("case", CASES)
few = settings(max_examples=6)
seeds, sizes = st.integers(1, 10**6), st.integers(30, 150)


def trained(case, rows, **options):
    return model_of(case).blank().fit(rows, "label", **options)


def assert_alike(case, first, second, tolerance=1e-8):
    probe = rows_of(case, 50, seed=99)
    assert first.classes_.tolist() == second.classes_.tolist()
    assert abs(first.predict_proba(probe) - second.predict_proba(probe)).max() < tolerance


def test_the_cases_cover_every_family():
    used = {family.name for case in CASES for family in model_of(case)._model.plan.families}
    assert used == set(FAMILIES)


@every_case
@few
@given(seeds, sizes, st.lists(st.floats(0, 1), max_size=4))
def test_chunks_do_not_matter(case, seed, size, cuts):
    rows = rows_of(case, size, seed)
    shuffled = rows.sample(fraction=1, shuffle=True, seed=seed)
    bounds = pairwise([0, *sorted(int(cut * size) for cut in cuts), size])
    chunks = [shuffled[start:stop] for start, stop in bounds if stop > start]
    stepwise, merged = model_of(case).blank(), model_of(case).blank()
    for chunk in chunks:
        stepwise.partial_fit(chunk, "label")
        merged = trained(case, chunk).merge(merged)
    assert_alike(case, trained(case, rows), stepwise)
    assert_alike(case, trained(case, rows), merged)


@every_case
def test_threads_do_not_matter(case):
    rows, models = pl.concat([rows_of(case, 2000)] * 40), []
    for n_jobs in (1, 3):
        models.append(model_of(case).blank().set_params(n_jobs=n_jobs).fit(rows, "label"))
    assert_alike(case, *models)
    assert np.allclose(models[1].predict_proba(rows)[-2000:], models[0].predict_proba(rows[:2000]))


@every_case
@few
@given(seeds)
def test_one_row_at_a_time_is_the_same(case, seed):
    rows, model = rows_of(case, 40, seed), model_of(case).blank()
    for row in rows.to_dicts():
        model.learn_one(row, row.pop("label"))
    assert_alike(case, trained(case, rows), model)
    singly = [list(model.predict_proba_one(row).values()) for row in rows.to_dicts()]
    assert np.allclose(singly, model.predict_proba(rows), atol=1e-12)


@every_case
@few
@given(seeds, sizes)
def test_a_weight_is_that_many_copies(case, seed, size):
    rows, weights = rows_of(case, size, seed), np.random.default_rng(seed).integers(4, size=size)
    copies = rows[np.repeat(np.arange(size), weights)]
    assert_alike(case, trained(case, rows, sample_weight=weights), trained(case, copies))


@every_case
@few
@given(seeds, sizes)
def test_forgetting_undoes_learning(case, seed, size):
    kept, passing = rows_of(case, size, seed), rows_of(case, 60, seed + 1)
    passing = passing.with_columns(label=pl.col("label").replace("two", "new"))
    weights = np.random.default_rng(seed).random(60)
    model = trained(case, kept).partial_fit(passing, "label", sample_weight=weights)
    assert "new" in model.classes_
    assert_alike(case, model.forget(passing, "label", weights), trained(case, kept), 1e-7)


@every_case
def test_forgetting_strangers_is_refused_and_changes_nothing(case):
    rows = rows_of(case, 60)
    model = trained(case, rows)
    strangers = rows_of(case, 60, seed=5).with_columns(rows["label"])
    with pytest.raises(InputError, match="cannot be forgotten"):
        model.forget(strangers, "label")
    assert_alike(case, model, trained(case, rows), 1e-15)


@every_case
@few
@given(seeds, st.sampled_from([1.0, 1e3, 1e17, 1e140]))
def test_probabilities_sum_to_one_and_the_explanation_to_them(case, seed, scale):
    model = trained(case, rows_of(case, 30, seed))
    rows = rows_of(case, 40, seed + 1).with_columns(pl.col(pl.Float64) * scale)
    probabilities, why = model.predict_proba(rows), model.explain(rows)
    assert np.allclose(probabilities.sum(axis=1), 1)
    assert abs(softmax(why.prior + why.evidence.sum(axis=1), axis=1) - probabilities).max() < 1e-9
    assert abs(softmax(why.base + why.by_column.sum(axis=1), axis=1) - probabilities).max() < 1e-9
    assert (model.predict(rows) == model.classes_[probabilities.argmax(axis=1)]).all()


@every_case
def test_missing_is_no_evidence(case):
    rows = rows_of(case, 400).drop_nulls()
    model = trained(case, rows)
    nothing = dict.fromkeys(CASES[case][0])
    assert np.allclose(model.predict_proba([nothing]), model.class_prior_)
    assert np.allclose(list(model.predict_proba_one({}).values()), model.class_prior_)
    for column in CASES[case][0]:
        why = model.explain(rows[:5].with_columns(pl.lit(None).alias(column)))
        for term, evidence in zip(why.terms, why.evidence.swapaxes(0, 1)):
            # The other measurements of a covariance still say something together.
            is_covariance = term.startswith("x × y × ") or term == "u × v"
            assert is_covariance or column not in term.split(" × ") or not evidence.any()


@pytest.mark.parametrize("case", [c for c in CASES if CASES[c][1] and len(CASES[c][0]) == 1])
def test_a_blank_at_fit_skips_the_cell_and_not_the_row(case):
    rows = rows_of(case, 300)
    whole, filled = trained(case, rows), trained(case, rows.drop_nulls())
    assert whole.class_count_.sum() == 300 > filled.class_count_.sum()
    if case != "histogram":  # Its shrinkage leans on the class rates.
        assert np.allclose(whole.explain(rows).evidence, filled.explain(rows).evidence)


@pytest.mark.parametrize("case", ["gaussian", "histogram", "tuned"])
@few
@given(st.sampled_from([1e-9, 0.3, 1e12]), st.sampled_from([0, -7, 1000]))
def test_units_do_not_matter(case, scale, shift):
    rows = rows_of(case, 400)
    changed = rows.with_columns((pl.col(pl.Float64) + shift) * scale)
    first, second = (
        NaiveBayes(**model_of(case).get_params()).fit(data, "label").predict_proba(data)
        for data in (rows, changed)
    )
    assert abs(first - second).max() < 1e-6


@every_case
def test_priors_and_costs_come_last(case):
    rows, base = rows_of(case, 1500), model_of(case)
    priors, costs = np.array([0.7, 0.2, 0.1]), {("two", "one"): 9}
    model = NaiveBayes(**base.get_params() | {"priors": priors, "costs": costs}).fit(rows, "label")
    expected = softmax(base.predict_log_proba(rows) + np.log(priors / base.class_prior_), axis=1)
    assert np.allclose(model.predict_proba(rows), expected)
    matrix = np.array([[0, 1, 1], [1, 0, 1], [9, 1, 0]])
    assert (model.predict(rows) == model.classes_[(expected @ matrix).argmin(axis=1)]).all()


@every_case
def test_a_failed_call_changes_nothing(case):
    rows = rows_of(case, 100)
    model = trained(case, rows)
    for call in (model.fit, model.partial_fit, model.forget):
        with pytest.raises(InputError):
            call(rows, "label", sample_weight=[1] * 99 + [-1])
        for column in rows.select(pl.col(pl.Float64)).columns:
            with pytest.raises(InputError, match=f"'{column}' has inf in row 100"):
                call(rows.with_columns(rows[column].clone().scatter(99, np.inf)), "label")
    assert_alike(case, model, trained(case, rows), 1e-15)


@every_case
def test_a_saved_or_pickled_model_is_the_same_and_goes_on_learning(case, tmp_path):
    model, more = model_of(case), rows_of(case, 50, seed=3)
    model.save(tmp_path / "model.nb")
    for twin in (load(tmp_path / "model.nb"), pickle.loads(pickle.dumps(model))):
        assert_alike(case, twin, model, 1e-12)
        assert twin.summary() == model.summary()
        merged = twin.merge(trained(case, more))
        assert_alike(case, twin.partial_fit(more, "label"), merged)


def test_models_with_different_plans_point_to_blank():
    other = NaiveBayes().fit(rows_of("tuned", 1400), "label")
    for model in (other, model_of("gaussian")):
        with pytest.raises(InputError, match=r"blank\(\)"):
            model_of("tuned").merge(model)
