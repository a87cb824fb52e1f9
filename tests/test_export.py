"""SQL on three real engines, and ONNX under ONNX Runtime, equal Python."""

import glob
import os
import shutil
import sqlite3
import subprocess
import tempfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import duckdb
import numpy as np
import onnx
import onnxruntime
import polars as pl
import psycopg
import pytest
from family_tables import KINDS, fine_table, model_of, online_model, rows_of, table
from hypothesis import given, settings
from hypothesis import strategies as st

from naivete import InputError, NaiveBayes
from naivete.terms.lookup import Lookup

pytestmark = pytest.mark.filterwarnings("ignore:.*unseen cell")
TYPES = {
    pl.Float32: "REAL",
    pl.Date: "DATE",
    pl.Time: "TIME",
    pl.Duration: "INTERVAL",
    pl.String: "TEXT",
    pl.Int64: "BIGINT",
    pl.Boolean: "BOOLEAN",
    pl.Datetime: "TIMESTAMP",
}


@pytest.fixture(scope="module")
def postgres(lacking):
    """A server of our own, on a socket in a temporary folder."""
    initdb = shutil.which("initdb") or max(
        glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=""
    )
    if not initdb:
        lacking("PostgreSQL's server is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *words):
            command = [Path(initdb).with_name(program), "-D", f"{folder}/data", *words]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "tester", "-E", "UTF8", "--locale", "C", "--no-sync")
        run("pg_ctl", "-o", f"-k {folder} -h '' -F -c jit=off", "start")
        try:
            with psycopg.connect(
                host=folder,
                user="tester",
                dbname="postgres",
                autocommit=True,
                prepare_threshold=None,
            ) as c:
                yield c
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(params=["sqlite", "duckdb", "postgres", "onnx"])
def exported(request):
    """A function of a model and rows, which gives their labels and probabilities."""
    dialect = request.param
    if dialect == "onnx":
        return with_onnx
    database = (
        request.getfixturevalue("postgres")
        if dialect == "postgres"
        else {"sqlite": sqlite3, "duckdb": duckdb}[dialect].connect(":memory:")
    )

    def with_sql(model, rows, **reasons):
        query = model.to_sql("my table", dialect, keep=["n"], **reasons)
        rows = rows.with_columns(n=pl.int_range(len(rows)))
        quoted = ['"' + name.replace('"', '""') + '"' for name in rows.columns]
        types = [TYPES.get(dtype.base_type(), "DOUBLE PRECISION") for dtype in rows.dtypes]
        types = [
            "TIMESTAMPTZ" if getattr(dtype, "time_zone", None) else own
            for dtype, own in zip(rows.dtypes, types)
        ]
        database.execute('DROP TABLE IF EXISTS "my table"')
        database.execute(
            f'CREATE TABLE "my table" ({", ".join(map(" ".join, zip(quoted, types)))})'
        )
        if dialect == "duckdb":
            database.from_arrow(rows.to_arrow()).insert_into('"my table"')
        else:
            marks = ", ".join(["?" if dialect == "sqlite" else "%s"] * rows.width)
            cells = rows.with_columns(
                pl.col(pl.Date, pl.Time).cast(pl.String),
                pl.selectors.datetime().dt.to_string("iso"),
            ).rows()
            database.cursor().executemany(f'INSERT INTO "my table" VALUES ({marks})', cells)
        cursor = database.execute(query)
        names = ["n", "prediction", *(f"p_{label}" for label in model.classes_)]
        if reasons:
            return np.array(sorted(cursor.fetchall()), object)[:, len(names) :].T
        assert [column[0] for column in cursor.description] == names
        _, labels, *probabilities = zip(*sorted(cursor.fetchall()))
        return labels, np.transpose(probabilities)

    return with_sql


def with_onnx(model, rows):
    graph = model.to_onnx()
    onnx.checker.check_model(graph, full_check=True)
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    inputs = {
        one.name: rows[one.name].fill_null("")
        if "string" in one.type
        else rows[one.name].cast(float)
        for one in session.get_inputs()
    }
    return session.run(None, {name: cells.to_numpy()[:, None] for name, cells in inputs.items()})


