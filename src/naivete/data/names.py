"""Match the names that a user gives to the names that there are."""

import difflib
from collections.abc import Collection, Iterable, Sequence

from naivete.data.table import Name
from naivete.data.values import by_folded, folded
from naivete.errors import InputError, listed, shown

LONE_TEXT = "text"  # What the one column of a list of strings is called.


def positions_of(wanted: Iterable[Name], names: Sequence[Name]) -> list[int | None]:
    """Where each wanted name stands: as spelled, or else but for letter case and outer spaces."""
    wanted = list(wanted)
    exact = {name: position for position, name in enumerate(names)}
    if names == range(1):
        exact[LONE_TEXT] = 0
    found = [exact.get(name) for name in wanted]
    if None in found:
        taken = set(wanted)
        loose = by_folded(name for name in names if name not in taken)
        for index, name in enumerate(wanted):
            if found[index] is None:
                found[index] = exact.get(loose.pop(folded(name), None))
    return found


def position_of(name: Name, names: Sequence[Name], what: str = "column") -> int:
    (position,) = positions_of([name], names)
    if position is None:
        raise InputError(f"There is no {what} {shown(name)}. {hint(name, names)}")
    return position


def hint(name: Name, names: Sequence[Name]) -> str:
    """A sentence that gives the nearest name, or the names."""
    spelled = {str(other).casefold(): other for other in names[:10_000]}
    nearest = difflib.get_close_matches(str(name).casefold(), spelled, n=1, cutoff=0.5)
    if nearest:
        return f"The nearest name is {shown(spelled[nearest[0]])}."
    return f"The names are {listed(names, 12)}."


def kept_names(kept: Sequence[str], outputs: Collection[str]) -> list[str]:
    """Names for input columns that are written beside those outputs. A clash gains "_input"."""
    taken, names = {*kept, *outputs}, []
    for name in kept:
        if name in outputs:
            while name in taken:
                name += "_input"
            taken.add(name)
        names.append(name)
    return names
