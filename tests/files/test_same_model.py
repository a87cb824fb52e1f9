"""One table, saved in every form, gives one model."""

import gzip
import io
import json
import random
import sys
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from naivete import NaiveBayes, load

_random = random.Random(0)
TABLE = pl.DataFrame(
    {
        "amount": [None if n % 9 == 4 else _random.randrange(900_000) / 100 for n in range(40)],
        "city": [_random.choice(["Köln", "Rome", "Évry", None]) for _ in range(40)],
        "zip": [_random.choice(["00501", "10001", "02134"]) for _ in range(40)],
        "day": [date(2024, 1, 1) + timedelta(_random.randrange(365)) for _ in range(40)],
        "churn": [_random.choice(["yes", "no"]) for _ in range(40)],
    }
)


def text(separator=",", blank="", number=str, day="%Y-%m-%d", cell="{}", end="\n", header=True):
    rows = [TABLE.columns] * header + [
        [blank if amount is None else number(amount), city or blank, code, f"{when:{day}}", label]
        for amount, city, code, when, label in TABLE.rows()
    ]
    return "".join(separator.join(map(cell.format, row)) + end for row in rows)


def written(method):
    getattr(TABLE, method)(buffer := io.BytesIO())
    return buffer.getvalue()


def numbered(header, separator=","):
    lines = text(separator, "NA").splitlines()
    return "\n".join([header + lines[0], *(f'"{n}"{separator}{lines[n]}' for n in range(1, 41))])


def comma(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


ARFF = (
    "% Customers\n@relation r\n@attribute amount numeric\n@attribute city {Köln,Rome,Évry}\n"
    "@attribute zip {00501,10001,02134}\n@attribute day date yyyy-MM-dd\n"
    "@attribute churn {yes,no}\n@data\n"
)
FORMS = {
    "comma": text(),
    "semicolon": text(";"),
    "tab": text("\t"),
    "pipe": text("|"),
    "spaces": text(" ", "?"),
    "aligned": text("", "NA", cell="{:>12}"),
    "space after separator": text(", "),
    "quoted": text(cell='"{}"'),
    "sep line": "sep=;\n" + text(";"),
    "trailing separator": text(end=",\n"),
    "crlf": text(end="\r\n"),
    "cr": text(end="\r"),
    "no last line end": text()[:-1],
    "blank rows": text(end="\n\n") + ",,,,\n,,,,\n",
    "titles": "Customers, 2024\nExported by Ann\n\n" + text(),
    "padded title": "Customers,,,,\n,,,,\n" + text(),
    "comments": "# one\n# two, three\n" + text(),
    "no header": text(header=False),
    "write.csv": numbered('"",'),
    "write.table": numbered("", " "),
    **{code: text().encode(code) for code in ("utf-8-sig", "utf-16", "cp1252")},
    **{f"blank {mark!r}": text(blank=mark) for mark in (" ", "?", "NA", "N/A", "NaN", "null")},
    "decimal comma": text(";", number=comma),
    "thousands": text(number='"{:,.2f}"'.format),
    "dollars": text("\t", number="${:,.2f}".format),
    "euros": text(";", number=lambda number: comma(number) + " €"),
    "percent": text(number="{}%".format),
    **{day: text(";", day=day) for day in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%b %d, %Y")},
    "gzip": gzip.compress(text().encode()),
    "parquet": written("write_parquet"),
    "arrow": written("write_ipc"),
    "arrow stream": written("write_ipc_stream"),
    "json": written("write_json"),
    "indented json": json.dumps({"data": TABLE.to_dicts()}, default=str, indent=2),
    "json lines": written("write_ndjson"),
    "xlsx": written("write_excel"),
    "arff": ARFF + text(blank="?", header=False),
}


@pytest.fixture(scope="module")
def reference():
    return NaiveBayes(tune=False).fit(TABLE, "churn")


def assert_same(model, reference):
    kinds = {name: kind for name, kind in model.kinds_.items() if name != "row_names"}
    assert list(kinds.values()) == ["gaussian", "categorical", "categorical", "date"]
    assert list(model.classes_) == ["no", "yes"]
    table = TABLE.rename(dict(zip(TABLE.columns, kinds)))
    np.testing.assert_allclose(model.predict_proba(table), reference.predict_proba(TABLE), 1e-9)


@pytest.mark.parametrize("form", FORMS)
def test_each_form(naivete, save, reference, form):
    path = save(FORMS[form], "data")
    naivete("train", path, "--plain", "-o", "m")
    assert_same(load("m"), reference)
    np.testing.assert_allclose(load("m").predict_proba(path), reference.predict_proba(TABLE), 1e-9)


@pytest.mark.parametrize("form", ["comma", "gzip", "parquet"])
def test_standard_input(naivete, save, monkeypatch, reference, form):
    with open(save(FORMS[form])) as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        naivete("train", "-", "--plain", "-o", "m")
    assert_same(load("m"), reference)


@pytest.mark.parametrize("given", [["parts/*.csv"], ["parts"], ["parts/1.csv", "parts/2.csv"]])
@pytest.mark.parametrize("header", [True, False])
def test_several_files(naivete, save, reference, given, header):
    save(TABLE[:15].write_csv(), "parts/1.csv")
    rest = TABLE[15:].select(reversed(TABLE.columns)) if header else TABLE[15:]
    save(rest.write_csv(include_header=header), "parts/2.csv")
    naivete("train", *given, "--plain", "-o", "m")
    assert_same(load("m"), reference)