def awkward(model, rows):
    """The rows, and again with blanks, unseen values, far outliers and values on bin edges."""
    random, columns = np.random.default_rng(0), []
    edges = {name: [] for name in rows.columns}
    for term in model._model.terms():
        for feature, axis in zip(term.features, term.axes if isinstance(term, Lookup) else ()):
            if isinstance(axis, np.ndarray):
                edges[model._model.plan.schema.columns[feature]] += axis.tolist()
    for cells in rows:
        kind = model.kinds_.get(cells.name)
        odd = {"gaussian": [1e6, -1e17, 1e140], "histogram": [-1e17, *edges[cells.name]]}.get(kind)
        if odd:
            cells = cells.cast(float)
        odd = odd or (["never seen"] if cells.dtype == pl.String else [None])
        at = np.flatnonzero(random.random(len(rows)) < (0.5 if len(odd) > 3 else 1 / rows.width))
        changed = cells.clone().scatter(
            at, [odd[i] for i in random.integers(len(odd), size=len(at))]
        )
        blanked = changed.scatter(np.flatnonzero(random.random(len(rows)) < 0.5 / rows.width), None)
        columns.append(pl.concat([cells, blanked, cells.clear(1)]))
    return pl.DataFrame(columns)


def assert_equal(exported, model, rows):
    rows = awkward(model, rows)
    labels, probabilities = exported(model, rows)
    expected = model.predict_proba(rows)
    assert abs(probabilities - expected).max() < 1e-9
    clear = np.diff(np.sort(expected)[:, -2:])[:, 0] > 1e-6
    assert np.array(labels)[clear].tolist() == model.predict(rows)[clear].tolist()


@pytest.mark.parametrize(
    "settings",
    [
        {"tune": False, "costs": {("one", "two"): 4}},
        {"tune": False, "alpha": 0, "priors": {"one": 0, "two": 0.3, "three": 0.7}},
        {},
    ],
)
def test_every_kind(exported, settings):
    kinds = KINDS | {"text": "ignore"} | ({"date": "ignore"} if exported is with_onnx else {})
    n_rows = 25 if "alpha" in settings else 1500
    model = NaiveBayes(columns=kinds, **settings).fit(table(n_rows), "label")
    assert_equal(exported, model, table(200, seed=1))


@pytest.mark.parametrize(
    "name", ["adult", "anneal", "car", "letter", "penguins", "segment", "sonar", "titanic"]
)
@pytest.mark.parametrize("tune", [False, True])
def test_public_tables(exported, shared, name, tune):
    rows = pl.read_parquet(shared / f"tables/{name}.parquet").drop("fold")
    rows = rows.sample(min(len(rows), 4000), shuffle=True, seed=0)
    assert_equal(exported, NaiveBayes(tune=tune).fit(rows, "target"), rows[:100])


def test_trees(exported):
    rows = fine_table(1700).drop(["day"] if exported is with_onnx else [])
    model = NaiveBayes().fit(rows[:1500], "label").partial_fit(rows[1500:], "label")
    assert model._model.plan.families[-1].name == "trees"
    assert_equal(exported, model, rows[:100])


def test_quotes_and_other_types_stay_data(exported):
    rows = pl.DataFrame(
        {
            "a \"b'; --": ["it's", 'say "x"', "back\\slash", "'); DROP TABLE t; --", "é%?"] * 4,
            "x0": [1, 2, 2, 3] * 5,
            "label": [True, False, None, True] * 5,
            "y": ["o'k", 'n"o', 'n"o'] * 6 + ["o'k"] * 2,
        }
    )
    assert_equal(exported, NaiveBayes(columns={"x0": "categorical"}).fit(rows, "y"), rows)


def test_far_out_between_equal_variances(exported):
    rows = pl.DataFrame({"x": [0.0, 2, 4, 6]})
    assert_equal(
        exported, NaiveBayes().fit(rows, [1, 1, 2, 2]), pl.DataFrame({"x": [1e17, -1e17, 3.1]})
    )


