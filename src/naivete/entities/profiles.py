"""A table in the form in which `kernels.similarity` compares its rows."""

from collections.abc import Collection, Iterator
from itertools import islice

import numpy as np
from numpy import ndarray

from naivete.data.coding import code_keys
from naivete.data.kinds import Cells
from naivete.data.schema import Schema
from naivete.data.table import SparseTable, Table
from naivete.data.tokens import tokenise
from naivete.kernels.hashing import SPLITMIX_MULTIPLIER
from naivete.kernels.lanes import MEDIUM
from naivete.kernels.similarity import Profiles, min_hashes
from naivete.statistics.vocabulary import Vocabulary

_MOST_FEATURES = 24  # Spread evenly over a wider table. So many tell any entities apart.
_MIN_HASHES = 16  # The columns that stand for a text. They give its overlap to within about 0.1.
_MOST_COLUMNS = 48  # A product of so many factors of up to 2**20 cannot overflow.
_FAR = 5.0  # Standard scores are clipped to this, and a blank lies there.
_ROWS_FOR_SCALE = 2000  # The rows are in random order.
_PAIRS_FOR_CHANCE, _ROWS_FOR_CHANCE = 100, 400
_TEXT_LENGTH = 300  # Characters. A near-copy shows in its start.


def profiles_of(schema: Schema, table: Table, left_out: Collection[int] = ()) -> Profiles:
    columns = list(islice(_columns(schema, table, left_out), _MOST_COLUMNS))
    cells = np.zeros((len(columns), table.n_rows + MEDIUM), np.float32)
    for j, (values, _) in enumerate(columns):
        cells[j, : table.n_rows] = values
    return Profiles(cells, np.array([is_number for _, is_number in columns], bool))


def _columns(
    schema: Schema, table: Table, left_out: Collection[int]
) -> Iterator[tuple[ndarray, bool]]:
    """Each column's cells, and whether they are numbers."""
    if isinstance(table, SparseTable):
        matrix = table.matrix.tocsr()
        yield from _sets(matrix.indices, matrix.indptr.astype(np.int64))
        return
    features = [feature for feature in schema.features_of(schema.used) if feature not in left_out]
    if len(features) > _MOST_FEATURES:
        features = [features[at * len(features) // _MOST_FEATURES] for at in range(_MOST_FEATURES)]
    for feature in features:
        cells = schema.cells_of(feature)
        if cells is Cells.TEXT:
            tokens = tokenise([text[:_TEXT_LENGTH] for text in table.texts(feature)])
            yield from _sets(Vocabulary().numbers(tokens, insert=True), tokens.text_starts)
        elif cells is Cells.CATEGORIES:
            yield table.coded(feature).codes + 1, False
        else:
            yield _standard_scores(table.numbers_in(feature)), True


def _standard_scores(values: ndarray) -> ndarray:
    first = values[:_ROWS_FOR_SCALE]
    first = first[first == first]
    mean, deviation = (first.mean(), first.std()) if len(first) else (0.0, 0.0)
    return np.fmax(np.fmin((values - mean) / (deviation or 1.0), _FAR), -_FAR)


def _sets(members: ndarray, starts: ndarray) -> Iterator[tuple[ndarray, bool]]:
    """A set of words becomes several categories: its first word in each of some random orders."""
    keys = (members.astype(np.uint64) + np.uint64(1)) * np.uint64(SPLITMIX_MULTIPLIER)
    keys ^= keys >> np.uint64(31)
    multipliers = np.random.default_rng(0).integers(2**64, size=_MIN_HASHES, dtype=np.uint64)
    hashes = np.full((_MIN_HASHES, len(starts) - 1), np.iinfo(np.uint64).max, np.uint64)
    min_hashes(keys, starts, multipliers | np.uint64(1), hashes)
    for own in hashes:
        yield code_keys(own)[0], False


def differences(profiles: Profiles, first: ndarray, second: ndarray) -> ndarray:
    """Columns x pairs of rows. Two categories differ by 0 or 1."""
    gaps = np.abs(profiles.cells[:, first] - profiles.cells[:, second], dtype=np.float64)
    return np.where(profiles.is_number[:, None], gaps, gaps > 0)


def bits_of_agreement(profiles: Profiles, n_rows: int, first: ndarray, second: ndarray) -> ndarray:
    """For each column, -log2 of the chance that a random row is as near as a pair's second row is.

    This is Goodall's (1966) similarity, as a mean over the pairs.
    """
    first, second = first[:_PAIRS_FOR_CHANCE], second[:_PAIRS_FOR_CHANCE]
    own, others = (
        profiles.cells[:, first, None],
        profiles.cells[:, None, : min(n_rows, _ROWS_FOR_CHANCE)],
    )
    gaps = differences(profiles, first, second)[:, :, None]
    gaps[~profiles.is_number[:, None, None] & (gaps > 0)] = np.inf
    n_as_near = (np.abs(others - own) <= gaps).sum(axis=2)
    return -np.log2((n_as_near + 1) / (others.shape[2] + 1)).mean(axis=1)
