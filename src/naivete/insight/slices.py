"""Divide rows by one column's value, so that each part can be measured apart."""

from collections import Counter
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.names import position_of, positions_of
from naivete.data.table import Name, Table
from naivete.data.values import filled, in_order
from naivete.errors import InputError
from naivete.insight.effects import BLANK, category_name
from naivete.partitions.rounding import bin_names, round_quantiles
from naivete.training.source import Batched

_MOST_VALUES = 30  # The rarer ones are pooled.
_MOST_NUMBERS = 12  # A column of more different numbers is cut into ranges.
_RANGES = 5
_SAMPLED_A_BATCH = 10_000


class Slices:
    """`names` has one entry for each slice, whether or not it has rows. The last is for blanks."""

    def __init__(self, source: Batched, column: Name) -> None:
        names = source.first().names
        is_name = isinstance(column, str | int)
        if not is_name or positions_of([column], [source.origin.target]) == [0]:
            raise InputError(
                "by must be the name or the number of one column of X, other than the target."
            )
        self.position = position_of(column, names, "column to slice by")
        self.column, self.edges = names[self.position], None
        counts, are_numbers = Counter[Any](), True
        for table, _ in source.batches():
            step = 1 + table.n_rows // _SAMPLED_A_BATCH
            rows = np.random.default_rng(0).permutation(table.n_rows)[::step]
            cells = table.column(self.position).take(rows)
            are_numbers &= cells.holds == "number"
            counts.update(value for value in cells.coded().cells() if filled(value) is not None)
        if are_numbers and len(counts) > _MOST_NUMBERS:
            self.edges = round_quantiles(np.sort(np.array(list(counts.elements()), float)), _RANGES)
            self.names = [*bin_names(self.edges), BLANK]
            return
        values = in_order(value for value, _ in counts.most_common(_MOST_VALUES))
        self.places = {value: place for place, value in enumerate(values)}
        self.names = [*(category_name(value, None) for value in values), "(rarer values)", BLANK]

    def of_rows(self, table: Table) -> ndarray:
        blank = len(self.names) - 1
        if self.edges is not None:
            values = table.numbers_in(self.position)
            return np.where(np.isnan(values), blank, self.edges.searchsorted(values, "right"))
        coded = table.coded(self.position)
        places = [
            blank if filled(v) is None else self.places.get(v, blank - 1) for v in coded.values
        ]
        return coded.translated(places, blank, np.int64)
