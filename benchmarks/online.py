"""Text in batches beside scikit-learn, and one row at a time beside River."""

import time
from functools import partial

import numpy as np
from river import feature_extraction, naive_bayes
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from timing import duration, header, machine, ratio_row, row, seconds

from naivete import NaiveBayes

random = np.random.default_rng(0)
LETTERS = np.array(list("etaoinshrdlucmfw"))
SPELLINGS = np.array(
    ["".join(random.choice(LETTERS, 2 + n % 3 + n // 20 % 6)) for n in range(60_000)]
)


def messages(n_rows, length, n_classes):
    """Word frequencies follow Zipf's law, and a fifth of the words depend on the class."""
    y = random.integers(n_classes, size=n_rows)
    ranks = random.zipf(1.2, (n_rows, length)) + 50 * y[:, None] * (
        random.random((n_rows, length)) < 0.2
    )
    return list(map(" ".join, SPELLINGS[ranks % len(SPELLINGS)].tolist())), y.tolist()


def each_row(model, rows, labels):
    """Seconds to predict and then learn one row, in the best of five stretches."""
    times = []
    for stretch in np.array_split(np.arange(len(rows)), 5):
        start = time.perf_counter()
        for i in stretch.tolist():
            model.predict_one(rows[i])
            model.learn_one(rows[i], labels[i])
        times.append((time.perf_counter() - start) / len(stretch))
    return min(times[1:])


def batches():
    for size in ((5000, 15, 2), (20_000, 250, 20), (200_000, 12, 100)):
        texts, y = messages(*size)
        models = NaiveBayes(tune=False), make_pipeline(CountVectorizer(), MultinomialNB())
        calls = [partial(lambda m, X, y: m.fit(X, y).predict(X), m, texts, y) for m in models]
        name = "fit and predict, {:,} messages of {} words, {} classes".format(*size)
        ratio_row(name, "CountVectorizer + MultinomialNB", *seconds(*calls))


def loops():
    for size in ((5000, 15, 2), (2000, 40, 5), (1000, 250, 20)):
        texts, y = messages(*size)
        peer = feature_extraction.BagOfWords() | naive_bayes.MultinomialNB()
        name = "predict then learn, {1} words, {2} classes".format(*size)
        ratio_row(name, "River", *(each_row(m, texts, y) for m in (NaiveBayes(tune=False), peer)))
    for n_classes in (2, 10):
        y = random.integers(n_classes, size=2000).tolist()
        rows = [{f"x{j}": x for j, x in enumerate(random.normal(k, 1, 50).tolist())} for k in y]
        times = (
            each_row(model, rows, y) for model in (NaiveBayes(tune=False), naive_bayes.GaussianNB())
        )
        ratio_row(f"predict then learn, 50 numbers, {n_classes} classes", "River", *times)


def growth():
    header("Input", "Time")
    for known in (10_000, 1_000_000):
        texts = [" ".join(map(hex, range(at, at + 100))) for at in range(0, known, 100)]
        model = NaiveBayes(tune=False).fit(texts, np.arange(len(texts)) % 5)
        row(
            f"predict then learn, {known:,} known words",
            duration(each_row(model, *messages(3000, 40, 5))),
        )
    for piece in ("word ", "x"):
        for size in (1, 10):
            (took,) = seconds(partial(model.predict_one, piece * (size * 10**6 // len(piece))))
            row(f"predict {size} MB of {piece!r}", duration(took))


if __name__ == "__main__":
    machine("scikit-learn", "river")
    header("Call", "Peer", "naivete", "Peer's time", "Ratio")
    batches()
    loops()
    growth()