def test_unnamed_numbers_are_one_onnx_input():
    X, y = table(300, blanks=0).select("x", "y", "z").to_numpy(), np.arange(300) % 2
    model = NaiveBayes().fit(X, y)
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    assert np.allclose(session.run(["probabilities"], {"X": X})[0], model.predict_proba(X))


def test_what_cannot_be_expressed_is_refused_by_name():
    model = NaiveBayes(columns={"text": "text"}).fit(rows_of("text", 20), "label")
    for export in (model.to_sql, model.to_onnx):
        with pytest.raises(InputError, match="Column 'text' is text"):
            export()
    with pytest.raises(InputError, match="Column 'date' is date, which ONNX"):
        NaiveBayes().fit(rows_of("date", 20), "label").to_onnx()


def test_the_command(naivete, examples):
    naivete("train", examples / "iris.csv", "-o", "m.nb")
    query = naivete("export", "m.nb", "--sql", "duckdb", "--table", "iris", "--keep", "species").out
    database = duckdb.connect()
    database.read_csv(str(examples / "iris.csv")).create("iris")
    assert sum(row[0] == row[1] for row in database.execute(query).fetchall()) > 140
    naivete("export", "m.nb", "--onnx", "-o", "m.onnx")
    assert len(onnx.load("m.onnx").graph.input) == 4
    assert "'postgres'" in naivete("export", "m.nb", "--sql", "oracle", code=2).err


def test_duckdb_scores_a_csv_file_as_it_is(tmp_path):
    path = tmp_path / "churn.2024.sample.csv"
    path.write_text("partner,paid,y\nYes,1.5,a\nYes, ,a\nNo,2.5,a\nNo,7.5,b\nNo,9,b\n")
    model = NaiveBayes().fit(path, "y")
    scored = duckdb.sql(model.to_sql(str(path), "duckdb")).pl()
    np.testing.assert_allclose(scored[:, 1:], model.predict_proba(path), atol=1e-9)


@pytest.mark.parametrize("exported", ["sqlite", "duckdb", "postgres"], indirect=True)
def test_numbers_may_be_text_with_blanks(exported):
    model = NaiveBayes().fit({"x": [1, 2, 3, 7, 9]}, list("aaabb"))
    rows = pl.DataFrame({"x": ["4.5", " ", "", None]})
    np.testing.assert_allclose(exported(model, rows)[1], model.predict_proba(rows), atol=1e-9)


def assert_same_reasons(exported, model, rows, toward=None):
    if exported is with_onnx:
        pytest.skip("ONNX gives no reasons")
    texts, sizes = model.explain(rows).reasons(3, toward)
    found = exported(model, rows, reasons=3, toward=toward)
    assert found[:3].tolist() == texts.tolist()
    assert found[3:].astype(float) == pytest.approx(
        sizes.clip(max=1e290), nan_ok=True, rel=1e-9, abs=1e-8
    )


@pytest.mark.parametrize("toward", [None, "two"])
@pytest.mark.parametrize("settings", [{}, {"tune": False}, {"tune": False, "alpha": 0}])
def test_reasons_of_every_kind(exported, settings, toward):
    training = table(20 if "alpha" in settings else 1500).drop("text")
    kinds = {name: kind for name, kind in KINDS.items() if name != "text"}
    model = NaiveBayes(columns=kinds, **settings).fit(training, "label")
    rows = pl.concat(
        [table(60, seed=1), table(20, seed=2, blanks=0.5), table(1, blanks=1)],
        how="vertical_relaxed",
    )
    rows = rows.with_columns(
        pl.col("z") * pl.Series(np.resize([1, 1, 1e-5, 1e6, -1e16], len(rows)))
    )
    assert_same_reasons(exported, model, rows.drop("text", "label"), toward)


