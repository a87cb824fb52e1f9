"""The model that tunes itself as it learns, and rows that fade."""

import pickle

import numpy as np
import polars as pl
import pytest
from family_tables import CASES, KINDS, PLAIN_KINDS, online_model, rows_of, table
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import sparse
from scipy.special import softmax
from sklearn.metrics import log_loss

from naivete import DataWarning, InputError, NaiveBayes, load

HALF_LIVES = [None, 200, "auto"]
EVERY_KIND = table(900).select(*CASES["tuned kinds"][0], "label")


def teach(model, rows, target="label"):
    for row, label in zip(rows.drop(target).to_dicts(), rows[target]):
        model.learn_one(row, label)
    return model


def prequential_loss(model, rows, labels):
    losses = []
    for row, label in zip(rows, labels):
        losses.append(-np.log(max(model.predict_proba_one(row).get(label, 0), 1e-4)))
        model.learn_one(row, label)
    return np.array(losses)


def held_out_loss(model, rows):
    return log_loss(rows["target"], model.predict_proba(rows), labels=model.classes_)


def tables_of(model):
    tables = (model.table(column) for column in model.kinds_)
    return [own.sort(own.columns[:2]).select(pl.selectors.numeric()).to_numpy() for own in tables]


def assert_same_counts(one, other):
    assert one.classes_.tolist() == other.classes_.tolist()
    assert one.class_count_ == approx(other.class_count_)
    for mine, theirs in zip(tables_of(one), tables_of(other), strict=True):
        assert mine == approx(theirs, nan_ok=True)


def recut(model):
    """Merging cuts every column afresh, so that its bins follow from its counts alone."""
    return model.merge(model.blank())


@pytest.mark.parametrize("name", ["tables/spambase", "tables/satimage", "text/sms_spam"])
def test_it_comes_close_to_a_fit(shared, name):
    rows = pl.read_parquet(shared / f"{name}.parquet").sample(fraction=1, shuffle=True, seed=0)
    train, test = (
        rows.filter(own).drop("fold") for own in (pl.col("fold") > 0, pl.col("fold") == 0)
    )
    bound = 1.12 * held_out_loss(NaiveBayes(pairs=0).fit(train, "target"), test)
    assert held_out_loss(teach(NaiveBayes(), train, "target"), test) < bound
    assert held_out_loss(NaiveBayes().partial_fit(train.sort("target"), "target"), test) < bound
    assert held_out_loss(NaiveBayes(half_life="auto").fit(train, "target"), test) < bound


@pytest.mark.parametrize(("name", "forest"), [("noaa_weather", 0.465), ("outdoor_objects", 1.012)])
def test_real_streams(shared, name, forest):
    rows = pl.read_parquet(shared / "streams" / f"{name}.parquet")
    model = NaiveBayes(half_life="auto")
    assert prequential_loss(model, rows.drop("target").to_dicts(), rows["target"]).mean() < forest


def test_copies_of_a_column_count_once():
    random = np.random.default_rng(0)
    y = random.integers(2, size=4000)
    X = np.repeat(random.normal(y)[:, None], 10, axis=1)
    model = NaiveBayes()
    prequential_loss(model, X, y)
    x = np.array([-1.0, 0.5, 2.0])
    found = model.predict_proba(np.repeat(x[:, None], 10, axis=1))[:, 1]
    assert found == approx(1 / (1 + np.exp(0.5 - x)), abs=0.06)


def test_rows_that_come_class_by_class_teach_no_false_weights():
    rows, test = table(1500).sort("label"), table(500, seed=1)
    columns = ["gaussian", "histogram", "categorical", "text", "label"]
    model = teach(NaiveBayes(columns={"text": "text"}), rows[columns])
    assert log_loss(test["label"], model.predict_proba(test)) < 0.75 * np.log(3)


@pytest.mark.parametrize("kind", ["numbers", "categories", "text", "gaussian"])
@pytest.mark.parametrize("half_life", [100, "auto"])
def test_it_follows_a_rule_that_turns_round(kind, half_life):
    side = np.random.default_rng(0).integers(2, size=4000)
    noise = np.random.default_rng(1).normal(0, 0.2, 4000)
    cells = {
        "categories": np.array(["left", "right"])[side],
        "text": np.array(["turn to the left now", "keep right at the end"])[side],
    }.get(kind, side + noise)
    model = NaiveBayes(half_life=half_life, columns=kind if kind in PLAIN_KINDS else None)
    labels = side ^ (np.arange(4000) >= 2000)
    assert prequential_loss(model, cells[:, None].tolist(), labels)[-1000:].mean() < 0.1


