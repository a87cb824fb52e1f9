"""The five classes beside scikit-learn, mlpack and ONNX Runtime, as whole calls.

python benchmarks/drop_ins.py [WORD...] runs the cases whose names hold any of the words.
"""

import sys
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse as sp
from sklearn import naive_bayes as theirs
from timing import duration, header, machine, ratio_row, row, seconds, touch

import naivete as ours

random = np.random.default_rng(0)


def measurements(rows, columns, classes):
    y = random.integers(classes, size=rows)
    X = random.normal(size=(rows, columns))
    X += random.normal(size=(classes, columns))[y] / np.sqrt(columns)
    return X, y


def codes(rows, columns, classes, levels=10):
    return random.integers(levels, size=(rows, columns)), random.integers(classes, size=rows)


def documents(rows, words, classes, length=100):
    """Every word is equally likely, which is the worst case for the caches."""
    indices = np.sort(random.integers(words - length, size=(rows, length))) + np.arange(length)
    counts = random.integers(1, 4, size=rows * length).astype(np.float64)
    starts = np.arange(rows + 1, dtype=np.int32) * length
    X = sp.csr_array((counts, indices.ravel().astype(np.int32), starts), shape=(rows, words))
    return X, random.integers(classes, size=rows)


def changed(make, X=lambda X: X, y=lambda y: y):
    return lambda: (lambda data: (X(data[0]), y(data[1])))(make())


def as_pandas(X):
    return pd.DataFrame(X, columns=[f"x{j}" for j in range(X.shape[1])])


def as_words(y):
    return np.array([f"class {k}" for k in range(y.max() + 1)])[y]


big, mid = partial(measurements, 10**6, 50, 10), partial(measurements, 300_000, 40, 7)
text, some_text = partial(documents, 200_000, 100_000, 20), partial(documents, 100_000, 50_000, 8)
counts, few = partial(codes, 100_000, 200, 10, 4), partial(codes, 150, 4, 3)
wide, many = partial(codes, 2000, 10_000, 5), partial(codes, 20_000, 200, 1000)
COUNTING = ("Multinomial", "Complement", "Bernoulli")
CASES = [
    ("GaussianNB", "1M x 50, 10 classes", big),
    ("CategoricalNB", "1M x 30, 10 classes", partial(codes, 10**6, 30, 10)),
    *[(f"{name}NB", "CSR 200k x 100k, 20 classes", text) for name in COUNTING],
    ("GaussianNB", "Iris-sized", partial(measurements, 150, 4, 3)),
    *[(f"{name}NB", "Iris-sized", few) for name in ("Categorical", *COUNTING)],
    ("GaussianNB", "300k x 40, float32", changed(mid, lambda X: X.astype(np.float32))),
    ("GaussianNB", "300k x 40, Fortran order", changed(mid, np.asfortranarray)),
    ("GaussianNB", "300k x 40, pandas", changed(mid, as_pandas)),
    ("GaussianNB", "300k x 40, polars", changed(mid, pl.DataFrame)),
    ("GaussianNB", "300k x 40, string labels", changed(mid, y=as_words)),
    ("GaussianNB", "Iris-sized, pandas", changed(partial(measurements, 150, 4, 3), as_pandas)),
    ("GaussianNB", "2M x 5, 2 classes", partial(measurements, 2 * 10**6, 5, 2)),
    ("GaussianNB", "20k x 20, 1,000 classes", partial(measurements, 20_000, 20, 1000)),
    ("GaussianNB", "2k x 10,000, 5 classes", partial(measurements, 2000, 10_000, 5)),
    ("CategoricalNB", "300k x 20, pandas", changed(partial(codes, 300_000, 20, 4), as_pandas)),
    ("CategoricalNB", "400k x 23, 9 classes", partial(codes, 400_000, 23, 9)),
    ("CategoricalNB", "1M x 5, 2 classes", partial(codes, 10**6, 5, 2)),
    ("CategoricalNB", "20k x 20, 1,000 classes", partial(codes, 20_000, 20, 1000)),
    ("CategoricalNB", "1k x 10,000, 5 classes", partial(codes, 1000, 10_000, 5)),
    ("MultinomialNB", "dense 100k x 200, integers", counts),
    ("MultinomialNB", "dense 100k x 200, float64", changed(counts, np.float64)),
    ("MultinomialNB", "dense 100k x 200, float32", changed(counts, np.float32)),
    ("MultinomialNB", "dense 2k x 10,000, 5 classes", changed(wide, np.float64)),
    ("MultinomialNB", "dense 1M x 5, 2 classes", partial(codes, 10**6, 5, 2)),
    ("MultinomialNB", "dense 20k x 200, 1,000 classes", changed(many, np.float64)),
    ("BernoulliNB", "dense 100k x 200, booleans", changed(counts, lambda X: X > 1)),
    ("MultinomialNB", "CSR 100k x 50k, integers", changed(some_text, lambda X: X.astype(np.int64))),
    ("MultinomialNB", "CSR 100k x 50k, 2 classes", partial(documents, 100_000, 50_000, 2)),
    ("MultinomialNB", "CSR 20k x 10k, 1,000 classes", partial(documents, 20_000, 10_000, 1000)),
    ("MultinomialNB", "CSC 100k x 50k", changed(some_text, sp.csc_array)),
    ("BernoulliNB", "CSC 100k x 50k", changed(some_text, sp.csc_array)),
]


