"""The one tokeniser, for batches and single rows alike.

Text is normalised (NFKC) and case-folded. A word is a run of letters, digits and marks. An emoji
or a currency sign is a word by itself. In scripts that are written without spaces, each character
is a word, and so is each pair of neighbours.
"""

import re
import unicodedata
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import item, put

LONGEST_WORD = 100  # Bytes. The rest of a longer word is dropped.
UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U000323af]"
)
_UNKNOWN, _GAP, _LETTER, _SYMBOL, _SYLLABLE, _MARK, _INVISIBLE = range(7)
_SPACE = ord(" ")
_ROLES = np.zeros(0x110000, np.uint8)  # By code point, looked up 256 at a time on first use.


class Tokens(NamedTuple):
    """Word i is letters[ends[i] : ends[i + 1] - 1]. A space follows it, so runs are slices too."""

    letters: ndarray
    ends: ndarray
    bounds: ndarray  # Text j has the words from bounds[j] up to bounds[j + 1].


def tokenise(texts: Sequence[str]) -> Tokens:
    whole = "".join(texts)
    if whole.isascii():
        data, sizes, room = whole.encode(), map(len, texts), len(whole) + len(texts)
    else:
        parts = [(t if t.isascii() else _folded(t)).encode(errors="replace") for t in texts]
        data, sizes = b"".join(parts), map(len, parts)
        room = 4 * len(data) + len(texts)
    bounds = np.fromiter(accumulate(sizes, initial=0), np.int64, len(texts) + 1)
    # Memory that the kernel does not reach costs nothing.
    tokens = Tokens(np.empty(2 * room, np.uint8), np.empty(room + 1, np.int64), bounds.copy())
    while _split(np.frombuffer(data, np.uint8), bounds, _ROLES, *tokens) < 0:
        _learn_roles({0} | {ord(character) >> 8 for character in set(data.decode())})
    return tokens


def _folded(text: str) -> str:
    # Folding can undo the normal form, and it leaves a Turkish İ with a second dot.
    folded = unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i")
    return unicodedata.normalize("NFC", folded)


def _learn_roles(pages: set[int]) -> None:
    for page in pages:
        if _ROLES[page << 8 | 255] == _UNKNOWN:
            points = range(page << 8, page + 1 << 8)
            _ROLES[points.start : points.stop] = [_role(chr(point)) for point in points]


def _role(character: str) -> int:
    category = unicodedata.category(character)
    if "\ufe00" <= character <= "\ufe0f" or (category == "Cf" and character != "\u200b"):
        return _INVISIBLE
    if category[0] == "M":
        return _MARK
    if category[0] in "LN" or character == "_":
        return _SYLLABLE if UNSPACED.match(character) else _LETTER
    is_new_emoji = category == "Cn" and "\U0001f000" <= character < "\U00020000"
    return _SYMBOL if category in ("So", "Sc") or is_new_emoji else _GAP


@kernel
def _split(
    data: ndarray,
    offsets: ndarray,
    roles: ndarray,
    letters: ndarray,
    ends: ndarray,
    bounds: ndarray,
) -> int:
    """Returns the number of words, or -1 on meeting a character whose role is not yet known."""
    count, used, ends[0] = 0, 0, 0
    for text in range(len(offsets) - 1):
        at, stop, inside, neighbour = offsets[text], offsets[text + 1], _GAP, -1
        while at <= stop:
            byte, size = np.int64(item(data, at)) if at < stop else _SPACE, 1
            point = byte
            if byte >= 0x80:
                size = 2 if byte < 0xE0 else 3 if byte < 0xF0 else 4
                point = byte & (0x7F >> size)
                for following in range(at + 1, at + size):
                    point = point << 6 | (item(data, following) & 0x3F)
            role = item(roles, point)
            if role == _UNKNOWN:
                return -1
            goes_on = role >= _MARK or role == inside == _LETTER
            if not goes_on:
                if inside != _GAP:
                    count, used = _close(letters, ends, count, used)
                if inside == _SYLLABLE and neighbour >= 0:
                    for word in (neighbour, count - 1):
                        for place in range(ends[word], ends[word + 1] - 1):
                            put(letters, used, item(letters, place))
                            used += 1
                    neighbour = count - 1
                    count, used = _close(letters, ends, count, used)
                else:
                    neighbour = count - 1 if inside == _SYLLABLE else -1
                inside = role
            if inside != _GAP and role != _INVISIBLE and used - item(ends, count) < LONGEST_WORD:
                put(letters, used, byte + 32 * (65 <= byte <= 90))
                for place in range(1, size):
                    put(letters, used + place, item(data, at + place))
                used += size
            at += size
        bounds[text + 1] = count
    return count


@helper
def _close(letters: ndarray, ends: ndarray, count: int, used: int) -> tuple[int, int]:
    put(letters, used, _SPACE)
    put(ends, count + 1, used + 1)
    return count + 1, used + 1