@pytest.mark.parametrize("kind", sorted(set(PLAIN_KINDS) - {"histogram"}))
def test_a_plain_half_life_is_a_weight_for_each_age(kind):
    rows, kinds = rows_of(kind, 300), dict.fromkeys(CASES[kind][0], kind)
    weights = 0.5 ** (np.arange(300)[::-1] / 70)
    expected = NaiveBayes(tune=False, columns=kinds).fit(rows, "label", weights)
    fitted, streamed = (NaiveBayes(tune=False, columns=kinds, half_life=70) for _ in range(2))
    teach(streamed.partial_fit(rows[:90], "label").partial_fit(rows[90:200], "label"), rows[200:])
    for model in (fitted.fit(rows, "label"), streamed):
        assert model.class_count_ == approx(expected.class_count_)
        assert model.predict_proba(rows) == approx(expected.predict_proba(rows))


def test_faded_counts_of_a_tuned_model():
    rows, weights = table(700).select("categorical", "label"), 0.5 ** (np.arange(700)[::-1] / 90)
    expected = NaiveBayes(tune=False).fit(rows, "label", weights).table("categorical")["count"]
    for model in (
        NaiveBayes(half_life=90).fit(rows, "label"),
        teach(NaiveBayes(half_life=90), rows),
    ):
        assert model.table("categorical")["count"].to_list() == approx(expected.to_list())


@pytest.mark.parametrize("tune", [True, False])
def test_an_endless_stream_stays_bounded(tune):
    model, sizes = NaiveBayes(tune=tune, half_life=20, columns={"t": "text"}), []
    for n in range(6000):
        model.learn_one({"c": f"v{n}", "t": f"word{n} other{n}", "x": n * 1.5}, n % 2)
        sizes += [len(pickle.dumps(model))] if n % 200 == 199 else []
    assert max(sizes[15:]) < 1.3 * max(sizes[:15])
    assert b"word100 " not in pickle.dumps(model)
    assert b"v100" not in pickle.dumps(model)


@pytest.mark.parametrize("tune", [True, False])
def test_a_class_may_fade_away_and_return(tune):
    model = NaiveBayes(tune=tune, half_life=1)
    labels = ["a"] * 5 + ["b"] * 3000 + ["a"] * 5
    rows = [{"x": ord(label) + n % 3 / 10, "c": label} for n, label in enumerate(labels)]
    assert np.isfinite(prequential_loss(model, rows, labels)).all()
    assert model.predict_one(rows[0]) == "a"


@pytest.mark.parametrize(
    "settings", [*({"half_life": own} for own in HALF_LIVES), {"half_life": 30, "tune": False}]
)
def test_a_saved_model_goes_on_as_if_it_had_not_stopped(settings, tmp_path):
    kinds = KINDS | ({} if settings.get("tune", True) else {"histogram": "gaussian"})
    model = teach(NaiveBayes(columns=kinds, **settings), EVERY_KIND[:301])
    model.save(tmp_path / "m.nb")
    twins = [load(tmp_path / "m.nb"), pickle.loads(pickle.dumps(model))]
    for own in (model, *twins):
        teach(own, EVERY_KIND[301:600]).partial_fit(EVERY_KIND[600:], "label")
    for twin in twins:
        assert twin.predict_proba(EVERY_KIND) == approx(model.predict_proba(EVERY_KIND), abs=1e-10)


@pytest.mark.parametrize("half_life", HALF_LIVES)
def test_rows_batches_and_reasons_agree(half_life):
    model, rows = online_model(half_life)
    expected, why = model.predict_proba(rows), model.explain(rows)
    singly = [list(model.predict_proba_one(row).values()) for row in rows.to_dicts()]
    assert np.array(singly) == approx(expected, abs=1e-12)
    assert [model.predict_one(row) for row in rows.to_dicts()] == model.predict(rows).tolist()
    assert softmax(why.base + why.by_column.sum(axis=1), axis=1) == approx(expected)
    assert "Tunes itself" in str(model.summary())
    assert model.drift(rows)["column"].n_unique() == rows.width
    for column in rows.columns:
        assert len(model.effects(column))


def test_one_column_gives_its_own_rates():
    rows = table(3000, blanks=0).select("x", "z", "categorical", "label")
    model, some = teach(NaiveBayes(), rows), rows.filter(categorical="1")["label"]
    expected = {label: (some == label).mean() for label in model.classes_}
    assert model.predict_proba_one({"categorical": "1"}) == approx(expected, abs=0.01)


