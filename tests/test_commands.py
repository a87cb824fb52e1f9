import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pytest import approx
from sklearn import metrics

from naivete import NaiveBayes, load


def table_of(outcome):
    return pl.read_csv(io.StringIO(outcome.out))


def test_wrestlers(naivete, shared):
    naivete("train", shared / "files/wrestlers.txt", "--textbook", "-o", "w.nb")
    assert table_of(naivete("predict", "w.nb", "Height=170", "Weight=65"))[0, 0] == "Wrestler"


def test_evaluate_reads_headerless_iris(naivete, shared):
    facts = json.loads(naivete("evaluate", shared / "files/iris.data", "--json").out)
    assert facts["rows"] == 150
    assert facts["accuracy"] > 0.93
    assert facts["baseline"]["accuracy"] == approx(1 / 3)


@pytest.mark.parametrize("plan", [[], ["--plain"], ["--textbook"]])
def test_predictions_equal_the_library(naivete, examples, plan):
    naivete("train", examples / "iris.csv", *plan, "-o", "m.nb")
    printed = table_of(naivete("predict", "m.nb", examples / "iris.csv", "--keep", "species"))
    assert printed.columns == ["species", "prediction", "p_setosa", "p_versicolor", "p_virginica"]
    assert printed[:, 2:].to_numpy() == approx(load("m.nb").predict_proba(examples / "iris.csv"))


def test_measures_equal_scikit_learn(naivete):
    random = np.random.default_rng(0)
    y = random.integers(3, size=500)
    frame = pl.DataFrame({"x": random.normal(y), "label": y})
    frame.write_parquet("data.parquet")
    model = NaiveBayes(tune=False, costs={(2, 0): 4}).fit(frame, "label")
    model.save("m.nb")
    facts = json.loads(naivete("evaluate", "data.parquet", "--model", "m.nb", "--json").out)
    p, decided = model.predict_proba(frame), model.predict(frame)
    assert facts["accuracy"] == approx(metrics.accuracy_score(y, decided))
    assert facts["log_loss"] == approx(metrics.log_loss(y, p))
    assert facts["auc"] == approx(metrics.roc_auc_score(y, p, multi_class="ovr"))
    assert facts["confusion"] == metrics.confusion_matrix(y, decided).tolist()
    assert facts["expected_cost"] == approx(np.mean((y != decided) + 3 * (y - decided == 2)))
    precision, recall, *_ = metrics.precision_recall_fscore_support(y, decided)
    assert [c["precision"] for c in facts["classes"]] == approx(precision)
    assert [c["recall"] for c in facts["classes"]] == approx(recall)


def test_cross_validation_never_sees_its_held_out_rows(naivete):
    random = np.random.default_rng(0)
    columns = {f"c{j}": random.choice(list("abcdefghij"), 300) for j in range(40)}
    pl.DataFrame(columns | {"label": random.integers(2, size=300)}).write_csv("noise.csv")
    for plan in ([], ["--plain"]):
        assert json.loads(naivete("evaluate", "noise.csv", "--json", *plan).out)["accuracy"] < 0.6


def test_show_prints_the_tables_of_a_small_model(naivete, examples):
    naivete("train", examples / "play-tennis.csv", "--textbook", "-o", "m.nb")
    assert "Overcast" in naivete("show", "m.nb").out
    facts = json.loads(naivete("show", "m.nb", "--json").out)
    assert [(c["label"], c["rows"]) for c in facts["classes"]] == [("No", 5), ("Yes", 9)]


NUMBERS = "".join(f"{n}.5,{'ab'[n % 2]}\n" for n in range(30))


@pytest.mark.parametrize(
    ("content", "target", "cause"),
    [
        ("", "y", "empty"),
        ("x,y\n", "y", "no rows"),
        (f"x,y\n{NUMBERS}", "z", "no target column 'z'"),
        (f"x,y\n{NUMBERS}", "x", "continuous"),
        (f"x,y\n{NUMBERS}tall,a\n", "y", "'tall'"),
        (f"x,y\n{NUMBERS}inf,a\n", "y", "line 32: column 'x' has an infinite"),
    ],
)
def test_bad_training_data_gets_one_message(naivete, content, target, cause):
    Path("data.csv").write_text(content)
    Path("m.nb").write_text("earlier")
    outcome = naivete("train", "data.csv", "--target", target, "-o", "m.nb", code=2)
    assert cause in outcome.err
    assert outcome.err.count("\n") == 1
    assert Path("m.nb").read_text() == "earlier"


def test_a_missing_column_is_named(naivete, examples):
    naivete("train", examples / "iris.csv", "-o", "m.nb")
    pl.read_csv(examples / "iris.csv").drop("petal_width").write_csv("less.csv")
    assert "'petal_width'" in naivete("predict", "m.nb", "less.csv", code=2).err


def test_commands_load_only_what_they_need(examples, tmp_path):
    script = f"""
import sys
from naivete.cli.main import main
main([])
assert not {{"numpy", "numba", "polars"}} & set(sys.modules)
assert main(["train", {str(examples / "iris.csv")!r}, "-o", "m.nb"]) == 0
assert main(["predict", "m.nb", "petal_width=1"]) == 0
assert not {{"sklearn", "pandas", "matplotlib"}} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        ("predict m.nb Sunny Cool", "COL=VALUE for any of 'Outlook'"),
        ("explain m.nb Outlook = Sunny", "COL=VALUE"),
        ("evaluate m.nb", "--model"),
        ("report m.nb -o report.pdf", ".html"),
        ("export m.nb --sql mysql", "'postgres'."),
    ],
)
def test_a_slip_gets_its_remedy(naivete, examples, words, remedy):
    naivete("train", examples / "play-tennis.csv", "-o", "m.nb")
    assert remedy in naivete(*words.split(), code=2).err


def test_a_boolean_label_is_spelled_as_its_column_is(naivete):
    NaiveBayes().fit({"x": [1, 2, 8, 9]}, [False, False, True, True]).save("m.nb")
    assert naivete("predict", "m.nb", "x=9").out.startswith("prediction,p_False,p_True\nTrue,")


def test_bars_fit_a_narrow_encoding(naivete, examples, monkeypatch):
    naivete("train", examples / "play-tennis.csv", "-o", "m.nb")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), "cp1252"))
        naivete("explain", "m.nb", "Outlook=Sunny")
    assert b"####" in out.buffer.getvalue()


def test_the_baseline_says_whose_cost_it_gives(naivete, examples):
    data = examples / "play-tennis.csv"
    assert "cheapest" in naivete("evaluate", data, "--cost", "No:Yes=5").out
    assert "cheapest" not in naivete("evaluate", data).out
