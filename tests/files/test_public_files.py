import json

import polars as pl
import pytest

from naivete import load, read_table

NAMES = [
    "iris.data",
    "house-votes-84.data",
    "ecoli.data",
    "winequality-red.csv",
    "credit.a.arff",
    "penguins.csv",
    "telco-churn.sample.csv",
]


@pytest.fixture(scope="module")
def expected(shared):
    facts = json.loads((shared / "files" / "expected.json").read_text())
    assert sorted(facts) == sorted(NAMES)
    return facts


def named(column):
    return f"column_{column + 1}" if isinstance(column, int) else column


@pytest.mark.parametrize("name", NAMES)
def test_reads_as_expected(shared, expected, name):
    facts, table = expected[name], read_table(shared / "files" / name)
    assert table.shape == (facts["rows"], facts["columns"])
    assert (table.columns[0] != "column_1") == facts["header"]
    assert table[named(facts["target"])].n_unique() == facts["classes"]
    assert sum(table.null_count().row(0)) == facts["missing_cells"]
    assert all(table[named(column)].dtype.is_numeric() for column in facts["numeric"])
    assert all(table[named(column)].dtype == pl.String for column in facts["categorical"])


@pytest.mark.parametrize("name", NAMES)
def test_trains_with_only_a_target(naivete, shared, expected, name):
    facts = expected[name]
    said = naivete("train", shared / "files" / name, "--target", named(facts["target"]), "-o", "m")
    model = load("m")
    assert f"{facts['rows']:,} rows, {facts['classes']} classes" in said.err
    for column in set(facts["numeric"]) - set(facts["either_type_acceptable"]):
        assert model.kinds_[named(column)] not in ("categorical", "ignore")
    assert all(model.kinds_[named(column)] == "ignore" for column in facts["id_columns"])


def test_wrestlers(naivete, shared):
    naivete("train", shared / "files" / "wrestlers.txt", "--textbook", "-o", "w.nb")
    assert "\nWrestler," in naivete("predict", "w.nb", "Height=170", "Weight=65").out


def test_real_messages_with_stray_quotes(shared, save):
    table = pl.read_parquet(shared / "text" / "sms_spam.parquet")
    texts = table["text"].str.replace_all(r"\s+", " ").str.strip_chars()
    rows = [(str(c), t) for c, t in zip(table["target"], texts) if t and t[0] + t[-1] != '""']
    found = read_table(save("".join(f"{label}\t{text}\n" for label, text in rows)))
    assert [(str(label), text) for label, text in found.rows()] == rows
