"""The plan: what is counted, and how much each count is trusted."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from naivete.data.kinds import BLANK, Kinds
from naivete.data.names import hint, positions_of
from naivete.data.table import Name, RowTable, Table, compact
from naivete.data.views import TRANSFORMS, Source, View
from naivete.errors import InputError, counted, listed, shown
from naivete.families.base import Block
from naivete.families.bernoulli import Bernoulli
from naivete.families.categorical import Categorical
from naivete.families.gaussian import Gaussian
from naivete.families.histogram import STRENGTH, Histogram
from naivete.families.multinomial import Multinomial
from naivete.families.poisson import Poisson
from naivete.families.words import Words
from naivete.model.tuning import Tuning

# Where a kind's features are counted, if not in the family of its own name.
_COUNTED_AS = {"lognormal": "gaussian", "date": "categorical"}
LEAST_ALPHA = 0.01  # For histograms and tuned models, which cannot do without smoothing.


@dataclass(frozen=True, eq=False)
class Plan:
    """Blocks count *features*: the columns by position, and after them the derived ones."""

    columns: Sequence[Name]  # As in training, with the ignored ones. A range if they had no names.
    kinds: tuple[str, ...]
    blocks: tuple[Block, ...]
    reasons: Mapping[int, str] = field(default_factory=dict)  # Why a column is ignored.
    alpha: float = 1.0
    ddof: float = 0.0
    growing: bool = False  # Whether dict rows may bring new columns.
    tuning: Tuning | None = None
    why_plain: str = ""  # If tuning was asked for.

    @cached_property
    def derived(self) -> list[tuple[int, str]]:
        return _derived(self.kinds)

    @cached_property
    def index(self) -> dict[Name, int]:
        return {name: position for position, name in enumerate(self.columns)}

    @cached_property
    def undecided(self) -> list[int]:
        """Columns that have been blank so far. Their first values will decide their kind."""
        blank = [position for position, reason in self.reasons.items() if reason == BLANK]
        return [] if self.tuned else blank

    @cached_property
    def histogram(self) -> Histogram | None:
        return next((block for block in self.blocks if isinstance(block, Histogram)), None)

    @property
    def n_features(self) -> int:
        return len(self.columns) + len(self.derived)

    def features_of(self, columns: Collection[int]) -> set[int]:
        derived = enumerate(self.derived, start=len(self.columns))
        counted_as_they_are = {c for c in columns if self.kinds[c] not in ("ignore", *TRANSFORMS)}
        return counted_as_they_are | {feature for feature, (c, _) in derived if c in columns}

    @property
    def tuned(self) -> bool:
        return self.tuning is not None

    def is_whole(self, columns: Collection[int]) -> bool:
        """Whether no other column is used."""
        return all(kind == "ignore" or c in columns for c, kind in enumerate(self.kinds))

    def description(self) -> str:
        if self.tuning is not None:
            return f"Tuned on {counted(self.tuning.rows, 'row')}."
        why = f" ({self.why_plain})" if self.why_plain else ""
        return f"Plain{why}, with alpha={self.alpha:g} and ddof={self.ddof:g}."

    def source(self, feature: int) -> tuple[int, str | None]:
        """A feature's column, and its transform if it has one."""
        width = len(self.columns)
        return (feature, None) if feature < width else self.derived[feature - width]

    def identity(self, feature: int) -> tuple[Name, str | None]:
        column, transform = self.source(feature)
        return self.columns[column], transform

    def columns_of(self, features: Sequence[int]) -> tuple[int, ...]:
        """The columns behind a term. Terms with the same columns are shown as one."""
        return tuple(dict.fromkeys(self.source(feature)[0] for feature in features))

    def name_of(self, columns: Sequence[int]) -> Name:
        if len(columns) == 1:
            return self.columns[columns[0]]
        if len(columns) > 5:
            return f"{len(columns)} measurements together"
        return " × ".join(str(self.columns[column]) for column in columns)

    def heading(self, column: int) -> str:
        """What a file or a database calls the column."""
        return (
            f"column_{column + 1}" if isinstance(self.columns, range) else str(self.columns[column])
        )

    def title(self, feature: int) -> str:
        column, transform = self.source(feature)
        return self.heading(column) + (f" ({transform})" if transform else "")

    def bind(self, table: Table) -> Table:
        """The table with its columns where the blocks expect them."""
        if table.names == self.columns:
            return self.view(table, None)
        found = positions_of(self.columns, table.names) if table.named else []
        by_position = not table.named or (
            isinstance(self.columns, range) and found.count(None) == len(found)
        )
        if by_position:
            if len(table.names) != len(self.columns) and table.n_rows:
                raise InputError(
                    f"X has {len(table.names)} features, but NaiveBayes is expecting "
                    f"{len(self.columns)} features as input: {listed(self.columns)}."
                )
            return self.view(table, None)
        lacking = [p for p, at in enumerate(found) if at is None and self.kinds[p] != "ignore"]
        if lacking and not (self.growing and table.from_dicts):
            names = [self.columns[position] for position in lacking]
            spare = [name for at, name in enumerate(table.names) if at not in set(found)]
            raise InputError(
                f"The data lacks {counted(len(names), 'column')} that the model needs: "
                f"{listed(names)}. {hint(names[0], spare or table.names)} "
                "Rename or add it; a blank column counts as no evidence."
            )
        return self.view(table, found)

    def view(self, table: Table, found: Sequence[int | None] | None) -> Table:
        """Columns found at those positions, or at their own, followed by derived features."""
        if found is None and not self.derived:
            return table
        places = range(len(self.columns)) if found is None else found
        sources: list[Source] = [(place, None) for place in places]
        sources += [(places[column], transform) for column, transform in self.derived]
        return View(table, sources, [*self.columns, *(self.columns[c] for c, _ in self.derived)])

    def log_jacobian(self, bound: Table) -> Any:
        """What turns a density of log x into one of x. It is the same for every class."""
        features = enumerate(self.derived, start=len(self.columns))
        logs = [
            bound.quietly().numbers_in(f) for f, (_, transform) in features if transform == "log"
        ]
        return -np.nansum(logs, axis=0)[:, None] if logs else 0.0

    def knows(self, row: Any) -> bool:
        """Whether a row names no new column."""
        if not hasattr(row, "keys") or tuple(row.keys()) == self.columns:
            return True
        return all(map(self.index.__contains__, row.keys()))

    def raw_row(self, row: Any) -> Table:
        """One row under its own names, as `widened` takes it."""
        if not hasattr(row, "keys"):
            return RowTable(self._cells(row, ())[0], self.columns)
        cells = dict.fromkeys(self.columns) | dict(row) if not self.growing else dict(row)
        table = RowTable(list(cells.values()), tuple(cells))
        table.from_dicts = True
        return table

    def row(self, row: Any, aside: Sequence[Name]) -> tuple[Table, frozenset[int] | None]:
        """One row as a table, and the columns that it names if that is not all of them.

        It may also name the columns in `aside`, which are no evidence.
        """
        cells, named = self._cells(row, aside)
        return self.view(RowTable(cells, self.columns), None), named

    def _cells(self, row: Any, aside: Sequence[Name]) -> tuple[list[Any], frozenset[int] | None]:
        if type(row) is dict and tuple(row) == self.columns:
            return list(row.values()), None
        if isinstance(row, str):
            used = [position for position, kind in enumerate(self.kinds) if kind != "ignore"]
            if len(used) != 1 and len(self.columns) != 1:
                raise InputError(f"Give a dict with some of the columns {listed(self.columns)}.")
            row = {self.columns[used[0] if used else 0]: row}
        if hasattr(row, "keys"):
            return self._by_name(dict(row), aside)
        if not hasattr(row, "__iter__"):
            raise InputError(f"A row must be a dict, a list or a string, not {shown(row)}.")
        cells = row.tolist() if isinstance(row, np.ndarray) else list(row)
        if isinstance(row, tuple) and self.index.keys() >= set(getattr(row, "_fields", [None])):
            return self._by_name(row._asdict(), aside)  # type: ignore[attr-defined]
        if len(cells) != len(self.columns):
            raise InputError(
                f"The row has {counted(len(cells), 'value')}, but the model has "
                f"{counted(len(self.columns), 'column')}. Use None for a blank, or a dict."
            )
        return cells, None

    def _by_name(
        self, row: dict[Name, Any], aside: Sequence[Name]
    ) -> tuple[list[Any], frozenset[int] | None]:
        positions = [self.index.get(name) for name in row]
        if None in positions:
            positions = positions_of(row, self.columns)
        cells: list[Any] = [None] * len(self.columns)
        for (name, value), position in zip(row.items(), positions):
            if position is not None:
                cells[position] = value
            elif positions_of([name], aside) == [None]:
                raise InputError(
                    f"The model has no column {shown(name)}. {hint(name, self.columns)}"
                )
        named = frozenset(position for position in positions if position is not None)
        return cells, None if len(named) == len(cells) else named


