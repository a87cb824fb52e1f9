"""From the settings `bins` and `monotone` to constraints on a plan's columns."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from naivete.data.labels import Labels
from naivete.data.names import position_of
from naivete.data.schema import Schema
from naivete.data.table import Table
from naivete.errors import InputError, listed, shown
from naivete.families.constraints import Constraint
from naivete.model.settings import EVERY_COLUMN, Settings
from naivete.partitions.supervised import few_round_edges


class Requests(NamedTuple):
    """What the settings `bins` and `monotone` ask for, by the position of each column."""

    bins: dict[int, Any]  # A number of bins, or their edges.
    monotone: dict[int, Any]  # A label.

    @classmethod
    def of(
        cls, settings: Settings, schema: Schema, declared: Mapping[int, str], first_rows: Table
    ) -> "Requests":
        given = (
            settings.bins if isinstance(settings.bins, Mapping) else {EVERY_COLUMN: settings.bins}
        )
        bins = {
            column: given[EVERY_COLUMN]
            for column, kind in enumerate(schema.kinds)
            if given.get(EVERY_COLUMN) is not None
            and (kind == "histogram" or (kind == "gaussian" and column not in declared))
        }

        def ordered(setting: str, by_name: Mapping[Any, Any]) -> dict[int, Any]:
            found = {position_of(name, schema.columns): own for name, own in by_name.items()}
            for column in found:
                _check_has_order(setting, schema, declared, first_rows, column)
            return found

        named = {name: own for name, own in given.items() if name != EVERY_COLUMN}
        return cls(bins | ordered("bins", named), ordered("monotone", settings.monotone or {}))

    @property
    def kinds(self) -> dict[int, str]:
        return dict.fromkeys([*self.bins, *self.monotone], "histogram")

    def applied_to(self, schema: Schema) -> Schema:
        if not (changed := self.kinds):
            return schema
        kinds = tuple(changed.get(column, kind) for column, kind in enumerate(schema.kinds))
        ignored = {column: why for column, why in schema.ignored.items() if column not in changed}
        return replace(schema, kinds=kinds, ignored=ignored)

    def constraints(self, sample: Table, labels: Labels) -> dict[int, Constraint]:
        found = {}
        for column in self.kinds:
            direction, edges = self._direction(sample, labels, column), self.bins.get(column)
            if isinstance(edges, Integral):
                values, weights = sample.numbers_in(column).astype(np.float64), labels.row_weights()
                rows = ~np.isnan(values) & (labels.codes >= 0)
                weights = weights[rows] / weights.mean()
                edges = few_round_edges(
                    values[rows], labels.codes[rows], weights, int(edges), direction
                )
            found[column] = Constraint(
                None if edges is None else np.array(edges, np.float64), direction
            )
        return found

    def _direction(self, sample: Table, labels: Labels, column: int) -> int:
        if column not in self.monotone:
            return 0
        if len(labels.classes) != 2:
            raise InputError(
                f"Column {shown(sample.names[column])} cannot be monotone: that needs two classes, "
                f"and the rows have {listed(labels.classes)}. Fit on one class against the rest."
            )
        return 1 if position_of(self.monotone[column], labels.classes, "class") else -1


def _check_has_order(
    setting: str, schema: Schema, declared: Mapping[int, str], first_rows: Table, column: int
) -> None:
    name, kind = shown(schema.columns[column]), schema.kinds[column]
    if declared.get(column, "histogram") != "histogram":
        raise InputError(
            f"{setting} names column {name}, which is declared {kind}. It needs the kind "
            "histogram, so drop that declaration."
        )
    values = first_rows.column(column).coded().values if kind in ("categorical", "ignore") else []
    are_numbers = bool(values) and all(isinstance(value, int | float | None) for value in values)
    is_category = first_rows.column(column).holds == "category"
    is_unordered_category = is_category and not set(values) <= {True, False, None}
    if kind not in ("gaussian", "histogram") and (not are_numbers or is_unordered_category):
        raise InputError(
            f"{setting} names column {name}, which is {kind} and has no order. Code its values as "
            f"numbers in the order that you mean, or leave it out of {setting}."
        )
