"""From scores, rows x classes, to probabilities and decisions."""

import math

from numpy import ndarray

from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import (
    MEDIUM,
    NARROW,
    WIDE,
    exp,
    item,
    largest,
    load,
    maximum,
    put,
    store,
    total,
    zeros,
)
from naivete.kernels.tiles import TILE_COLUMNS, TILE_SIZE, scratch
from naivete.kernels.tolerances import NO_EVIDENCE


@kernel
def softmax(scores: ndarray, log_prior: ndarray, as_logs: bool) -> None:
    """Add the log prior, and turn each row into probabilities or their logs, in place.

    P(k) = exp(s[k] - max s) / sum over j of exp(s[j] - max s).
    """
    n_rows, n_classes = scores.shape
    tile, reciprocals = scratch(TILE_SIZE), scratch(WIDE)
    if n_classes > TILE_COLUMNS or n_rows < NARROW:
        for i in range(n_rows):
            _softmax_of_row(scores, i, log_prior, as_logs, tile)
        return
    # A few classes make poor vectors, so transpose a tile and run across its rows.
    for top in range(0, n_rows, WIDE):
        rows = min(WIDE, n_rows - top)
        for i in range(rows):
            for k in range(n_classes):
                put(tile, k * WIDE + i, item(scores, (top + i) * n_classes + k))
        for at in range(0, rows, MEDIUM):
            best, mass = zeros(MEDIUM) - math.inf, zeros(MEDIUM)
            for k in range(n_classes):
                best = maximum(load(tile, k * WIDE + at, MEDIUM) + log_prior[k], best)
            for k in range(n_classes):
                behind = load(tile, k * WIDE + at, MEDIUM) + log_prior[k] - best
                odds = exp(behind)
                mass += odds
                store(tile, k * WIDE + at, behind if as_logs else odds)
            store(reciprocals, at, 1.0 / mass)
        for i in range(rows):
            shift, scale = (math.log(reciprocals[i]), 1.0) if as_logs else (0.0, reciprocals[i])
            for k in range(n_classes):
                put(scores, (top + i) * n_classes + k, item(tile, k * WIDE + i) * scale + shift)


@helper
def _softmax_of_row(
    scores: ndarray, i: int, log_prior: ndarray, as_logs: bool, spare: ndarray
) -> None:
    """Across the classes. Those that do not fill a last vector go to `spare`, padded with -inf."""
    n_classes = len(log_prior)
    bulk, row = n_classes - n_classes % MEDIUM, i * n_classes
    for k in range(MEDIUM):
        spare[k] = scores[i, bulk + k] + log_prior[bulk + k] if bulk + k < n_classes else -math.inf
    leaders = load(spare, 0, MEDIUM)
    for k in range(0, bulk, MEDIUM):
        leaders = maximum(load(scores, row + k, MEDIUM) + load(log_prior, k, MEDIUM), leaders)
    best = largest(leaders)
    behind = load(spare, 0, MEDIUM) - best
    mass = exp(behind)
    store(spare, 0, behind if as_logs else mass)
    for k in range(0, bulk, MEDIUM):
        behind = load(scores, row + k, MEDIUM) + load(log_prior, k, MEDIUM) - best
        odds = exp(behind)
        mass += odds
        store(scores, row + k, behind if as_logs else odds)
    shift, scale = (-math.log(total(mass)), 1.0) if as_logs else (0.0, 1.0 / total(mass))
    for k in range(0, bulk, MEDIUM):
        store(scores, row + k, load(scores, row + k, MEDIUM) * scale + shift)
    for k in range(bulk, n_classes):
        scores[i, k] = spare[k - bulk] * scale + shift


@kernel
def best_classes(scores: ndarray, log_prior: ndarray, chosen: ndarray) -> None:
    """Each row's best class once the log prior is added; the first, on a tie."""
    for i in range(len(scores)):
        best, leader = -math.inf, 0
        for k in range(len(log_prior)):
            score = item(scores, i * len(log_prior) + k) + item(log_prior, k)
            leader = k if score > best else leader
            best = score if score > best else best
        chosen[i] = leader


@kernel
def add_offset(scores: ndarray, offset: ndarray) -> None:
    """Add the offset to each row that has any evidence."""
    for i in range(len(scores)):
        size = 0.0
        for at in range(i * len(offset), (i + 1) * len(offset)):
            size += abs(item(scores, at))
        if size > NO_EVIDENCE:
            for k in range(len(offset)):
                at = i * len(offset) + k
                put(scores, at, item(scores, at) + item(offset, k))
