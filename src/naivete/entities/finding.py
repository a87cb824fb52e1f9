"""Decide whether a sample's rows are repeats of entities, and which rows belong to which."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.coding import code_keys
from naivete.data.inference import has_id_name
from naivete.data.kinds import Cells
from naivete.data.labels import Labels
from naivete.data.schema import Schema
from naivete.data.table import SparseTable, Table
from naivete.entities.profiles import bits_of_agreement, profiles_of
from naivete.entities.twins import FEWEST_ENTITIES, entities_by_likeness
from naivete.errors import InputError, listed, shown

# Clusters that are hardly more than the classes are the classes themselves.
_ENTITIES_PER_CLASS = 4
# A column is like an id if it has many values with few rows each, so that new values will come.
_FEWEST_IDS, _MOST_ROWS_PER_ID = 50, 50
_LEAST_PAIRS = 30  # Of rows that share an id, to judge it by.
_LEAST_REPEATED = 0.2  # The share of rows that repeat an id. Fewer could not mislead much.
_LEAST_CORRELATION = 0.1  # Of the labels of one id's rows. With less, the id hardly tells.
# One id's rows are alike if the other columns agree 8 times as well as by chance.
_ALIKE_BITS = 3.0
# With few values, or many rows for each, a column must be named as an id and show much more.
_FEWEST_NAMED_IDS, _STRONG_CORRELATION, _VERY_ALIKE_BITS = 8, 0.5, 6.0
_MOST_IDS_PER_SET = 2
_SAME_ENTITIES = 0.8  # A column is the entities' id if it agrees with them on this share of pairs.


class Entities(NamedTuple):
    """What is known of a sample's repeats. Either part may be lacking."""

    # Each row's entity, from 0 up, if they must be held out together.
    of_row: ndarray | None = None
    id_column: int | None = None  # A column that names them, or whose values recur as ids do.
    are_alike: bool = False  # Whether an entity's rows are near-copies.

    def notice(self, schema: Schema) -> str:
        by = (
            ""
            if self.id_column is None
            else f" with the same {shown(schema.columns[self.id_column])}"
        )
        return (
            f"Many rows{by} are far more alike than chance, as one customer's or machine's "
            "are. They are held out together, so the probabilities and measures hold for new "
            "ones. To choose the column that tells them apart, give it the kind 'group'."
        )


def find_entities(schema: Schema, table: Table, labels: Labels, sampling_rate: float) -> Entities:
    """From a sample's features, in random order."""
    if schema.group is not None:
        return Entities(_numbered(table, schema.group))
    fewest = max(FEWEST_ENTITIES, _ENTITIES_PER_CLASS * len(labels.classes))
    profiles = profiles_of(schema, table)
    linked = entities_by_likeness(profiles, labels.codes)
    if linked is not None and _effective_number(linked := code_keys(linked)[0]) >= fewest:
        if (column := _column_that_names(schema, table, linked)) is not None:
            linked = _numbered(table, column)
        return Entities(linked, column, are_alike=True)
    if (column := _id_like_column(schema, table, labels, sampling_rate, fewest)) is not None:
        of_row = _numbered(table, column)
        are_alike = _likeness_within(schema, table, column, of_row) >= _ALIKE_BITS
        return Entities(of_row if are_alike else None, column, are_alike)
    if (column := _id_of_a_few(schema, table, labels)) is not None:
        return Entities(_numbered(table, column), column, are_alike=True)
    return Entities()


def _likeness_within(schema: Schema, table: Table, column: int, of_row: ndarray) -> float:
    """The bits by which rows that share the column's value agree in the others, beyond chance."""
    first, second = _pairs_within(of_row)
    shuffle = np.random.default_rng(0).permutation(len(first))  # Only the first pairs are read.
    first, second = first[shuffle], second[shuffle]
    others = profiles_of(schema, table, left_out=[column])
    by_chance = bits_of_agreement(others, table.n_rows, first, np.roll(second, 1))
    return float((bits_of_agreement(others, table.n_rows, first, second) - by_chance).sum())


def _id_of_a_few(schema: Schema, table: Table, labels: Labels) -> int | None:
    """A column that identifies only a few entities, if there is one.

    A dozen machines look like a dozen kinds of thing, so the column must be named as an id.
    """
    for column in _columns_read_as(schema, table, Cells.CATEGORIES, Cells.NUMBERS):
        if has_id_name(schema.columns[column]):
            of_row = _numbered(table, column)
            is_a_few = _FEWEST_NAMED_IDS <= of_row.max() + 1 <= table.n_rows - _LEAST_PAIRS
            has_more_than_classes = of_row.max() + 1 >= 2 * len(labels.classes)
            if (
                is_a_few
                and has_more_than_classes
                and _label_correlation(of_row, labels.codes) >= _STRONG_CORRELATION
                and _likeness_within(schema, table, column, of_row) >= _VERY_ALIKE_BITS
            ):
                return column
    return None


