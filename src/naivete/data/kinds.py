"""The kinds of column. This module imports nothing heavy, since `--help` lists them."""

from collections.abc import Hashable, Mapping
from enum import Enum, auto
from typing import NamedTuple

from naivete.errors import InputError, listed, shown


class Cells(Enum):
    """How a column's cells are read."""

    NUMBERS = auto()
    FLAGS = auto()  # Numbers, with yes and no as 1 and 0.
    CATEGORIES = auto()
    TEXT = auto()
    DATES = auto()
    UNREAD = auto()


class Kind(NamedTuple):
    cells: Cells
    family: str | None  # The name of the family that counts it.
    transforms: tuple[str, ...] = ()  # If it is counted through these, and not as it stands.


KINDS = {
    "gaussian": Kind(Cells.NUMBERS, "gaussian"),
    "lognormal": Kind(Cells.NUMBERS, "gaussian", ("log",)),
    "poisson": Kind(Cells.NUMBERS, "poisson"),
    "histogram": Kind(Cells.NUMBERS, "histogram"),
    "categorical": Kind(Cells.CATEGORIES, "categorical"),
    "bernoulli": Kind(Cells.FLAGS, "bernoulli"),
    "multinomial": Kind(Cells.NUMBERS, "multinomial"),
    "text": Kind(Cells.TEXT, "text"),
    "date": Kind(Cells.DATES, "categorical", ("weekday", "month", "hour")),
    "group": Kind(Cells.CATEGORIES, None),  # No evidence: it says which rows belong together.
    "ignore": Kind(Cells.UNREAD, None),
}
# The kind that tuning gives a column in place of the one that was inferred for the plain model.
TUNED_KINDS = {"gaussian": "histogram"}

# Why a column is ignored.
DECLARED, IDENTIFIER, BLANK = "declared so", "an identifier", "blank in every row"
COUNTER, GROUP, STRAY = "a row counter", "a group", "stray cells without a name"
UNNAMED = "unnamed"  # The reader calls such a column unnamed_5, and pandas Unnamed: 4.

Declared = Mapping[Hashable, str] | str | None  # As the user gives kinds: by column, or for all.


def check_declared(declared: Declared) -> None:
    if not (declared is None or isinstance(declared, str | Mapping)):
        raise InputError("columns must be a dict of {column: kind}, or one kind for every column.")
    for kind in [declared] if isinstance(declared, str) else (declared or {}).values():
        if not isinstance(kind, str) or kind not in KINDS:
            choices = listed(KINDS, len(KINDS))
            raise InputError(f"There is no kind {shown(kind)}. The kinds are {choices}.")
