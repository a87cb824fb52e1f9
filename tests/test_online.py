import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from family_tables import model_of, rows_of
from pytest import approx

from naivete import InputError, NaiveBayes, load


def test_dict_rows_bring_new_columns_labels_and_values():
    rows = [
        ({"size": 1.0}, "a"),
        ({"size": 2.0, "colour": "red", "note": None}, "a"),
        ({"colour": "blue", "size": 7.0}, "b"),
        ({"note": "a long and winding road to take", "size": 9.0}, "b"),
        ({"colour": "red", "size": 4.0}, "c"),
    ]
    model = NaiveBayes(tune=False)
    assert model.predict_one({"size": 1}) is None
    for row, label in rows:
        model.learn_one(row, label)
    X, y = map(list, zip(*rows))
    assert model.kinds_ == {"size": "gaussian", "colour": "categorical", "note": "text"}
    assert model.predict_proba(X) == approx(NaiveBayes(tune=False).fit(X, y).predict_proba(X))


def test_a_histogram_needs_rows_to_take_its_bins_from():
    with pytest.raises(InputError, match="Start with fit"):
        NaiveBayes(tune=False, columns={"x": "histogram"}).learn_one({"x": 1.0}, "a")


def test_forgetting_an_outlier_is_refused_where_precision_would_be_lost():
    model = NaiveBayes().fit([[1.0], [1.1], [1e12], [5.0], [6.0]], list("aaabb"))
    with pytest.raises(InputError, match="precision"):
        model.forget([[1e12]], ["a"])


def test_readers_never_see_half_an_update():
    model = NaiveBayes().fit(["up up", "down down"], ["a", "b"])

    def learn():
        for n in range(300):  # Each update keeps the classes level.
            model.partial_fit([f"up new{n}", f"down other{n}"], ["a", "b"])

    with ThreadPoolExecutor(3) as pool:
        learner, seen = pool.submit(learn), []

        def read():
            while not learner.done():
                seen.append(model.predict_proba_one("up down")["a"])

        for task in (pool.submit(read), pool.submit(read), learner):
            task.result()
    assert seen
    assert np.array(seen) == approx(0.5)


def test_update_forget_and_merge_commands(naivete):
    rows = rows_of("tuned", 900)
    for name, part in {"first": rows[:600], "second": rows[600:], "both": rows}.items():
        part.write_csv(f"{name}.csv")
    naivete("train", "first.csv", "-o", "first.nb")
    before = load("first.nb").predict_proba(rows)
    for name in ("second", "both"):
        naivete("train", f"{name}.csv", "--like", "first.nb", "-o", f"{name}.nb")
    naivete("merge", "first.nb", "second.nb", "-o", "merged.nb")
    naivete("update", "first.nb", "second.csv")
    for name in ("merged.nb", "first.nb"):
        assert load(name).predict_proba(rows) == approx(load("both.nb").predict_proba(rows))
    naivete("update", "first.nb", "second.csv", "--forget")
    assert load("first.nb").predict_proba(rows) == approx(before)
    saved = Path("first.nb").read_bytes()
    assert (
        "cannot be forgotten" in naivete("update", "first.nb", "both.csv", "--forget", code=2).err
    )
    assert Path("first.nb").read_bytes() == saved


def test_two_updates_at_once_lose_no_rows(naivete):
    pl.DataFrame({"x": np.arange(400_000) / 7, "label": np.arange(400_000) % 2}).write_csv("a.csv")
    naivete("train", "a.csv", "--plain", "-o", "m.nb")
    command = [sys.executable, "-m", "naivete", "update", "m.nb", "a.csv"]
    assert [run.wait() for run in [subprocess.Popen(command) for _ in range(3)]] == [0, 0, 0]
    assert load("m.nb").class_count_.sum() == 4 * 400_000


@pytest.mark.parametrize("case", ["tuned", "tuned kinds"])
def test_a_tuned_model_answers_between_rows_as_if_it_were_built_afresh(case):
    rows = rows_of(case, 330, seed=2)
    model = model_of(case).blank().fit(rows[:300], "label")
    for n in range(300, 329):
        model.learn_one(rows[n].drop("label").row(0, named=True), rows["label"][n], 1 + n % 2)
        found = model.predict_proba_one(rows[n + 1].drop("label").row(0, named=True))
    weights = np.r_[np.ones(300), 1 + np.arange(300, 329) % 2]
    afresh = model.blank().fit(rows[:329], "label", weights)
    assert list(found.values()) == approx(afresh.predict_proba(rows[328:])[1], abs=1e-10)
