import io
import pickle
import re

import matplotlib
import numpy as np
import polars as pl
import pytest
from family_tables import CASES, PLAIN_KINDS, model_of, rows_of, table
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import norm
from sklearn.feature_selection import SelectFromModel

from naivete import InputError, NaiveBayes
from naivete.insight.text import shortened

matplotlib.use("Agg")
pytestmark = pytest.mark.filterwarnings("ignore:Glyph", "ignore:.*unseen cell")


@pytest.fixture
def pyplot():
    from matplotlib import pyplot

    yield pyplot
    pyplot.close("all")


def test_a_textbook_model_prints_the_worked_product(naivete, examples):
    naivete("train", examples / "play-tennis.csv", "--textbook", "-o", "m.nb")
    day = ["Outlook=Sunny", "Temperature=Cool", "Humidity=High", "Wind=Strong"]
    lines = [" ".join(line.split()) for line in naivete("explain", "m.nb", *day).out.splitlines()]
    assert lines[0] == "No, at 79.5%, against Yes at 20.5%."
    assert lines[3].startswith("a typical row") and " = " in lines[4] and "█" in lines[4]
    assert "prior 5/14 9/14" in lines
    assert "× P(Outlook = Sunny | class) 3/5 2/9" in lines
    assert f"= joint {18 / 875:.6g} {1 / 189:.6g}" in lines
    overcast = naivete("explain", "m.nb", examples / "play-tennis.csv", "--row", 3).out
    assert "0/5" in overcast
    assert (
        "1 to 14"
        in naivete("explain", "m.nb", examples / "play-tennis.csv", "--row", 15, code=2).err
    )


def worked_lines(model, row):
    return [" ".join(line.split()) for line in repr(model.explain(row)).splitlines()]


def test_the_worked_product_shows_laplace_smoothing(examples):
    model = NaiveBayes(tune=False).fit(examples / "play-tennis.csv")
    lines = worked_lines(model, {"Outlook": "Overcast"})
    assert "× P(Outlook = Overcast | class) (0+1)/(5+3) (4+1)/(9+3)" in lines
    assert f"= joint {5 / 14 / 8:.6g} {9 / 14 * 5 / 12:.6g}" in lines


def test_the_worked_product_of_a_text():
    """Manning, Raghavan and Schütze, Introduction to Information Retrieval, example 13.1."""
    texts = [
        "Chinese Beijing Chinese",
        "Chinese Chinese Shanghai",
        "Chinese Macao",
        "Tokyo Japan Chinese",
    ]
    model = NaiveBayes(tune=False, columns="text").fit(texts, list("cccj"))
    lines = worked_lines(model, "Chinese Chinese Chinese Tokyo Japan")
    assert "× P(chinese | class)^3 (5+1)/(8+6) (1+1)/(3+6)" in lines
    assert "× P(tokyo | class) (0+1)/(8+6) (1+1)/(3+6)" in lines
    assert f"= joint {3 / 4 * (3 / 7) ** 3 / 14**2:.6g} {(2 / 9) ** 5 / 4:.6g}" in lines


def test_a_density_is_called_one_and_shows_its_mean_and_deviation():
    model = NaiveBayes.textbook().fit({"x": [1, 2, 3, 6, 8, 10]}, list("aaabbb"))
    lines = worked_lines(model, {"x": 4})
    at = lines.index(f"× density(x = 4 | class) {norm.pdf(4, 2, 1):.6g} {norm.pdf(4, 8, 2):.6g}")
    assert lines[at + 1 : at + 3] == ["with mean 2 8", "and deviation 1 2"]


@pytest.mark.parametrize("case", [*PLAIN_KINDS, "unsmoothed"])
def test_the_worked_joint_is_the_models(case):
    model, row = model_of(case), rows_of(case, 20).drop_nulls()[:1]
    (joint,) = (line.split()[2:] for line in worked_lines(model, row) if line.startswith("= joint"))
    expected = np.exp(model.predict_joint_log_proba(row)[0])
    assert list(map(float, joint)) == approx(expected, rel=1e-5, abs=0)


