"""Held-out rows, and every estimate's evidence on them: the data that weights are fitted to.

Evidence is kept as *margins*: what it gives each wrong class, less what it gives the right one.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.families.base import HeldOut
from naivete.kernels.jit import kernel
from naivete.kernels.lanes import HALF, exp, item, load, maximum, put, store, total, zeros
from naivete.kernels.memory import scratch
from naivete.kernels.threads import row_runs, share_out

_LARGEST_MARGIN = 1e4
_NO_OWN = np.empty(0)


class Jury:
    def __init__(
        self, truth: ndarray, weights: ndarray, log_prior: ndarray, capacity: int, threads: int
    ) -> None:
        self.truth, self.n_classes, self.threads = truth, len(log_prior), threads
        weights = weights / weights.max()  # Or their squares could underflow.
        # Scaled to sum to the effective number of rows, and padded to whole lanes.
        self.weights = np.pad(
            weights * weights.sum() / (weights @ weights), (0, -len(truth) % HALF)
        )
        self.margins = np.zeros((capacity + 1, self.n_classes - 1, len(self.weights)), np.float32)
        self.count = 0
        (prior,) = self.hear([self.constant(log_prior)])
        self.prior = self.margins[prior].astype(np.float64)

    def constant(self, evidence: ndarray) -> HeldOut:
        return HeldOut(evidence[None], np.zeros(len(self.truth), np.int32))

    def hear(self, estimates: Iterable[HeldOut]) -> ndarray:
        """Keep the estimates, and number them."""
        first = self.count
        for table, slots, own in estimates:
            own = _NO_OWN if own is None else own
            _margins(np.ascontiguousarray(table), slots, own, self.truth, self.margins[self.count])
            self.count += 1
        return np.arange(first, self.count)

    def scores(self, estimates: ndarray, weights: ndarray) -> ndarray:
        """The weighted sum of their margins."""
        scores, used = np.zeros(self.prior.shape), np.flatnonzero(weights)
        estimates, weights = estimates[used], weights[used]

        def work(runs: Sequence[slice]) -> None:
            span = runs[0].start * HALF, runs[-1].stop * HALF
            _combine(self.margins, estimates, weights, *span, scores)

        self._share(work, scores.size // HALF, HALF * len(used))
        return scores

    def loss(self, scores: ndarray) -> tuple[float, ndarray]:
        """The summed log-loss, and each wrong class's probability."""
        chances = np.empty_like(scores)
        return _loss(scores, self.weights, chances), chances

    def slopes(self, estimates: ndarray, chances: ndarray) -> tuple[ndarray, ndarray]:
        """The loss's first and second derivative in each estimate's weight."""
        found = np.empty((len(estimates), 2))

        def work(runs: Sequence[slice]) -> None:
            mine = slice(runs[0].start, runs[-1].stop)
            _slopes(self.margins, estimates[mine], chances, self.weights, found[mine])

        if len(estimates):
            self._share(work, len(estimates), chances.size)
        return found[:, 0], np.maximum(found[:, 1], 0)

    def _share(self, work: Any, count: int, cost: int) -> None:
        share_out(work, row_runs(count, count, cost // 4, self.threads), self.threads)

    def curvature(self, estimates: ndarray, chances: ndarray) -> ndarray:
        """The loss's Hessian, estimated from the closest contests between two classes of a row."""
        size = max(1500, 6 * len(estimates))
        cells, weights = np.empty((size, 2), np.int64), np.empty(size)
        count = _contests(chances, self.weights, cells, weights)
        gaps = np.empty((len(estimates), count), np.float32)
        _gaps(self.margins, estimates, cells, weights, gaps)
        return (gaps @ gaps.T).astype(np.float64)


@kernel
def _margins(
    table: ndarray, slots: ndarray, own: ndarray, truth: ndarray, margins: ndarray
) -> None:
    n_rivals, stride = margins.shape
    for i in range(len(truth)):
        right, row = item(truth, i), item(slots, i) * (n_rivals + 1)
        base = item(own, i) if len(own) else item(table, row + right)
        for rival in range(n_rivals):
            margin = item(table, row + rival + (rival >= right)) - base
            put(margins, rival * stride + i, min(max(margin, -_LARGEST_MARGIN), _LARGEST_MARGIN))


@kernel
def _combine(
    margins: ndarray, estimates: ndarray, weights: ndarray, start: int, stop: int, scores: ndarray
) -> None:
    for left in range(start, stop, 2048):
        for t in range(len(estimates)):
            first, weight = estimates[t] * scores.size, weights[t]
            for at in range(left, min(left + 2048, stop), HALF):
                store(scores, at, load(scores, at, HALF) + load(margins, first + at, HALF) * weight)


@kernel
def _loss(scores: ndarray, weights: ndarray, chances: ndarray) -> float:
    loss, masses = 0.0, scratch(HALF)
    for i in range(0, len(weights), HALF):
        best = zeros(HALF)
        for at in range(i, scores.size, len(weights)):
            best = maximum(load(scores, at, HALF), best)
        mass = exp(0.0 - best)
        for at in range(i, scores.size, len(weights)):
            odds = exp(load(scores, at, HALF) - best)
            mass += odds
            store(chances, at, odds)
        share = 1.0 / mass
        for at in range(i, scores.size, len(weights)):
            store(chances, at, load(chances, at, HALF) * share)
        store(masses, 0, mass)
        loss += total(best * load(weights, i, HALF))
        for lane in range(HALF):
            loss += item(weights, i + lane) * math.log(item(masses, lane))
    return loss


@kernel
def _slopes(
    margins: ndarray, estimates: ndarray, chances: ndarray, weights: ndarray, found: ndarray
) -> None:
    for t in range(len(estimates)):
        first, slope, bend = estimates[t] * chances.size, 0.0, 0.0
        for i in range(0, len(weights), HALF):
            mean, square = zeros(HALF), zeros(HALF)
            for at in range(i, chances.size, len(weights)):
                margin = load(margins, first + at, HALF)
                part = margin * load(chances, at, HALF)
                mean, square = mean + part, square + part * margin
            slope += total(mean * load(weights, i, HALF))
            bend += total((square - mean * mean) * load(weights, i, HALF))
        found[t, 0], found[t, 1] = slope, bend


@kernel
def _contests(chances: ndarray, weights: ndarray, cells: ndarray, sizes: ndarray) -> int:
    """Sample pairs of classes a < b in a row, evenly by weight x P(a) x P(b).

    A row's Hessian is the sum over such pairs of that product times the outer square of their
    gap in evidence. Cells are places in a margin, with -1 for the right class.
    """
    n_rivals, stride = chances.shape
    step, count, due = 0.0, 0, 0.5
    for choosing in range(2):
        whole = 0.0
        for i in range(stride):
            rest = 1.0
            for a in range(n_rivals):
                chance = item(chances, a * stride + i)
                rest = max(rest - chance, 0.0)
                whole += item(weights, i) * chance * rest
                if choosing and whole > due * step and count < len(sizes):
                    times = math.ceil(whole / step - due)
                    b, ticket = a + 1, rest * (count * 0.6180339887498949 % 1.0)
                    while b < n_rivals and (ticket := ticket - item(chances, b * stride + i)) > 0:
                        b += 1
                    cells[count, 0] = a * stride + i
                    cells[count, 1] = b * stride + i if b < n_rivals else -1
                    sizes[count], count, due = math.sqrt(times * step), count + 1, due + times
        step = whole / len(sizes)
    return count


@kernel
def _gaps(
    margins: ndarray, estimates: ndarray, cells: ndarray, sizes: ndarray, gaps: ndarray
) -> None:
    for t in range(len(estimates)):
        first = estimates[t] * margins.shape[1] * margins.shape[2]
        for at in range(gaps.shape[1]):
            a, b = item(cells, 2 * at), item(cells, 2 * at + 1)
            gap = item(margins, first + a) - item(margins, first + max(b, 0)) * (b >= 0)
            put(gaps, t * gaps.shape[1] + at, gap * item(sizes, at))
