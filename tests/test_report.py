"""The report in a real browser."""

import json
import shutil
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from family_tables import KINDS, table
from playwright.sync_api import sync_playwright

from naivete import NaiveBayes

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


def fill(page, row):
    for field in page.locator("[data-column]").all():
        value = row[field.get_attribute("name")]
        if field.evaluate("field => field.tagName") == "SELECT":
            choice = {None: "(blank)", 0: "no", 1: "yes"}.get(value, value)
            field.select_option(label=choice)
        elif isinstance(value, datetime):
            field.fill(value.isoformat(timespec="minutes"))
        else:
            field.fill("" if value is None else repr(value))


@pytest.mark.parametrize("settings", [{"costs": {("one", "two"): 9}}, {"tune": False, "alpha": 0}])
def test_the_form_equals_python(opened, settings):
    rows = table(30 if "alpha" in settings else 1500)
    model = NaiveBayes(columns=KINDS | {"text": "ignore"}, **settings).fit(rows, "label")
    page = opened(model)
    assert "not measured" in page.inner_text("main")
    for row in [
        *rows[:5].to_dicts(),
        rows.row(5, named=True) | {"x": None},
        rows.row(6, named=True) | {"y": None},
        rows.row(7, named=True) | {"z": 1e6},
        dict.fromkeys(rows.columns),
    ]:
        fill(page, row)
        shown = json.loads(page.get_attribute("#probabilities", "data-exact"))
        assert abs(np.array(shown) - model.predict_proba([row])).max() < 1e-9
        assert page.inner_text("#prediction") == model.predict([row])[0]


def test_training_rows_are_cross_validated_and_others_are_flagged(opened):
    rows = table(400).select("x", "z", "text", label=pl.col("label") == "one")
    model = NaiveBayes(costs={(True, False): 3}).fit(rows[:300], "label")
    assert "cross-validation" in opened(model, rows[:300]).inner_text("main")
    text = opened(model, rows[300:]).inner_text("main")
    assert "if it was trained on them" in text
    assert f"{model.evaluate(rows[300:]).facts['accuracy']:.1%}" in text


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
    assert page.locator("option").all_inner_texts() == ["(blank)", *sorted(marks)]
    assert page.inner_text("#prediction") in marks
    assert marks[2] in page.title()
