"""The tuned model's units and formulas, unlabelled rows, and suspect labels."""

import json
from collections import Counter
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from family_tables import table
from pytest import approx
from scipy import sparse
from scipy.special import softmax
from sklearn.metrics import log_loss

from naivete import InputError, NaiveBayes, load
from naivete.data.inputs import as_table
from naivete.data.labels import as_labels
from naivete.families.text import Text

TEXTS = ["où est my parcel ?", "my parcel , my café", "refund a bill !", "a café bill is due", "x"]
LABELS = [0, 0, 1, 1, 2]


def units_of(text):
    words = text.split()
    marked = [f"<{word}>" for word in words if len(word) > 1]
    return [
        words,
        list(pairwise(words)),
        list(zip(words, words[2:])),
        [word[at : at + 3] for word in marked for at in range(len(word) - 2)],
        list(enumerate(words[:4])),
    ]


def by_hand(texts, labels, query, n_words=None):
    """Each table's telling formula, with alpha 0.15."""
    for unit, asked in enumerate(units_of(query)):
        counts = Counter(
            (own, k) for text, k in zip(texts, labels) for own in set(units_of(text)[unit])
        )
        totals = np.array([sum(n for (_, c), n in counts.items() if c == k) for k in range(3)])
        known = {own for own, _ in counts}
        size, evidence = n_words[unit] if n_words else len(known), np.zeros(3)
        for own in known.intersection(asked):
            n = np.array([counts[own, k] for k in range(3)])
            rates, n_classes = n / np.maximum(totals, 1), np.count_nonzero(totals)
            gini = (n_classes * (rates**2).sum() / rates.sum() ** 2 - 1) / (n_classes - 1)
            evidence += np.sqrt(max(gini, 0)) * np.log((n + 0.15) / (totals + 0.15 * size))
        yield evidence / np.sqrt(max(len(asked), 1))


def telling_scores(queries, left_out=False):
    family, labels = Text((0,)).tuned(), as_labels(LABELS, len(LABELS))
    counts = family.count(as_table(TEXTS), labels)
    term, tokens = family.term(counts, labels.class_count()), family.reading.tokens(queries)
    scores = term.scores_by_formula(tokens, *[labels] * left_out)
    return scores[1::4], [len(own.present()) for own in counts.tables]


@pytest.mark.parametrize("query", ["my parcel is due ?", "où cafés , a a bill", "unheard"])
def test_each_unit_by_hand(query):
    scores, _ = telling_scores([query])
    assert scores[:, 0] == approx(np.array(list(by_hand(TEXTS, LABELS, query))), abs=1e-7)


def test_leaving_a_text_out_by_hand():
    scores, sizes = telling_scores(TEXTS, left_out=True)
    assert scores[:, 0] == approx(
        np.array(list(by_hand(TEXTS[1:], LABELS[1:], TEXTS[0], sizes))), abs=1e-7
    )


def split(shared, name):
    rows = pl.read_parquet(shared / f"{name}.parquet")
    return (rows.filter(own).drop("fold") for own in (pl.col("fold") > 0, pl.col("fold") == 0))


def test_banking_questions_and_messages_that_are_none(shared):
    train, test = split(shared, "text/banking77")
    model = NaiveBayes().fit(train[:, 0].to_list(), train["target"])
    assert log_loss(test["target"], model.predict_proba(test[:, 0].to_list())) < 0.33
    others = pl.read_parquet(shared / "text/sms_spam.parquet")[:, 0].to_list()
    assert (model.predict_proba(others).max(axis=1) >= 0.8).mean() < 0.02
    why = model.explain(["my cardd was swalowed"])
    texts, _ = why.reasons(4)
    assert {"text: cardd", "text: swalowed"} & set(texts[:, 0])
    assert "text" in str(model.summary()).split()
    assert len(model.effects("text"))


def test_tables_that_do_not_help_are_dropped():
    """The words are in random order, so only they themselves can tell."""
    random = np.random.default_rng(0)
    y = random.integers(2, size=3000)
    words = np.array([chr(0x3B1 + n) for n in range(24)])
    texts = [" ".join(random.choice(words[2 * k : 22 + 2 * k], 9)) for k in y]
    (family,) = NaiveBayes().fit(texts, y)._model.plan.families
    assert len(family.units) < 4
    assert "letters" not in family.units


def test_a_few_short_texts_are_text():
    texts = [
        "Chinese Beijing Chinese",
        "Chinese Chinese Shanghai",
        "Chinese Macao",
        "Tokyo Japan Chinese",
    ]
    rows = {"words": texts, "city": ["New York", "Rome", "San Jose", "Oslo"]}
    model = NaiveBayes(tune=False).fit(rows, list("cccj"))
    assert model.kinds_ == {"words": "text", "city": "categorical"}
    # Manning, Raghavan and Schütze, Introduction to Information Retrieval, example 13.1.
    odds = 3 / 4 * (3 / 7) ** 3 / 14**2 / (1 / 4 * (2 / 9) ** 5)
    assert model.predict_proba_one({"words": "Chinese Chinese Chinese Tokyo Japan"})["c"] == approx(
        odds / (1 + odds)
    )


