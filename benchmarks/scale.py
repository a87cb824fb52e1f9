"""Whole processes on large files, beside pandas with scikit-learn, DuckDB and Spark MLlib.

python benchmarks/scale.py [start] [files] [decimals] [spark] writes about 3 GB to a temporary
folder.
"""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
import polars as pl
from timing import duration, header, machine, ratio_row, row

NUMBERS, NAMES = [f"x{j}" for j in range(16)], [f"c{j}" for j in range(4)]
# The peer is told its columns' types, which is its quickest way to read them.
PANDAS = f"""
import pickle, sys
import pandas as pd
from sklearn.naive_bayes import CategoricalNB, GaussianNB
rows = pd.read_csv(sys.argv[1], dtype=dict.fromkeys({[*NAMES, "label"]}, "category"))
X = rows[{NUMBERS}], rows[{NAMES}].apply(lambda column: column.cat.codes)
"""
PANDAS_TRAIN = f"""{PANDAS}
y = rows["label"].cat.codes
pickle.dump((GaussianNB().fit(X[0], y), CategoricalNB().fit(X[1], y)), open("peer.pickle", "wb"))
"""
PANDAS_PREDICT = f"""{PANDAS}
from scipy.special import softmax
gaussian, categorical = pickle.load(open("peer.pickle", "rb"))
joint = gaussian.predict_joint_log_proba(X[0]) + categorical.predict_joint_log_proba(X[1])
p = pd.DataFrame(softmax(joint - categorical.class_log_prior_, axis=1))
p["prediction"] = rows["label"].cat.categories[joint.argmax(axis=1)]
p.to_csv("out.csv", index=False)
"""
STATISTICS = [f"avg({x}), var_pop({x})" for x in NUMBERS] + [f"histogram({c})" for c in NAMES]
DUCKDB = f"""
import duckdb, sys
query = "SELECT count(*), {", ".join(STATISTICS)} FROM read_parquet(?) GROUP BY label"
duckdb.execute(query, sys.argv[1:]).fetchall()
"""
POLARS = """
import pickle, sys
import polars as pl
from sklearn.naive_bayes import GaussianNB
rows = pl.read_csv(sys.argv[1])
model = GaussianNB().fit(rows.drop("label").to_numpy(), rows["label"].to_numpy())
pickle.dump(model, open("peer.pickle", "wb"))
"""
SMALL = """
import pickle, sys
import pandas as pd
from sklearn.naive_bayes import GaussianNB
rows = pd.read_csv(sys.argv[1])
pickle.dump(GaussianNB().fit(rows.iloc[:, :-1], rows.iloc[:, -1]), open("peer.pickle", "wb"))
"""


def write(stem, millions):
    random, words = (
        np.random.default_rng(0),
        pl.Series(["alpha", "beta", "gamma", "delta", "eta", "zeta", "iota"]),
    )

    def part():
        y = random.integers(3, size=10**6)
        columns = {x: random.normal(y * (j % 4) / 10).round(5) for j, x in enumerate(NUMBERS)}
        for j, name in enumerate(NAMES):
            columns[name] = words.gather(random.integers(5, size=len(y)) + y * (j % 2))
        return pl.DataFrame(columns | {"label": words.gather(y)})

    rows = pl.concat([part() for _ in range(millions)])
    rows.write_csv(f"{stem}.csv")
    rows.write_parquet(f"{stem}.parquet")


