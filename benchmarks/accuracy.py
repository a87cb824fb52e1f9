"""Accuracy, log-loss and time over stored folds, beside the peers.

python benchmarks/accuracy.py [FOLDER] reads FOLDER/tables (default:
../shared/data). Each Parquet file there has a `target` and a `fold` column.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier
from timing import duration, header, machine, row

from naivete import NaiveBayes


def as_categories(features):
    frame = features.to_pandas()
    return frame.astype(dict.fromkeys(features.select(pl.col(pl.String)).columns, "category"))


TABLES = {
    "naivete": (NaiveBayes, as_categories),
    "plain": (lambda: NaiveBayes(tune=False), as_categories),
    "HistGradientBoosting": (lambda: HistGradientBoostingClassifier(random_state=0), as_categories),
}


def measure(make, prepare, data):
    """Mean accuracy and log-loss, and the median time of one fit and predict."""
    X, y, found = prepare(data.drop("target", "fold")), data["target"].to_numpy(), []
    time.sleep(0.2)  # The last contender's threads spin for a while.
    for fold in range(5):
        held = data["fold"].to_numpy() == fold
        train, test = X[~held], X[held]
        start = time.perf_counter()
        model = make().fit(train, y[~held])
        p = model.predict_proba(test)
        took, truth = time.perf_counter() - start, np.searchsorted(model.classes_, y[held])
        right = np.maximum(p[np.arange(len(p)), truth], 1e-15)
        found.append([np.mean(p.argmax(axis=1) == truth), -np.log(right).mean(), took])
    return [*np.mean(found, axis=0)[:2], np.median(found, axis=0)[2]]


def compare(folder, contenders):
    def cells(figures):
        return [f"{right:.3f} / {loss:.3f} / {duration(took)}" for right, loss, took in figures]

    header("Accuracy / log-loss / time", *contenders)
    results = []
    for path in sorted(folder.glob("*.parquet")):
        data = pl.read_parquet(path)
        results.append([measure(*contender, data) for contender in contenders.values()])
        row(path.stem, *cells(results[-1]))
    row("**mean**", *cells(np.mean(results, axis=0)))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    machine("scikit-learn")
    root = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[2] / "shared/data"
    compare(root / "tables", TABLES)
