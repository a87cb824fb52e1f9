"""SQL that finds a cell's category by the rule of `data.categories`."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import Any

from naivete.data.categories import Categories
from naivete.data.values import FLAGS, LOOK_ALIKES, as_datetime, folded, is_number
from naivete.export.sql.dialects import Dialect
from naivete.export.sql.steps import case
from naivete.kernels.slots import BLANK_SLOT, UNSEEN_SLOT

_LAST_CASED = 0x1FFFF  # No later character has a case.
_SINGLE_PRECISION = 2.0**-23
_CLOCK = re.compile(r"(\d\d?):(\d\d)(:\d\d)?")


def readings(dialect: Dialect, text: str, values: Iterable[Any]) -> tuple[str, str]:
    """A cell folded, and as a number, for matching it to those values.

    Engines fold only some letters, or only ASCII. So the query itself replaces every character that
    could turn into a part of one of the values.
    """
    words = [word for word in map(folded, values) if isinstance(word, str)]
    letters, whole = set("".join(words)) | {"."}, "\n".join(words)
    replacements = {
        character: own
        for character, own in _folds().items()
        if (own in letters if len(own) == 1 else own in whole)
    }
    # A letter and its accent may come apart.
    apart = {unicodedata.normalize("NFD", letter): letter for letter in sorted(letters)}
    apart = {parts: letter for parts, letter in apart.items() if len(parts) > 1}
    has_leading_zero = f"SUBSTR(LTRIM({text}, '-'), 1, 2) BETWEEN '00' AND '09'"
    number = case("", [(f"NOT ({has_leading_zero} OR {text} LIKE '+%')", dialect.as_number(text))])
    return dialect.lowered(text, replacements, apart), number


def slot_of(
    dialect: Dialect, axis: Categories, cell: str, text: str, word: str, number: str
) -> str:
    """SQL for a cell's slot, matched as written, then folded, and then as a number.

    `cell` is the cell as written and `text` is it trimmed. `word` and `number` come from
    `readings`.
    """
    spellings, literal = axis.spellings(), dialect.literal
    by_word = {key: slot for key, slot in spellings.items() if isinstance(key, str)}
    by_word = {
        alias: slot for value, slot in axis.slots.items() for alias in _retyped(value)
    } | by_word
    by_number = {key: slot for key, slot in spellings.items() if is_number(key)}
    # SQLite stores true as 1, and Python takes the two for equal.
    by_number = {
        FLAGS[key]: by_word[key] for key in ("true", "false") if key in spellings
    } | by_number
    by_word = {str(bool(n)).lower(): by_number[n] for n in (0, 1) if n in by_number} | by_word
    by_number |= {value: slot for value, slot in axis.slots.items() if is_number(value)}
    numbers = case(
        "",
        ((_equals(dialect, number, n), str(slot)) for n, slot in by_number.items()),
        str(UNSEEN_SLOT),
    )
    words = case(word, ((literal(key), str(slot)) for key, slot in by_word.items()), numbers)
    exact = case(
        cell, ((literal(str(value)), str(slot)) for value, slot in axis.slots.items()), words
    )
    return case("", [(f"{text} IS NULL", str(BLANK_SLOT))], exact)


def _equals(dialect: Dialect, number: str, value: Any) -> str:
    value = float(value)
    if value.is_integer():
        return f"{number} = {dialect.number(value)}"
    tolerance = dialect.number(abs(value) * _SINGLE_PRECISION)
    return f"ABS({number} - {dialect.number(value)}) <= {tolerance}"


def _retyped(value: Any) -> list[str]:
    """What a category's text becomes, once a loader has taken it for a boolean or a time."""
    if not isinstance(value, str):
        return []
    if value.lower() in FLAGS:
        return [str(bool(FLAGS[value.lower()])).lower()]
    if clock := _CLOCK.fullmatch(value):
        return [f"{clock[1]:0>2}:{clock[2]}{clock[3] or ':00'}"]
    moment = as_datetime(value) if "-" in value else None
    return [] if moment is None else [str(moment)]


@cache
def _folds() -> dict[str, str]:
    """Each character outside ASCII that folding changes."""
    characters = map(chr, range(0x80, _LAST_CASED + 1))
    found = {own: own.translate(LOOK_ALIKES).casefold() for own in characters}
    return {character: own for character, own in found.items() if own != character}
