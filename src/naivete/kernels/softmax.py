"""From scores, rows x classes, to probabilities and decisions."""

import math

from numpy import ndarray

from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import (
    HALF,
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
from naivete.kernels.memory import PANEL, TILE, scratch

NO_EVIDENCE = 1e-9


@kernel
def normalise(scores: ndarray, prior: ndarray, as_logs: bool) -> None:
    """Add the log prior, and turn each row into probabilities or their logs, in place."""
    n_rows, n_classes = scores.shape
    tile, sums = scratch(TILE), scratch(WIDE)
    if n_classes > PANEL or n_rows < NARROW:
        for i in range(n_rows):
            _normalise_row(scores, i, prior, as_logs, tile)
        return
    # A few classes make poor vectors, so turn the tile and run across rows.
    for top in range(0, n_rows, WIDE):
        rows = min(WIDE, n_rows - top)
        for i in range(rows):
            for k in range(n_classes):
                put(tile, k * WIDE + i, item(scores, (top + i) * n_classes + k))
        for at in range(0, rows, HALF):
            best, mass = zeros(HALF) - math.inf, zeros(HALF)
            for k in range(n_classes):
                best = maximum(load(tile, k * WIDE + at, HALF) + prior[k], best)
            for k in range(n_classes):
                behind = load(tile, k * WIDE + at, HALF) + prior[k] - best
                odds = exp(behind)
                mass += odds
                store(tile, k * WIDE + at, behind if as_logs else odds)
            store(sums, at, 1.0 / mass)
        for i in range(rows):
            shift, scale = (math.log(sums[i]), 1.0) if as_logs else (0.0, sums[i])
            for k in range(n_classes):
                put(scores, (top + i) * n_classes + k, item(tile, k * WIDE + i) * scale + shift)


@helper
def _normalise_row(scores: ndarray, i: int, prior: ndarray, as_logs: bool, spare: ndarray) -> None:
    n_classes = len(prior)
    bulk, row = n_classes - n_classes % HALF, i * n_classes
    for k in range(HALF):
        spare[k] = scores[i, bulk + k] + prior[bulk + k] if bulk + k < n_classes else -math.inf
    leaders = load(spare, 0, HALF)
    for k in range(0, bulk, HALF):
        leaders = maximum(load(scores, row + k, HALF) + load(prior, k, HALF), leaders)
    best = largest(leaders)
    behind = load(spare, 0, HALF) - best
    mass = exp(behind)
    store(spare, 0, behind if as_logs else mass)
    for k in range(0, bulk, HALF):
        behind = load(scores, row + k, HALF) + load(prior, k, HALF) - best
        odds = exp(behind)
        mass += odds
        store(scores, row + k, behind if as_logs else odds)
    shift, scale = (-math.log(total(mass)), 1.0) if as_logs else (0.0, 1.0 / total(mass))
    for k in range(0, bulk, HALF):
        store(scores, row + k, load(scores, row + k, HALF) * scale + shift)
    for k in range(bulk, n_classes):
        scores[i, k] = spare[k - bulk] * scale + shift


@kernel
def choose(scores: ndarray, prior: ndarray, chosen: ndarray) -> None:
    """Each row's best class once the log prior is added; the first, on a tie."""
    for i in range(len(scores)):
        best, leader = -math.inf, 0
        for k in range(len(prior)):
            score = item(scores, i * len(prior) + k) + item(prior, k)
            leader = k if score > best else leader
            best = score if score > best else best
        chosen[i] = leader


@kernel
def add_offset(scores: ndarray, offset: ndarray) -> None:
    """The tuned offset corrects the evidence, so a row without any keeps the prior."""
    for i in range(len(scores)):
        size = 0.0
        for at in range(i * len(offset), (i + 1) * len(offset)):
            size += abs(item(scores, at))
        for k in range(len(offset) if size > NO_EVIDENCE else 0):
            put(scores, i * len(offset) + k, item(scores, i * len(offset) + k) + item(offset, k))
