"""Files that are each one row, and mailboxes of such rows. A class is a subfolder or a mailbox."""

import re
from collections.abc import Collection, Iterator, Sequence
from copy import copy
from pathlib import PurePosixPath
from typing import NamedTuple

import polars as pl

from naivete.errors import shown
from naivete.files import decoding
from naivete.files.folders import TABLE, Entry, Folder, is_litter
from naivete.files.mail import is_mail, is_mailbox, messages_in
from naivete.files.options import LONGEST_ROW, Expected
from naivete.files.raw import RawBatch, RawFile
from naivete.files.stored import STANDARD_INPUT, Stored

_MAILDIR = ("cur", "new", "tmp")
_INBOX = "inbox"  # The class of a Maildir's own messages, beside those of its subfolders.
# The index files that mail programs and corpora keep beside their messages.
_INDEXES = re.compile(r".*\.msf|table_of_contents|info\.plist|cmds", re.I)
_MAILBOX_ENDING = re.compile(r"\.(mbox|mbx)$", re.I)
_SNIFFED_FILES, _SNIFFED_BYTES = 20, 2**14


class Document(NamedTuple):
    place: PurePosixPath
    stored: Stored
    label: str | None


def expects_mail(expected: Expected) -> bool:
    return expected.only and {"sender", "subject", "text"} <= expected.kinds.keys()


