"""The rows whose labels a model doubts most, which are often wrong."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.schema import Schema
from naivete.data.table import Table
from naivete.errors import InputError, shown
from naivete.insight.metrics import Scored
from naivete.training.source import Batched

_LONGEST_EXCERPT = 200  # Characters of a text. They are enough to recognise it by.


class Suspects:
    """Keeps the rows with the least probable labels, among those whose label is not likeliest."""

    def __init__(self, source: Batched, most: int) -> None:
        if not (isinstance(most, int | np.integer) and most >= 0):
            raise InputError(f"The suspects are a count from 0 up, not {shown(most)}.")
        self.source, self.most = source, int(most)
        self._found: list[dict[str, Any]] = []

    def add(
        self, schema: Schema, classes: Sequence[Any], table: Table, places: ndarray, scored: Scored
    ) -> None:
        """Consider some scored rows. `places` are their positions in the source."""
        codes, _, probabilities, _ = scored
        of_label, best = probabilities[np.arange(len(codes)), codes], probabilities.argmax(axis=1)
        doubted = np.flatnonzero(best != codes)
        rows = doubted[np.argsort(of_label[doubted], kind="stable")[: self.most]]
        for row, text in zip(rows.tolist(), _excerpts(schema, table.take(rows))):
            found = {
                "row": int(places[row]) + 1,
                "label": classes[codes[row]],
                "probability": float(of_label[row]),
                "likeliest": classes[best[row]],
                "likeliest_probability": float(probabilities[row, best[row]]),
            }
            self._found.append(found if text is None else found | {"text": text})
        self._found.sort(key=lambda own: (own["probability"], own["row"]))
        del self._found[self.most :]

    def facts(self) -> list[dict[str, Any]]:
        """Return the suspects as plain data, with `row` counting the source's rows from 1.

        A suspect that was read from a file also has a `file`, and a `place` in it.
        """
        places = self.source.places_of([own["row"] - 1 for own in self._found])
        return [own | place for own, place in zip(self._found, places)]


def _excerpts(schema: Schema, table: Table) -> Sequence[str | None]:
    """Return the start of each row's first text column, or Nones if there is no such column."""
    if "text" not in schema.kinds or not table.n_rows:
        return [None] * table.n_rows
    texts = schema.bind(table).texts(schema.kinds.index("text"))
    return [" ".join(text[:_LONGEST_EXCERPT].split()) for text in texts]