def _derived(kinds: Sequence[str]) -> list[tuple[int, str]]:
    if TRANSFORMS.keys().isdisjoint(kinds):
        return []
    return [(column, t) for column, kind in enumerate(kinds) for t in TRANSFORMS.get(kind, ())]


def features_by_family(kinds: Sequence[str]) -> dict[str, Sequence[int]]:
    if len(set(kinds)) == 1 and kinds[0] not in ("ignore", *TRANSFORMS):
        return {kinds[0]: range(len(kinds))}
    found: dict[str, list[int]] = {}
    for column, kind in enumerate(kinds):
        if kind != "ignore" and kind not in TRANSFORMS:
            found.setdefault(kind, []).append(column)
    for feature, (column, _) in enumerate(_derived(kinds), start=len(kinds)):
        found.setdefault(_COUNTED_AS[kinds[column]], []).append(feature)
    return dict(sorted(found.items()))


def plain_plan(
    columns: Sequence[Name], kinds: Kinds, alpha: float, ddof: float, growing: bool = False,
    edges: Sequence[np.ndarray] | None = None,
) -> Plan:  # fmt: skip
    blocks = tuple(plain_blocks(kinds.kinds, float(alpha), float(ddof), edges))
    return Plan(columns, kinds.kinds, blocks, kinds.reasons, float(alpha), float(ddof), growing)


def plain_blocks(
    kinds: Sequence[str], alpha: float, ddof: float, edges: Sequence[np.ndarray] | None
) -> list[Block]:
    """Every column counted by its kind, at weight 1. Histograms without `edges` get one bin."""
    blocks: list[Block] = []
    for family, features in features_by_family(kinds).items():
        if family == "gaussian":
            blocks.append(Gaussian(compact(features), ddof))
        elif family == "text":
            blocks += [Words((feature,), alpha) for feature in features]
        elif family == "histogram":
            bins = edges or [np.zeros(0)] * len(features)
            blocks.append(Histogram(compact(features), bins, STRENGTH * max(alpha, LEAST_ALPHA)))
        else:
            smoothed = {c.family: c for c in (Bernoulli, Categorical, Multinomial, Poisson)}
            blocks.append(smoothed[family](compact(features), alpha))
    return blocks
