"""Log-loss and time on fold 0, beside LightGBM and CatBoost at their defaults.

python benchmarks/large.py [FOLDER] reads FOLDER/large and FOLDER/tables (default: ../shared/data).
CatBoost takes minutes to fit, so its log-loss is read from FOLDER/more_peers.csv.
"""

import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from accuracy import as_categories
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.metrics import log_loss
from timing import CORES, duration, header, machine, row, seconds

from naivete import NaiveBayes

MODELS = NaiveBayes, partial(LGBMClassifier, n_jobs=CORES, verbose=-1)
MANY_ROWS = 10_000


def split(path):
    data = pl.read_parquet(path)
    X, y = as_categories(data.drop("target", "fold")), data["target"].to_numpy()
    X.columns = [f"c{j}" for j in range(X.shape[1])]  # LightGBM refuses some names.
    held = data["fold"].to_numpy() == 0
    return X[~held], y[~held], X[held], y[held]


def fit_and_predict(make, X, y, test):
    return make().fit(X, y).predict_proba(test)


def times(X, y, test):
    return seconds(*(partial(fit_and_predict, make, X, y, test) for make in MODELS), budget=2.0)


def geometric_mean(ratios):
    return f"**{np.exp(np.log(ratios).mean()):.1f}x**"


def large_tables(root):
    peers = pl.read_csv(root / "more_peers.csv").filter(peer="catboost")
    catboost, losses, ratios = dict(peers.select("dataset", "log_loss").rows()), {}, []
    header("Table", "naivete", "LightGBM", "CatBoost", "naivete's time", "LightGBM's", "Ratio")
    for path in sorted(root.glob("large/*.parquet")):
        *given, truth = split(path)
        losses[path.stem] = [log_loss(truth, fit_and_predict(make, *given)) for make in MODELS]
        losses[path.stem].append(catboost.get(path.stem, np.nan))
        own, other = times(*given)
        ratios.append(other / own)
        cells = [f"{loss:.3f}".replace("nan", "") for loss in losses[path.stem]]
        row(path.stem, *cells, duration(own), duration(other), f"{other / own:.1f}x")
    finished = np.mean([losses[name] for name in catboost], axis=0)
    row("**mean, where CatBoost finished**", *(f"{loss:.3f}" for loss in finished), "", "", "")
    means = (f"{loss:.3f}" for loss in np.mean(list(losses.values()), axis=0)[:2])
    row("**mean**", *means, "", "", "", geometric_mean(ratios))


def small_tables(root):
    ratios = {}
    for path in sorted(root.glob("tables/*.parquet")):
        X, y, test, _ = split(path)
        if len(X) + len(test) < MANY_ROWS:
            own, other = times(X, y, test)
            ratios[path.stem] = other / own
    worst = min(ratios, key=ratios.get)
    header("Tables under 10,000 rows", "Ratio to LightGBM", "At worst")
    row(str(len(ratios)), geometric_mean(list(ratios.values())), f"{ratios[worst]:.1f}x ({worst})")


def predicting(root):
    header("predict_proba", "naivete", "CatBoost", "Ratio")
    for name in ("diamonds", "hotel_bookings", "polish_bankruptcy", "sdss"):
        X, y, _, _ = split(root / f"large/{name}.parquet")
        categories = list(X.select_dtypes("category"))
        filled = X.astype(dict.fromkeys(categories, object)).fillna(dict.fromkeys(categories, ""))
        filled = filled.astype(dict.fromkeys(categories, "category"))
        peer = CatBoostClassifier(verbose=0, allow_writing_files=False, thread_count=CORES)
        peer.fit(filled, y, cat_features=categories)
        model = NaiveBayes().fit(X, y)
        own, other = seconds(partial(model.predict_proba, X), partial(peer.predict_proba, filled))
        row(f"{name}, {len(X):,} rows", duration(own), duration(other), f"**{other / own:.1f}x**")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    machine("lightgbm", "catboost")
    root = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[2] / "shared/data"
    for part in (large_tables, small_tables, predicting):
        part(root)
