"""Archives, the folders that engines write, and other classifiers' formats."""

import bz2
import gzip
import io
import lzma
import os
import subprocess
import sys
import tarfile
import zipfile
from datetime import datetime
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from naivete import InputError, NaiveBayes, read_table
from naivete.files import decoding, documents, stored

TABLE = pl.DataFrame(
    {
        "x": [1.5, 2.5, 3.5, 4.5],
        "y": list("abab"),
        "year": [2023, 2023, 2024, 2024],
        "town": ["São Paulo", "a/b", None, "007"],
    }
)
CSV = TABLE.write_csv().encode()


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, own in files.items():
            archive.writestr(name, own)
    return content.getvalue()


def as_parquet(frame):
    frame.write_parquet(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [CSV, as_parquet(TABLE), TABLE.write_ndjson().encode()],
    ids=["csv", "parquet", "jsonl"],
)
@pytest.mark.parametrize(
    "pack",
    [
        gzip.compress,
        bz2.compress,
        lzma.compress,
        lambda own: zipped({"d/data": own, "d/readme": "hi", "__MACOSX/._data": ""}),
    ],
    ids=["gzip", "bz2", "xz", "zip"],
)
def test_a_packed_table(save, content, pack):
    assert read_table(save(pack(content))).fill_null("").rows() == TABLE.fill_null("").rows()


def test_a_zip_of_class_folders(save):
    content = zipped({"top/pos/1.txt": "good", "top/neg/1.txt": "bad", "top/README": "notes"})
    assert read_table(save(content))["text", "label"].rows() == [("bad", "neg"), ("good", "pos")]


def test_archives_that_are_refused(save):
    with pytest.raises(InputError, match="several tables: 'test.csv', 'train.csv'"):
        read_table(save(zipped({"train.csv": CSV, "test.csv": CSV})))
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:bz2") as archive:
        archive.add(save(CSV), "data.csv")
    with pytest.raises(InputError, match="tar archive. Unpack"):
        read_table(save(content.getvalue()))


@pytest.mark.parametrize(
    "content",
    [
        bz2.compress(b"z" * 2**23),
        zipped({"a.csv": "z" * 2**23}),
        zipped({"a/1": "z" * 2**23, "b/1": "x"}),
        lzma.compress(b"PAR1" + bytes(2**23)),
    ],
    ids=["line", "member", "document", "parquet"],
)
def test_a_small_archive_of_a_huge_file_meets_the_limits(save, monkeypatch, small_blocks, content):
    for module in (decoding, documents):
        monkeypatch.setattr(module, "LONGEST_ROW", 2**19)
    monkeypatch.setattr(stored, "_FREE_GROWTH", 2**19)
    with pytest.raises(InputError, match="limit"):
        read_table(save(content))


@pytest.mark.parametrize("form", ["parquet", "csv", "json"])
def test_hive_partitions(tmp_path, form):
    for (year, town), part in TABLE.group_by("year", "town"):
        town = {None: "__HIVE_DEFAULT_PARTITION__", "a/b": "a%2Fb"}.get(town, town)
        (folder := tmp_path / "data" / f"year={year}" / f"town={town}").mkdir(parents=True)
        write = getattr(part.drop("year", "town"), f"write_{form}".replace("json", "ndjson"))
        write(folder / f"part-00000.{form}")
    (tmp_path / "data" / "_SUCCESS").touch()
    for source in (tmp_path / "data", f"{tmp_path}/data/**/*.{form}"):
        assert read_table(source).sort("x").equals(TABLE)
    assert NaiveBayes(tune=False).fit(tmp_path / "data").classes_.tolist() == ["a", "b"]


def test_dasks_index_is_no_column(tmp_path):
    dd.from_pandas(TABLE.to_pandas(), npartitions=2).to_parquet(tmp_path / "data")
    assert read_table(tmp_path / "data").equals(TABLE)


def test_sparks_json_parts_leave_out_nulls_and_may_be_empty(save, tmp_path):
    for name, content in {
        "part-00000-ab.json": '{"y":"a"}\n',
        "part-00001-ab.json": "",
        "part-00002-ab.json": '{"x":2,"y":"b"}\n',
        "_SUCCESS": "",
        "_committed_1": "{}",
    }.items():
        save(content, f"data/{name}")
    assert read_table(tmp_path / "data").to_dicts() == [{"y": "a", "x": None}, {"y": "b", "x": 2}]


