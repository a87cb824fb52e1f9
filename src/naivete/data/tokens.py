"""The one tokeniser, for batches and single rows alike.

Text is normalised (NFKC) and case-folded. A word is a run of letters, digits and marks. An emoji
or a currency sign is a word by itself, and with `punctuation` so is each other sign. In scripts
that are written without spaces, each character is a word, and so is each pair of neighbours.
"""

import re
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

from naivete.kernels import tokens as kernels
from naivete.kernels.tokens import Tokens

# Thai, Lao, Myanmar, Khmer, Japanese kana and Chinese characters.
UNSPACED_SCRIPTS = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U000323af]"
)
# Signs that NFKC spells out in letters, which must not run into the word beside them: Acme™, 5㎏.
LETTERED_SIGNS = re.compile("[℃℉№℠℡™\u3380-\u33df]")
_ROLES = np.zeros(sys.maxunicode + 1, np.uint8)  # By code point; filled in as they are met.
_PAGE = 256  # Code points whose roles are filled in together.
_PART_SIZE = 2**20  # Characters to tokenise at once, so that their tokens take little memory.


def tokenise(texts: Sequence[str], punctuation: bool = False) -> Tokens:
    whole = "".join(texts)
    if whole.isascii():
        data, sizes = whole.encode(), map(len, texts)
        most_words = len(data) + len(texts)
    else:
        parts = [(t if t.isascii() else _folded(t)).encode(errors="replace") for t in texts]
        data, sizes = b"".join(parts), map(len, parts)
        most_words = 4 * len(data) + len(texts)  # Unspaced characters come again in two pairs.
    offsets = np.fromiter(accumulate(sizes, initial=0), np.int64, len(texts) + 1)
    # These sizes are for the worst case. Pages that the kernel never writes to take no memory.
    tokens = Tokens(
        np.empty(2 * most_words, np.uint8), np.empty(most_words + 1, np.int64), offsets.copy()
    )
    encoded = np.frombuffer(data, np.uint8)
    # The kernel gives up at a character whose role is not filled in yet, and is then run again.
    while not kernels.split_words(encoded, offsets, _ROLES, punctuation, tokens):
        _learn_roles({0} | {ord(character) // _PAGE for character in set(data.decode())})
    return tokens


def tokenise_in_parts(
    texts: Sequence[str], punctuation: bool = False
) -> Iterator[tuple[slice, Tokens]]:
    """Runs of the texts, each with its tokens."""
    if len(texts) == 1:
        yield slice(0, 1), tokenise(texts, punctuation)
        return
    parts = np.fromiter(map(len, texts), np.int64, len(texts)).cumsum() // _PART_SIZE
    for start, stop in pairwise([0, *(np.flatnonzero(np.diff(parts)) + 1).tolist(), len(texts)]):
        yield slice(start, stop), tokenise(texts[start:stop], punctuation)


def _folded(text: str) -> str:
    # Folding can undo the normal form, and it leaves a Turkish İ with a second dot.
    folded = (
        unicodedata.normalize("NFKC", LETTERED_SIGNS.sub(r" \g<0> ", text))
        .casefold()
        .replace("i\u0307", "i")
    )
    return unicodedata.normalize("NFC", folded)


def _learn_roles(pages: set[int]) -> None:
    for page in pages:
        start, stop = page * _PAGE, (page + 1) * _PAGE
        if _ROLES[stop - 1] == kernels.UNKNOWN:
            _ROLES[start:stop] = [role_of(chr(code_point)) for code_point in range(start, stop)]


def role_of(character: str) -> int:
    category = unicodedata.category(character)
    is_variation_selector = "\ufe00" <= character <= "\ufe0f"
    if is_variation_selector or category == "Cf":
        return kernels.INVISIBLE
    if category[0] == "M":
        return kernels.MARK
    if category[0] in "LN" or character == "_":
        return kernels.UNSPACED if UNSPACED_SCRIPTS.match(character) else kernels.LETTER
    is_new_emoji = category == "Cn" and "\U0001f000" <= character < "\U00020000"
    if category in ("So", "Sc") or is_new_emoji:
        return kernels.SYMBOL
    return kernels.PUNCTUATION if category[0] in "PS" else kernels.SEPARATOR
