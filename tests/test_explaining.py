import io
import pickle

import matplotlib
import numpy as np
import polars as pl
import pytest
from family_tables import CASES, model_of, rows_of, table
from pytest import approx
from sklearn.feature_selection import SelectFromModel

from naivete import InputError, NaiveBayes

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
    assert lines[4].startswith("Outlook = Sunny +0.99 █")
    assert "prior 5/14 9/14" in lines
    assert "× P(Outlook = Sunny | class) 3/5 2/9" in lines
    assert f"= joint {18 / 875:.6g} {1 / 189:.6g}" in lines
    overcast = naivete("explain", "m.nb", examples / "play-tennis.csv", "--row", 3).out
    assert "0/5" in overcast
    assert (
        "1 to 14"
        in naivete("explain", "m.nb", examples / "play-tennis.csv", "--row", 15, code=2).err
    )


@pytest.mark.parametrize("case", CASES)
def test_a_case_adds_up_to_the_log_odds(case):
    model, rows = model_of(case), rows_of(case, 3)
    why, logs = pickle.loads(pickle.dumps(model.explain(rows))), model.predict_log_proba(rows)
    for row in range(3):
        found = why.case(row)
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
    assert found["reason_2"][2].startswith("note: cash")
    assert found["reason_3"].null_count() == 12


def test_importances_select_columns():
    rows = table(2000, blanks=0).select(
        "x", "z", "gaussian", noise=np.random.default_rng(1).random(2000)
    )
    selector = SelectFromModel(NaiveBayes(), threshold=0.02).fit(rows, table(2000)["label"])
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


def test_the_overview_and_a_pair(pyplot):
    model = model_of("tuned")
    assert {ax.get_title("left") for ax in model.plot()} == set("xyzab")
    assert model.plot("b", "a").images[0].get_array().shape == (4, 4)


def test_weekdays_are_drawn_by_name(pyplot):
    days = np.datetime64("2024-01-01") + np.arange(70)
    ax = NaiveBayes().fit(pl.DataFrame({"on": days}), np.arange(70) % 7 > 4).plot("on")
    assert [tick.get_text() for tick in ax.get_yticklabels()][::6] == ["Mon", "Sun"]


def test_a_row_that_is_not_there_is_refused():
    why = NaiveBayes().fit({"x": [1, 2, 8, 9]}, list("aabb")).explain([{"x": 1}])
    with pytest.raises(InputError, match="no row 1"):
        why.plot(row=1)
