"""Models that earlier releases saved. These files never change."""

import json
from datetime import datetime
from pathlib import Path

import pytest
from pytest import approx

from naivete import load
from naivete.families.registry import FAMILIES

MODELS = sorted(Path(__file__).parent.glob("fixtures/format-*/*.nb"))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_it_opens_whole(path):
    model, expected = load(path), json.loads(path.with_suffix(".json").read_text("utf-8"))
    assert model.classes_.tolist() == expected["classes"]
    for row, probabilities in expected["questions"]:
        row |= {"date": datetime.fromisoformat(row["date"])} if row.get("date") else {}
        assert list(model.predict_proba_one(row).values()) == approx(probabilities, abs=1e-9)
    assert model.merge(model).class_count_ == approx(2 * model.class_count_)


def test_every_family_has_a_fixture():
    used = {family.name for path in MODELS for family in load(path)._model.plan.families}
    assert used == set(FAMILIES)
