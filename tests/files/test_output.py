import os
import subprocess
import sys
from datetime import timedelta

import polars as pl
import pytest

READERS = {
    "csv": pl.read_csv,
    "tsv": lambda path: pl.read_csv(path, separator="\t"),
    "parquet": pl.read_parquet,
    "jsonl": pl.read_ndjson,
}


@pytest.fixture
def predict(naivete, save):
    naivete("train", save("x,y\n1,-1\n2,-1\n8,2\n9,2\n", "training.csv"), "--plain", "-o", "m")
    return lambda *words, code=0: naivete(
        "predict", "m", "data.csv", "--keep", "id", *words, code=code
    )


def many_rows(n_rows):
    return "id,x\n" + "".join(f"r{n},{9 if n % 3 else 1}\n" for n in range(n_rows))


@pytest.mark.parametrize("extension", READERS)
def test_one_row_for_each_row_in_order(predict, save, small_blocks, extension):
    save(many_rows(900))
    predict("-o", f"out.{extension}")
    table = READERS[extension](f"out.{extension}")
    assert table.columns == ["id", "prediction", "p_-1", "p_2"]
    assert table["id", "prediction"].rows() == [(f"r{n}", 2 if n % 3 else -1) for n in range(900)]


def test_formulas_stay_text_and_numbers_stay_numbers(predict, save):
    cells = ["=1+1", "@SUM(A1)", "+cmd", "-2+3", "-2.5", "-1e-5", "007"]
    save("id,x\n" + "".join(f"{cell},1\n" for cell in cells))
    kept = [line.split(",")[0] for line in predict().out.splitlines()[1:]]
    assert kept == ["'" + cell for cell in cells[:4]] + cells[4:]
    predict("-o", "out.jsonl")
    assert pl.read_ndjson("out.jsonl")["id"].to_list() == cells


@pytest.mark.parametrize(
    ("cell", "written"), [([1], "[1]"), (b"\x01", "01"), (timedelta(hours=1), "PT1H")]
)
def test_any_parquet_column_can_be_kept(predict, cell, written):
    pl.DataFrame({"id": [cell], "x": [1]}).write_parquet("data.csv")
    assert f"\n{written},-1," in predict().out
    predict("-o", "out.jsonl")


@pytest.mark.parametrize("extension", READERS)
def test_a_late_fault_leaves_the_old_output(predict, save, small_blocks, extension):
    save(many_rows(900) + "last,many\n")
    old = save("old", f"out.{extension}")
    before = sorted(os.listdir())
    assert "line 902" in predict("-o", old, code=2).err
    assert (old.read_text(), sorted(os.listdir())) == ("old", before)


@pytest.mark.parametrize(
    ("output", "cause"),
    [("data.csv", "also an input"), ("out.xlsx", ".parquet"), ("no/out.csv", "no/out.csv")],
)
def test_bad_destinations(predict, save, output, cause):
    data = save(many_rows(3))
    assert cause in predict("-o", output, code=2).err
    assert data.read_text() == many_rows(3)


def test_piping_into_head_is_quiet(predict, save):
    command = [sys.executable, "-m", "naivete", "predict", "m", "-", "--keep", "id"]
    with open(save(many_rows(50_000))) as rows:
        pipes = {"stdin": rows, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, **pipes) as process:
            assert process.stdout.readline().startswith(b"id,prediction")
            process.stdout.close()
            said = process.stderr.read().decode().splitlines()
    assert process.returncode == 0
    assert [line for line in said if not line.startswith("Read ")] == []
