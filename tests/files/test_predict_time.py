"""At predict, the model's kinds rule."""

import numpy as np
import pytest

from naivete import NaiveBayes, load, read_table
from naivete.errors import InputError

HEADER = "size;grade;zip;to;on;y\n"
ROWS = [
    "1.234;1;00501;NA;01/02/2024;a",
    "2.500,5;2;10001;US;13/02/2024;b",
    "900;1;10001;DE;;a",
    "3.100;x;00501;US;05/03/2024;b",
    "1.100;2;10001;NA;20/04/2024;a",
    ";1;10001;DE;;b",
]


@pytest.fixture
def trained(save):
    def trained(content):
        path = save(content, "training.csv")
        model = NaiveBayes(tune=False).fit(path, None)
        return model, model.predict_proba(path)

    return trained


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        *((HEADER + row, [at]) for at, row in enumerate(ROWS)),
        (ROWS[0], [0]),
        (ROWS[0].removesuffix(";a"), [0]),
        (" ON ;To;ZIP;extra;Grade;size\n01/02/2024;NA;00501;02/03/04; 1.0 ;1.234\n", [0]),
        ("size,grade,zip,to,on\n1234,1,00501,NA,2024-02-01\n3100,X,00501,us,2024-03-05\n", [0, 3]),
        ('{"size":900,"grade":1.0,"zip":10001,"to":"de","on":null}', [2]),
    ],
)
def test_rows_score_as_in_the_training_file(trained, save, content, rows):
    model, expected = trained(HEADER + "\n".join(ROWS))
    np.testing.assert_allclose(model.predict_proba(save(content)), expected[rows])


def test_thousands_commas_are_remembered(trained, save):
    model, expected = trained("x\ty\n1,234\ta\n1,000.5\ta\n3,000\tb\n900\tb\n")
    np.testing.assert_allclose(model.predict_proba(save("x\ty\n1,234\ta\n")), expected[:1])


def test_one_row_of_words_is_not_a_header(trained, save, examples):
    model, expected = trained((examples / "play-tennis.csv").read_text())
    np.testing.assert_allclose(model.predict_proba(save("Sunny,Hot,High,Weak\n")), expected[:1])


@pytest.mark.parametrize("content", ["x\n1\n\n8\n\n", 'x\n1\n""\n8\n', "x,z\n1,p\n,\n8,q\n"])
def test_a_blank_row_gets_the_prior(trained, save, content):
    model, expected = trained("x,y\n1,a\n2,a\n3,a\n8,b\n9,b\n")
    found = model.predict_proba(save(content))
    np.testing.assert_allclose(found, [expected[0], [0.6, 0.4], expected[3]])


def test_marks_of_a_blank_are_remembered(naivete, save):
    save("x,y\n1,a\n2,a\n-999,a\n8,b\n9,b\n")
    naivete("train", "data.csv", "--missing=-999", "--plain", "-o", "m")
    np.testing.assert_allclose(load("m").predict_proba(save("x\n-999\n")), [[0.6, 0.4]])


def test_labels_match_in_another_spelling(naivete, save):
    save("x,y\n1,yes\n2,no\n")
    naivete("train", "data.csv", "--plain", "-o", "m")
    naivete("update", "m", save("Y,x\n YES ,1\nNo,3\n"))
    assert list(load("m").classes_) == ["no", "yes"]


def test_a_missing_column_is_named(naivete, save, examples):
    naivete("train", examples / "play-tennis.csv", "--plain", "-o", "m")
    save("Outlook,Temp,Humidity,Wind\nSunny,Hot,High,Weak\n")
    message = naivete("predict", "m", "data.csv", code=2).err
    assert "needs: 'Temperature'. The nearest name is 'Temp'" in message


def test_an_extra_column_in_front_cannot_shift_the_others(trained, save):
    named, _ = trained("1.5,2.5,a\n5.5,6.5,b\n2.5,2.5,a\n6.5,7.5,b\n")
    unnamed = NaiveBayes(tune=False).fit(np.array([[1, 2], [2, 3], [5, 6], [7, 9]]), list("aabb"))
    for model in (named, unnamed):
        assert list(model.predict(save("1.5,2.5,unknown\n5.5,6.5,?\n"))) == ["a", "b"]
        with pytest.raises(InputError, match="Remove the extra columns"):
            model.predict(save("100,1.5,2.5\n101,5.5,6.5\n"))
    with pytest.raises(InputError, match="Remove the extra columns"):
        unnamed.predict(save("id,p,q\n100,1.5,2.5\n101,5.5,6.5\n"))


def test_names_that_look_like_patterns(trained, save):
    content = "^a.*$,*,y\n1,red,a\n2,red,a\n8,blue,b\n9,blue,b\n"
    model, _ = trained(content)
    assert model.kinds_ == {"^a.*$": "gaussian", "*": "categorical"}
    assert read_table(save(content)).row(0) == (1, "red", "a")


@pytest.mark.parametrize("row", [*ROWS, "-999;1;10001;DE;1 Feb 2024;a"])
def test_a_question_is_read_as_a_file_is(naivete, save, row):
    naivete("train", save(HEADER + "\n".join(ROWS)), "--missing=-999", "-o", "m")
    words = map("=".join, zip(HEADER.strip().split(";"), row.split(";")))
    assert naivete("predict", "m", *words).out == naivete("predict", "m", save(HEADER + row)).out


def test_a_question_in_doubt_takes_an_option(naivete, save):
    naivete("train", save("x,y\n1,a\n2,a\n900,b\n1300,b\n"), "-o", "m")
    assert "--decimal" in naivete("predict", "m", "x=1,234", code=2).err
    assert "\nb," in naivete("predict", "m", "x=1,234", "--decimal", ".").out


@pytest.mark.parametrize("line", ["{label}\t{text}\n", "{text}\t{label}\n"])
@pytest.mark.parametrize("label", ["spam", "news"])
@pytest.mark.parametrize("source", ["folder", "list"])
def test_any_text_model_learns_a_labelled_line(naivete, save, source, label, line):
    texts = {"spam": "win cash now", "ham": "see you at lunch"}
    if source == "list":
        NaiveBayes(columns="text").fit(list(texts.values()), list(texts)).save("m")
    else:
        for name, text in texts.items():
            save(text, f"mail/{name}/1.txt")
        naivete("train", "mail", "-o", "m")
    naivete("update", "m", save(line.format(label=label, text="free prize today")))
    assert set(load("m").classes_) == {"ham", "spam", label}
    assert f"\n{label}," in naivete("predict", "m", "data.csv").out
    naivete("update", "m", "data.csv", "--forget")
    assert list(load("m").class_count_) == [1, 1]


@pytest.mark.parametrize("option", [{"sep": ","}, {"header": 0}, {"skip": "1"}])
def test_options_in_the_manner_of_pandas_are_refused(save, option):
    with pytest.raises(InputError, match=next(iter(option))):
        read_table(save("x,y\np,q\n"), **option)
