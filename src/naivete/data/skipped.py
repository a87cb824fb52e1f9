"""Cells that were no evidence while predicting, gathered so as to warn once."""

from collections import Counter
from collections.abc import Callable, Hashable

from naivete.errors import counted, shown, warn

UNSEEN, UNREADABLE, BLANK, OUT_OF_RANGE = "unseen", "unreadable", "blank", "out of range"
FEWEST_WATCHED_ROWS = 20  # Fewer may all be blank by chance, or on purpose.
# The shares of a column's cells that bring a warning.
_MOSTLY_STRAY = 0.8  # Blank or out of range.
_MOSTLY_OUT_OF_RANGE = 0.5


class SkippedCells:
    def __init__(self) -> None:
        # Each entry is a column's name, its trouble, and the number of cells that had it.
        self.found: list[tuple[Hashable, str, int]] = []

    def report(self, n_rows: int, is_relied_on: Callable[[Hashable], bool] | None = None) -> None:
        """Blanks and far-out values matter only in a column that the model relies on."""
        totals: Counter[tuple[Hashable, str]] = Counter()
        for name, trouble, count in self.found:
            totals[name, trouble] += count
        # A few unseen categories are normal. A tenth of the rows suggests another spelling.
        many = [
            f"{shown(name)} has {counted(count, f'{trouble} cell')}"
            for (name, trouble), count in totals.items()
            if trouble == UNREADABLE or (trouble == UNSEEN and count >= max(3, n_rows / 10))
        ]
        if many:
            warn(
                f"Column {'; column '.join(many)} in {counted(n_rows, 'row')}. They count as no "
                "evidence: check that they are spelled as in training."
            )
        strays = []
        suspects = (name for name, trouble in totals if trouble in (BLANK, OUT_OF_RANGE))
        for name in dict.fromkeys(suspects):
            blank, far = (min(totals[name, own] / n_rows, 1) for own in (BLANK, OUT_OF_RANGE))
            is_stray = blank + far >= _MOSTLY_STRAY or far >= _MOSTLY_OUT_OF_RANGE
            if is_stray and not totals[name, UNREADABLE] and is_relied_on and is_relied_on(name):
                what = "blank" if blank > far else "out of its training range"
                strays.append(f"{shown(name)} is {what} in {max(blank, far):.0%}")
        if strays:
            warn(
                f"Column {'; column '.join(strays)} of {counted(n_rows, 'row')}, and the model "
                "relies on it. Check the export and the units, or run drift on these rows."
            )