def test_reasons_of_trees(exported):
    rows = fine_table(40, seed=1).drop("label")
    rows = pl.concat(
        [rows, rows[:5].with_columns(shop=pl.lit("new"), v=None)], how="vertical_relaxed"
    )
    assert_same_reasons(exported, model_of("trees"), rows)


@pytest.mark.parametrize("name", ["credit_scoring", "telco_churn", "penguins"])
def test_reasons_on_public_tables(exported, shared, name):
    rows = pl.read_parquet(shared / "tables" / f"{name}.parquet").drop("fold")
    assert_same_reasons(exported, NaiveBayes().fit(rows, "target"), rows[:150].drop("target"))


@pytest.mark.parametrize("costs", [None, {("one", "three"): 4}])
def test_a_cutoff(exported, costs):
    model = NaiveBayes(cutoff={"two": 0.05}, costs=costs).fit(rows_of("tuned", 1500), "label")
    rows = rows_of("tuned", 200, seed=1).drop("label")
    assert list(exported(model, rows)[0]) == model.predict(rows).tolist()


ENGINES = pytest.mark.parametrize("exported", ["sqlite", "duckdb", "postgres"], indirect=True)
MOMENTS = [datetime(2024, 1, 31, 23) + timedelta(hours=n * 1111) for n in range(6)]
# Each is a kind, some values, and the forms in which a table may hold them.
COLUMNS = {
    "words": ("categorical", ["été", "Österreich", "Straße", "ΟΔΟΣ", "Ltd", "007", "Hà Nội"]),
    "versions": ("categorical", ["1.10", "2", "0.1", "-3", "1e5"]),
    "integers": ("categorical", [0, 1, 2, 2**60 + 1]),
    "fractions": ("categorical", [0.1, 0.7, 1.0, 1e-5]),
    "flags": ("categorical", [True, False]),
    "clock": ("categorical", [time(9), time(17, 30)]),
    "days": ("categorical", [date(2024, 1, 2), date(2024, 3, 4)]),
    "numbers": ("gaussian", [0.1, 1 / 3, -2.0, 7.25, 1e-7]),
    "bins": ("histogram", [0.1, 0.3, 2.0, 5.0, 11.0]),
    "counts": ("poisson", [0, 1, 4, 9]),
    "yes": ("bernoulli", [True, False]),
    "times": ("date", MOMENTS),
    "zoned": ("date", pl.Series(MOMENTS).dt.replace_time_zone("America/Los_Angeles")),
    "waits": ("gaussian", [timedelta(seconds=90), timedelta(hours=30), timedelta(days=2)]),
}
RESPELLINGS = [
    lambda cells: cells,
    lambda cells: cells.cast(pl.String),
    lambda cells: cells.cast(pl.String).str.to_uppercase(),
    lambda cells: " " + cells.cast(pl.String).str.to_lowercase().str.normalize("NFD") + "\xa0",
    lambda cells: cells.cast(pl.Float64, strict=False),
    lambda cells: cells.cast(pl.Float32, strict=False),
    lambda cells: cells.cast(pl.Int64, strict=False),
]


@ENGINES
@pytest.mark.filterwarnings("ignore::naivete.errors.DataWarning")
@pytest.mark.parametrize("name", COLUMNS)
@settings(max_examples=12)
@given(seed=st.integers(0, 99), respell=st.sampled_from(RESPELLINGS), tune=st.booleans())
def test_any_kind_spelling_and_type_agrees_or_is_refused(exported, name, seed, respell, tune):
    (kind, values), random = COLUMNS[name], np.random.default_rng(seed)
    picks = random.integers(len(values), size=120)
    cells = pl.Series(name, values).gather(picks).scatter([0, 1], None)
    label = (picks + (random.random(120) < 0.2)) % 3
    model = NaiveBayes(tune=tune, columns=kind).fit(cells.to_frame(), label)
    if cells.dtype.is_temporal() and (kind != "date" or respell not in RESPELLINGS[:2]):
        respell = RESPELLINGS[0]  # Python reads no other form of these.
    if name in ("flags", "integers") and respell in RESPELLINGS[1:6]:
        cells = cells.filter(cells.cast(int) < 3)
    rows = respell(cells).alias(name).to_frame()
    try:
        found = exported(model, rows)[1]
    except InputError as refusal:
        assert name == "waits" and "'waits'" in str(refusal)
        return
    np.testing.assert_allclose(found, model.predict_proba(rows), atol=1e-9)


