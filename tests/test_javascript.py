"""The exported module, run in Node, equals Python."""

import json
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from family_tables import CASES, KINDS, model_of, online_model, rows_of, table
from pytest import approx

from naivete import InputError, NaiveBayes

pytestmark = pytest.mark.filterwarnings("ignore::naivete.errors.DataWarning")
RUNNER = """
import { readFileSync } from "node:fs";
import { predict } from "./model.mjs";
const [rows, options] = JSON.parse(readFileSync(0, "utf8"));
const answer = (row) => {
  try { return predict(row, options); } catch (error) { return { error: String(error) }; }
};
const withInfinity = (_, value) => ([Infinity, -Infinity].includes(value) ? String(value) : value);
console.log(JSON.stringify(rows.map(answer), withInfinity));
"""
AWKWARD = [
    "İSTANBUL ıi İ", "STRASSE Straße ẞ", "ΟΔΟΣ οδος ΐ", "ﬁnal ＦＵＬＬ ½ x² Ⅻ", "Acme™ 5㎏ №7",
    "cafe\u0301 café", "fr\u200bee soft\xadhyphen \ufeffbom", "👩\u200d👩\u200d👧 ❤\ufe0f 🇫🇷 €5",
    "東京タワー ｶﾞｷﾞ 𠮷野家", "น้ำแข็งใส", "नमस्ते दुनिया", "مَرْحَبًا ﷺ", "ᏣᎳᎩ ꮳꮃꭹ",
    "한국어 \u1112\u1161\u11ab",
    "é" * 80, "a" * 99 + "語ß" * 3, "\ud800 lone \x00 nul\x1c\x85", "__proto__ constructor",
    "\U0001ccd6\U0001ccd7 \U0001e030x \U0001fae8", "\u0301 mark first", "",
]  # fmt: skip


@pytest.fixture
def node(lacking, tmp_path):
    if not shutil.which("node"):
        lacking("Node is not installed")

    def run(model, rows, **options):
        (tmp_path / "model.mjs").write_text(model.to_js(), "ascii")
        (tmp_path / "run.mjs").write_text(RUNNER)
        given = json.dumps([rows, options], default=str)
        command = ["node", tmp_path / "run.mjs"]
        return json.loads(
            subprocess.run(
                command, input=given, text=True, stdout=subprocess.PIPE, check=True
            ).stdout
        )

    return run


def assert_same(node, model, rows, **options):
    for row, found in zip(rows, node(model, rows, **options), strict=True):
        expected = model.predict_proba_one(row)
        assert "error" not in found, found
        assert list(found["probabilities"].values()) == approx(list(expected.values()), abs=1e-8), (
            row
        )
        assert found["prediction"] == model.predict_one(row)
        texts, sizes = model.explain(row).reasons(4, **options)
        expected = {
            text: size for text, size in zip(texts[:, 0], sizes[:, 0]) if text and size > 1e-6
        }
        reasons = {own["text"]: float(own["size"]) for own in found["reasons"]}
        assert {text: reasons.get(text) for text in expected} == approx(expected, abs=1e-6), row
        assert list(reasons.values())[: len(expected)] == approx(list(expected.values()), abs=1e-6)


def with_questions(rows):
    """The rows; again with some columns blank; and again with some not asked."""
    random, found = np.random.default_rng(0), list(rows)
    for row in rows:
        share = random.choice([0.1, 0.5, 0.9])
        found.append({name: None if random.random() < share else own for name, own in row.items()})
        found.append({name: own for name, own in row.items() if random.random() > share})
    return [*found, {}, dict.fromkeys(rows[0])]


@pytest.mark.parametrize("case", CASES)
def test_every_kind(node, case):
    assert_same(node, model_of(case), with_questions(rows_of(case, 25, seed=1).to_dicts()))


@pytest.mark.parametrize("toward", [None, "two"])
def test_classes_that_are_ruled_out(node, toward):
    model = NaiveBayes.textbook(columns=KINDS).fit(table(12), "label")
    options = {"toward": toward} if toward else {}
    assert_same(node, model, with_questions(table(20, seed=1).to_dicts()), **options)


