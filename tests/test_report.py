"""The report in a real browser."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from family_tables import CASES, KINDS, model_of, rows_of, table
from playwright.sync_api import sync_playwright
from pytest import approx

from naivete import NaiveBayes
from naivete.training.fit import is_training_data
from naivete.training.source import InMemory

pytestmark = pytest.mark.filterwarnings("ignore:.*unseen cell")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser(lacking):
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        lacking("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def opened(browser, naivete):
    """Write a model's report and open it at a phone's width. It must be quiet and fit."""
    page, troubles = browser.new_page(viewport={"width": 380, "height": 800}), []
    page.on("console", lambda message: troubles.append(message.text))
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or troubles.append(r.url))

    def open_(model, rows=None):
        model.save("m.nb")
        if rows is not None:
            rows.write_parquet("rows.parquet")
        naivete("report", "m.nb", *([] if rows is None else ["rows.parquet"]), "-o", "report.html")
        page.goto(Path("report.html").resolve().as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        return page

    yield open_
    assert troubles == []


def field(page, name):
    return page.get_by_label(name, exact=True)


def fill(page, question):
    page.click("#clear")
    for name, value in question.items():
        if field(page, name).evaluate("field => field.tagName") == "SELECT":
            field(page, name).select_option(
                label={None: "(blank)", 0: "no", 1: "yes"}.get(value, value)
            )
        elif value is None:
            page.get_by_label(f"{name} is blank", exact=True).check()
        else:
            field(page, name).fill(str(value))


def shown_probabilities(page):
    return json.loads(page.get_attribute("#probabilities", "data-exact"))


@pytest.mark.parametrize("settings", [{"costs": {("one", "two"): 9}}, {"tune": False, "alpha": 0}])
def test_the_form_equals_python(opened, settings):
    rows = table(30 if "alpha" in settings else 1500)
    model = NaiveBayes(columns=KINDS, **settings).fit(rows, "label")
    page, X = opened(model), rows.drop("label")
    assert "not measured" in page.inner_text("main")
    assert shown_probabilities(page) == approx(model.class_prior_)
    questions = [
        X.row(0, named=True),
        X.row(1, named=True) | {"x": None, "z": 1e6},
        {"a": None, "b": "s"},
        {"b": "s"},
        {"gaussian": 1.5},
        {"date": "2024-01-06"},
        {"text": "Win CASH now"},
    ]
    for question in questions:
        fill(page, question)
        assert shown_probabilities(page) == approx(
            list(model.predict_proba_one(question).values()), abs=1e-8
        )
        assert page.inner_text("#prediction") == model.predict_one(question)
    assert model.explain(question).reasons(1).texts[0, 0] in page.inner_text("#reasons")


def test_the_form_marks_what_it_cannot_read_and_can_be_cleared(opened):
    model = model_of("tuned kinds")
    page = opened(model)
    for name, text in [("x", "12-3"), ("date", "6 Jan")]:
        fill(page, {name: text})
        assert field(page, name).get_attribute("aria-invalid") == "true"
        assert text in page.inner_text("#what-if") and "%" not in page.inner_text("#probabilities")
    page.click("#clear")
    page.click("#typical")
    assert "=" in page.inner_text("#reasons")
    page.click("#clear")
    assert shown_probabilities(page) == approx(model.class_prior_)


def test_a_field_that_is_reached_by_keyboard_is_not_hidden_on_a_phone(opened):
    page = opened(model_of("tuned kinds"))
    page.locator("[data-column]").last.focus()
    is_in_sight = """() => {
        const box = document.activeElement.getBoundingClientRect();
        return document.elementFromPoint(box.left + box.width / 2, box.top + 3) ===
        document.activeElement;
    }"""
    for _ in range(20):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(is_in_sight)


def test_dark_mode_and_print(opened):
    page = opened(model_of("tuned"))
    style = "selector => getComputedStyle(document.querySelector(selector))"
    paper = f"({style})('section').backgroundColor"
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(paper) != "rgb(255, 255, 255)"
    page.emulate_media(media="print")
    assert page.evaluate(paper) == "rgb(255, 255, 255)"
    assert page.evaluate(f"({style})('.bars u').printColorAdjust") == "exact"


@pytest.mark.parametrize("case", CASES)
def test_only_rows_that_give_the_tally_are_its_training_rows(case):
    model, rows = model_of(case)._model, rows_of(case, 1500)
    assert is_training_data(model, InMemory(rows.reverse(), "label"))
    assert not is_training_data(
        model, InMemory(rows.with_columns(pl.col("label").shuffle(0)), "label")
    )
    assert not is_training_data(model, InMemory(rows[1:], "label"))


def test_training_rows_are_cross_validated_and_others_measure_the_model(opened):
    rows = table(400).select("x", "z", "text", label=pl.col("label") == "one")
    model = NaiveBayes().fit(rows, "label")
    text = opened(model, rows).inner_text("main")
    assert "cross-validation" in text and "like the training rows" not in text
    others = rows.with_columns(pl.col("label").shuffle(0), pl.col("z") + 1)
    text = opened(model, others).inner_text("main")
    assert f"right on {model.evaluate(others).facts['accuracy']:.1%}" in text
    assert "shifted by more than chance: 'z'" in text
    text = opened(model, others.drop("label")).inner_text("main")
    assert "not measured" in text and "shifted by more than chance: 'z'" in text


def test_one_cutoff_and_one_baseline(opened):
    rows = table(800).select("x", "z", label=pl.col("label") == "one")
    model = NaiveBayes(costs={(True, False): 5}).fit(rows[:400], "label")
    page, facts = opened(model, rows[400:]), model.evaluate(rows[400:]).facts
    text = page.inner_text("body")
    assert set(re.findall(r"cut-off is ([\d.]+)%", text)) == {"16.7"}
    assert "always answers True" in text
    assert facts["baseline"]["accuracy"] == approx(rows[400:]["label"].mean())
    cells = page.locator("tr", has_text="in use").locator("td").all_inner_texts()
    assert cells[1] == f"{model.predict(rows[400:]).mean():.1%}"
    assert cells[-1] == f"{facts['expected_cost']:.3f}"


def test_many_classes(opened, shared):
    rows = pl.read_parquet(shared / "text" / "banking77.parquet")
    model = NaiveBayes().fit(rows.filter(pl.col("fold") > 0).drop("fold"), "target")
    page = opened(model, rows.filter(fold=0))
    assert "commonest confusions" in page.inner_text("main")
    assert page.locator("td small").count() == 77
    assert (
        "swallowed"
        in page.locator("td:has(small)", has_text="card_swallowed").inner_text().split("\n")[1]
    )


def test_every_leading_column_has_a_plot_and_the_page_is_small(opened, shared):
    for name, n_plots in [("penguins", 5), ("letter", 12)]:
        page = opened(
            NaiveBayes().fit(
                pl.read_parquet(shared / "tables" / f"{name}.parquet").drop("fold"), "target"
            )
        )
        assert page.locator("img[alt$='does to the score']").count() >= n_plots
        assert Path("report.html").stat().st_size < 3e6


def test_columns_may_be_named_as_the_properties_of_a_form(opened):
    names = ["addEventListener", "querySelectorAll", "elements", "__proto__"]
    rows = table(300).select(
        pl.col(old).alias(new) for old, new in zip(["x", "z", "a", "b"], names)
    )
    model = NaiveBayes().fit(rows, table(300)["label"])
    page, question = opened(model), rows.drop_nulls().row(0, named=True)
    page.click("#typical")
    assert shown_probabilities(page) != approx(model.class_prior_)
    fill(page, question)
    assert shown_probabilities(page) == approx(list(model.predict_proba_one(question).values()))


def test_markup_stays_text(opened):
    marks = [
        "</script><script>window.ran=1</script>",
        '"><img src=x onerror="window.ran=1">',
        "$\\x$<!--",
    ]
    rows = pl.DataFrame(
        {marks[0]: marks * 8, marks[1]: np.arange(24) / 7, marks[2]: marks[:2] * 12}
    )
    page = opened(NaiveBayes().fit(rows, marks[2]), rows)
    assert page.evaluate("window.ran") is None
    assert page.locator("option").all_inner_texts() == ["(not asked)", "(blank)", *sorted(marks)]
    assert page.inner_text("#prediction") in marks
    assert marks[2] in page.title()