def arrays_of(X):
    if sp.issparse(X):
        return [X.data, X.indices]
    return [np.asarray(X)]


def compare(name, case, make):
    X, y = make()
    mine, peer = getattr(ours, name)().fit(X, y), getattr(theirs, name)().fit(X, y)
    head = X[:1000]
    assert abs(mine.predict_proba(head) - peer.predict_proba(head)).max() < 1e-3
    cells, large = [], X.shape[0] > 1000
    for method, arguments, output in (
        ("fit", (X, y), 0),
        ("predict_proba", (X,), len(y) * len(mine.classes_)),
        ("predict", (X,), len(y)),
        ("partial_fit", (X[:100], y[:100]), None),
    ):
        calls = [partial(getattr(model, method), *arguments) for model in (mine, peer)]
        floor = (
            [touch(arrays_of(X), output)] if large and method in ("fit", "predict_proba") else []
        )
        own, other, *least = seconds(*calls, *floor, budget=0.7)
        over = f", {own / least[0]:.1f}x floor" if least else ""
        cells.append(f"**{other / own:.1f}x** ({duration(own)}{over})")
    row(name, case, *cells)


def other_peers():
    import mlpack
    import onnxruntime
    from skl2onnx import to_onnx

    header("Call", "Peer", "naivete", "Peer's time", "Ratio")
    X, y = big()
    shapes = {"1M x 50": (X, y), "400k x 43, 9 classes": measurements(400_000, 43, 9)}
    for shape, (rows, labels) in shapes.items():
        fit = partial(ours.GaussianNB().fit, rows, labels)
        own, other = seconds(fit, partial(mlpack.nbc, training=rows, labels=labels))
        ratio_row(f"GaussianNB.fit, {shape}", "mlpack nbc", own, other)
    for columns, classes in ((4, 3), (50, 10)):
        few, labels = measurements(1000, columns, classes)
        one, mine = few[:1].astype(np.float32), ours.GaussianNB().fit(few, labels)
        graph = to_onnx(theirs.GaussianNB().fit(few, labels), one, options={"zipmap": False})
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Its best setting for one row.
        session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
        own, other = seconds(
            partial(mine.predict_proba, one), partial(session.run, ["probabilities"], {"X": one})
        )
        call = f"GaussianNB.predict_proba, one row of {columns}, {classes} classes"
        ratio_row(call, "ONNX Runtime", own, other)
    mine, peer = ours.NaiveBayes(tune=False).fit(X, y), theirs.GaussianNB().fit(X, y)
    for method, arguments in (("fit", (X, y)), ("predict_proba", (X,))):
        own, other = seconds(*(partial(getattr(m, method), *arguments) for m in (mine, peer)))
        call = f"NaiveBayes(tune=False).{method}, 1M x 50"
        ratio_row(call, "GaussianNB", own, other)
    tracemalloc.start()
    mine.fit(X, y)
    print(
        f"\nThat fit allocates {tracemalloc.get_traced_memory()[1] / X.nbytes:.1%} of the "
        f"input's size."
    )


if __name__ == "__main__":
    machine("scikit-learn", "mlpack", "onnxruntime")
    words = sys.argv[1:] or [""]
    header("Class", "Input", "fit", "predict_proba", "predict", "partial_fit, 100 rows")
    for name, case, make in CASES:
        if any(word in f"{name} {case}" for word in words):
            compare(name, case, make)
    if any(word in "peers" for word in words):
        other_peers()
