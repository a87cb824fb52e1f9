"""Real engines, started here on loopback."""

import os
import shutil
import sys
from functools import reduce

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from dask.distributed import Client, LocalCluster
from family_tables import table
from pytest import approx

from naivete import InputError, NaiveBayes

# Sorted, so that partitions differ in their classes; the last has a class and category of its own.
ROWS = table(3000).select("x", "y", "z", "a", "b", "poisson", "text", "date", "label").sort("label")
ROWS = pl.concat([ROWS, ROWS[:30].with_columns(a=pl.lit("only"), label=pl.lit("late"))])
PARTS = [ROWS[:0], *ROWS[:2000].iter_slices(700), ROWS[:0], ROWS[2000:]]


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def spark(tmp_path_factory, lacking):
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        lacking("Spark needs Java")
    from pyspark.sql import SparkSession

    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


def on_dask(parts):
    return dd.concat([dd.from_pandas(part.to_pandas(), npartitions=1) for part in parts])


@pytest.fixture(params=["dask", "spark"])
def distributed(request, tmp_path):
    engine = request.getfixturevalue("client" if request.param == "dask" else "spark")

    def frame(parts):
        if request.param == "dask":
            return on_dask(parts)
        for number, part in enumerate(parts):
            part.write_parquet(tmp_path / f"{number}.parquet")
        files = (engine.read.parquet(str(tmp_path / f"{n}.parquet")) for n in range(len(parts)))
        return reduce(lambda first, second: first.union(second), files)

    return frame


def gathered(lazy):
    assert not isinstance(lazy, pd.DataFrame | np.ndarray)
    return lazy.compute() if isinstance(lazy, dd.DataFrame) else lazy.toPandas()


@pytest.mark.parametrize("tune", [False, True])
def test_the_model_equals_the_local_one(distributed, tune):
    remote, local = (NaiveBayes(tune=tune).fit(X, "label") for X in (distributed(PARTS), ROWS))
    assert remote.kinds_ == local.kinds_
    assert abs(remote.predict_proba(ROWS) - local.predict_proba(ROWS)).max() < 1e-9


def test_predictions_are_a_lazy_frame(distributed):
    frame, model = (
        distributed([ROWS[:0], ROWS[:2000], ROWS[2000:]]),
        NaiveBayes().fit(ROWS, "label"),
    )
    assert gathered(model.predict(frame))["prediction"].tolist() == model.predict(ROWS).tolist()
    columns = [f"p_{label}" for label in model.classes_]
    assert gathered(model.predict_proba(frame))[columns].to_numpy() == approx(
        model.predict_proba(ROWS)
    )
    assert model.score(frame, "label") == approx(model.score(ROWS, "label"))


def test_a_model_learns_and_forgets_a_frame(distributed):
    frame, model = distributed([ROWS[2000:]]), NaiveBayes(tune=False).fit(ROWS[:2000], "label")
    before, whole = model.predict_proba(ROWS[:500]), NaiveBayes(tune=False).fit(ROWS, "label")
    assert model.partial_fit(frame, "label").predict_proba(ROWS) == approx(
        whole.predict_proba(ROWS)
    )
    assert model.forget(frame, "label").predict_proba(ROWS[:500]) == approx(before)


def test_a_bad_cell_gets_our_own_message(distributed):
    frame = distributed([ROWS[:100], ROWS[:100].with_columns(x=np.inf)])
    with pytest.raises(InputError, match="partition 1: Column 'x' has inf"):
        NaiveBayes(tune=False).fit(frame, "label")


def test_a_dask_worker_killed_during_fit(client, tmp_path):
    mark = str(tmp_path / "killed")

    def deadly(part):
        if (part["label"] == "late").any() and not os.path.exists(mark):
            open(mark, "w").close()
            os.kill(os.getpid(), 9)
        return part

    parts = [*[ROWS[:3000]] * 5, ROWS[3000:]]
    frame = on_dask(parts)
    remote = NaiveBayes(tune=False).fit(frame.map_partitions(deadly, meta=frame._meta), "label")
    local = NaiveBayes(tune=False).fit(pl.concat(parts), "label")
    assert os.path.exists(mark)
    assert abs(remote.predict_proba(ROWS) - local.predict_proba(ROWS)).max() < 1e-9


def test_spark_in_another_time_zone(spark, monkeypatch):
    monkeypatch.setattr("naivete.tuning.sample.MOST_ROWS", 2000)
    rows = spark.range(30_000).selectExpr("timestamp_seconds(1.7e9 + id * 1013) AS at")
    spark.conf.set("spark.sql.session.timeZone", "America/Los_Angeles")
    try:
        rows = rows.selectExpr("at", "hour(at) % 2 AS label")
        model = NaiveBayes().fit(rows, "label")
        assert model.score(rows, "label") == 1
        assert model.predict_one({"at": "2024-01-02T09:30"}) == 1
    finally:
        spark.conf.unset("spark.sql.session.timeZone")


def test_spark_names_with_points_and_vector_columns(spark, examples):
    from pyspark.ml.feature import VectorAssembler

    iris = spark.read.csv(str(examples / "iris.csv"), header=True, inferSchema=True)
    expected = NaiveBayes().fit(examples / "iris.csv").predict(examples / "iris.csv").tolist()
    dotted = iris.toDF("Sepal.Length", "Sepal.Width", "Petal `L`", "Petal.Width", "species")
    vectors = VectorAssembler(inputCols=iris.columns[:4], outputCol="features").transform(iris)
    for frame in (dotted, vectors.select("features", "species")):
        answers = NaiveBayes().fit(frame, "species").predict(frame)
        assert answers.columns == [*frame.columns, "prediction"]
        assert [row["prediction"] for row in answers.collect()] == expected