def run(*words, repeats=2, **environment):
    """The best seconds, and the peak megabytes, of a fresh Python with those arguments."""
    # A child's peak starts from its parent's, so a small process stands between.
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run([sys.executable, *sys.argv[1:]], check=True, capture_output=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", launcher, *map(str, words)]
    outputs = (
        subprocess.check_output(command, env=os.environ | environment) for _ in range(repeats)
    )
    took, peak = min(tuple(map(float, output.split())) for output in outputs)
    return took, f"{peak / 1024:,.0f} MB"


def naivete(*words, **options):
    return run("-m", "naivete", *words, **options)


def files():
    write("few", 1)
    write("many", 10)
    peers = {
        "train csv": ("pandas + scikit-learn", run("-c", PANDAS_TRAIN, "many.csv")),
        "predict csv": ("pandas + scikit-learn", run("-c", PANDAS_PREDICT, "many.csv", repeats=1)),
        "train parquet": ("DuckDB GROUP BY", run("-c", DUCKDB, "many.parquet")),
    }
    header("10M x 20", "Time", "Peak", "Peak at 1M", "Peer", "Peer's time", "Peer's peak", "Ratio")
    for command in (
        "train {}.csv --plain -o m.nb",
        "train {}.parquet --plain -o m.nb",
        "train {}.parquet -o m.nb",
        "train {}.csv -o m.nb",
        "predict m.nb {}.csv -o out.csv",
        "update m.nb {}.csv",
        "evaluate {}.csv --model m.nb",
        "evaluate {}.parquet",
    ):
        job = f"{command.split()[0]} {'csv' if '.csv' in command else 'parquet'}"
        _, small = naivete(*command.format("few").split(), repeats=1)
        took, peak = naivete(*command.format("many").split(), repeats=1 + (job in peers))
        peer, (other, other_peak) = peers.get(job, ("", (0, "")))
        versus = (duration(other), other_peak, f"**{other / took:.1f}x**") if peer else [""] * 3
        row(f"`{command.format('rows')}`", duration(took), peak, small, peer, *versus)


def decimals():
    random = np.random.default_rng(0)
    y = random.integers(3, size=6 * 10**6)
    columns = {f"x{j}": random.normal(5 + y * (j % 4) / 10).round(2) for j in range(18)}
    pl.DataFrame(columns | {"label": y}).write_csv("short.csv")
    other, _ = run("-c", POLARS, "short.csv", repeats=3)
    header("6M x 18 short decimals", "Peer", "naivete", "Peer's time", "Ratio")
    for command in ("train short.csv --plain -o m.nb", "train short.csv -o m.nb"):
        took, _ = naivete(*command.split(), repeats=3)
        ratio_row(f"`{command}`", "polars + scikit-learn", took, other)


def spark():
    from pyspark.ml import Pipeline, classification, feature
    from pyspark.sql import SparkSession

    from naivete import NaiveBayes

    write("some", 5)
    os.environ["PYSPARK_PYTHON"] = sys.executable
    session = SparkSession.builder.master("local[*]").config(
        "spark.ui.showConsoleProgress", "false"
    )
    frame = session.getOrCreate().read.parquet("some.parquet")
    codes = [f"{name}_code" for name in (*NAMES, "label")]
    # MLlib takes one family at a time. Codes as Gaussians are its quickest way to use every column.
    peer = Pipeline(
        stages=[
            feature.StringIndexer(inputCols=[*NAMES, "label"], outputCols=codes),
            feature.VectorAssembler(inputCols=NUMBERS + codes[:-1], outputCol="features"),
            classification.NaiveBayes(modelType="gaussian", labelCol=codes[-1]),
        ]
    )
    calls = [
        lambda: peer.fit(frame),
        *(lambda t=t: NaiveBayes(tune=t).fit(frame, "label") for t in (False, True)),
    ]
    other, *own = np.min(
        [[timeit.timeit(call, number=1) for call in calls] for _ in range(3)], axis=0
    )
    header("Spark, 5M x 20 from Parquet", "Peer", "naivete", "Peer's time", "Ratio")
    for name, took in zip(("plain fit", "tuned fit"), own):
        ratio_row(name, "MLlib", took, other)


def start():
    iris = Path(__file__).parents[1] / "examples/iris.csv"
    header("Start-up", "Time", "Peer's time")
    row("`naivete --help`", duration(naivete("--help", repeats=5)[0]), "")
    # A copy of the package has none of the machine code that the installed one has kept.
    cold, package = os.path.abspath("cold"), Path(__file__).parents[1] / "src/naivete"
    shutil.copytree(package, f"{cold}/naivete", ignore=shutil.ignore_patterns("__pycache__"))
    compileall.compile_dir(cold, quiet=1)
    first = naivete("train", iris, "-o", "m.nb", repeats=1, PYTHONPATH=cold, XDG_CACHE_HOME=cold)
    row("`naivete train iris.csv`, the very first run", duration(first[0]), "")
    own, other = naivete("train", iris, "-o", "m.nb", repeats=5), run("-c", SMALL, iris, repeats=5)
    row(
        "`naivete train iris.csv`, beside pandas + scikit-learn",
        duration(own[0]),
        duration(other[0]),
    )
    own = naivete("predict", "m.nb", "petal_width=1", repeats=5)
    other = run("-c", "import sklearn.naive_bayes", repeats=5)
    row("One question, beside importing scikit-learn", duration(own[0]), duration(other[0]))


if __name__ == "__main__":
    machine("polars", "pandas", "scikit-learn", "duckdb", "pyspark")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in (start, files, decimals, spark):
            if part.__name__ in (sys.argv[1:] or [part.__name__]):
                part()