class Documents(RawFile):
    """A folder of text files, a mailbox or one message, read as one row for each document.

    `own_name` is the class that its rows belong to, if nothing inside it names one.
    """

    unit, lenient = "file", True

    def open(self) -> None:
        folder = self.source.folder
        if folder is None:
            self.documents = [Document(PurePosixPath(self.stored.name), self.stored, None)]
            self.own_name = _mailbox_name(self.stored)
        else:
            self.documents = self._documents_in(folder)
            self.own_name = _MAILBOX_ENDING.sub("", folder.name)
        some = self.documents[:: 1 + len(self.documents) // _SNIFFED_FILES]
        n_mails = sum(_looks_like_mail(own.stored) for own in some)
        self.is_mail = folder is None or 2 * n_mails >= len(some) or expects_mail(self.expected)
        texts = [str(name) for name, kind in self.expected.kinds.items() if kind == "text"]
        # A model of one text gets the subject and the body as that text.
        self.has_subject = self.is_mail and not (
            self.expected.only and len(texts) == 1 and "subject" not in self.expected.kinds
        )
        self.kinds = {"file": "ignore"}
        self.kinds |= {"sender": "categorical", "subject": "text"} if self.has_subject else {}
        self.kinds[texts[0] if len(texts) == 1 and not self.has_subject else "text"] = "text"
        if self.documents[0].label is not None:
            self.kinds["label"], self.target, self.own_name = "categorical", "label", None
        self.names = list(self.kinds)
        self.notes.append("mail" if self.is_mail else "a folder of text files")

    def _documents_in(self, folder: Folder) -> list[Document]:
        maildirs = {
            place.parent.parent for place, _ in folder.entries if place.parent.name in _MAILDIR[:2]
        }
        entries = [entry for entry in folder.entries if _is_content(entry[0], maildirs)]
        if not entries:
            self.refuse(
                "the folder has no files. Give it one subfolder of text files for each class."
            )
        self._check_layout(entries)
        documents = [
            Document(place, stored, _class_of(place, stored, maildirs)) for place, stored in entries
        ]
        # Files beside the classes are notes about them. Without classes, they are rows.
        return [own for own in documents if own.label is not None] or documents

    def _check_layout(self, entries: Sequence[Entry]) -> None:
        if table := next(
            (place for place, stored in entries if TABLE.fullmatch(stored.name)), None
        ):
            self.refuse(
                f"it holds tables, such as {shown(str(table))}, not one text a file. Unpack it if "
                f"need be, and name them with a glob such as "
                f"{shown(f'{self.title}/**/*{table.suffix}')}."
            )
        nested = {place.parts[:2] for place, _ in entries if len(place.parts) > 2}
        inner = {second for _, second in nested}
        if 1 < len(inner) < len(nested) and not inner <= set(_MAILDIR):
            self.refuse(
                "its subfolders hold the same subfolders, so the classes are unclear. Give the "
                f"folder that has one subfolder for each class, such as {shown(min(nested)[0])}."
            )

    def batches(self, wanted: Sequence[str], floats: Collection[str] = ()) -> Iterator[RawBatch]:
        rows, places, size = list[tuple[str | None, ...]](), list[int](), 0
        messages = list[int]()
        for number, document in enumerate(self.documents, start=1):
            name = str(document.place).encode(errors="replace").decode()
            for message, cells in enumerate(self._cells(document.stored), start=1):
                if size > decoding.BLOCK:
                    yield self._batch(rows, places, messages, wanted)
                    rows, places, messages, size = [], [], [], 0
                messages.append(message)
                rows.append((name, *cells, document.label)[: len(self.kinds)])
                places.append(number)
                size += len(cells[-1] or "")
        yield self._batch(rows, places, messages, wanted)

    def place_of(self, batch: RawBatch, row: int) -> str:
        document = self.documents[batch.places[row] - 1]
        name = str(document.place).encode(errors="replace").decode()
        is_one_of_many = self.is_mail and is_mailbox(document.stored.head(_SNIFFED_BYTES))
        return f"{name}, message {batch.messages[row]}" if is_one_of_many else name

    def _batch(
        self,
        rows: list[tuple[str | None, ...]],
        places: list[int],
        messages: list[int],
        wanted: Sequence[str],
    ) -> RawBatch:
        frame = pl.DataFrame(rows, dict.fromkeys(self.kinds, pl.String), orient="row")
        return RawBatch(frame[list(wanted)], places, places[-1] / len(self.documents), messages)

    def _cells(self, stored: Stored) -> Iterator[tuple[str | None, ...]]:
        if not self.is_mail:
            yield (self._text(stored),)
            return
        for mail in messages_in(stored):
            yield mail if self.has_subject else (f"{mail.subject}\n{mail.text}".strip(),)

    def _text(self, stored: Stored) -> str:
        one, pieces, length = copy(self), [], 0
        one.stored, one.encoding = stored, self.options.encoding
        for text, _ in decoding.pieces(one):
            pieces.append(text)
            if (length := length + len(text)) > LONGEST_ROW:
                one.refuse(
                    f"it is longer than the limit of {LONGEST_ROW / 2**20:g} MB for one text. "
                    "Split it."
                )
        return "".join(pieces).removesuffix("\n")


def _looks_like_mail(stored: Stored) -> bool:
    return stored.name.lower().endswith(".eml") or is_mail(stored.head(_SNIFFED_BYTES))


def _mailbox_name(stored: Stored) -> str | None:
    """The class that a mailbox's name gives, or None if the file is not a named mailbox.

    Without a mailbox's extension, a name that has a digit or a point is taken for the serial number
    of a single saved message.
    """
    name, had_ending = _MAILBOX_ENDING.subn("", stored.name)
    is_named = had_ending or (name != STANDARD_INPUT and not re.search(r"[\d.]", name))
    return name if is_named and is_mailbox(stored.head(_SNIFFED_BYTES)) else None


def _is_content(place: PurePosixPath, maildirs: Collection[PurePosixPath]) -> bool:
    """Whether a file is a document, and not an index or a hidden file.

    A Maildir keeps its messages only in cur and new. Its subfolders start with a point, but do not
    count as hidden.
    """
    if place.parent in maildirs or (place.parent.name == "tmp" and place.parent.parent in maildirs):
        return False
    parts = [own.name for own in (place, *place.parents) if own not in maildirs]
    return not any(map(is_litter, parts)) and not _INDEXES.fullmatch(place.name)


def _class_of(
    place: PurePosixPath, stored: Stored, maildirs: Collection[PurePosixPath]
) -> str | None:
    is_in_maildir = place.parent.name in _MAILDIR and place.parent.parent in maildirs
    if parts := (place.parent.parent if is_in_maildir else place.parent).parts:
        return _MAILBOX_ENDING.sub("", parts[0]).lstrip(".")
    if is_in_maildir:
        return _INBOX if len(maildirs) > 1 else None
    return _mailbox_name(stored)
