"""One row's case, in words."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.table import Table
from naivete.data.values import filled
from naivete.errors import printable
from naivete.insight.text import Document, Grid, percent, signed

_BAR, _MOST_REASONS, _MOST_WORDS = 12, 15, 8
# In a reason, a value whose size lies in this range is rounded to a whole number. The SQL and
# JavaScript exports do the same.
WHOLE_FROM, WHOLE_BELOW = 1e5, 1e15


class Reason(NamedTuple):
    text: str
    margin: float  # The log of the factor by which it favours the chosen class over the rival.
    words: Sequence["Reason"] = ()


class Case(NamedTuple):
    classes: Sequence[Any]
    probabilities: ndarray
    chosen: int
    rival: int
    start: Reason
    reasons: Sequence[Reason]
    remark: str = ""

    def strongest(self, most: int) -> list[Reason]:
        """The start, and then the reasons, with the weakest summed up as one."""
        return [self.start, *_strongest(self.reasons, most, "others")]

    def with_words(self) -> "Case":
        """Return the case with each text's reason replaced by those of its words."""
        reasons = [word for reason in self.reasons for word in reason.words or [reason]]
        return self._replace(reasons=by_size(reasons))


def by_size(reasons: Sequence[Reason]) -> list[Reason]:
    return sorted((reason for reason in reasons if reason.margin), key=lambda r: -abs(r.margin))


def _strongest(reasons: Sequence[Reason], most: int, noun: str) -> list[Reason]:
    if len(reasons) <= most + 1:
        return list(reasons)
    rest = reasons[most:]
    return [*reasons[:most], Reason(f"{len(rest)} {noun}", sum(own.margin for own in rest))]


def value_text(value: Any) -> str:
    if filled(value) is None:
        return "blank"
    if isinstance(value, float):
        is_whole = WHOLE_FROM <= abs(value) < WHOLE_BELOW
        return str(int(value + math.copysign(0.5, value))) if is_whole else f"{value + 0.0:.6g}"
    return printable(value)


def with_values(column: int, table: Table, rows: ndarray) -> ndarray:
    """A column with its value in each of those rows, such as 'colour = red'."""
    codes, values = table.column(column).take(rows).coded()
    name = table.names[column]
    return np.array([f"{name} = {value_text(value)}" for value in [*values, None]], object)[codes]


def case_text(case: Case, lead: str = "") -> Document:
    chosen, rival = (str(case.classes[k]) for k in (case.chosen, case.rival))
    verdict = f"{lead}{chosen}, at {percent(case.probabilities[case.chosen])}"
    if case.chosen == case.rival:
        return [f"{verdict}: it is the only class."]
    lines = []
    for reason in case.strongest(_MOST_REASONS):
        words = _strongest(reason.words, _MOST_WORDS, "other words")
        lines += [reason, *(word._replace(text=f"  {word.text}") for word in words)]
    longest = max((abs(line.margin) for line in lines if math.isfinite(line.margin)), default=0)

    def bar(margin: float) -> str:
        return "█" * math.ceil(_BAR * min(1, margin / (longest or 1)) - 0.25) if margin > 0 else ""

    rows = [[text, signed(m), bar(-m).rjust(_BAR), bar(m)] for text, m, _ in lines]
    return [
        f"{verdict}, against {rival} at {percent(case.probabilities[case.rival])}.{case.remark}",
        Grid(["reason", "log-odds", f"for {rival}".rjust(_BAR), f"for {chosen}"], rows),
    ]
