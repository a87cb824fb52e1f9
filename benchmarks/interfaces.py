"""Every public method of NaiveBayes through each input, beside scikit-learn where it has the call.

The peer is GaussianNB on the numbers and CategoricalNB on OrdinalEncoder's codes.
"""

import tempfile
import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.preprocessing import OrdinalEncoder
from timing import duration, header, machine, row, seconds

from naivete import NaiveBayes, load

random = np.random.default_rng(1)
NUMBERS, NAMES = [f"x{j}" for j in range(9)], [f"c{j}" for j in range(5)]


def table(n_rows):
    y, shared = random.integers(4, size=n_rows), random.normal(size=n_rows)
    columns = {x: random.gamma(2 + y * (j % 3) / 3) + shared for j, x in enumerate(NUMBERS)}
    words = pl.Series([f"value {n}" for n in range(60)])
    for j, name in enumerate(NAMES):
        columns[name] = words.gather(random.integers(3 + 9 * j, size=n_rows) + y * (j % 2))
    return pl.DataFrame(columns), y


class Peer:
    def fit(self, X, y):
        self.encoder = OrdinalEncoder()
        self.parts = GaussianNB().fit(X[NUMBERS], y), CategoricalNB()
        self.parts[1].fit(self.encoder.fit_transform(X[NAMES]), y)
        return self

    def predict_proba(self, X):
        bells, tables = self.parts
        p = bells.predict_proba(X[NUMBERS]) * tables.predict_proba(self.encoder.transform(X[NAMES]))
        p /= bells.class_prior_
        return p / p.sum(axis=1, keepdims=True)


FORMS = {
    "pandas": pl.DataFrame.to_pandas,
    "polars": lambda frame: frame,
    "pyarrow": pl.DataFrame.to_arrow,
    "dicts": pl.DataFrame.to_dicts,
    "rows": pl.DataFrame.rows,
}


def inputs():
    header("Input", "Plain fit", "Plain predict_proba", "Tuned fit", "Tuned predict_proba")
    for n_rows in (300, 200_000):
        frame, y = table(n_rows)
        for name, form in FORMS.items():
            X, calls = form(frame), []
            # The peer takes frames, so other forms cost it a conversion.
            as_frame = {
                "dicts": pd.DataFrame,
                "rows": partial(pd.DataFrame, columns=frame.columns),
                "pyarrow": lambda X: X.to_pandas(),
            }.get(name, lambda X: X)
            for model in (NaiveBayes(tune=False).fit(X, y), NaiveBayes().fit(X, y)):
                calls += [partial(model.fit, X, y), partial(model.predict_proba, X)]
            peer = Peer().fit(as_frame(X), y)
            calls.append(lambda p=peer, f=as_frame, X=X, y=y: p.fit(f(X), y))
            calls.append(lambda p=peer, f=as_frame, X=X: p.predict_proba(f(X)))
            *own, fit, predict = seconds(*calls, budget=0.5)
            cells = (f"**{b / a:.1f}x** ({duration(a)})" for a, b in zip(own, [fit, predict] * 2))
            row(f"{n_rows:,} x 14, {name}", *cells)


def methods():
    frame, y = table(50_000)
    one, few = frame.row(0, named=True), (frame[:100], y[:100])
    with tempfile.NamedTemporaryFile() as file:
        calls = {
            "predict_proba, 50,000 rows": lambda m: m.predict_proba(frame),
            "explain, 50,000 rows": lambda m: m.explain(frame),
            "evaluate, 50,000 rows": lambda m: m.evaluate(frame, y).facts,
            "predict_one": lambda m: m.predict_one(one),
            "predict_one, two columns": lambda m: m.predict_one({"x1": 2.0, "c1": "value 3"}),
            "learn_one": lambda m: m.learn_one(one, 1),
            "learn_one, then predict_one": lambda m: m.learn_one(one, 1).predict_one(one),
            "partial_fit, then forget, 100 rows": lambda m: m.partial_fit(*few).forget(*few),
            "merge": lambda m: m.merge(m),
            "summary": lambda m: m.summary(),
            "save, then load": lambda m: (m.save(file.name), load(file.name)),
            "to_sql": lambda m: m.to_sql(),
            "to_onnx": lambda m: m.to_onnx(),
        }
        models = [NaiveBayes(tune=tune).fit(frame, y) for tune in (False, True)]
        header("Call, on those 14 columns", "Plain", "Tuned")
        for name, call in calls.items():
            row(name, *map(duration, seconds(*(partial(call, m) for m in models), budget=0.1)))


def growth():
    y = random.integers(3, size=10**7)
    X = random.normal(size=(len(y), 20))
    X[:, :10] += y[:, None] * 0.3 + X[:, 10:]
    header("Fit on 20 numbers", "Plain", "Tuned", "Counting under the tuned plan")
    for n_rows in (10**5, 10**6, 10**7):
        rows = X[:n_rows], y[:n_rows]
        models = NaiveBayes(tune=False), NaiveBayes(), NaiveBayes().fit(*rows).blank()
        row(f"{n_rows:,} rows", *map(duration, seconds(*(partial(m.fit, *rows) for m in models))))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    machine("scikit-learn", "pandas", "polars")
    inputs()
    methods()
    growth()
