"""Predict, then learn: streams beside River's adaptive forest, and shuffled data beside a fit."""

import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from river.forest import ARFClassifier
from timing import duration, header, machine, row

from naivete import NaiveBayes

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
N_ROWS, DELAY, LEARNED = 30_000, 500, 5000
LEAST = 1e-4  # Probabilities are held above this, since a class's first row can get none.


def measures(answers, labels):
    pairs = list(zip(answers, labels))
    accuracy = np.mean([bool(own) and max(own, key=own.get) == label for own, label in pairs])
    return np.array([accuracy, np.mean([-np.log(max(own.get(y, 0), LEAST)) for own, y in pairs])])


def shown(found):
    return "{:.3f} / {:.3f}".format(*found)


def row_by_row(model, rows, labels, delay=0):
    """The measures, from the first row that can have an answer; and the seconds for each row."""
    answers, start = [], time.perf_counter()
    for at, own in enumerate(rows):
        answers.append(model.predict_proba_one(own))
        if at >= delay:
            model.learn_one(rows[at - delay], labels[at - delay])
    return measures(answers[delay:], labels[delay:]), (time.perf_counter() - start) / len(rows)


def answers_of(model, table):
    return [dict(zip(model.classes_.tolist(), own)) for own in model.predict_proba(table)]


def in_batches(model, table):
    first, *batches = table.iter_slices(DELAY)
    answers = []
    model.partial_fit(first, "target")
    for batch in batches:
        answers += answers_of(model, batch)
        model.partial_fit(batch, "target")
    return measures(answers, table["target"][DELAY:])


def streams():
    header("Stream", "auto", "No decay", "Plain", "Forest", "auto's time", "Forest's time", "Ratio")
    late = []
    for path in sorted((DATA / "streams").glob("*.parquet")):
        table = pl.read_parquet(path).head(N_ROWS)
        rows, labels = table.drop("target").to_dicts(), table["target"].to_list()
        numbers = table.drop("target").cast(pl.Float64).to_dicts()  # The forest takes no text.
        settings = ({"half_life": "auto"}, {}, {"tune": False})
        own = [row_by_row(NaiveBayes(**one), rows, labels) for one in settings]
        forest, _ = row_by_row(ARFClassifier(seed=0), numbers, labels)
        turns = [
            [
                row_by_row(NaiveBayes(half_life="auto"), rows, labels)[1],
                row_by_row(ARFClassifier(seed=0), numbers, labels)[1],
            ]
            for _ in range(5)
        ]
        mine, theirs = np.min(turns, axis=0)
        times = duration(mine), duration(theirs), f"**{theirs / mine:.1f}x**"
        row(path.stem, *(shown(found) for found, _ in own), shown(forest), *times)
        late.append(
            [path.stem]
            + [shown(in_batches(NaiveBayes(**one), table)) for one in settings[:2]]
            + [shown(row_by_row(NaiveBayes(**one), rows, labels, DELAY)[0]) for one in settings[:2]]
            + [shown(row_by_row(ARFClassifier(seed=0), numbers, labels, DELAY)[0])]
        )
    header(
        "Stream", "auto, batches", "No decay, batches", "auto, singly", "No decay, singly", "Forest"
    )
    for cells in late:
        row(*cells)


def shuffled():
    """Held-out log-loss after 5,000 rows by learn_one, over that of a fit on the same rows."""
    header("Sets", "Count", "No decay", "Worst", "auto over no decay", "Worst", "Plain")
    for title, folders in (("Tables", ("tables", "large")), ("Text", ("text", "more_text"))):
        ratios = []
        for path in sorted(path for own in folders for path in (DATA / own).glob("*.parquet")):
            table = pl.read_parquet(path).drop("fold").sample(fraction=1, shuffle=True, seed=0)
            train, test = table[:LEARNED], table[LEARNED : 2 * LEARNED]
            if len(test) < 500:
                continue
            models = [NaiveBayes(), NaiveBayes(half_life="auto"), NaiveBayes(tune=False)]
            for cells, label in zip(train.drop("target").to_dicts(), train["target"]):
                for model in models:
                    model.learn_one(cells, label)
            models.append(NaiveBayes(pairs=0).fit(train, "target"))
            steady, auto, plain, fit = (
                measures(answers_of(model, test), test["target"])[1] for model in models
            )
            ratios.append((path.stem, steady / fit, auto / steady, plain / fit))
        names, *columns = zip(*ratios)
        means = [f"{np.exp(np.log(own).mean()):.2f}" for own in columns]
        worst = [f"{max(own):.2f} ({names[np.argmax(own)]})" for own in columns]
        row(title, len(names), means[0], worst[0], means[1], worst[1], means[2])


def after_a_fit():
    header("Set", "Plain", "Tuned", "Tuned over plain")
    for name in (
        "tables/telco_churn",
        "tables/adult",
        "tables/letter",
        "tables/spambase",
        "text/banking77",
    ):
        table = pl.read_parquet(DATA / f"{name}.parquet").drop("fold")
        rows, labels = table[:300].drop("target").to_dicts(), table["target"][:300].to_list()
        models = [NaiveBayes(tune=tune).fit(table, "target") for tune in (False, True)]
        plain, tuned = np.min(
            [[row_by_row(m, rows, labels)[1] for m in models] for _ in range(5)], 0
        )
        row(Path(name).name, duration(plain), duration(tuned), f"{tuned / plain:.1f}x")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    machine("river")
    streams()
    after_a_fit()
    shuffled()
