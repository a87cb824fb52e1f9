"""Divide a scorer's evidence among the columns, measured from a typical training row."""

import numpy as np
from numpy import ndarray

from naivete.data.schema import Schema
from naivete.data.table import Table
from naivete.model.scorer import Scorer


class Attribution:
    """A row's scores are `base` plus its columns' parts.

    Attributes
    ----------
    typical : ndarray of shape (n_columns, n_classes)
        Each column's mean share of the evidence over the training rows. A column's part in a
        row is its share there, less this mean.
    base : ndarray of shape (n_classes,)
        The mean score of a training row, with the prior and the offset.
    """

    def __init__(self, scorer: Scorer, schema: Schema, class_count: ndarray) -> None:
        self.scorer = scorer
        self.column_of = [*range(len(schema.columns)), *(own.column for own in schema.derived)]
        self.typical = np.zeros((len(schema.columns), len(class_count)))
        for term in scorer.terms:
            columns = np.take(self.column_of, term.features)
            np.add.at(self.typical, columns, term.typical_shares(class_count))
        self.base = scorer.log_prior + self.typical.sum(axis=0)
        if scorer.offset is not None:
            self.base += scorer.offset.values

    @property
    def active_columns(self) -> ndarray:
        """The columns that are any evidence. They cancel the offset where a row is not due it."""
        active = np.flatnonzero(self.typical.any(axis=1))
        return active if len(active) else np.arange(len(self.typical))

    def of(self, table: Table) -> tuple[ndarray, ndarray]:
        """The base, and the parts as rows x columns x classes.

        A column that rules a class out gives it -inf. One that a question does not name is no
        reason, so its part goes to the base.
        """
        n_columns, n_classes = self.typical.shape
        # Each column's rows x classes lie together, as the kernels need.
        parts = np.empty((n_columns, table.n_rows, n_classes)).transpose(1, 0, 2)
        self.scorer.in_chunks(table, parts, self._fill)
        base = self.base.copy()
        if table.asked is not None:
            others = [column for column in range(n_columns) if column not in table.asked]
            base += parts[0, others].sum(axis=0)
            parts[0, others] = 0
        return base, parts

    def _fill(self, table: Table, by_row: ndarray) -> None:
        scorer, parts = self.scorer, by_row.transpose(1, 0, 2)
        parts[:] = 0
        shares = [parts[column] for column in self.column_of]
        for term in scorer.terms:
            term.add_shares(table, shares)
        if scorer.offset is not None:
            is_not_due = ~scorer.offset.is_due(parts.sum(axis=0))
            if is_not_due.any():
                active = self.active_columns
                parts[np.ix_(active, is_not_due)] -= scorer.offset.values / len(active)
        # Repeated for each row, since NumPy is slow over a last axis of a few classes.
        for own, typical in zip(parts, self.typical):
            own -= np.tile(typical, (table.n_rows, 1))
        if np.any(is_out := scorer.ruled_out(table)):
            zeros = np.zeros(parts.shape)
            for term in scorer.terms:
                if term.zeros is not None:
                    term.zeros.add_shares(table.quietly(), [zeros[c] for c in self.column_of])
            parts[is_out & (zeros > 0)] = -np.inf
