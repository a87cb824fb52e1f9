"""The default model, on tables that defeat a careless tuner."""

import tracemalloc

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy.special import expit
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import check_estimator

from naivete import DataWarning, NaiveBayes
from naivete.tuning import sample


def base(n_rows, seed=0, shift=0.0):
    """Five columns whose effects add, one of them bent."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 4))
    colour = random.choice(["red", "green", "blue"], n_rows)
    odds = shift + 1.5 * X[:, 0] - X[:, 1] + (X[:, 2] ** 2 - 1) + (colour == "red")
    frame = pl.DataFrame(X, schema=list("abcd")).with_columns(colour=colour)
    return frame.with_columns(y=1 * (random.random(n_rows) < expit(odds)))


def loss(train, test, **settings):
    return log_loss(test["y"], NaiveBayes(**settings).fit(train, "y").predict_proba(test))


TRAIN, TEST = base(2000), base(5000, seed=1)


@pytest.mark.filterwarnings("ignore:Left out")
def test_it_passes_scikit_learns_checks():
    for tune in (True, False):
        check_estimator(NaiveBayes(tune=tune))


def test_a_tiny_table_gets_the_plain_evidence_with_one_weight():
    tuned, plain = (NaiveBayes(tune=tune).fit(TRAIN[:15], "y") for tune in (True, False))
    own, theirs = (model.explain(TRAIN[:15]).evidence.ravel() for model in (tuned, plain))
    weight = own @ theirs / (theirs @ theirs)
    assert 0 <= weight < 1 and own == approx(weight * theirs)


def test_it_is_deterministic_whatever_the_threads():
    rows = base(30_000)
    first, second = (NaiveBayes(n_jobs=n).fit(rows, "y").predict_proba(TEST) for n in (1, 2))
    assert abs(first - second).max() < 1e-9


def test_a_column_copied_twenty_times():
    copies = [pl.col("a").alias(f"a{n}") for n in range(20)]
    assert loss(TRAIN.with_columns(copies), TEST.with_columns(copies)) < loss(TRAIN, TEST) + 0.01


def test_an_identifier():
    named = TRAIN.sort("y").with_columns(ticket=pl.format("T{}", pl.int_range(2000)))
    with pytest.warns(DataWarning, match="identifier"):
        model = NaiveBayes().fit(named, "y")
    assert model.summary().to_dict()["ignored"] == [{"name": "ticket", "reason": "an identifier"}]
    forced = NaiveBayes(columns={"ticket": "categorical"}).fit(named, "y")
    assert forced.feature_importances_[-1] == 0


def test_two_hundred_noise_columns():
    random = np.random.default_rng(0)
    train, test = (f.hstack(pl.DataFrame(random.random((len(f), 200)))) for f in (TRAIN, TEST))
    assert loss(train, test) < loss(TRAIN, TEST) + 0.02


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_labels_give_the_base_rate(seed):
    shuffled = TRAIN.with_columns(TRAIN["y"].shuffle(seed))
    probabilities = NaiveBayes().fit(shuffled, "y").predict_proba(TEST)[:, 1]
    assert abs(probabilities - TRAIN["y"].mean()).mean() < 0.05


def test_a_source_sorted_by_class_is_sampled_throughout(monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", 2000)
    rows = base(20_000)
    assert loss(rows.sort("y"), TEST) < loss(rows, TEST) + 0.005


def test_a_class_of_three_rows():
    odd = TRAIN[:3].with_columns(y=pl.lit(2, pl.Int64), d=pl.col("d") / 10 + 9)
    probabilities = NaiveBayes().fit(pl.concat([TRAIN, odd]), "y").predict_proba(TEST)
    assert probabilities[:, 2].mean() < 0.01
    assert -np.log(probabilities[np.arange(5000), TEST["y"]]).mean() < loss(TRAIN, TEST) + 0.02


@pytest.mark.parametrize("most_rows", [50_000, 3000])
def test_a_one_percent_minority_keeps_its_rate(monkeypatch, most_rows):
    monkeypatch.setattr(sample, "MOST_ROWS", most_rows)
    train, test = base(30_000, shift=-9), base(50_000, seed=1, shift=-9)
    assert train["y"].mean() == approx(0.01, abs=0.005)
    probabilities = NaiveBayes().fit(train, "y").predict_proba(test)[:, 1]
    assert probabilities.mean() == approx(train["y"].mean(), rel=0.2)
    assert log_loss(test["y"], probabilities) < 0.65 * log_loss(test["y"], [0.01] * len(test))


def test_oversampled_rows():
    wide = [(pl.col("d") * 1e3 * n).sin().alias(f"n{n}") for n in range(1, 9)]
    train, test = TRAIN[:600].with_columns(wide), TEST.with_columns(wide)
    assert loss(pl.concat([train] * 3), test) < loss(train, test) + 0.01
    drawn = train.sample(3000, with_replacement=True, seed=0)
    assert loss(drawn, test) < loss(train, test) + 0.03


def test_natural_repeats_are_not_copies():
    bits = np.random.default_rng(0).integers(2, size=(2000, 3))
    rows = pl.DataFrame(bits == 1).with_columns(y=bits[:, 0] ^ bits[:, 1])
    assert loss(rows, rows) < 0.02


def test_a_many_level_column_is_judged_on_all_its_rows(monkeypatch):
    random = np.random.default_rng(0)
    shop, rates = random.integers(2000, size=70_000), expit(random.normal(0, 2, 2000))
    rows = pl.DataFrame({"shop": shop.astype(str), "x": random.random(70_000)})
    rows = rows.with_columns(y=1 * (random.random(70_000) < rates[shop]))
    unsampled = loss(rows[:50_000], rows[50_000:])
    monkeypatch.setattr(sample, "MOST_ROWS", 2000)
    assert loss(rows[:50_000], rows[50_000:]) < unsampled + 0.005


def test_pairs_do_not_overfit_a_small_table():
    gaps = [loss(rows, TEST) - loss(rows, TEST, pairs=0) for rows in TRAIN.iter_slices(400)]
    assert np.mean(gaps) < 0.005


def test_correlated_measurements_are_modelled_together():
    random = np.random.default_rng(0)
    y, size = random.integers(2, size=3000), random.normal(size=(3000, 1))
    X = size + random.normal(size=(3000, 6)) / 20 + np.outer(y, [0.1, -0.1, 0, 0.1, 0, -0.1])
    rows = pl.DataFrame(X).with_columns(y=y)
    assert loss(rows[:500], rows[500:]) < 0.12 < 0.6 < loss(rows[:500], rows[500:], pairs=0)


def test_a_spike_has_its_own_bin():
    random = np.random.default_rng(0)
    y = random.integers(2, size=4000)
    x = np.where((y == 1) & (random.random(4000) < 0.5), 0.0, random.normal(size=4000))
    model = NaiveBayes().fit(pl.DataFrame({"x": x, "y": y}), "y")
    at_zero, beside = model.predict_proba([{"x": 0.0}, {"x": 0.02}])[:, 1]
    assert at_zero > 0.95
    assert beside == approx(1 / 3, abs=0.12)


def test_class_totals_do_not_leak_the_label():
    def with_junk(rows):
        nearly_constant = [(pl.int_range(len(rows)) == n).alias(f"c{n}") for n in range(30)]
        return rows.with_columns(*nearly_constant, unique=pl.int_range(len(rows)).cast(str))

    kinds = {"unique": "categorical"}
    junk = loss(with_junk(TRAIN), with_junk(TEST[:2000]), columns=kinds)
    assert junk < loss(TRAIN, TEST[:2000]) + 0.01


def test_a_question_about_one_twin_is_answered_from_it():
    train = base(20_000).with_columns(twin=pl.col("a") + pl.col("d") / 5, hue="colour")
    model = NaiveBayes().fit(train, "y")
    for column in ("a", "twin"):
        own = train.filter(pl.col(column).is_between(0.8, 1.2))["y"].mean()
        assert model.predict_proba_one({column: 1.0})[1] == approx(own, abs=0.04)
    red = train.filter(colour="red")["y"].mean()
    assert model.predict_proba_one({"hue": "red"})[1] == approx(red, abs=0.01)
    assert model.predict_proba_one({"hue": "red", "colour": "red"})[1] == approx(red, abs=0.02)
    assert model.predict_proba_one({})[1] == approx(train["y"].mean())


def test_a_blank_informs_only_where_it_is_given():
    train = TRAIN.with_columns(d=pl.when((pl.col("y") == 0) | (pl.col("d") > 0)).then("d"))
    model = NaiveBayes().fit(train, "y")
    assert model.predict_proba_one({"d": None})[1] > 0.95
    assert model.predict_proba_one({"a": -2.0})[1] < 0.3


@pytest.mark.parametrize("most", [0, 1, 2])
def test_pairs_limits_the_terms_of_several_columns(most):
    random = np.random.default_rng(0)
    X = random.integers(2, size=(3000, 6))
    odds = 3 * ((X[:, ::2] ^ X[:, 1::2]).sum(axis=1) - 1.5) + X[:, 0]
    rows = pl.DataFrame(X.astype(str)).with_columns(y=random.random(3000) < expit(odds))
    assert len(NaiveBayes(pairs=most).fit(rows, "y").summary().to_dict()["pairs"]) == most


@pytest.mark.parametrize(("n_columns", "n_classes"), [(1000, 2), (10, 1000)])
def test_memory_is_bounded(n_columns, n_classes):
    random = np.random.default_rng(0)
    y = random.integers(n_classes, size=30_000)
    X = random.exponential(size=(30_000, n_columns)) + random.random((n_classes, n_columns))[y] / 9
    tracemalloc.start()
    NaiveBayes().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 700e6


def test_many_weak_columns_are_judged_on_all_their_rows(monkeypatch):
    random = np.random.default_rng(0)
    y = random.integers(2, size=25_000)
    X = random.normal(size=(25_000, 200)) + np.outer(y, random.normal(size=200) / 8)
    rows = pl.DataFrame(X).with_columns(y=y)
    monkeypatch.setattr(sample, "MOST_ROWS", 1000)
    assert loss(rows[:20_000], rows[20_000:]) < 1.05 * loss(
        rows[:20_000], rows[20_000:], tune=False
    )
