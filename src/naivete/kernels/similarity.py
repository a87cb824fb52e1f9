"""Compare rows, to find those that belong to one entity.

Two rows' *dissimilarity* is a product over columns. A number gives 1 + (weight x difference)**2,
and a category gives 1 + weight if it differs. Its logarithm is the *distance*. One column that
differs widely, such as a month, then counts for less than several that differ a little.
"""

from typing import NamedTuple

from numpy import ndarray

from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import MEDIUM, item, load, put, store, where, zeros


class Profiles(NamedTuple):
    cells: ndarray  # Columns x rows, and one vector of padding: standard scores or category codes.
    is_number: ndarray  # By column.


@kernel
def nearest_rows(
    profiles: Profiles, weights: ndarray, n_rows: int, work: ndarray, rows: ndarray, found: ndarray
) -> None:
    """For each of the first len(rows) rows, the nearest others and their dissimilarities, in order.

    `found` starts as infinity. `work` has room for a block of rows, and one vector more. Each block
    is compared with every probe while it is in the cache.
    """
    last, block = rows.shape[1] - 1, len(work) - MEDIUM
    for start in range(0, n_rows, block):
        stop = min(start + block, n_rows)
        for i in range(len(rows)):
            _compare(profiles, weights, i, start, stop, work)
            farthest = found[i, last]
            for other in range(start, stop):
                dissimilarity = item(work, other - start)
                if dissimilarity < farthest and other != i:
                    _insert(found[i], rows[i], dissimilarity, other)
                    farthest = found[i, last]


@helper
def _insert(found: ndarray, rows: ndarray, dissimilarity: float, row: int) -> None:
    """In order, which pushes the last one out."""
    at = len(found) - 1
    while at and item(found, at - 1) > dissimilarity:
        put(found, at, item(found, at - 1))
        put(rows, at, item(rows, at - 1))
        at -= 1
    put(found, at, dissimilarity)
    put(rows, at, row)


class Forest(NamedTuple):
    """Sets of rows, for union-find."""

    parents: ndarray
    sizes: ndarray  # Of each root's set.
    most_rows: int  # No set grows past this, or chains of chance likenesses would join them all.


@kernel
def link_rows(
    profiles: Profiles,
    weights: ndarray,
    order: ndarray,
    limit: float,
    work: ndarray,
    forest: Forest,
) -> None:
    """Join each row with the next ones, as many as `work` holds, that are within the limit.

    Place i of `profiles` is row order[i] of the forest. Each row's parent ends as its root.
    """
    parents, sizes = forest.parents, forest.sizes
    for i in range(len(order)):
        stop = min(i + len(work) - MEDIUM, len(order))
        _compare(profiles, weights, i, i, stop, work)
        for other in range(i + 1, stop):
            if item(work, other - i) <= limit:
                first, second = _root(parents, order[i]), _root(parents, order[other])
                if first != second and sizes[first] + sizes[second] <= forest.most_rows:
                    parents[second] = first
                    sizes[first] += sizes[second]
    for i in range(len(order)):
        parents[i] = _root(parents, i)


@helper
def _compare(
    profiles: Profiles, weights: ndarray, i: int, start: int, stop: int, work: ndarray
) -> None:
    """Row i's dissimilarity from each row from start to stop."""
    stride = profiles.cells.shape[1]
    for at in range(0, stop - start, MEDIUM):
        product = zeros(MEDIUM) + 1.0
        for j in range(len(weights)):
            others = load(profiles.cells, j * stride + start + at, MEDIUM)
            difference, weight = others - item(profiles.cells, j * stride + i), item(weights, j)
            if profiles.is_number[j]:
                scaled = difference * weight
                product *= scaled * scaled + 1.0
            else:
                product *= where(difference == 0.0, 1.0, 1.0 + weight)
        store(work, at, product)


@helper
def _root(parents: ndarray, row: int) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@kernel
def min_hashes(keys: ndarray, starts: ndarray, multipliers: ndarray, hashes: ndarray) -> None:
    """For each set of keys and each hash function, the least hash (Broder, 1997).

    Two sets agree on one with a chance that is their Jaccard similarity. `hashes` is functions x
    sets, and starts at its largest value.
    """
    for row in range(len(starts) - 1):
        for at in range(starts[row], starts[row + 1]):
            for function in range(len(multipliers)):
                hashed = keys[at] * multipliers[function]
                hashes[function, row] = min(hashes[function, row], hashed)
