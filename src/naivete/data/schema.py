"""The schema: a model's columns, their kinds, and what counts as a blank in them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from naivete.data.blanks import BlankMarks, WithoutMarks
from naivete.data.kinds import BLANK, KINDS, Cells
from naivete.data.names import LONE_TEXT, hint, positions_of
from naivete.data.table import Name, Positions, Table, compact
from naivete.data.views import Feature, View
from naivete.errors import InputError, counted, listed

_MOST_NAMED = 5  # A term of more columns than this is named by their number.


@dataclass(frozen=True, eq=False)
class Schema:
    """Families count *features*: the columns by position, and after them the transformed ones."""

    columns: Sequence[Name]  # As in training, with the ignored ones. A range if they had no names.
    kinds: tuple[str, ...]
    ignored: Mapping[int, str] = field(default_factory=dict)  # By position: the reason.
    blank_marks: tuple[str, ...] = ()  # The user's own, besides the usual ones.
    growing: bool = False  # Whether dict rows may bring new columns.

    def check(self) -> None:
        """Raise ValueError if fields that were read from a file do not fit together."""
        if len(self.columns) != len(self.kinds) or not set(self.kinds) <= set(KINDS):
            raise ValueError("the kinds do not match the columns")
        if not all(isinstance(mark, str) for mark in self.blank_marks):
            raise ValueError("a mark of a blank is not text")

    @cached_property
    def positions(self) -> dict[Name, int]:
        return {name: position for position, name in enumerate(self.columns)}

    @cached_property
    def used(self) -> list[int]:
        """The columns that are evidence."""
        return [column for column, kind in enumerate(self.kinds) if KINDS[kind].family]

    @cached_property
    def group(self) -> int | None:
        """The column whose values say which rows belong together."""
        return self.kinds.index("group") if "group" in self.kinds else None

    @cached_property
    def always_blank(self) -> list[int]:
        """The columns that had no filled cell to tell their kind by."""
        return [column for column, reason in self.ignored.items() if reason == BLANK]

    @cached_property
    def marks(self) -> BlankMarks:
        return BlankMarks(self.blank_marks)

    @cached_property
    def derived(self) -> list[Feature]:
        """The features that follow the columns."""
        if not any(KINDS[kind].transforms for kind in set(self.kinds)):
            return []
        return [
            Feature(column, transform)
            for column, kind in enumerate(self.kinds)
            for transform in KINDS[kind].transforms
        ]

    @property
    def n_features(self) -> int:
        return len(self.columns) + len(self.derived)

    def source(self, feature: int) -> Feature:
        width = len(self.columns)
        return Feature(feature, None) if feature < width else self.derived[feature - width]

    def identity(self, feature: int) -> tuple[Name, str | None]:
        """What stays the same about a feature when columns are added."""
        column, transform = self.source(feature)
        return self.columns[column], transform

    def cells_of(self, feature: int) -> Cells:
        cells = KINDS[self.kinds[self.source(feature).column]].cells
        return Cells.CATEGORIES if cells is Cells.DATES else cells

    def features_of(self, columns: Collection[int]) -> list[int]:
        """The features through which those columns are counted."""
        kinds = {column: KINDS[self.kinds[column]] for column in columns}
        direct = [column for column, kind in kinds.items() if kind.family and not kind.transforms]
        derived = enumerate(self.derived, start=len(self.columns))
        return direct + [feature for feature, source in derived if source.column in kinds]

    def columns_of(self, features: Sequence[int]) -> tuple[int, ...]:
        """The columns behind a term. Terms with the same columns are shown as one."""
        return tuple(dict.fromkeys(self.source(feature).column for feature in features))

    def features_by_family(self) -> dict[str, Positions]:
        """In the order of the families' names."""
        if len(set(self.kinds)) == 1 and not self.derived:  # Spares a loop over a wide matrix.
            family = KINDS[self.kinds[0]].family
            return {family: range(len(self.kinds))} if family else {}
        found: dict[Any, list[int]] = {}
        for feature in self.features_of(self.used):
            kind = self.kinds[self.source(feature).column]
            found.setdefault(KINDS[kind].family, []).append(feature)
        return {family: compact(found[family]) for family in sorted(found)}

    @property
    def is_lone_text(self) -> bool:
        """Whether the rows were bare strings."""
        return self.columns == range(1) and self.kinds == ("text",)

    def name_of(self, columns: Sequence[int]) -> Name:
        """For printing."""
        if len(columns) == 1:
            return LONE_TEXT if self.is_lone_text else self.columns[columns[0]]
        if len(columns) > _MOST_NAMED:
            return f"{len(columns)} measurements together"
        return " × ".join(str(self.columns[column]) for column in columns)

    def heading(self, column: int) -> str:
        """What a file or a database calls the column."""
        is_unnamed = isinstance(self.columns, range)
        return f"column_{column + 1}" if is_unnamed else str(self.columns[column])

    def title(self, feature: int) -> str:
        column, transform = self.source(feature)
        name = LONE_TEXT if self.is_lone_text else self.heading(column)
        return name + (f" ({transform})" if transform else "")

    def bind(self, table: Table) -> Table:
        """The table as features: its columns matched to these, and its marks made blanks."""
        return self.as_features(table, None if table.names == self.columns else self._match(table))

    def as_features(self, table: Table, positions: Sequence[int | None] | None) -> Table:
        """As `bind`, for columns that stand at those positions, or at their own."""
        if positions is None and not self.derived and not self.blank_marks:
            return table
        positions = range(len(self.columns)) if positions is None else positions
        if self.blank_marks and not table.marks_applied:
            texts = {at for at, kind in zip(positions, self.kinds) if kind == "text"}
            table = WithoutMarks(table, self.marks, spared=texts)
        sources = [(position, None) for position in positions]
        derived = [(positions[column], transform) for column, transform in self.derived]
        names = [*self.columns, *(self.columns[column] for column, _ in self.derived)]
        return View(table, [*sources, *derived], names)

    def _match(self, table: Table) -> list[int | None] | None:
        """Where each column stands in the table; None if they match by position."""
        found = positions_of(self.columns, table.names) if table.named else []
        no_name_matches = isinstance(self.columns, range) and found.count(None) == len(found)
        if not table.named or no_name_matches:
            if len(table.names) != len(self.columns) and table.n_rows:
                raise InputError(
                    f"X has {len(table.names)} features, but NaiveBayes is expecting "
                    f"{len(self.columns)} features as input: {listed(self.columns)}."
                )
            return None
        lacking = [self.columns[column] for column in self.used if found[column] is None]
        if lacking and not (self.growing and table.from_dicts):
            spare = [name for at, name in enumerate(table.names) if at not in set(found)]
            raise InputError(
                f"The data lacks {counted(len(lacking), 'column')} that the model needs: "
                f"{listed(lacking)}. {hint(lacking[0], spare or table.names)} "
                "Rename or add it; a blank column counts as no evidence."
            )
        return found

    def log_jacobian(self, features: Table) -> Any:
        """The -log x in log p(x) = log p(log x) - log x, summed over the lognormal columns.

        It is the same for every class, so only joint probabilities need it.
        """
        derived = enumerate(self.derived, start=len(self.columns))
        logged = [feature for feature, source in derived if source.transform == "log"]
        logs = [features.quietly().numbers_in(feature) for feature in logged]
        return -np.nansum(logs, axis=0)[:, None] if logs else 0.0
