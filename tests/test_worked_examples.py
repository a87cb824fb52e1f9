"""The textbook's numbers, to 1e-9."""

from fractions import Fraction

import numpy as np
import pytest
from pytest import approx
from sklearn.model_selection import train_test_split

from naivete import InputError, NaiveBayes, read_table

SUNNY = {"Outlook": "Sunny", "Temperature": "Cool", "Humidity": "High", "Wind": "Strong"}


def exactly(value):
    return approx(value, rel=1e-9, abs=0)


def joints(model, row):
    return dict(zip(model.classes_, np.exp(model.predict_joint_log_proba([row])[0])))


@pytest.fixture
def iris(examples):
    """The UCI copy, which has two typing errors that scikit-learn's has mended."""
    table = read_table(examples / "iris.csv")
    X = table.drop("species").to_numpy().copy()
    X[[34, 37]] = 4.9, 3.1, 1.5, 0.1
    return X, table["species"].to_numpy()


def test_iris(iris):
    X, held_out, y, truth = train_test_split(*iris, test_size=0.2, random_state=0)
    model = NaiveBayes.textbook().fit(X, y)
    assert model.score(held_out, truth) == exactly(29 / 30)
    assert model.class_count_.tolist() == [39, 37, 44]
    setosa = model.table(0).row(0, named=True)
    assert (setosa["mean"], setosa["std"]) == exactly((5.02051282051282, 0.36431586004995814))
    assert joints(model, [5.8, 2.8, 5.1, 2.4]) == exactly(
        {
            "setosa": 8.48935365055018e-225,
            "versicolor": 8.701921085911454e-08,
            "virginica": 0.027607489541751216,
        }
    )


def test_iris_from_five_rows_a_class(iris):
    rows = np.r_[0:5, 50:55, 100:105]
    model = NaiveBayes.textbook().fit(iris[0][rows], iris[1][rows])
    versicolor = model.table(0).row(1, named=True)
    assert (versicolor["mean"], versicolor["std"]) == exactly((6.46, 0.594138031100518))
    assert model.table(3)["std"][0] == 0
    assert model.predict_one([5.0, 3.4, 1.5, 0.3]) == "setosa"


@pytest.mark.parametrize("make", [NaiveBayes.textbook, NaiveBayes])
def test_wrestlers_are_told_from_sumo(shared, make):
    model = make().fit(shared / "files" / "wrestlers.txt", "Class")
    assert model.predict_one({"Height": 170, "Weight": 65}) == "Wrestler"
    assert model.predict_one({"Height": 170}) == "Wrestler"
    with pytest.raises(InputError, match="'Hieght'.*'Height'"):
        model.predict_one({"Hieght": 170})


def test_wrestlers_figures(shared):
    model = NaiveBayes.textbook().fit(shared / "files" / "wrestlers.txt", "Class")
    assert joints(model, {"Height": 170, "Weight": 65})["Wrestler"] == exactly(0.00346294406914)
    assert model.predict_proba_one({"Height": 170})["Wrestler"] == approx(0.87, abs=0.005)


def test_six_wrestlers():
    X = [[170, 61], [173, 67], [175, 69], [181, 110], [177, 100], [180, 111]]
    model = NaiveBayes.textbook().fit(X, ["Wrestler"] * 3 + ["Sumo"] * 3)
    assert joints(model, [170, 65])["Wrestler"] == exactly(0.00427711172085)


@pytest.mark.parametrize("day", [SUNNY, list(SUNNY.values())])
def test_play_tennis(examples, day):
    model = NaiveBayes.textbook().fit(examples / "play-tennis.csv", "PlayTennis")
    assert joints(model, day) == exactly(
        {"No": float(Fraction(18, 875)), "Yes": float(Fraction(1, 189))}
    )
    assert model.predict_one(day) == "No"
    assert NaiveBayes().fit(examples / "play-tennis.csv").predict_one(day) == "No"
