"""scikit-learn's CategoricalNB."""

from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.categories import Categories
from naivete.data.columns import library_of
from naivete.data.inference import DECIDING_ROWS
from naivete.data.inputs import as_table
from naivete.data.table import MatrixTable, Table, compact
from naivete.data.values import in_order, is_number
from naivete.errors import InputError
from naivete.estimators.discrete import Discrete
from naivete.estimators.fitted import checked_attribute, fitted
from naivete.families.categorical import Categorical
from naivete.families.codes import Codes
from naivete.families.smoothing import LogProbabilities
from naivete.kernels.slots import FIRST_SLOT
from naivete.model.plan import Families
from naivete.model.tally import Tally
from naivete.partitions.categories import ByCategory, ByCode
from naivete.statistics.counts import CategoryCounts
from naivete.terms.base import Term
from naivete.terms.lookup import Lookup

_Parameters = list[tuple[ByCategory, LogProbabilities]]  # For the codes, and for the strings.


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
        self,
        *,
        alpha: float = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        min_categories: Any = None,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.min_categories = min_categories

    def _unusual_table(self, X: Any) -> Table:
        if library_of(X) == "scipy":
            raise TypeError("Sparse data was passed, but dense data is required. Use X.toarray().")
        if isinstance(X, np.ma.MaskedArray) and X.dtype.kind in "OUST" and X.ndim == 2:
            return as_table(X)
        is_masked = isinstance(X, np.ma.MaskedArray)
        if not (library_of(X) or is_masked):
            cells = np.asarray(X, dtype=None if isinstance(X, ndarray) else object)
            if cells.ndim == 2 and cells.size and cells.dtype.kind in "OUST":
                return as_table(cells)
        return super()._unusual_table(X)

    def _families(self, table: Table, earlier: Tally | None) -> Families:
        width = len(table.names)
        alpha = self._checked_alpha(width)
        if np.ndim(alpha):
            raise InputError("CategoricalNB takes one number as alpha.")
        if earlier is not None:
            of_strings = [
                f for own in earlier.families if not isinstance(own, Codes) for f in own.features
            ]
        elif isinstance(table, MatrixTable):
            of_strings = []
        else:
            of_strings = [
                position for position in range(width) if not _holds_codes(table, position)
            ]
        coded = compact(sorted(set(range(width)) - set(of_strings))) if of_strings else range(width)
        fewest = 0 if self.min_categories is None else self._fewest(width)[list(coded)]
        families = (
            Codes(coded, float(alpha), fewest),
            Categorical(compact(of_strings), float(alpha)),
        )
        return tuple(family for family in families if len(family.features))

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

    @fitted
    def category_count_(self) -> list[ndarray]:
        return _by_column(
            [(own.partition, own.array.copy()) for own in self._state.tally.statistics]
        )

    @fitted
    def n_categories_(self) -> ndarray:
        return np.array([counts.shape[1] for counts in self.category_count_])

    def _feature_log_prob(self) -> list[ndarray]:
        return _by_column([(partition, own.logs()) for partition, own in self._fitted_parameters()])

    def _fitted_parameters(self) -> _Parameters:
        tally = self._state.tally
        both = zip(tally.families, tally.statistics)
        return [(counts.partition, family.parameters(counts)) for family, counts in both]

    def _edited_parameters(self) -> _Parameters:
        given = self._one_for_each_column("feature_log_prob_")
        tables = [self._finite(table, np.shape(table)[-1]) for table in given]
        families = self._state.tally.families if self._state.tally else ()
        if all(isinstance(family, Codes) for family in families):
            families = (Codes(range(len(tables))),)
        elif len(tables) != sum(len(family.features) for family in families):
            raise InputError("A model of strings cannot lose or gain features. Fit it again.")
        joined = (self._joined(family, tables) for family in families)
        return [(partition, LogProbabilities(by_cell)) for partition, by_cell in joined]

    def _terms_of(self, parameters: _Parameters) -> list[Term]:
        no_counts = np.empty((0, 0))
        return [Lookup(cells, own.finite, no_counts, zeros=own.zeros) for cells, own in parameters]

    def _statistics_from_attributes(self, family: Any, class_count: ndarray) -> CategoryCounts:
        tables = [
            checked_attribute("category_count_", table, (len(class_count), np.shape(table)[-1]), 0)
            for table in self._one_for_each_column("category_count_")
        ]
        partition, counts = self._joined(family, tables)
        return CategoryCounts(counts, partition)

    def _width_from_attributes(self) -> int:
        return len(self.feature_log_prob_)

    def _one_for_each_column(self, name: str) -> Any:
        """The tables in an attribute that the user may have set."""
        tables = getattr(self, name)
        if len(tables) != self._shape()[1]:
            raise InputError(f"{name} must have one table for each feature.")
        return tables

    def _joined(self, family: Categorical, tables: list[ndarray]) -> tuple[ByCategory, ndarray]:
        """The inverse of `_by_column`, for one family."""
        tables = [tables[feature] for feature in family.features]
        by_cell = np.hstack([np.pad(table, ((0, 0), (FIRST_SLOT, 0))) for table in tables])
        sizes = [table.shape[1] for table in tables]
        if isinstance(family, Codes):
            return ByCode(family.features, list(map(range, sizes))), by_cell
        learned = self._state.tally.statistics[-1].partition.categories
        if list(map(len, learned)) != sizes:
            raise InputError("A column of strings needs one entry for each of its categories.")
        return ByCategory(family.features, [Categories(in_order(own)) for own in learned]), by_cell

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = True
        tags.input_tags.sparse = False
        return tags


def _by_column(parts: list[tuple[ByCategory, ndarray]]) -> list[ndarray]:
    """Cut each family's classes x cells into classes x categories for each column, in order."""
    columns = {}
    for partition, by_cell in parts:
        features = zip(partition.features, partition.categories)
        for index, (feature, categories) in enumerate(features):
            by_slot = by_cell[:, partition.span(index)]
            if isinstance(categories, range):
                columns[feature] = by_slot[:, FIRST_SLOT:]
            else:
                columns[feature] = by_slot[:, [categories.slots[v] for v in in_order(categories)]]
    return [columns[feature] for feature in sorted(columns)]


def _holds_codes(table: Table, position: int) -> bool:
    column = table.slice(0, DECIDING_ROWS).column(position)
    if column.numbers() is not None:
        return True
    values = [value for value in column.coded().values if value is not None]
    return bool(values) and all(is_number(value) or isinstance(value, bool) for value in values)
