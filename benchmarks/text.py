"""Text beside fastText and a linear SVM; with unlabelled rows; with wrong labels; and off topic.

Every set is tested on its stored fold 0. The peers' scores become probabilities by the temperature
that suits the test fold best, which flatters their log-loss.
"""

import re
import tempfile
import time
import warnings
from pathlib import Path

import fasttext
import numpy as np
import polars as pl
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits
from timing import duration, header, machine, row

from naivete import NaiveBayes
from naivete.insight.evaluation import cross_validate
from naivete.model.settings import Settings
from naivete.training.source import InMemory

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SETS = sorted(DATA.glob("*text/*.parquet"), key=lambda path: path.stem)


def split(path):
    """Training texts and labels, and then the test fold's. The labels count from 0."""
    rows = pl.read_parquet(path)
    texts, is_held = rows[:, 0].to_numpy(), rows["fold"].to_numpy() == 0
    y = np.unique(rows["target"], return_inverse=True)[1]
    return texts[~is_held].tolist(), y[~is_held], texts[is_held].tolist(), y[is_held]


def naivete(texts, y, test):
    return NaiveBayes(n_jobs=1).fit(texts, y).predict_log_proba(test)


def svm(texts, y, test):
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 4), sublinear_tf=True)
    scores = (
        make_pipeline(make_union(words, letters), LinearSVC()).fit(texts, y).decision_function(test)
    )
    return scores if scores.ndim == 2 else np.c_[-scores, scores]


def fast_text(texts, y, test):
    def spaced(text):
        return " ".join(re.findall(r"\w+|[^\w\s]", text.lower()))

    order = np.random.default_rng(0).permutation(len(y))
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.writelines(f"__label__{y[at]} {spaced(texts[at])}\n" for at in order)
        file.flush()
        model = fasttext.train_supervised(
            file.name, wordNgrams=2, epoch=25, lr=1.0, dim=50, thread=1, verbose=0
        )
    order = np.argsort([int(label.removeprefix("__label__")) for label in model.labels])
    vectors = np.array([model.get_sentence_vector(spaced(text)) for text in test], np.float64)
    return vectors @ model.get_output_matrix()[order].T


def loss(scores, y):
    return -log_softmax(scores, axis=1)[np.arange(len(y)), y].mean()


def accuracy():
    contenders = {"naivete": naivete, "fastText": fast_text, "SVM": svm}
    header("Accuracy / log-loss / CPU time", *contenders)
    naivete(*split(SETS[-1])[:3])  # Compiles.
    results = []
    for path in SETS:
        *given, y = split(path)
        results.append([])
        for run in contenders.values():
            start = time.process_time()
            scores = run(*given)
            took = time.process_time() - start
            if run is not naivete:
                scores *= minimize_scalar(
                    lambda t, s=scores, y=y: loss(t * s, y), bounds=(0.01, 50)
                ).x
            results[-1].append([(scores.argmax(axis=1) == y).mean(), loss(scores, y), took])
        row(path.stem, *(f"{a:.3f} / {b:.3f} / {duration(c)}" for a, b, c in results[-1]))
    means = np.mean(results, axis=0) * [1, 1, len(SETS)]
    row("**mean, and total time**", *(f"{a:.3f} / {b:.3f} / {duration(c)}" for a, b, c in means))


def few_and_wrong_labels():
    header(
        "Set", "Ten labels a class", "With the rest unlabelled", "Planted errors among the suspects"
    )
    for path in SETS:
        texts, y, test, test_y = split(path)
        texts, found, random = np.array(texts, object), [], np.random.default_rng(0)
        for _ in range(5):
            order = random.permutation(len(y))
            few = np.concatenate([order[y[order] == k][:10] for k in range(y.max() + 1)])
            for others in (None, np.delete(texts, few).tolist()):
                model = NaiveBayes().fit(texts[few].tolist(), y[few], unlabelled=others)
                scores = model.predict_log_proba(test)
                found.append([(scores.argmax(axis=1) == test_y).mean(), loss(scores, test_y)])
        planted, wrong = random.permutation(len(y))[: len(y) // 50], y.copy()
        wrong[planted] = (y[planted] + random.integers(1, y.max() + 1, len(planted))) % (
            y.max() + 1
        )
        source = InMemory(texts.tolist(), wrong)
        suspects = cross_validate(source, Settings(), 5, suspects=len(planted)).facts["suspects"]
        share = np.isin([own["row"] - 1 for own in suspects], planted).mean()
        means = (np.mean(found[first::2], axis=0) for first in range(2))
        row(path.stem, *(f"{a:.3f} / {b:.3f}" for a, b in means), f"{share:.0%}")


def off_topic():
    texts, y, test, _ = split(DATA / "text/banking77.parquet")
    model, others = (
        NaiveBayes().fit(texts, y),
        pl.read_parquet(DATA / "text/sms_spam.parquet")[:, 0],
    )
    header("Taken by banking77's model at 0.8 or more", "Share")
    for name, own in (("Its own test fold", test), ("sms_spam", others.to_list())):
        row(name, f"{(model.predict_proba(own).max(axis=1) >= 0.8).mean():.1%}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    machine("scikit-learn", "fasttext-wheel")
    with threadpool_limits(1):
        accuracy()
    few_and_wrong_labels()
    off_topic()
