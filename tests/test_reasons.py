"""Reasons by column are the Shapley values of the scores."""

import io

import numpy as np
import polars as pl
import pytest
import shap
from family_tables import CASES, PLAIN_KINDS, model_of, rows_of
from pytest import approx
from scipy.special import softmax
from shapley_oracles import centred, exact_shapley_values, sampled_shapley_values

from naivete import InputError, NaiveBayes

pytestmark = pytest.mark.filterwarnings("ignore:.*unseen cell")


def test_a_groups_shares_are_exact():
    random = np.random.default_rng(0)
    a, b, c, d = random.integers(3, size=(4, 4000))
    b = np.where(random.random(4000) < 0.5, a, b)
    label = (a + b + c + (random.random(4000) < 0.1)) % 3
    X = pl.DataFrame({"a": a, "b": b, "c": c, "d": d}).cast(pl.String)
    model = NaiveBayes().fit(X, label)
    assert max(len(term["columns"]) for term in model.summary().to_dict()["pairs"]) >= 3
    for row, parts in zip(X[:3].iter_slices(1), model.explain(X[:3]).by_column):
        assert centred(parts) == approx(centred(exact_shapley_values(model, row, X)), abs=1e-9)


@pytest.mark.filterwarnings("ignore::naivete.errors.DataWarning")
@pytest.mark.parametrize("name", ["credit_scoring", "penguins", "segment", "vehicle"])
def test_public_tables_come_close_to_sampled_values(shared, name):
    rows = pl.read_parquet(shared / "tables" / f"{name}.parquet")
    training, X = (
        rows.filter(pl.col("fold") > 0).drop("fold"),
        rows.filter(fold=0).drop("fold", "target"),
    )
    model, some = NaiveBayes().fit(training, "target"), X.sample(25, seed=0)
    sampled = sampled_shapley_values(model, some, training.drop("target"), n_orders=300)
    found = model.explain(some).by_column
    assert np.corrcoef(centred(found).ravel(), centred(sampled).ravel())[0, 1] > 0.95


@pytest.mark.parametrize("case", [case for case in CASES if case != "unsmoothed"])
def test_the_base_is_the_mean_score_of_a_training_row(case):
    why = model_of(case).explain(rows_of(case, 1500))
    assert abs(centred(why.by_column.mean(axis=0))).max() < (1e-9 if case in PLAIN_KINDS else 0.15)


@pytest.mark.parametrize("case", CASES)
def test_a_question_has_reasons_only_in_what_it_asks(case):
    model, row = model_of(case), rows_of(case, 20).drop_nulls().drop("label").row(0, named=True)
    for n_asked in range(len(row) + 1):
        question = dict(list(row.items())[:n_asked])
        why = model.explain(question)
        expected = list(model.predict_proba_one(question).values())
        assert softmax(why.base + why.by_column[0].sum(axis=0)) == approx(expected, abs=1e-9)
        assert not why.by_column[0, n_asked:].any()


def test_a_column_is_at_nothing_only_if_it_changes_nothing(shared):
    rows = pl.read_parquet(shared / "tables" / "credit_scoring.parquet").drop("fold")
    rows = rows.with_columns(constant=1.0)
    model = NaiveBayes().fit(rows, "target")
    importances = {own["name"]: own["importance"] for own in model.summary().to_dict()["columns"]}
    assert list(importances.values()) == approx(model.feature_importances_)
    for name, importance in importances.items():
        shuffled = rows.with_columns(pl.col(name).shuffle(0))
        assert (importance > 0) == (
            model.predict_proba(shuffled) != model.predict_proba(rows)
        ).any()
    assert importances["Age"] > 0.005 and importances["constant"] == 0


def test_an_explanation_outlives_changes_to_the_rows_and_the_model():
    X, rows = np.arange(20.0).reshape(10, 2), rows_of("text", 50)
    why = NaiveBayes(tune=False).fit(X, [0, 1] * 5).explain(X)
    expected = NaiveBayes(tune=False).fit(X, [0, 1] * 5).explain(X).evidence
    X[:] = 0
    assert why.evidence == approx(expected)
    model = model_of("text").blank().fit(rows, "label")
    why, expected = model.explain(rows), model.explain(rows).evidence
    model.partial_fit(rows_of("text", 500, seed=1))
    assert why.evidence == approx(expected)
    assert "Row 1" in repr(why)
    with pytest.raises(InputError, match="has changed"):
        why.reasons(1)


def test_reasons_toward_one_class(naivete):
    model, rows = model_of("tuned"), rows_of("tuned", 50, seed=1)
    model.save("m.nb")
    rows.write_parquet("rows.parquet")
    out = naivete("predict", "m.nb", "rows.parquet", "--reasons", 2, "--toward", "TWO").out
    why, probabilities = model.explain(rows), model.predict_proba(rows)
    for line, parts, own in zip(
        pl.read_csv(io.StringIO(out)).to_dicts(), why.by_column, probabilities
    ):
        margins = parts[:, 2] - parts[:, own[:2].argmax()]
        if margins.max() > 0:
            assert line["reason_1"].startswith(f"{why.columns[margins.argmax()]} = ")
            assert line["size_1"] == approx(margins.max(), rel=1e-3)
        assert (line["reason_2"] is None) == ((margins > 0).sum() < 2)
    assert (
        "'two'" in naivete("predict", "m.nb", "x=1", "--reasons", 1, "--toward", "too", code=2).err
    )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_shap_draws_them():
    from matplotlib import pyplot

    pyplot.switch_backend("Agg")
    rows = rows_of("tuned", 300).with_columns(label=pl.col("label") == "one")
    model = NaiveBayes().fit(rows, "label")
    values = model.explain(rows).to_shap()
    assert values.base_values + values.values.sum(axis=1) == approx(
        model.predict_log_proba(rows) @ [-1, 1]
    )
    assert values.feature_names == list("xyzab")
    by_class = model_of("tuned").explain(rows).to_shap()
    assert by_class[:, :, 1].values == approx(
        model_of("tuned").explain(rows).to_shap("three").values
    )
    for own in (values, by_class[:, :, 1]):
        assert shap.plots.beeswarm(own, show=False).has_data()
        assert shap.plots.waterfall(own[0], show=False) is not None
        pyplot.close("all")
