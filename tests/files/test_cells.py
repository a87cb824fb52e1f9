"""What written cells mean."""

from datetime import date, datetime

import pytest

from naivete import load


@pytest.fixture
def column(read):
    def column(cells, **options):
        return read("x\ty\n" + "".join(f"{cell}\ta\n" for cell in cells.split("|")), **options)["x"]

    return column


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("1| |?|NA|N/A|NaN|null|2.5", [1, *[None] * 6, 2.5]),
        ("None|Gold|null", ["None", "Gold", None]),
        ("US|NA|DE", ["US", "NA", "DE"]),
        ("EMEA|NA|APAC", ["EMEA", "NA", "APAC"]),
        ("M|NA|F", ["M", None, "F"]),
        ("$1,234.50|($5.00)|-$3", [1234.5, -5, -3]),
        ("1.234,5|1 000|−2,5", [1234.5, 1000, -2.5]),
        ("5%|12.5 %", [5, 12.5]),
        ("5 kg|6 kg|7 kg", [5, 6, 7]),
        ("5A|6A|7A", ["5A", "6A", "7A"]),
        ("00501|10001", ["00501", "10001"]),
        ("+4930123456|+4420123456", ["+4930123456", "+4420123456"]),
        ("9007199254740993|1", [9007199254740993, 1]),
        ("9907199254740993123|9907199254740993124", ["9907199254740993123", "9907199254740993124"]),
        ("1.2.10|2.1.12", ["1.2.10", "2.1.12"]),
        ("Rome|Rome|ROME| rome |Rome.|Ｒｏｍｅ", ["Rome"] * 6),
        ("AA|Aa|aa", ["AA", "Aa", "aa"]),
        ("13.02.24|03.04.24", [date(2024, 2, 13), date(2024, 4, 3)]),
        ("01.13.2024|03.04.2024", [date(2024, 1, 13), date(2024, 3, 4)]),
        ("5 Jan 2024|January 5th, 2024|05-Jan-24|05JAN2024|2024/1/5", [date(2024, 1, 5)] * 5),
        ("0001-01-01|1969-07-20", [date(1, 1, 1), date(1969, 7, 20)]),
        (
            "2024-01-05T22:00:00+02:00|Fri Jan  5 22:00:00 2024|5 Jan 2024 10:00 PM EST",
            [datetime(2024, 1, 5, 22)] * 3,
        ),
    ],
)
def test_cells(column, cells, values):
    assert column(cells) == values


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        ("1,234|2,345", {"decimal": ","}, [1.234, 2.345]),
        ("1,234|2,345", {"decimal": "."}, [1234, 2345]),
        ("01/02/2024", {"dates": "month-first"}, [date(2024, 1, 2)]),
        ("24-01-05", {"dates": "year-first"}, [date(2024, 1, 5)]),
        ("20240105", {"columns": {"x": "date"}}, [date(2024, 1, 5)]),
        ("-999|-999.0|1.5", {"missing": -999}, [None, None, 1.5]),
        ("US|NA", {"missing": "NA"}, ["US", None]),
        ("Na|NA|Cl", {"not_missing": "NA", "exact_case": True}, ["Na", "NA", "Cl"]),
    ],
)
def test_options(column, cells, options, values):
    assert column(cells, **options) == values


def test_one_column_settles_another(read):
    assert read("a;b\n1.234;1,5\n")["a"] == [1234]
    assert read("a,b\n01/02/2024,01/13/2024\n")["a"] == [date(2024, 1, 2)]


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
def test_numbers_that_json_has_typed_keep_their_value(read, options):
    table = read('[{"a":"1,5","b":1.234,"c":"1.234"}]', **options)
    assert table == {"a": [1.5], "b": [1.234], "c": [1234]}


def test_arff_declares_what_is_a_value(read):
    assert read("@relation r\n@attribute c {low,NA}\n@data\nNA\n?\n") == {"c": ["NA", None]}


@pytest.mark.parametrize(
    "labels",
    [
        [1, 2],
        [1.0, 2.0],
        ["no", "yes"],
        ["01", "02"],
        ["False", "True"],
        ["1.1", "1.10"],
        ["1E5", "2E5"],
    ],
)
def test_labels_come_back_as_written(naivete, save, labels):
    save("x,y\n" + "".join(f"{n},{labels[n % 2]}\n" for n in range(6)))
    naivete("train", "data.csv", "--target", "y", "--plain", "-o", "m")
    assert repr(load("m").classes_.tolist()) == repr(labels)


def test_it_says_what_it_decided(naivete, save):
    save(
        "Sales\n\nn;on;to;y\n1,5;13/01/2024;NA;a\n;;;\n2,5;01/02/2024;US;b\n3;;us;\n4;;US;b\n4;;DE;b\n"
    )
    said = naivete("train", "data.csv", "--plain", "-o", "m").err
    for decision in (
        "semicolon-separated, 1 title line skipped, header on line 3, decimal comma, dates "
        "day-first",
        "Left out 1 empty row",
        "Left out 1 row with no label",
        "Target: 'y'",
        "read 'us' as 'US'",
        "date: 'on'",
    ):
        assert decision in said