@pytest.mark.parametrize("case", CASES)
def test_a_case_adds_up_to_the_log_odds(case):
    model, rows = model_of(case), rows_of(case, 3)
    why, logs = model.explain(rows), model.predict_log_proba(rows)
    copy = pickle.loads(pickle.dumps(why))
    for found, row in [(why.case(0), 0), (why.case(1, terms=True), 1), (copy.case(2), 2)]:
        assert model.classes_[found.chosen] == model.predict(rows)[row]
        summed = sum(reason.margin for reason in found.strongest(2))
        assert summed == approx(logs[row, found.chosen] - logs[row, found.rival])
        for reason in found.reasons:
            assert not reason.words or sum(w.margin for w in reason.words) == approx(reason.margin)
    assert "Row 3: " in repr(why)


def test_a_question_is_explained_as_it_is_answered():
    model, question = model_of("tuned"), {"x": 0.5, "y": -1}
    expected = list(model.predict_proba_one(question).values())
    assert model.explain(question).case().probabilities == approx(expected)


def test_any_form_of_one_row_is_explained():
    model = NaiveBayes().fit(["my card is lost", "where is my parcel"], ["card", "post"])
    assert model.explain("lost card").evidence == approx(model.explain(["lost card"]).evidence)
    model = NaiveBayes().fit([["u", 1], ["v", 2]], ["a", "b"])
    assert model.explain(["u", 1]).evidence == approx(model.explain([["u", 1]]).evidence)


def test_reasons(naivete):
    rows = pl.DataFrame(
        {
            "size": [1.0, 1.2, 5.0, 5.5] * 3,
            "note": [
                f"{words} {n}"
                for n in range(3)
                for words in ("hi there you", "so hi you", "win cash now", "cash for you")
            ],
            "label": ["ham", "ham", "spam", "spam"] * 3,
        }
    )
    rows.write_csv("rows.csv")
    naivete("train", "rows.csv", "-o", "m.nb")
    found = pl.read_csv(io.StringIO(naivete("predict", "m.nb", "rows.csv", "--reasons", 3).out))
    assert found["reason_1"][2] == "size = 5"
    assert found["reason_2"][2] == "note: cash"
    assert found["reason_3"][2] in ("note: win", "note: now")
    assert (found["size_1"] >= found["size_2"]).all() and (found["size_2"] > 0).all()


def test_importances_select_columns():
    rows = table(2000, blanks=0).select(
        "x", "z", "gaussian", noise=np.random.default_rng(1).random(2000)
    )
    selector = SelectFromModel(NaiveBayes(), threshold=0.05).fit(rows, table(2000)["label"])
    assert selector.get_support().tolist() == [True, True, True, False]


def test_markup_and_terminal_codes_stay_text():
    rows = [{"<b>\x1b[31m": value, "y": f"<i>{value}"} for value in ("<u>", "\x07")]
    model = NaiveBayes().fit(rows, "y")
    for shown in (model.summary(), model.explain(rows), model.evaluate(rows)):
        assert "\x1b" not in repr(shown) and "\x07" not in repr(shown)
        assert "&lt;i&gt;" in shown._repr_html_() and "<i>" not in shown._repr_html_()
    assert model._repr_mimebundle_()["text/html"] == model.summary()._repr_html_()
    assert "NaiveBayes" in NaiveBayes()._repr_html_()


@pytest.mark.parametrize("case", CASES)
def test_every_plot_draws_on_the_axes_that_it_is_given(pyplot, case):
    model, rows = model_of(case), rows_of(case, 200)
    evaluation = model.evaluate(rows)
    plots = [
        lambda ax: model.plot(rows.columns[0], ax=ax),
        lambda ax: model.explain(rows).plot(1, ax),
        model.plot_importances,
        evaluation.plot_confusion,
        evaluation.plot_roc,
        evaluation.plot_calibration,
        evaluation.plot_cutoffs,
    ]
    figure, panels = pyplot.subplots(len(plots))
    for plot, ax in zip(plots, panels):
        assert plot(ax) is ax
        assert ax.has_data()
    figure.canvas.draw()


