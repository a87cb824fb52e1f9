"""Models that earlier releases saved. These files never change."""

import json
from datetime import datetime
from pathlib import Path

import pytest
from pytest import approx

from naivete import load
from naivete.families.registry import FAMILIES
from naivete.model.plan import Plan

MODELS = sorted(Path(__file__).parent.glob("fixtures/format-*/*.nb"))
WITH_PLANS = [path for path in MODELS if not path.stem.startswith("online")]


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_it_opens_whole(path):
    model, expected = load(path), json.loads(path.with_suffix(".json").read_text("utf-8"))
    assert model.classes_.tolist() == expected["classes"]
    for row, probabilities in expected["questions"]:
        row |= {"date": datetime.fromisoformat(row["date"])} if row.get("date") else {}
        assert list(model.predict_proba_one(row).values()) == approx(probabilities, abs=1e-9)
    if model.half_life is None:
        assert model.merge(model).class_count_ == approx(2 * model.class_count_)
    if "then" in expected:  # It learns on as the model that was saved did.
        for row, label in expected["then"]["rows"]:
            model.learn_one(row, label)
        assert list(model.predict_proba_one(row).values()) == approx(expected["then"]["answer"])


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_it_is_the_same_once_saved_in_the_present_format(path, tmp_path):
    load(path).save(tmp_path / "again.nb")
    again, model = load(tmp_path / "again.nb"), load(path)
    assert again.summary() == model.summary()
    if model.half_life is None:
        assert again.merge(model).summary() == model.merge(model).summary()


@pytest.mark.parametrize("path", WITH_PLANS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_migration_relies_on_no_default(path, monkeypatch):
    """So a later change to a default cannot change an old model."""
    read, from_data = [], Plan.from_data
    monkeypatch.setattr(Plan, "from_data", lambda data: read.append(data) or from_data(data))
    written = load(path)._model.plan.to_data()
    for (_, migrated), (_, whole) in zip(read[0]["families"], written["families"], strict=True):
        assert migrated.keys() == whole.keys()
    assert (read[0]["tuning"] or {}).keys() == (written["tuning"] or {}).keys()


def test_every_family_has_a_fixture():
    used = {family.name for path in WITH_PLANS for family in load(path)._model.plan.families}
    assert used == set(FAMILIES)
