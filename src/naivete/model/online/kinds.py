"""Turn a column of categories into text or numbers, once its rows show that it is one of those.

A stream's first message may be a single word, and its first number a string, but a kind cannot wait
for more. The categories are whole cells with their counts, so they can be counted again exactly.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.columns import ListColumn
from naivete.data.inference import DECIDING_ROWS, infer_kind
from naivete.data.kinds import TUNED_KINDS
from naivete.data.labels import Labels
from naivete.data.table import ColumnTable, Name
from naivete.data.values import as_number
from naivete.kernels.tolerances import LARGEST
from naivete.model.online.categories import CategoryTables
from naivete.model.online.families import TextPart
from naivete.model.online.learner import Learner
from naivete.model.online.numbers import Numbers
from naivete.statistics.words import LabelledTexts

# The kinds are reviewed each time the rows double, and at least once in this many rows.
_LONGEST_INTERVAL = 4096
# Codes repeat, and measurements seldom do. In 500 rows, a code that 1% of them have will have come.
_DISTINCT, _ROWS_IF_DISTINCT, _ROWS_IF_REPEATED = 0.9, 50, 500


def is_due(rows_before: int, rows_after: int) -> bool:
    """Whether a review falls between those two numbers of rows."""
    interval = min(1 << rows_before.bit_length(), _LONGEST_INTERVAL)
    return rows_before // interval != rows_after // interval


def reviewed(learner: Learner, declared: Collection[Name]) -> Learner:
    """Return the learner, with the kinds that a batch of its categories would have been given."""
    kinds = {}
    for name, (values, cells) in _categories(learner).items():
        n_rows = cells[1:, 0].sum(axis=1) / learner.clock.units[0] / learner.clock.mean_weight
        if name in declared or not n_rows.any():
            continue
        # Rebuild a column of about DECIDING_ROWS cells at most, with each value in proportion.
        # The 1e-9 keeps a whole count with a rounding error from being rounded up.
        share = min(1.0, DECIDING_ROWS / n_rows.sum())
        repeats = np.ceil(n_rows * share - 1e-9).astype(int)
        cells_seen = [value for value, n in zip(values[1:], repeats.tolist()) for _ in range(n)]
        kind, _ = infer_kind(ColumnTable([ListColumn(cells_seen)], len(cells_seen), [name]), 0)
        if kind != "gaussian" or not _may_be_codes(cells_seen):
            kinds[name] = TUNED_KINDS.get(kind, kind)
    return with_kinds(learner, kinds)


def _may_be_codes(cells: list[Any]) -> bool:
    """Whether strings that spell numbers could still prove to be codes, as 250.83 is beside V57.

    A column of numbers refuses such a code, so the choice waits until the rows are clear.
    """
    hardly_repeat = len(cells) >= _ROWS_IF_DISTINCT and len(set(cells)) >= _DISTINCT * len(cells)
    are_strings = all(isinstance(cell, str) for cell in cells)
    return are_strings and not hardly_repeat and len(cells) < _ROWS_IF_REPEATED


def with_kinds(learner: Learner, kinds: Mapping[Name, str]) -> Learner:
    """Return a learner whose columns of categories have those kinds, where they can take them.

    It may share the given learner's memory.
    """
    tables = {
        name: table
        for name, table in _categories(learner).items()
        if kinds.get(name) == "text"
        or (kinds.get(name) == "histogram" and _numbers(table[0]) is not None)
    }
    if not tables:
        return learner
    schema = learner.schema
    changed = (
        kinds[name] if name in tables else own for name, own in zip(schema.columns, schema.kinds)
    )
    learner = learner.under(replace(schema, kinds=tuple(changed)))
    for part in learner.parts:
        for j, feature in enumerate(part.features):
            if (table := tables.get(learner.schema.identity(feature)[0])) is None:
                continue
            values, cells = table
            if isinstance(part, Numbers):
                part.count_anew(j, _numbers(values), cells)
            elif isinstance(part, TextPart):
                _count_texts(learner, part, values, cells)
    return learner


def _categories(learner: Learner) -> dict[Name, tuple[list[Any], ndarray]]:
    """Return each categorical column's values and cells, by the column's name."""
    columns = learner.schema.columns
    return {
        columns[feature]: part.table(j)
        for part in learner.parts
        if isinstance(part, CategoryTables)
        for j, feature in enumerate(part.features)
        if feature < len(columns)
    }


def _numbers(values: list[Any]) -> Any:
    """Return the values as an array, or None unless every one is a number or the blank."""
    numbers = [np.nan, *map(as_number, values[1:])]
    if None in numbers or (abs(np.array(numbers)) > LARGEST).any():
        return None
    return np.array(numbers)


def _count_texts(learner: Learner, part: TextPart, values: list[Any], cells: ndarray) -> None:
    for h, statistics in enumerate(part.statistics):
        counts = cells[1:, h] / learner.clock.units[h]
        rows, classes = np.nonzero(counts)
        labels = Labels(learner.classes, classes.astype(np.int32), counts[rows, classes])
        tokens = part.family.reading.tokens([str(values[1 + row]) for row in rows])
        LabelledTexts(tokens, labels).add_to(statistics)
