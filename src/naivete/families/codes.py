"""Categories that are already numbered from 0, as scikit-learn's CategoricalNB takes them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from naivete.data.labels import Labels
from naivete.data.table import Table
from naivete.families.base import Workload
from naivete.families.categorical import Categorical, count_categories
from naivete.kernels.slots import BLANK_SLOT, FIRST_SLOT
from naivete.partitions.categories import ByCode, code_slots
from naivete.statistics.counts import CategoryCounts

_HIGHEST_CODE = 100_000_000  # Its table takes 800 MB for each class.


@dataclass(frozen=True, eq=False)
class Codes(Categorical):
    """A column has every category up to its highest code. No model file names this family."""

    min_categories: Any = 0  # For all columns, or for each.

    @property
    def workload(self) -> Workload:
        return Workload(size_per_class=len(self.features))

    def empty(self, n_classes: int) -> CategoryCounts:
        return CategoryCounts.empty(
            n_classes, ByCode(self.features, [range(0)] * len(self.features))
        )

    def count(self, table: Table, labels: Labels) -> CategoryCounts:
        any_code = np.full(len(self.features), _HIGHEST_CODE + 1.0)
        cells, highest = code_slots(table, self.features, any_code, _HIGHEST_CODE)
        if labels.codes.min() < 0:  # A row of weight 0 is absent, and so brings no category.
            counted = cells[:, : table.n_rows][:, labels.codes >= 0]
            highest = counted.max(axis=1, initial=BLANK_SLOT) - FIRST_SLOT
        sizes = np.maximum(highest + 1, self.min_categories).astype(np.int64)
        partition = ByCode(self.features, list(map(range, sizes.tolist())))
        return count_categories(table, partition, cells, labels)
