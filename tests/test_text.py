import re
import tracemalloc
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from naivete import NaiveBayes, load
from naivete.data.tokens import tokenise


def words_of(*texts):
    letters, ends, bounds = tokenise(texts)
    spans = [letters[ends[start] : ends[stop]] for start, stop in pairwise(bounds)]
    return [span.tobytes().decode().split(" ")[:-1] for span in spans]


def messages(n_rows, n_classes=4, seed=0):
    random = np.random.default_rng(seed)
    y = random.integers(n_classes, size=n_rows)
    numbers = [random.zipf(1.3, random.integers(12)) * (1 + k * (random.random() < 0.7)) for k in y]
    return [" ".join(f"w{n % 10**9}" for n in own) for own in numbers], y


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Hello, WORLD! it's 2day_x", "hello world it s 2day_x"),
        ("Café CAFE\u0301 Straße İZMİR ｆｕｌｌ", "café café strasse izmir full"),
        ("win$5🎉❤️now", "win $ 5 🎉 ❤ now"),
        ("東京都にGo", "東 京 東京 都 京都 に 都に go"),
        ("ดีมาก", "ดี ม ดีม า มา ก าก"),
        ("नमस्ते दुनिया", "नमस्ते दुनिया"),
        ("soft\u00adhyphen a\u200bb\0c \ud800", "softhyphen ab c"),
        ("Acme™ 5㎏", "acme tm 5 kg"),
        ("x" * 500, "x" * 100),
    ],
)
def test_words(text, words):
    assert words_of(text) == [words.split()]


@given(st.lists(st.text(st.characters(max_codepoint=127), max_size=40)))
def test_ascii_words_equal_a_regular_expression(texts):
    assert words_of(*texts) == [re.findall(r"\w+|\$", text.lower()) for text in texts]


@given(st.lists(st.text(max_size=30)))
def test_a_batch_is_split_as_its_rows_are(texts):
    assert words_of(*texts) == [words_of(text)[0] for text in texts]


@pytest.mark.parametrize("alpha", [1.0, 0.05])
def test_the_plain_model_is_multinomial(alpha):
    (texts, y), (others, _) = messages(9000, 9), messages(500, 9, seed=1)
    weights, counter = np.random.default_rng(0).choice([0.5, 1, 3], 9000), CountVectorizer()
    peer = MultinomialNB(alpha=alpha).fit(counter.fit_transform(texts), y, weights)
    model = NaiveBayes(tune=False, alpha=alpha).fit(texts, y, weights)
    expected = peer.predict_joint_log_proba(counter.transform(others))
    assert model.predict_joint_log_proba(others) == approx(expected)


def test_no_smoothing_is_the_limit_of_little():
    (texts, y), (others, _) = messages(200), messages(100, seed=1)
    none, little = (NaiveBayes(tune=False, alpha=a).fit(texts, y) for a in (0, 1e-13))
    assert none.predict_proba(others) == approx(little.predict_proba(others), abs=1e-6)


@pytest.mark.parametrize("tune", [False, True])
def test_unknown_words_give_the_prior(tune):
    model = NaiveBayes(tune=tune).fit(*messages(1000))
    assert model.predict_proba(["zzz qqq!", "", None]) == approx(
        np.tile(model.class_prior_, (3, 1))
    )


def test_prose_beside_other_columns():
    texts, y = messages(600)
    model = NaiveBayes().fit(pl.DataFrame({"body": texts, "size": y + np.arange(600) % 7.5}), y)
    assert model.kinds_ == {"body": "text", "size": "histogram"}
    assert (model.feature_importances_ > 0).all()


def test_forgotten_words_leave_the_file(tmp_path):
    model = NaiveBayes().fit(["buy pills now", "see you soon"], ["spam", "ham"])
    model.learn_one("my secret", "ham").save(tmp_path / "model.nb")
    assert b"secret" in (tmp_path / "model.nb").read_bytes()
    model.forget(["my secret"], ["ham"]).save(tmp_path / "model.nb")
    assert b"secret" not in (tmp_path / "model.nb").read_bytes()
    assert load(tmp_path / "model.nb").predict_one("PILLS") == "spam"


def test_a_million_words_by_a_hundred_classes_stay_sparse():
    texts = [" ".join(map(hex, range(start, start + 1000))) for start in range(0, 10**6, 1000)]
    tracemalloc.start()
    model = NaiveBayes(tune=False).fit(texts, np.arange(1000) % 100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400e6  # Dense counts alone would take 800 MB.
    assert model.predict_one(hex(999_999)) == 99


@pytest.mark.parametrize("piece", ["spam ", "x", "東京"])
def test_a_huge_message(piece):
    model = NaiveBayes().fit(["hello there", "good day"], ["ham", "ham"])
    message = piece * (10**7 // len(piece.encode()))
    assert model.learn_one(message, "spam").predict_one(message) == "spam"


def test_folders_and_tabbed_messages_train(naivete):
    lines = [
        'spam\t"WIN cash now',
        'ham\tsee "you" at lunch',
        'spam\tfree cash prize" call',
        "ham\tlunch is at noon",
    ]
    Path("sms.txt").write_text("\n".join(lines))
    for number, (label, text) in enumerate(line.split("\t") for line in lines):
        Path("mail", label).mkdir(parents=True, exist_ok=True)
        Path("mail", label, f"{number}.txt").write_text(text)
    Path("new.txt").write_text("cash, cash, free cash\nwho knows\nlunch at noon, see you\n")
    for source in ("sms.txt", "mail"):
        naivete("train", source, "-o", "m.nb")
        printed = naivete("predict", "m.nb", "new.txt", "--min-confidence", 0.8).out
        assert [line.split(",")[0] for line in printed.splitlines()[1:]] == ["spam", "", "ham"]
