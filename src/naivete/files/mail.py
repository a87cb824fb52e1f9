"""Mail as its reader sees it: the sender's domain, the subject and the text.

No other header is read, so nothing that an earlier filter wrote can give the label away.
"""

import email
import email.header
import email.parser
import mailbox
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from email.errors import HeaderParseError
from email.message import Message
from html.parser import HTMLParser
from typing import NamedTuple

from naivete.files.decoding import encoding_of
from naivete.files.options import LONGEST_ROW
from naivete.files.stored import Stored

_HEADER = rb"[!-9;-~]+:"
_MAILBOX = re.compile(rb"From [^\n]*\n" + _HEADER)
_HEADERS = re.compile(rb"(?:\xef\xbb\xbf)?((?:(?:" + _HEADER + rb"|[ \t])[^\n]*\n)+)")
# A table's title may have From: and Subject: too, but none of these.
_ONLY_IN_MAIL = re.compile(
    rb"^(received|message-id|return-path|mime-version|content-type|delivered-to):|^from:.*@",
    re.I | re.M,
)
_FILTERS_TAG = re.compile(
    r"^(\s*[*\[{(<]+\s*(possible |suspected )?(spam|junk|bulk)\b[^*\]})>]*[*\]})>]+:?)+\s*", re.I
)
_DOMAIN = re.compile(r"@([\w.-]{1,255})")
_LONGEST_HEADER = 2000  # Characters that are decoded. The standard library is slow on more.
_LONGEST_HTML = 2**21
_UNSEEN_TAGS = {"script", "style", "title"}
# These tags do not break a word on the screen, so spammers put them inside words.
_INLINE_TAGS = re.compile("a|b|big|em|font|i|s|small|span|strong|sub|sup|u|wbr")


class Mail(NamedTuple):
    sender: str | None
    subject: str
    text: str


def is_mailbox(head: bytes) -> bool:
    return bool(_MAILBOX.match(head))


def is_mail(head: bytes) -> bool:
    headers = _HEADERS.match(head)
    return is_mailbox(head) or bool(headers and _ONLY_IN_MAIL.search(headers[1]))


def messages_in(stored: Stored) -> Iterator[Mail]:
    """The messages of a mailbox, or a file's one message, each cut to LONGEST_ROW bytes."""
    if not is_mailbox(stored.head(2**12)):
        yield read_message(stored.head(LONGEST_ROW))
        return
    with closing(mailbox.mbox(stored.as_file(), create=False)) as box:
        message = bytearray()
        for key in box.iterkeys():
            chunk = box.get_file(key, from_=True).read(LONGEST_ROW)
            # A line of a body may start with From too, but no header follows that.
            if message and is_mailbox(chunk):
                yield read_message(bytes(message))
                message.clear()
            message += chunk[: LONGEST_ROW - len(message)].replace(b"\n>From ", b"\nFrom ") + b"\n"
        yield read_message(bytes(message))


def read_message(content: bytes) -> Mail:
    content = content.removeprefix(b"\xef\xbb\xbf").lstrip(b"\r\n")
    try:
        message = _as_sent(email.message_from_bytes(content))
        text = _text_of(message)
    except (RecursionError, ValueError):
        # The parts are nested too deeply, or a boundary is broken.
        message = email.parser.BytesHeaderParser().parsebytes(content)
        text = _decoded(content.partition(b"\n\n")[2], None)
    domains = _DOMAIN.findall(_header(message, "From"))
    subject = _FILTERS_TAG.sub("", " ".join(_header(message, "Subject").split()))
    text = text.replace("\r\n", "\n").strip()
    return Mail(domains[-1].lower().strip(".") if domains else None, subject, text)


def _as_sent(message: Message) -> Message:
    """SpamAssassin sends its own report, with the original attached."""
    originals = (part for part in message.walk() if part.get_param("x-spam-type") == "original")
    original = next(originals, None)
    return list(original.walk())[1] if original is not None and original.is_multipart() else message


def _header(message: Message, name: str) -> str:
    header = message.get(name, "")
    header = header[:_LONGEST_HEADER] if isinstance(header, str) else header
    try:
        pieces = email.header.decode_header(header)
    except (HeaderParseError, ValueError):
        return str(header)
    return "".join(
        own if isinstance(own, str) else _decoded(own, charset) for own, charset in pieces
    )


def _text_of(part: Message) -> str:
    if part.get_content_disposition() == "attachment":
        return ""
    if part.is_multipart():
        texts = [_text_of(own) for own in part.get_payload() if isinstance(own, Message)]
        if part.get_content_subtype() == "alternative":  # One of them may be only a stub.
            return max(texts, key=lambda text: len(text.split()), default="")
        return "\n".join(filter(None, texts))
    payload = part.get_payload(decode=True)
    # A multipart whose boundary never comes is one part, and is read as text.
    if part.get_content_maintype() not in ("text", "multipart") or not isinstance(payload, bytes):
        return ""
    text = _decoded(payload, part.get_content_charset())
    return _VisibleText.of(text) if part.get_content_subtype() == "html" else text


def _decoded(content: bytes, charset: str | None) -> str:
    """In the charset that it declares, if that names one."""
    if charset not in (None, "us-ascii"):
        with suppress(LookupError, ValueError):
            return content.decode(charset or "", "replace").encode(errors="replace").decode()
    return content.decode("ascii" if content.isascii() else encoding_of(content), "replace")


class _VisibleText(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces, self.is_hidden = list[str](), False

    @classmethod
    def of(cls, html: str) -> str:
        parser = cls()
        with suppress(AssertionError):  # Its way to give up on a broken declaration.
            parser.feed(html[:_LONGEST_HTML] + "<br>")
        return " ".join("".join(parser.pieces).split())

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.is_hidden = tag in _UNSEEN_TAGS
        self.pieces.append("" if _INLINE_TAGS.fullmatch(tag) else " ")

    def handle_endtag(self, tag: str) -> None:
        self.is_hidden = False
        self.pieces.append("" if _INLINE_TAGS.fullmatch(tag) else " ")

    def handle_data(self, data: str) -> None:
        self.pieces.append("" if self.is_hidden else data)
