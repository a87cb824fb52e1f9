"""scikit-learn's CategoricalNB."""

from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.columns import library_of
from naivete.data.inputs import as_table
from naivete.data.table import MatrixTable, Table, compact
from naivete.data.values import in_order, is_number
from naivete.errors import InputError
from naivete.estimators.classic import checked_attribute, fitted
from naivete.estimators.discrete import Discrete
from naivete.families.base import Block, Evidence
from naivete.families.categorical import Categorical, Counts, Levels, starts_for
from naivete.families.ordinal import Ordinal
from naivete.families.slots import Tables
from naivete.families.terms import FIRST_SLOT
from naivete.model.tally import Tally


class CategoricalNB(Discrete):
    """Naive Bayes for categories, given as codes from 0 up or as strings.

    An unseen string, or a code above the highest seen, is no evidence.

    Parameters
    ----------
    alpha : float, default=1.0
        Laplace smoothing.
    force_alpha : bool, default=True
        If False, an alpha under 1e-10 is raised to that.
    fit_prior : bool, default=True
        If False, classes are equally likely.
    class_prior : array-like of shape (n_classes,), optional
        In place of the observed class rates.
    min_categories : int or array-like of shape (n_features,), optional
        The fewest categories to assume in a column of codes.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_ : ndarray of shape (n_classes,)
    category_count_, feature_log_prob_ : list of ndarray of shape (n_classes, n_categories)
        Strings are in sorted order, as OrdinalEncoder would number them.
    n_categories_ : ndarray of shape (n_features,)
    """

    _learned = ("class_count_", "category_count_")

    def __init__(
        self, *, alpha: float = 1.0, force_alpha: bool = True, fit_prior: bool = True,
        class_prior: Any = None, min_categories: Any = None,
    ) -> None:  # fmt: skip
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.min_categories = min_categories

    def _unusual_table(self, X: Any) -> Table:
        if library_of(X) == "scipy":
            raise TypeError("Sparse data was passed, but dense data is required. Use X.toarray().")
        cells = (
            None
            if library_of(X)
            else np.asarray(X, dtype=None if isinstance(X, ndarray) else object)
        )
        if cells is not None and cells.ndim == 2 and cells.size and cells.dtype.kind in "OUST":
            return as_table(cells)
        return super()._unusual_table(X)

    def _blocks(self, table: Table, earlier: Tally | None) -> tuple[Block, ...]:
        width = len(table.names)
        alpha = self._checked_alpha(width)
        if np.ndim(alpha):
            raise InputError("CategoricalNB takes one number as alpha.")
        if earlier is not None:
            named = [
                f
                for block in earlier.blocks
                if not isinstance(block, Ordinal)
                for f in block.features
            ]
        else:
            named = (
                []
                if isinstance(table, MatrixTable)
                else [p for p in range(width) if not _holds_codes(table, p)]
            )
        coded = compact(sorted(set(range(width)) - set(named))) if named else range(width)
        fewest = 0 if self.min_categories is None else self._fewest(width)[list(coded)]
        blocks = Ordinal(coded, float(alpha), fewest), Categorical(compact(named), float(alpha))
        return tuple(block for block in blocks if len(block.features))

    def _fewest(self, width: int) -> ndarray:
        fewest = np.asarray(self.min_categories)
        if fewest.dtype.kind not in "iu" or (fewest < 0).any():
            raise InputError(
                f"'min_categories' should have integral type, from 0 up. Got {fewest!r} instead."
            )
        if fewest.shape not in ((), (width,)):
            raise InputError(
                f"'min_categories' should have shape ({width},) when an array-like is provided. "
                f"Got {fewest.shape} instead."
            )
        return np.broadcast_to(fewest, width)

    def _by_column(self, tables_of: Any) -> list[ndarray]:
        """Cut each block's classes x slots into one table for each column."""
        tally, columns = self._state.tally, {}
        for block, stats in zip(tally.blocks, tally.stats):
            tables = stats._replace(counts=tables_of(block, stats))
            for index, (feature, levels) in enumerate(zip(block.features, stats.levels)):
                columns[feature] = tables.of(index)
                if not isinstance(levels, range):
                    columns[feature] = columns[feature][
                        :, [levels.slots[v] - FIRST_SLOT for v in in_order(levels.slots)]
                    ]
        return [columns[feature] for feature in sorted(columns)]

    @fitted
    def category_count_(self) -> list[ndarray]:
        return self._by_column(lambda _, stats: stats.counts.copy())

    @fitted
    def n_categories_(self) -> ndarray:
        return np.array([counts.shape[1] for counts in self.category_count_])

    def _log_probabilities(self) -> list[ndarray]:
        def logs(block: Categorical, stats: Any) -> ndarray:
            never = block.marks(stats)
            return (
                block.tables(stats)
                if never is None
                else np.where(never, -np.inf, block.tables(stats))
            )

        return self._by_column(logs)

    def _by_slot(self, block: Block, tables: list[ndarray]) -> Counts:
        """Join one block's tables again, as `_by_column` cut them."""
        levels: list[Any] = [range(tables[feature].shape[1]) for feature in block.features]
        if not isinstance(block, Ordinal):
            named = self._state.tally.stats[-1].levels
            if list(map(len, named)) != list(map(len, levels)):
                raise InputError("A column of strings needs one entry for each of its categories.")
            levels = [Levels(in_order(column.slots)) for column in named]
        padded = [np.pad(tables[feature], ((0, 0), (FIRST_SLOT, 0))) for feature in block.features]
        return Counts(np.hstack(padded), starts_for(levels), levels)

    def _one_for_each_column(self, name: str) -> list[tuple[Any, int]]:
        """The tables in an attribute that the user may have set, each with its width."""
        tables = getattr(self, name)
        if len(tables) != self._shape()[1]:
            raise InputError(f"{name} must have one table for each feature.")
        return [(table, np.shape(table)[-1]) for table in tables]

    def _stats_from_attributes(self, block: Any, class_count: ndarray) -> Counts:
        tables = [
            checked_attribute("category_count_", table, len(class_count), width, lowest=0)
            for table, width in self._one_for_each_column("category_count_")
        ]
        return self._by_slot(block, tables)

    def _width_from_attributes(self) -> int:
        return len(self.feature_log_prob_)

    def _edited_evidence(self) -> list[Evidence]:
        tables = [self._finite(*pair) for pair in self._one_for_each_column("feature_log_prob_")]
        blocks = self._state.tally.blocks if self._state.tally else ()
        if all(isinstance(block, Ordinal) for block in blocks):
            blocks = (Ordinal(range(len(tables))),)
        elif len(tables) != sum(len(block.features) for block in blocks):
            raise InputError("A model of strings cannot lose or gain features. Fit it again.")
        joined = [self._by_slot(block, tables) for block in blocks]
        return [
            Tables(partial(block.slots_of, logs.levels), logs.starts, logs.counts)
            for block, logs in zip(blocks, joined)
        ]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = True
        tags.input_tags.sparse = False
        return tags


def _holds_codes(table: Table, position: int) -> bool:
    column = table.slice(0, 10_000).column(position)
    if column.numbers() is not None:
        return True
    values = [value for value in column.coded().values if value is not None]
    return bool(values) and all(is_number(value) or isinstance(value, bool) for value in values)
