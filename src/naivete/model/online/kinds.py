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

_LONGEST_INTERVAL = 4096  # Rows between looks, which come as the rows double until then.


def is_due(rows_before: int, rows_after: int) -> bool:
    interval = min(1 << rows_before.bit_length(), _LONGEST_INTERVAL)
    return rows_before // interval != rows_after // interval


def reviewed(learner: Learner, declared: Collection[Name]) -> Learner:
    """With the kinds that a batch of its categories would have been given."""
    kinds = {}
    for name, (values, cells) in _categories(learner).items():
        n_rows = cells[1:, 0].sum(axis=1) / learner.clock.units[0] / learner.clock.mean_weight
        if name in declared or not n_rows.any():
            continue
        times = np.ceil(n_rows * min(1.0, DECIDING_ROWS / n_rows.sum()) - 1e-9).astype(int)
        cells_seen = [value for value, n in zip(values[1:], times.tolist()) for _ in range(n)]
        kind, _ = infer_kind(ColumnTable([ListColumn(cells_seen)], len(cells_seen), [name]), 0)
        kinds[name] = TUNED_KINDS.get(kind, kind)
    return with_kinds(learner, kinds)


def with_kinds(learner: Learner, kinds: Mapping[Name, str]) -> Learner:
    """For those columns of categories that can take the kind. It may share the learner's memory."""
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
            if isinstance(part, Numbers):
                part.count_anew(j, _numbers(table[0]), table[1])
            elif isinstance(part, TextPart):
                _count_texts(learner, part, *table)
    return learner


def _categories(learner: Learner) -> dict[Name, tuple[list[Any], ndarray]]:
    """By column: as `CategoryTables.table`."""
    columns = learner.schema.columns
    return {
        columns[feature]: part.table(j)
        for part in learner.parts
        if isinstance(part, CategoryTables)
        for j, feature in enumerate(part.features)
        if feature < len(columns)
    }


def _numbers(values: list[Any]) -> Any:
    """None unless every value is a number or a blank."""
    numbers = [np.nan, *map(as_number, values[1:])]
    return (
        None if None in numbers or (abs(np.array(numbers)) > LARGEST).any() else np.array(numbers)
    )


def _count_texts(learner: Learner, part: TextPart, values: list[Any], cells: ndarray) -> None:
    for h, statistics in enumerate(part.statistics):
        counts = cells[1:, h] / learner.clock.units[h]
        rows, classes = np.nonzero(counts)
        labels = Labels(learner.classes, classes.astype(np.int32), counts[rows, classes])
        tokens = part.family.reading.tokens([str(values[1 + row]) for row in rows])
        LabelledTexts(tokens, labels).add_to(statistics)
