"""Mail, as programs save it and as spammers break it."""

import gzip
import io
import mailbox
import sys
import zipfile
from email.message import EmailMessage

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from naivete import load, read_table
from naivete.files.mail import read_message

TEXTS = {
    "ham": [f"Lunch on day {n}? The agenda for the meeting is ready." for n in range(12)],
    "spam": [f"Win {n} prizes in cash, and claim them now!" for n in range(12)],
}


def message(text, subject="Hello", sender="Ann <ann@Example.org>", **content):
    mail = EmailMessage()
    mail["From"], mail["Subject"], mail["X-Spam-Status"] = sender, subject, "Yes, verdict=junk"
    mail.set_content(text, **{"cte": "base64"} | content)
    return mail


def test_a_message_is_decoded_without_its_attachments_or_a_filters_marks(save):
    mail = message("see the page", "***SPAM*** Grüße aus Köln")
    html = "<style>p {color: red}</style><p>Günstige V<b>ia</b>gra &amp; more</p><p>right here</p>"
    mail.add_alternative(html, subtype="html", charset="iso-8859-1", cte="quoted-printable")
    mail.add_attachment("secret words", filename="notes.txt")
    mail.add_attachment(b"\x89PNG", maintype="image", subtype="png")
    row = ("one", "example.org", "Grüße aus Köln", "Günstige Viagra & more right here")
    assert read_table(save(mail.as_bytes(), "one")).rows() == [row]


def write_mailboxes(root, form):
    root.mkdir(exist_ok=True)
    for label, texts in TEXTS.items():
        if form == "eml":
            (root / label).mkdir()
            for n, text in enumerate(texts):
                (root / label / f"{n:02}.eml").write_bytes(message(text).as_bytes())
            continue
        box = (
            mailbox.Maildir(root / label)
            if form == "maildir"
            else mailbox.mbox(root / f"{label}{form}")
        )
        for text in texts:
            box.add(message(text))
        box.close()
    if form == "maildir":
        (root / "ham" / "dovecot-uidlist").write_text("3 V1")
        (root / "ham" / "tmp" / "half").write_text("unfinished")


@pytest.mark.parametrize("form", ["eml", "maildir", ".mbox", ""])
@pytest.mark.parametrize("how", ["folder", "each", "zip"])
def test_a_class_is_a_subfolder_or_a_mailbox(tmp_path, form, how):
    write_mailboxes(root := tmp_path / "mail", form)
    with zipfile.ZipFile(tmp_path / "mail.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in root.rglob("*"):
            archive.write(path, path.relative_to(tmp_path))
    rows = read_table(
        {"folder": root, "each": sorted(root.iterdir()), "zip": tmp_path / "mail.zip"}[how]
    )
    assert sorted(rows["label", "text"].rows()) == sorted((k, t) for k in TEXTS for t in TEXTS[k])


def test_a_maildir_with_its_own_subfolders(tmp_path):
    box = mailbox.Maildir(tmp_path / "Maildir")
    box.add(message("lunch"))
    box.add_folder("Junk").add(message("cash"))
    assert sorted(read_table(tmp_path / "Maildir")["label", "text"].rows()) == [
        ("Junk", "cash"),
        ("inbox", "lunch"),
    ]


def test_train_predict_and_update(naivete, tmp_path, monkeypatch, save):
    write_mailboxes(tmp_path / "mail", ".mbox")
    naivete("train", "mail", "-o", "spam.nb")
    for content in (message("claim your cash\n\nnow").as_bytes(), b"claim your cash,\nnow\n"):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        assert pl.read_csv(io.StringIO(naivete("predict", "spam.nb", "-").out))[
            "prediction"
        ].to_list() == ["spam"]
    save(message("new words").as_bytes(), "one.eml")
    assert "--label" in naivete("update", "spam.nb", "one.eml", code=2).err
    naivete("update", "spam.nb", "one.eml", "--label", "Spam")
    save(gzip.compress((tmp_path / "mail/ham.mbox").read_bytes()), "march.mbox.gz")
    assert "no class of the model" in naivete("update", "spam.nb", "march.mbox.gz", code=2).err
    naivete("update", "spam.nb", "march.mbox.gz", "--label", "ham")
    naivete("update", "spam.nb", "mail/spam.mbox")
    assert load("spam.nb").class_count_.tolist() == [24, 25]
    assert len(naivete("predict", "spam.nb", "march.mbox.gz", "one.eml").out.splitlines()) == 14


def test_a_model_of_one_text_reads_the_subject_and_the_body(naivete, save, examples):
    naivete("train", examples / "tickets.tsv", "--target", "team", "-o", "m.nb")
    save(message("it is late", "parcel").as_bytes(), "one.eml")
    assert (
        naivete("predict", "m.nb", "one.eml").out
        == naivete("predict", "m.nb", "message=parcel it is late").out
    )


def test_malformed_messages_never_stop_a_mailbox(save):
    nested = "".join(f"Content-Type: multipart/mixed; boundary={n}\n\n--{n}\n" for n in range(2000))
    messages = [
        b"Content-Type: text/plain; charset=klingon\nSubject: =?utf-8?b?!!?= =?x?q?a?=\n\none",
        b"Content-Type: multipart/mixed; boundary=never\n\ntwo",
        b"Content-Transfer-Encoding: base64\nFrom: <<@>\n\ndGhyZWU",
        b"Subject: Gr\xc3\xbc\xc3\x9fe\n\nfour\n\nFrom here on, five\n>From six",
        b"Content-Type: text/html\n\nseven <![bad <a href='",
        nested.encode() + b"\neight",
    ]
    rows = read_table(
        save(b"".join(b"From a Mon Jan 1\n%s\n\n" % own for own in messages), "in.mbox")
    )
    words = ["one", "two", "three", "From here on, five\nFrom six", "seven", "eight"]
    assert [word in text for word, text in zip(words, rows["text"], strict=True)] == [True] * 6
    assert rows["subject"][3] == "Grüße"


@given(st.lists(st.tuples(st.integers(0, 500), st.binary(max_size=3)), max_size=12))
def test_any_damage_is_read_as_far_as_it_can_be(changes):
    mail = message("plain words", "Grüße")
    mail.add_alternative("<p>rich words</p>", subtype="html")
    mail.set_boundary("b")
    content = bytearray(mail.as_bytes())
    for at, new in changes:
        content[at : at + 2] = new
    _, subject, text = read_message(bytes(content))
    assert pl.Series([subject, text]).to_list() == [subject, text]  # polars refuses broken text.


def test_a_title_that_looks_like_headers_is_still_a_table(read):
    assert read("From: 1 May\nSubject: sales\n\nx,y\n1,a\n2,b\n")["x"] == [1, 2]