def test_a_delta_table_is_refused_by_name(save, tmp_path):
    for name in ("part-1.parquet", "part-2.parquet", "_delta_log/0.json"):
        save(as_parquet(TABLE), f"data/{name}")
    for source in (tmp_path / "data", f"{tmp_path}/data/*.parquet"):
        with pytest.raises(InputError, match="Delta Lake"):
            read_table(source)


def test_a_fixed_offset_and_decimal_categories(tmp_path):
    times = pa.table(
        {
            "t": pa.array(
                [datetime(2024, 1, 1, 3), datetime(2024, 1, 1, 20)], pa.timestamp("us", "+05:30")
            )
        }
    )
    pq.write_table(times, path := tmp_path / "times.parquet")
    local = [datetime(2024, 1, 1, 8, 30), datetime(2024, 1, 2, 1, 30)]
    assert read_table(path)["t"].to_list() == local
    model = NaiveBayes(tune=False).fit(times, [0, 1])
    assert model.predict_proba(path) == pytest.approx(model.predict_proba({"t": local}))
    prices = {"price": [Decimal("1.10"), Decimal("2.30")]}
    model = NaiveBayes(tune=False, columns="categorical").fit(pl.DataFrame(prices), [0, 1])
    for rows in (pd.DataFrame(prices), np.float32([[1.1], [2.3]])):
        assert model.predict_proba(rows) == pytest.approx(model.predict_proba(pl.DataFrame(prices)))


def test_fasttext(read, save):
    lines = '__label__2 great, "really"\n\n__label__1\tawful\nfine __label__2\nno label\n'
    assert read(lines) == {
        "label": ["2", "1", "2", None],
        "text": ['great, "really"', "awful", "fine", "no label"],
    }
    with pytest.raises(InputError, match="line 2: .*several labels.*one-versus-rest"):
        read("__label__a x\n__label__a __label__b y\n")


def test_libsvm(read, tmp_path):
    X, y = sparse.random(50, 8, 0.4, "csr", random_state=0), np.resize([1, -1], 50)
    dump_svmlight_file(X, y, str(path := tmp_path / "a.svm"), zero_based=False, comment="made up")
    assert read_table(path).drop("label").to_numpy() == pytest.approx(X.toarray())
    model = NaiveBayes(tune=False).fit(path)
    (tmp_path / "short").write_text("+1 2:0.5\n")
    assert model.classes_.tolist() == [-1, 1]
    assert model.predict_proba(tmp_path / "short") == pytest.approx(
        model.predict_proba([[0, 0.5, *[0] * 6]])
    )
    for content, message in [
        ("1 1:2\n1,3 1:2 2:1\n", "line 2: .*one-versus-rest"),
        ("1 1:2 9999999:1\n", "limit"),
        ("1 1:2\n" * 30 + "1 a:b\n", "line 31"),
    ]:
        with pytest.raises(InputError, match=message):
            read(content)


@pytest.mark.parametrize(
    "y",
    [
        [["a", "b"], ["a"]],
        [{"a"}, {"b"}],
        np.eye(2),
        pl.Series([["a", "b"], ["a"]]),
        pd.Series([["a"], ["a", "b"]]),
    ],
)
def test_several_labels_in_python(y):
    with pytest.raises(InputError, match="several labels.*one-versus-rest"):
        NaiveBayes().fit([[1], [2]], y)


def test_several_labels_in_json(save):
    with pytest.raises(InputError, match="several labels.*one-versus-rest"):
        NaiveBayes().fit(save('{"x":1,"label":["a","b"]}\n{"x":2,"label":["a"]}\n'))


def test_writing_to_standard_output_appends(tmp_path, examples):
    NaiveBayes().fit(examples / "iris.csv").save(tmp_path / "m.nb")
    (log := tmp_path / "log.txt").write_text("earlier\n")
    with log.open("a") as appending:
        command = [
            sys.executable,
            "-m",
            "naivete",
            "export",
            tmp_path / "m.nb",
            "--js",
            "-o",
            "/dev/stdout",
        ]
        subprocess.run(command, stdout=appending, check=True)
    assert log.read_text().startswith("earlier\n// A Naive Bayes model")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_saving_over_a_file_keeps_its_owner(tmp_path):
    (path := tmp_path / "m.nb").touch()
    os.chown(path, 1234, 4321)
    NaiveBayes().fit([[1], [2]], [0, 1]).save(path)
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 4321)