def test_decisions_and_later_rows(node):
    model = model_of("tuned kinds").blank().fit(rows_of("tuned kinds", 5000), "label")
    model.set_params(priors="uniform", costs={("one", "two"): 9}, cutoff={"three": 0.1})
    assert_same(node, model, rows_of("tuned kinds", 40, seed=1).to_dicts(), toward="one")


@pytest.mark.parametrize(
    "name",
    [
        "tables/adult",
        "tables/anneal",
        "tables/letter",
        "tables/sonar",
        "tables/titanic",
        "text/banking77",
        "text/sms_spam",
        "more_text/language_id",
    ],
)
def test_public_data(node, shared, name):
    rows = pl.read_parquet(shared / f"{name}.parquet")
    model = NaiveBayes().fit(rows.filter(pl.col("fold") > 0).drop("fold"), "target")
    some = rows.filter(fold=0).drop("fold", "target").sample(8 if "letter" in name else 25, seed=0)
    assert_same(node, model, with_questions(some.to_dicts()))


@pytest.mark.parametrize("tune", [False, True])
def test_awkward_unicode(node, tune):
    texts = [*AWKWARD, *(text.upper() + " more" for text in AWKWARD)] * 2
    model = NaiveBayes(tune=tune, columns="text").fit(
        {"note": texts}, [f"c{n % 3}" for n in range(len(texts))]
    )
    asked = [
        change(text)
        for text in AWKWARD
        for change in (str, str.upper, str.title, lambda own: own[::-1])
    ]
    assert_same(node, model, [{"note": text} for text in asked])


def test_categories_match_as_in_python(node):
    known = [
        "Straße",
        "ÉTÉ",
        "a",
        "A",
        "1",
        "2.5",
        "007",
        "Ltd",
        "true",
        str(2**60 + 1),
        "__proto__",
    ]
    model = NaiveBayes(tune=False, columns="categorical").fit(
        {"x": known}, [f"c{n}" for n in range(len(known))]
    )
    asked = [
        *known,
        "STRASSE",
        " e\u0301te\u0301\xa0",
        "ａ",
        1,
        "1.0",
        "2.50",
        2.5,
        7,
        "ltd.",
        "a.",
        True,
        str(2**60),
        " ",
    ]
    for value, found in zip(asked, node(model, [{"X ": value} for value in asked])):
        assert found["probabilities"] == approx(model.predict_proba_one({"x": value})), value


def test_what_cannot_be_read_is_refused_by_column(node):
    bad = [
        {"x": "12-3"},
        {"x": "1e999"},
        {"x": [1]},
        {"date": "31/12/2024"},
        {"date": "2023-02-30"},
        {"lognormal": 0},
        {"poisson": -1},
        {"typo": 1},
    ]
    for row, found in zip(bad, node(model_of("tuned kinds"), bad)):
        assert found["error"].startswith("InputError") and f'"{next(iter(row))}"' in found["error"]
        with pytest.raises(InputError):
            model_of("tuned kinds").predict_proba_one(row)
    assert_same(
        node, model_of("date"), [{"date": "2024-03-04"}, {"date": "2024-03-04T23:00:00-08:00"}]
    )


def test_the_command_and_rows_without_names(node, naivete):
    model = NaiveBayes(columns="text").fit(["my card is lost", "where is my parcel"], [0, 1])
    found = node(model, ["lost card", ["lost card"], {"text": "lost card"}])
    assert [own["probabilities"]["0"] for own in found] == approx(
        [model.predict_proba(["lost card"])[0, 0]] * 3
    )
    model.save("m.nb")
    assert naivete("export", "m.nb", "--js").out == model.to_js()


@pytest.mark.parametrize("half_life", [None, 200, "auto"])
def test_a_model_in_mid_stream(node, half_life):
    model, rows = online_model(half_life)
    assert_same(node, model, with_questions(rows[:25].to_dicts()))