def tick_texts(axis):
    return [tick.get_text() for tick in axis.get_ticklabels()]


def test_the_overview_and_a_pair(pyplot):
    model = model_of("tuned")
    assert {ax.get_title("left") for ax in model.plot()} == set("xyzab")
    ax = model.plot("b", "a")
    assert sorted([tick_texts(ax.xaxis), tick_texts(ax.yaxis)]) == [
        [*"pqr", "(blank)"],
        [*"stu", "(blank)"],
    ]


@pytest.mark.parametrize("case", CASES)
def test_every_column_can_be_shown_and_drawn(pyplot, naivete, case):
    model = model_of(case)
    model.save("m.nb")
    for column in CASES[case][0]:
        assert model.plot(column).has_data()
        assert "effect on three" in naivete("show", "m.nb", "--column", column).out


def test_effects_have_round_edges_true_counts_and_blanks():
    random = np.random.default_rng(0)
    income = np.where(random.random(5000) < 0.3, 0, random.lognormal(10.5, 0.6, 5000))
    label = random.random(5000) < np.where(income > 40_000, 0.1, 0.5)
    income[:200] = np.nan
    model = NaiveBayes().fit({"income": income}, label)
    table = model.effects("income").filter("class")
    parts = model.explain({"income": income}).by_column[:, 0] @ [-1, 1]
    assert (table["bin"][0], table["bin"][-1]) == ("0", "(blank)")
    for name, count, rate, effect in table.select("bin", "count", "rate", "effect").rows():
        edges = [float(edge.replace(",", "")) for edge in re.findall(r"[\d,]+", name)]
        assert all(edge % 500 == 0 for edge in edges)
        low, high = [*edges, np.inf][:2] if edges and name != "0" else (0, 1)
        rows = np.isnan(income) if name == "(blank)" else (low <= income) & (income < high)
        assert count == approx(label[rows].sum(), abs=8)
        assert rate == approx(label[rows].mean(), abs=0.025)
        assert effect == approx(parts[rows].mean(), abs=0.05)


def test_rare_categories_are_pooled_and_not_dropped(pyplot):
    town = np.random.default_rng(0).zipf(1.3, 3000).clip(max=60)
    ax = NaiveBayes(tune=False).fit({"town": town.astype(str)}, town % 2).plot("town")
    assert tick_texts(ax.yaxis)[-1] == "(37 rarer values)"


@given(
    st.lists(st.text("ab", min_size=1, max_size=90), unique=True, max_size=6), st.integers(0, 60)
)
def test_long_names_stay_apart(texts, n_shared):
    texts = [f"{'x' * n_shared}{text}{'y' * n_shared}" for text in texts]
    assert len(set(shortened(texts, 24))) == len(texts)


def test_text_shows_its_telling_words_and_not_its_commonest(naivete):
    texts = ["the cash is in the post", "the lunch is on the table"] * 5
    NaiveBayes(columns="text").fit({"note": texts}, ["spam", "ham"] * 5).save("m.nb")
    words = [
        line.split()[0] for line in naivete("show", "m.nb", "--column", "note").out.splitlines()[3:]
    ]
    assert set(words) == {"cash", "in", "post", "lunch", "on", "table"}


def test_weekdays_are_drawn_by_name(pyplot):
    days = np.datetime64("2024-01-01") + np.arange(70)
    ax = NaiveBayes().fit(pl.DataFrame({"on": days}), np.arange(70) % 7 > 4).plot("on")
    assert [tick.get_text() for tick in ax.get_yticklabels()][::6] == ["Mon", "Sun"]


def test_a_row_that_is_not_there_is_refused():
    why = NaiveBayes().fit({"x": [1, 2, 8, 9]}, list("aabb")).explain([{"x": 1}])
    with pytest.raises(InputError, match="no row 1"):
        why.plot(row=1)
