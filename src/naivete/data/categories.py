"""Which known category a value is. Frames, files, questions and exports all follow this rule.

A value matches the category that equals it. Failing that, it matches the one category that has the
same `folded` spelling, or that spelling without a closing full stop.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from naivete.data.values import by_folded, folded
from naivete.kernels.slots import BLANK_SLOT, FIRST_SLOT, UNSEEN_SLOT

LONGEST_ABBREVIATION = 2  # Letters. The full stop of "No." or "a." may be what tells it apart.


class Categories:
    """One column's categories and their slots. It never changes, so scorers can share it."""

    def __init__(self, values: Iterable[Any] = ()) -> None:
        self.slots = {value: slot for slot, value in enumerate(values, start=FIRST_SLOT)}

    @classmethod
    def in_sets(cls, sets: Iterable[Iterable[Any]]) -> "Categories":
        """The values of each set share one slot."""
        merged = cls()
        merged.slots = {
            value: slot for slot, values in enumerate(sets, start=FIRST_SLOT) for value in values
        }
        return merged

    def __len__(self) -> int:
        return len(self.slots)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.slots)

    @cached_property
    def _by_spelling(self) -> dict[Hashable, Any]:
        return by_folded(self.slots)

    def slot_of(self, value: Any) -> int:
        """None is a blank."""
        if value is None:
            return BLANK_SLOT
        if slot := self.slots.get(value):
            return slot
        return self.slots.get(match_spelling(value, self._by_spelling), UNSEEN_SLOT)

    def spellings(self) -> dict[Hashable, int]:
        """The slot of each folded value that `slot_of` would match, for engines that export to."""
        exact = {spelling: self.slots[value] for spelling, value in self._by_spelling.items()}
        stopped = {
            f"{spelling}.": slot
            for spelling, slot in exact.items()
            if isinstance(spelling, str) and len(spelling) > LONGEST_ABBREVIATION
        }
        return stopped | exact


def match_spelling(value: Any, by_spelling: Mapping[Hashable, Any]) -> Any:
    """The category that a value spells, given each category by its folded spelling; or None."""
    spelling = folded(value)
    if spelling in by_spelling or not isinstance(spelling, str):
        return by_spelling.get(spelling)
    has_full_stop = spelling.endswith(".") and len(spelling) > LONGEST_ABBREVIATION + 1
    return by_spelling.get(spelling[:-1]) if has_full_stop else None
