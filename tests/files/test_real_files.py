"""The quirks of files from public projects, survey tools and spreadsheets."""

import pytest
import xlsxwriter

from naivete import InputError, NaiveBayes, read_table

ROWS = "".join(
    f"{20 + n},{'red' if n % 3 else 'blue'},{'yes' if n % 2 else 'no'}\n" for n in range(12)
)


@pytest.mark.parametrize("header", ["v1,v2,,,\n", ""])
@pytest.mark.parametrize("at", [20, 300])
def test_a_row_that_spills_into_unnamed_columns(save, header, at):
    lines = [f"{'spam' if n % 4 else 'ham'},some more words {n},,,\n" for n in range(300)]
    lines.insert(at, "ham,well, if you, say so, then\n")
    path = save(header + "".join(lines))
    assert read_table(path).shape == (301, 5)
    for model in (
        NaiveBayes().fit(path),
        NaiveBayes().fit(read_table(path), read_table(path).columns[0]),
    ):
        assert list(model.kinds_.values()) == ["text", "ignore", "ignore", "ignore"]
    assert read_table(save(header + "".join(lines[:10]))).width == 2


def test_a_note_beside_a_late_row_of_a_sheet(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([["x", "y"], *([n / 7, "ab"[n % 2]] for n in range(400))]):
            sheet.write_row(row, 0, cells)
        sheet.write("E351", "check this")
    model = NaiveBayes(tune=False).fit(path)
    assert model.class_count_.tolist() == [200, 200]
    assert [name for name, kind in model.kinds_.items() if kind != "ignore"] == ["x"]


@pytest.mark.parametrize(
    "annotations",
    [
        "How old are you?,What is your favourite colour?,Would you buy it?\n",
        "Age,Your colour of choice,Buy?\n"
        '"{""ImportId"":""Q1""}","{""ImportId"":""Q2""}","{""ImportId"":""Q3""}"\n',
        "continuous,discrete,discrete\n,,class\n",
        "c,red blue,d\n,,class\n",
        "years,,\n",
        "-,-,-\n",
        "---,------,---\n",
    ],
)
def test_rows_under_the_header(naivete, read, annotations):
    clean = read("age,colour,buys\n" + ROWS)
    assert read("age,colour,buys\n" + annotations + ROWS) == clean
    assert (
        "---" in annotations
        or "under the header skipped" in naivete("train", "data.csv", "-o", "m").err
    )


def test_a_survey_without_numbers_and_a_first_row_of_rare_values(read):
    rows = "".join(line.partition(",")[2] + "\n" for line in ROWS.split())
    assert read("Q1,Q2\nWhich colour?,Would you buy it?\n" + rows) == read("Q1,Q2\n" + rows)
    assert read("Q1,Q2\ngreen,maybe\n" + rows)["Q1"][0] == "green"


def test_oranges_roles_are_followed(save):
    model = NaiveBayes().fit(save("age,colour,buys\nc,d,d\n,class,meta\n" + ROWS))
    assert model.classes_.tolist() == ["blue", "red"] and model.kinds_["buys"] == "ignore"


@pytest.mark.parametrize("n_values", [4, 300])
@pytest.mark.parametrize("error", ["#####", "#DIV/0!"])
def test_a_spreadsheets_errors_never_make_numbers_categories(read, n_values, error):
    content = "x,y\n" + "".join(
        f"{error if n % 100 == 50 else n % n_values},a\n" for n in range(400)
    )
    with pytest.raises(InputError, match="line 52: .*--missing"):
        read(content)
    assert read(content, missing=error)["x"][49:51] == [49 % n_values, None]


def test_several_choices_are_no_decimals(read):
    content = 'picks,y\n"1,3",a\n2,b\n"1,2",a\n'
    with pytest.raises(InputError, match="line 2: .*list of choices"):
        read(content)
    assert read(content, decimal=",")["picks"] == [1.3, 2, 1.2]
    assert read(content + '"1,2,3",b\n')["picks"] == ["1,3", "2", "1,2", "1,2,3"]


@pytest.mark.parametrize(
    ("encoding", "cells"),
    [
        ("gbk", ["北京市", "上海市", "天气很好"]),
        ("shift_jis", ["東京都", "おおさか", "ありがとう"]),
        ("cp1251", ["Москва", "Санкт-Петербург", "хорошо"]),
    ],
)
def test_other_alphabets(read, encoding, cells):
    assert read(("x,y\n" + "".join(f"{cell},a\n" for cell in cells)).encode(encoding))["x"] == cells


def test_a_last_column_of_home_towns_is_not_the_target(naivete, save):
    save(
        "won,town\n"
        + "".join(f"{n % 2},{'' if n % 5 < 2 else f'town{n % 221}'}\n" for n in range(600))
    )
    assert "Which column holds the labels" in naivete("train", "data.csv", "-o", "m", code=2).err