@pytest.mark.parametrize("separator", [",", ";"])
@pytest.mark.parametrize(
    "cells",
    [
        ["09:00", "17:30", "1:30:00"],
        ["1.10", "1.1", "v2", "NA", "?"],
        ["2024-03-04T09:00:00-08:00", "2024-07-05T23:00:00-07:00", ""],
        ["31/01/2024", "02/03/2024 14:30", "5.6.2024"],
        ['"1.234,5"', '"2,25"', "7", "NA"],
        ['"$1,200"', "$3.50", "$70"],
        ["Yes", "no", "YES.", "Maybe"],
        ["4 March 2024", "5 July 2024"],
        ["(12)", "5", "7.5"],
    ],
    ids=lambda cells: cells[0],
)
def test_duckdb_agrees_on_the_training_file_or_refuses_by_column(tmp_path, cells, separator):
    lines = [f"{cells[n % len(cells)]}{separator}c{n % len(cells) % 3}\n" for n in range(90)]
    (path := tmp_path / "train.csv").write_text(f"x{separator}label\n" + "".join(lines))
    model = NaiveBayes().fit(path)
    if cells[0] in ("4 March 2024", "(12)"):
        with pytest.raises(InputError, match="column 'x'.*Parquet"):
            model.to_sql(str(path))
        return
    scored = duckdb.sql(model.to_sql(str(path))).pl()
    np.testing.assert_allclose(scored[:, 1:], model.predict_proba(path), atol=1e-9)


@pytest.mark.parametrize(
    "cells",
    [
        ["09:00", "17:30"],
        ["2024-03-04T09:00:00-08:00", "2024-03-04T23:00:00-08:00"],
        ["2024-03-04T09:00:00Z", "2024-03-04T23:00:00Z"],
    ],
)
def test_duckdb_agrees_on_a_table_that_it_has_typed_itself(tmp_path, cells):
    (path := tmp_path / "train.csv").write_text("x,label\n" + f"{cells[0]},a\n{cells[1]},b\n" * 20)
    model, database = NaiveBayes().fit(path), duckdb.connect()
    database.execute(f"SET TimeZone = 'Asia/Tokyo'; CREATE TABLE t AS FROM '{path}'")
    np.testing.assert_allclose(
        database.sql(model.to_sql()).pl()[:, 1:], model.predict_proba(path), atol=1e-9
    )


def test_what_an_engine_cannot_tell_apart_is_refused():
    model = NaiveBayes(tune=False).fit(
        {"Job": [1, 2], "job": [3, 5]}, ["x" * 70 + "a", "x" * 70 + "b"]
    )
    for dialect, message in [("duckdb", "'Job' and 'job'"), ("postgres", "first 63 bytes")]:
        with pytest.raises(InputError, match=message):
            model.to_sql(dialect=dialect)
    model = NaiveBayes(tune=False).fit(
        {"at": ["2024-01-01T09:00-08:00", "2024-07-01T23:00-07:00"]}, [0, 1]
    )
    with pytest.raises(InputError, match="'at'.*several offsets"):
        model.to_sql(dialect="postgres")


@ENGINES
def test_empty_text_is_a_blank_date(exported):
    model, rows = (
        NaiveBayes().fit(rows_of("date", 300), "label"),
        pl.DataFrame({"date": ["", " ", "2024-01-06"]}),
    )
    np.testing.assert_allclose(exported(model, rows)[1], model.predict_proba(rows), atol=1e-9)


@pytest.mark.parametrize("half_life", [None, "auto"])
def test_a_model_in_mid_stream(exported, half_life):
    model, rows = online_model(half_life, without=("text", "date"))
    assert_equal(exported, model, rows)