def test_columns_labels_and_categories_arrive_at_any_time():
    rows = table(1200, blanks=0).select("x", "categorical", "gaussian", "text", "label")
    early = rows[:600].filter(pl.col("label") != "two").select("x", "label")
    model = teach(teach(NaiveBayes(), early), rows[600:])
    assert model.kinds_ == {
        "x": "histogram",
        "categorical": "categorical",
        "gaussian": "histogram",
        "text": "text",
    }
    assert model.score(table(300, seed=1), "label") > 0.6
    model.forget(early.drop("label").to_dicts(), early["label"])
    assert_same_counts(model, recut(teach(NaiveBayes(), rows[600:])))


def test_a_first_message_of_one_word_does_not_make_categories():
    texts = ["Hi", *(f"please send the {n}th parcel to me soon" for n in range(40))]
    rows = pl.DataFrame({"text": texts, "label": np.arange(41) % 2})
    declared = teach(NaiveBayes(columns={"text": "text"}), rows)
    assert_same_counts(teach(NaiveBayes(), rows), declared)
    assert teach(NaiveBayes(columns={"text": "categorical"}), rows).kinds_["text"] == "categorical"


def test_merge_and_forget_are_exact_on_the_counts():
    first, second, whole = (
        NaiveBayes(columns=KINDS).partial_fit(part, "label")
        for part in (EVERY_KIND[:500], EVERY_KIND[500:], EVERY_KIND)
    )
    assert_same_counts(first.merge(second), recut(whole))
    whole.forget(EVERY_KIND[500:], "label")
    assert whole.class_count_ == approx(first.class_count_)
    with pytest.raises(InputError, match="cannot be forgotten"):
        whole.forget(EVERY_KIND[500:], "label")
    assert not len(whole.forget(EVERY_KIND[:500], "label").classes_)
    assert whole.predict_one({"x": 1.0}) is None


@given(
    st.lists(st.floats(-1e150, 1e150), min_size=2, max_size=20),
    st.integers(0, 2**32),
    st.sampled_from([1e-200, 1e-3, 1.0, 1e9]),
)
def test_bins_do_not_depend_on_the_order(extremes, seed, spread):
    random = np.random.default_rng(seed)
    X = np.r_[extremes, extremes[0] + random.normal(0, spread, 600)].clip(-1e150, 1e150)[:, None]
    y, order = np.arange(len(X)) % 2, random.permutation(len(X))
    one, other = NaiveBayes().partial_fit(X, y), NaiveBayes().partial_fit(X[order], y[order])
    assert_same_counts(recut(one), recut(other))
    assert np.isfinite(one.predict_log_proba(X)).all()


@pytest.mark.parametrize("n_rows", [3, 3000])
def test_a_bad_cell_is_named_and_nothing_is_learned(n_rows):
    model = teach(NaiveBayes(), table(100).select("x", "a", "label"))
    rows = table(n_rows, blanks=0).select("x", "a", "label")
    before, rows[n_rows - 1, "x"] = pickle.loads(pickle.dumps(model)), np.inf
    with pytest.raises(InputError, match=f"'x' has inf in row {n_rows}"):
        model.partial_fit(rows, "label")
    with pytest.raises(InputError, match="'x'"):
        model.learn_one({"x": "many", "a": "new", "more": 1}, "new")
    assert_same_counts(model, before)
    assert (model.predict_proba(rows[:2]) == before.predict_proba(rows[:2])).all()


def test_what_cannot_hold_is_refused_by_name():
    rows = table(100).select("x", "label")
    for tune in (True, False):
        model = NaiveBayes(tune=tune, half_life=50).fit(rows, "label")
        with pytest.raises(InputError, match="half_life cannot forget"):
            model.forget(rows, "label")
        with pytest.raises(InputError, match="half_life cannot merge"):
            model.merge(model)
    for settings in ({"half_life": 0}, {"half_life": "soon"}, {"half_life": "auto", "tune": False}):
        with pytest.raises(InputError, match="half_life"):
            NaiveBayes(**settings).fit(rows, "label")
    with pytest.raises(InputError, match="tunes itself"):
        NaiveBayes(tune=False).fit(rows, "label").merge(NaiveBayes().partial_fit(rows, "label"))


