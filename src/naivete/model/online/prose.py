"""Turn a column of categories into a text, once its rows show that it is one.

A stream's first message may be a single word, and a kind cannot wait for more.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from naivete.data.labels import Labels
from naivete.data.prose import is_prose
from naivete.data.table import Name
from naivete.data.tokens import tokenise
from naivete.model.online.categories import CategoryTables
from naivete.model.online.families import TextPart
from naivete.model.online.learner import Learner
from naivete.statistics.words import LabelledTexts

_LONGEST_INTERVAL = 4096  # Rows between looks, which come as the rows double until then.


def is_due(rows_before: int, rows_after: int) -> bool:
    interval = min(1 << rows_before.bit_length(), _LONGEST_INTERVAL)
    return rows_before // interval != rows_after // interval


def with_prose_as_text(learner: Learner, declared: Collection[Name]) -> Learner:
    """The categories are whole texts with their counts, so their words are counted exactly."""
    schema, clock = learner.schema, learner.clock
    tables = next((part for part in learner.parts if isinstance(part, CategoryTables)), None)
    found = {}
    for j, column in enumerate(tables.features if tables else ()):
        assert tables is not None
        if column < len(schema.columns) and schema.columns[column] not in declared:
            (_, *values), cells = tables.table(j)
            counts = cells[1:] / clock.units[:, None]
            n_rows = np.ceil(counts[:, 0].sum(axis=1) / clock.mean_weight - 1e-9)
            if is_prose(dict(zip(values, n_rows.tolist()))):
                found[column] = list(map(str, values)), counts
    if not found:
        return learner
    kinds = tuple("text" if at in found else kind for at, kind in enumerate(schema.kinds))
    learner = learner.under(replace(schema, kinds=kinds))
    for part in learner.parts:
        if isinstance(part, TextPart) and part.features[0] in found:
            texts, counts = found[part.features[0]]
            for h, statistics in enumerate(part.statistics):
                rows, classes = np.nonzero(counts[:, h])
                labels = Labels(learner.classes, classes.astype(np.int32), counts[rows, h, classes])
                LabelledTexts(tokenise([texts[row] for row in rows]), labels).add_to(statistics)
    return learner
