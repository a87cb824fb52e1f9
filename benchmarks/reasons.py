"""Reasons by column: how close they are to sampled Shapley values, and what they cost.

python benchmarks/reasons.py [FOLDER] reads FOLDER/tables (default: ../shared/data).
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from timing import duration, header, machine, row, seconds

from naivete import NaiveBayes

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from shapley_oracles import centred, sampled_shapley_values


def measure(path):
    rows = pl.read_parquet(path)
    training, X = (
        rows.filter(pl.col("fold") > 0).drop("fold"),
        rows.filter(fold=0).drop("fold", "target"),
    )
    model, some = NaiveBayes().fit(training, "target"), X.sample(25, seed=1)
    sampled = sampled_shapley_values(model, some, training.drop("target"), n_orders=300)
    start = time.perf_counter()
    found = model.explain(some).by_column
    first = time.perf_counter() - start
    predicting, explaining = seconds(
        lambda: model.predict_proba(X), lambda: model.explain(X), budget=0.2
    )
    correlation = np.corrcoef(centred(found).ravel(), centred(sampled).ravel())[0, 1]
    return f"{correlation:.3f}", f"{explaining / predicting:.1f}x", duration(first)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    machine()
    root = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[2] / "shared/data"
    measure(root / "tables" / "penguins.parquet")  # Loads the kernels.
    header("Table", "Correlation", "Time over predict_proba's", "First call, on 25 rows")
    for path in sorted((root / "tables").glob("*.parquet")):
        row(path.stem, *measure(path))