def test_a_fitted_model_does_not_just_repeat_the_latest_label():
    """Labels come in runs, which help to predict the next row and not a whole file."""
    random = np.random.default_rng(0)
    y = np.repeat(random.integers(2, size=500), 20)
    X = random.normal(y)[:, None]
    model = NaiveBayes(half_life="auto").fit(X[:8000], y[:8000])
    steady = NaiveBayes().fit(X[:8000], y[:8000])
    losses = [log_loss(y[8000:], own.predict_proba(X[8000:])) for own in (model, steady)]
    assert losses[0] < 1.1 * losses[1]


def test_the_commands(naivete):
    rows = table(900).select("x", "a", "text", "label")
    rows[:600].write_csv("first.csv")
    rows[600:].write_csv("second.csv")
    assert "fade" in naivete("train", "first.csv", "--half-life", "Auto", "-o", "m.nb").err
    naivete("update", "m.nb", "second.csv")
    expected = (
        NaiveBayes(half_life="auto").fit(rows[:600], "label").partial_fit(rows[600:], "label")
    )
    assert load("m.nb").predict_proba(rows) == approx(expected.predict_proba(rows), abs=0.1)
    assert load("m.nb").class_count_ == approx(expected.class_count_)
    assert "half_life" in naivete("update", "m.nb", "second.csv", "--forget", code=2).err
    naivete("train", "second.csv", "--like", "m.nb", "-o", "like.nb")
    assert load("like.nb").class_count_.sum() == approx(300, rel=0.02)
    naivete("evaluate", "first.csv", "--half-life", 200)
    naivete("report", "m.nb", "second.csv", "-o", "page.html")
    assert "categorical" in naivete("show", "m.nb", "--terms").out


@pytest.mark.parametrize("written", [lambda x: ["NA", *x[1:]], lambda x: list(map(repr, x))])
def test_numbers_that_begin_as_strings_become_numbers(written):
    y = np.arange(300) % 2
    x = np.random.default_rng(0).normal(2 * y).tolist()
    model, expected = NaiveBayes(), NaiveBayes(columns="histogram")
    for own in (model, expected):
        prequential_loss(own, [{"x": cell} for cell in written(x)], y)
    assert_same_counts(recut(model), recut(expected))


def test_codes_that_begin_as_numbers_stay_categories():
    model = NaiveBayes()
    for row, code in enumerate([f"250.{n % 30}" for n in range(200)] + ["V57"]):
        model.learn_one({"diagnosis": code}, row % 2)
    assert model.kinds_ == {"diagnosis": "categorical"}


def test_a_row_may_be_answered_before_it_brings_a_column():
    model = NaiveBayes().learn_one({"a": "p"}, 0).learn_one({"a": "q"}, 1)
    assert model.predict_proba_one({"a": "p", "new": 3}) == model.predict_proba_one({"a": "p"})


def test_rows_of_pandas_and_of_scipy():
    frame = table(40, blanks=0).select("x", "z").to_pandas()
    model, y = NaiveBayes(), np.arange(40) % 2
    prequential_loss(model, (row for _, row in frame.iterrows()), y)
    assert list(model.kinds_) == ["x", "z"]
    model, counts = NaiveBayes(), sparse.csr_matrix(np.eye(2)[y])
    assert prequential_loss(model, counts, y)[-1] < 0.3


def test_a_heavy_row_fades_too():
    y = np.arange(4000) % 2
    X, model = np.random.default_rng(0).normal(2 * y)[:, None], NaiveBayes(half_life=50)
    model.learn_one([0.0], 0, 1e9).partial_fit(X, y)
    assert model.score(X, y) > 0.8


def test_a_model_of_one_short_message_merges_with_one_of_text():
    texts = teach(NaiveBayes(columns={"text": "text"}), table(50).select("text", "label"))
    merged = NaiveBayes().learn_one({"text": "ok"}, "new").merge(texts)
    assert merged.kinds_ == {"text": "text"}
    assert "ok" in merged.table("text")["word"]


def test_declared_normal_columns_with_long_tails(shared):
    rows = (
        pl.read_parquet(shared / "tables/spambase.parquet")
        .drop("fold")
        .sample(fraction=1, shuffle=True, seed=0)
    )
    model = NaiveBayes(columns="gaussian").partial_fit(rows[:3000], "target")
    assert held_out_loss(model, rows[3000:]) < 0.6


def test_sorted_rows_are_named_where_they_would_fade():
    with pytest.warns(DataWarning, match="class by class"):
        NaiveBayes(half_life="auto").fit(table(300).select("x", "label").sort("label"), "label")
