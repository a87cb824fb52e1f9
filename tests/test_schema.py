"""A cell means the same in a file, a frame, a question and an export."""

import sqlite3

import numpy as np
import onnxruntime
import polars as pl
import pytest
from pytest import approx

from naivete import NaiveBayes, load, read_table

pytestmark = pytest.mark.filterwarnings("ignore:.*unseen cell")


def survey():
    random = np.random.default_rng(0)
    y = random.integers(2, size=600)
    return pl.DataFrame(
        {
            "income": np.where(
                random.random(600) < 0.1 + y / 5, 99999999, random.poisson(50 + 5 * y)
            ),
            "job": np.where(random.random(600) < 0.2, "unknown", np.array(["clerk", "nurse"])[y]),
            "y": y,
        }
    )


@pytest.mark.parametrize("how", [[], ["--plain"]])
def test_marks_of_a_blank_hold_everywhere(naivete, how):
    rows = survey()
    rows.write_csv("survey.csv")
    naivete(
        "train", "survey.csv", "--missing", "99999999", "--missing", "unknown", "-o", "m.nb", *how
    )
    model = load("m.nb")
    blanked = read_table("survey.csv", missing=["99999999", "unknown"])
    assert blanked["income"].has_nulls() and blanked["job"].has_nulls()
    expected = model.predict_proba(blanked)
    for X in ("survey.csv", rows, rows.to_pandas(), rows.to_dicts()):
        assert model.predict_proba(X) == approx(expected)
    assert [model.predict_proba_one(row)[1] for row in rows.to_dicts()] == approx(expected[:, 1])
    assert model.blank().fit(rows, "y").predict_proba(blanked) == approx(expected)

    database = sqlite3.connect(":memory:")
    rows.to_pandas().to_sql("t", database)
    assert [row[-1] for row in database.execute(model.to_sql("t", "sqlite"))] == approx(
        expected[:, 1]
    )
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    inputs = {"income": rows["income"].cast(float), "job": rows["job"]}
    _, probabilities = session.run(
        None, {name: c.to_numpy()[:, None] for name, c in inputs.items()}
    )
    assert probabilities == approx(expected)


def test_one_rule_matches_categories(tmp_path):
    model = NaiveBayes().fit({"job": ["night nurse", "clerk", "clerk"]}, ["a", "b", "b"])
    spellings = [" NIGHT Nurse", "night\xa0nurse", "ｎight nurse", "night nurse.", "nightnurse"]
    known, unseen = (model.predict_proba_one({"job": job})["a"] for job in ("night nurse", "cook"))
    expected = [known] * 4 + [unseen]
    pl.DataFrame({"job": spellings}).write_csv(tmp_path / "jobs.csv")
    assert model.predict_proba({"job": spellings})[:, 0] == approx(expected)
    assert model.predict_proba(tmp_path / "jobs.csv")[:, 0] == approx(expected)
    assert [model.predict_proba_one({"job": job})["a"] for job in spellings] == approx(expected)