def topics(n_rows, seed=0):
    """Word counts of three topics, whose words are too many for a few labelled texts to show."""
    random, y = np.random.default_rng(seed), np.arange(n_rows) % 3
    words = np.where(random.random((n_rows, 12)) < 0.5, 300 * (1 + y[:, None]), 0)
    return words + random.integers(300, size=words.shape), y


def written(words):
    return [" ".join(chr(0xAC00 + word) for word in row) for row in words.tolist()]


def counted(words):
    return sparse.csr_matrix((np.eye(1200)[words]).sum(axis=1))


@pytest.mark.parametrize("form", [written, counted])
def test_unlabelled_texts_teach_words(form):
    (words, y), (new, new_y) = topics(1500), topics(600, seed=1)
    alone = NaiveBayes().fit(form(words[:30]), y[:30])
    model = NaiveBayes().fit(form(words[:30]), y[:30], unlabelled=form(words[30:]))
    assert model.score(form(new), new_y) > alone.score(form(new), new_y) + 0.15
    assert log_loss(new_y, model.predict_proba(form(new))) < 0.3
    assert model.class_count_.tolist() == [10, 10, 10]


def test_unlabelled_rows_of_numbers():
    y = np.arange(3000) % 2
    X = np.random.default_rng(0).normal(0.6 * y[:, None], size=(3000, 30))
    alone, model = (NaiveBayes().fit(X[:20], y[:20], unlabelled=own) for own in (None, X[20:2000]))
    assert model.score(X[2000:], y[2000:]) > alone.score(X[2000:], y[2000:]) + 0.03


def test_clusters_that_are_not_the_classes_are_not_trusted():
    words, _ = topics(2000)
    y = np.random.default_rng(0).integers(2, size=2000)
    texts = [f"{text} {'yes' if k else 'no'}" for text, k in zip(written(words), y)]
    assert NaiveBayes().fit(texts[:30], y[:30], unlabelled=texts[30:]).score(texts, y) > 0.97


def test_such_a_model_still_updates_forgets_saves_and_explains(tmp_path):
    words, y = topics(900)
    rows = table(900).select("gaussian", "a").with_columns(t=pl.Series(written(words)), y=y)
    model = NaiveBayes().fit(rows[:30], "y", unlabelled=rows[30:].drop("y"))
    assert "870 unlabelled rows" in str(model.summary())
    before, why = model.predict_proba(rows), model.explain(rows)
    assert softmax(why.base + why.by_column.sum(axis=1), axis=1) == approx(before)
    model.partial_fit(rows[30:60], "y").forget(rows[30:60], "y").save(tmp_path / "m.nb")
    assert load(tmp_path / "m.nb").predict_proba(rows) == approx(before)
    assert model.forget(rows[:30].filter(y=2), "y").classes_.tolist() == [0, 1]
    assert model.score(rows.filter(pl.col("y") < 2), "y") > 0.9
    assert len(model.drift(rows)) == 3


@pytest.mark.parametrize("settings", [{"tune": False}, {"half_life": 100}, {"bins": 4}])
def test_unlabelled_rows_need_tuning(settings):
    with pytest.raises(InputError, match="Unlabelled rows"):
        NaiveBayes(**settings).fit([[1.0], [2.0]], [0, 1], unlabelled=[[3.0]])


def test_the_command_takes_unlabelled_rows(naivete):
    words, y = topics(900)
    rows = pl.DataFrame({"message": written(words), "label": y})
    rows[:30].write_csv("few.csv")
    rows[30:].drop("label").write_csv("many.csv")
    assert (
        "870 unlabelled"
        in naivete("train", "few.csv", "--unlabelled", "many.csv", "-o", "m.nb").err
    )
    assert load("m.nb").score(rows, "label") > 0.9
    naivete("train", "few.csv", "--unlabelled", "many.csv", "-o", "many.csv", code=2)


def test_suspects_are_the_planted_errors_with_their_lines(naivete, tmp_path):
    words, y = topics(1500)
    planted = [7, 400, 1499]
    y[planted] = (y[planted] + 1) % 3
    lines = [f"{text},{label}" for text, label in zip(written(np.c_[words, topics(1500, 1)[0]]), y)]
    (tmp_path / "a.csv").write_text("A title\n\nmessage,label\n" + "\n".join(lines), "utf-8")
    found = json.loads(naivete("evaluate", "a.csv", "--suspects", 3, "--json").out)["suspects"]
    assert {own["place"] for own in found} == {f"line {row + 4}" for row in planted}
    assert {own["row"] for own in found} == {row + 1 for row in planted}
    assert "line 404" in naivete("evaluate", "a.csv", "--suspects", 3).out


def test_a_suspect_in_a_mailbox_is_named_by_its_number(naivete, examples, tmp_path):
    ham, spam = (examples / "mail" / name for name in ("ham.mbox", "spam.mbox"))
    naivete("train", ham, spam, "-o", "m.nb")
    (tmp_path / "ham.mbox").write_text(ham.read_text() + spam.read_text().split("\n\nFrom ")[0])
    found = naivete("evaluate", "ham.mbox", spam, "--model", "m.nb", "--suspects", 5).out
    assert "ham.mbox, message 7" in found
