"""What monotone columns and few bins cost, beside optbinning's Scorecard.

python benchmarks/scorecards.py [FOLDER] reads two credit tables (default: ../shared/data).
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from timing import duration, header, machine, row

from naivete import NaiveBayes

# By table: the label of a bad loan, the columns that raise its risk, and those that lower it.
TABLES = {
    "tables/credit_scoring": (
        "bad",
        ["Debt", "Amount", "Expenses", "Time"],
        ["Income", "Assets", "Seniority"],
    ),
    "large/taiwan_default": (
        "1",
        [f"PAY_{n}" for n in (0, 2, 3, 4, 5, 6)],
        ["LIMIT_BAL", *(f"PAY_AMT{n}" for n in range(1, 7))],
    ),
}


def peer(X):
    words = [name for name in X if X[name].dtype.kind not in "if"]
    bins = BinningProcess(list(X), max_n_bins=8, categorical_variables=words)
    return Scorecard(bins, LogisticRegression())


def measure(make, data, bad):
    """Mean AUC and log-loss, and the median time of one fit and predict."""
    X, y, found = (
        data.drop("target", "fold").to_pandas(),
        (data["target"] == bad).to_numpy() * 1,
        [],
    )
    for fold in range(5):
        held = data["fold"].to_numpy() == fold
        start, model = time.perf_counter(), make(X)
        blanks = {"metric_missing": "empirical"} if isinstance(model, Scorecard) else {}
        risk = model.fit(X[~held], y[~held], **blanks).predict_proba(X[held])[:, 1]
        took = time.perf_counter() - start
        found.append([roc_auc_score(y[held], risk), log_loss(y[held], risk), took])
    auc, loss, _ = np.mean(found, axis=0)
    return f"{auc:.3f} / {loss:.3f} / {duration(np.median(found, axis=0)[2])}"


def compare(path, bad, rising, falling):
    monotone = dict.fromkeys(rising, 1) | dict.fromkeys(falling, 0)
    settings = [
        {},
        {"monotone": monotone},
        {"pairs": 0, "bins": 8},
        {"pairs": 0, "bins": 8, "monotone": monotone},
    ]
    contenders = [*(lambda _, own=own: NaiveBayes(**own) for own in settings), peer]
    row(path.stem, *(measure(make, pl.read_parquet(path), bad) for make in contenders))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    machine("optbinning")
    root = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[2] / "shared/data"
    header(
        "AUC / log-loss / time", "Default", "Monotone", "8 bins", "8 bins, monotone", "optbinning"
    )
    for name, directions in TABLES.items():
        compare(root / f"{name}.parquet", *directions)