def _label_correlation(of_row: ndarray, classes: ndarray) -> float:
    """The intraclass correlation: how much likelier one entity's rows are to share a label."""
    first, second = _pairs_within(of_row)
    by_chance = ((np.bincount(classes) / len(classes)) ** 2).sum()
    if not len(first) or by_chance == 1:
        return 0.0
    return max(
        0.0, float(((classes[first] == classes[second]).mean() - by_chance) / (1 - by_chance))
    )


def design_effect(of_row: ndarray, classes: ndarray) -> float:
    """The rows that are worth one independent row: 1 + (m - 1) x correlation (Kish, 1965)."""
    usual_size = float(np.median(np.bincount(of_row)[of_row]))
    return 1 + (usual_size - 1) * _label_correlation(of_row, classes)


def deal_folds(of_row: ndarray, classes: ndarray, n_folds: int) -> ndarray:
    """Each row's fold. Entities are dealt out in turn, class by class, and the largest first."""
    _, first_rows, sizes = np.unique(of_row, return_index=True, return_counts=True)
    folds = np.empty(len(sizes), np.int64)
    folds[np.lexsort((first_rows, -sizes, classes[first_rows]))] = np.arange(len(sizes)) % n_folds
    return folds[of_row]


def check_groups(schema: Schema) -> None:
    if len(groups := [n for n, kind in zip(schema.columns, schema.kinds) if kind == "group"]) > 1:
        raise InputError(
            f"Only one column can be a group, not {listed(groups)}. Choose the widest."
        )


def _numbered(table: Table, column: int) -> ndarray:
    """Each row's value, numbered from 0. A row with a blank is an entity by itself."""
    coded = table.coded(column)
    is_blank = coded.translated([value in (None, "") for value in coded.values], True, bool)
    return code_keys(np.where(is_blank, -1 - np.arange(table.n_rows), coded.codes))[0]


def _effective_number(of_row: ndarray) -> float:
    """As many entities of one size would have as many pairs of rows. One giant brings it down."""
    sizes = np.bincount(of_row).astype(np.float64)
    return float(sizes.sum() ** 2 / (sizes @ sizes))


def _pairs_within(of_row: ndarray) -> tuple[ndarray, ndarray]:
    """Each row and the next of its entity."""
    order = np.argsort(of_row, kind="stable")
    is_pair = of_row[order[1:]] == of_row[order[:-1]]
    return order[:-1][is_pair], order[1:][is_pair]


def _columns_read_as(schema: Schema, table: Table, *cells: Cells) -> list[int]:
    if isinstance(table, SparseTable):
        return []
    features = schema.features_of(schema.used)
    return [f for f in features if f < len(schema.columns) and schema.cells_of(f) in cells]


def _column_that_names(schema: Schema, table: Table, linked: ndarray) -> int | None:
    """The category or id number that divides the rows most nearly as their likeness does."""
    best, best_agreement = None, _SAME_ENTITIES
    for column in _columns_read_as(schema, table, Cells.CATEGORIES, Cells.NUMBERS):
        if schema.cells_of(column) is Cells.NUMBERS and not _is_id_like(schema, table, column):
            continue
        of_row = _numbered(table, column)
        first, second = _pairs_within(of_row)
        # Likeness may have joined a few entities, but a far finer column would leave twins apart.
        is_near_in_number = len(first) and of_row.max() <= _MOST_IDS_PER_SET * linked.max()
        agreement = (linked[first] == linked[second]).mean() if is_near_in_number else 0.0
        if agreement > best_agreement:
            best, best_agreement = column, agreement
    return best


def _is_id_like(schema: Schema, table: Table, column: int) -> bool:
    """For a column of numbers: whole, and either named as an id or with hardly a number unused."""
    values = table.numbers_in(column)
    values = values[values == values]
    if not len(values) or (values != np.floor(values)).any():
        return False
    return has_id_name(schema.columns[column]) or 2 * len(np.unique(values)) > np.ptp(values)


def _id_like_column(
    schema: Schema, table: Table, labels: Labels, sampling_rate: float, fewest: int
) -> int | None:
    """The one with the most values, among those whose rows tend to share a label."""
    columns = _columns_read_as(schema, table, Cells.CATEGORIES)
    numbers = _columns_read_as(schema, table, Cells.NUMBERS)
    columns += [
        c for c in numbers if has_id_name(schema.columns[c]) and _is_id_like(schema, table, c)
    ]
    n_values = {column: len(table.coded(column).values) for column in columns}
    for column in sorted(columns, key=lambda column: -n_values[column]):
        if n_values[column] < max(_FEWEST_IDS, fewest):
            break
        of_row = _numbered(table, column)
        # The sample holds only some of each id's other rows.
        rows_per_id = 1 + (table.n_rows / _effective_number(of_row) - 1) / sampling_rate
        n_pairs = table.n_rows - int(of_row.max()) - 1
        has_repeats = n_pairs >= max(_LEAST_PAIRS, _LEAST_REPEATED * sampling_rate * table.n_rows)
        if has_repeats and rows_per_id <= _MOST_ROWS_PER_ID:
            least = max(_LEAST_CORRELATION, 3 / np.sqrt(n_pairs))  # Three standard errors.
            if _label_correlation(of_row, labels.codes) >= least:
                return column
    return None
