"""The log-loss of a weighted sum of estimates, and its derivatives in their weights.

A row's *rivals* are its wrong classes, in order. A *margin* is what an estimate gives a rival, less
what it gives the row's own class. `margins` is estimates x rivals x rows, in float32; `scores` and
`probabilities` are rivals x rows. Rows are padded to whole vectors with rows of weight 0.

With s the weighted sum of the margins, a row's loss is log(1 + sum of exp(s) over its rivals).
"""

import math

from numpy import ndarray

from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import MEDIUM, exp, item, load, maximum, put, store, total, zeros
from naivete.kernels.tiles import TILE_SIZE, scratch

_LARGEST_MARGIN = 1e4  # Far past certainty, yet its square is still accurate enough in float32.
_GOLDEN_RATIO = 0.6180339887498949  # Its multiples spread evenly over [0, 1), without a generator.
OWN_CLASS = -1  # In place of a rival.


@kernel
def fill_margins(
    table: ndarray, cells: ndarray, own: ndarray, classes: ndarray, margins: ndarray
) -> None:
    """One estimate's margins. Row i has the evidence table[cells[i]], by class.

    If `own` is not empty, own[i] replaces the evidence for the row's own class.
    """
    n_rivals, stride = margins.shape
    for i in range(len(classes)):
        k, row = item(classes, i), item(cells, i) * (n_rivals + 1)
        for_own_class = item(own, i) if len(own) else item(table, row + k)
        for rival in range(n_rivals):
            margin = item(table, row + rival + (rival >= k)) - for_own_class
            put(margins, rival * stride + i, min(max(margin, -_LARGEST_MARGIN), _LARGEST_MARGIN))


@kernel
def add_weighted_margins(
    margins: ndarray, estimates: ndarray, weights: ndarray, start: int, stop: int, scores: ndarray
) -> None:
    """To scores.flat[start:stop], a tile at a time so that the scores stay in cache."""
    for left in range(start, stop, TILE_SIZE):
        for t in range(len(estimates)):
            first, weight = estimates[t] * scores.size, weights[t]
            for at in range(left, min(left + TILE_SIZE, stop), MEDIUM):
                addend = load(margins, first + at, MEDIUM) * weight
                store(scores, at, load(scores, at, MEDIUM) + addend)


@kernel
def loss_and_probabilities(
    scores: ndarray, sample_weight: ndarray, probabilities: ndarray
) -> float:
    """Return the summed loss, and fill in each rival's probability."""
    n_rows, loss, masses = len(sample_weight), 0.0, scratch(MEDIUM)
    for i in range(0, n_rows, MEDIUM):
        best = zeros(MEDIUM)  # The row's own class has the score 0.
        for at in range(i, scores.size, n_rows):
            best = maximum(load(scores, at, MEDIUM), best)
        mass = exp(0.0 - best)
        for at in range(i, scores.size, n_rows):
            odds = exp(load(scores, at, MEDIUM) - best)
            mass += odds
            store(probabilities, at, odds)
        reciprocal = 1.0 / mass
        for at in range(i, scores.size, n_rows):
            store(probabilities, at, load(probabilities, at, MEDIUM) * reciprocal)
        store(masses, 0, mass)
        loss += total(best * load(sample_weight, i, MEDIUM))
        for lane in range(MEDIUM):
            loss += item(sample_weight, i + lane) * math.log(item(masses, lane))
    return loss


@kernel
def gradient_and_curvature(
    margins: ndarray,
    estimates: ndarray,
    probabilities: ndarray,
    sample_weight: ndarray,
    derivatives: ndarray,
) -> None:
    """For each estimate, the sum over rows of its margin's mean, and of its variance.

    Both are taken over the classes, under the model's probabilities.
    """
    n_rows = len(sample_weight)
    for t in range(len(estimates)):
        first, gradient, curvature = estimates[t] * probabilities.size, 0.0, 0.0
        for i in range(0, n_rows, MEDIUM):
            mean, mean_square = zeros(MEDIUM), zeros(MEDIUM)
            for at in range(i, probabilities.size, n_rows):
                margin = load(margins, first + at, MEDIUM)
                part = margin * load(probabilities, at, MEDIUM)
                mean, mean_square = mean + part, mean_square + part * margin
            weights = load(sample_weight, i, MEDIUM)
            gradient += total(mean * weights)
            curvature += total((mean_square - mean * mean) * weights)
        derivatives[t, 0], derivatives[t, 1] = gradient, curvature


@kernel
def sample_class_pairs(
    probabilities: ndarray, sample_weight: ndarray, pairs: ndarray, scales: ndarray
) -> int:
    """Sample the terms of the Hessian, and return how many distinct ones were drawn.

    The Hessian is the sum, over rows and over pairs of classes a < b, of weight x P(a) x P(b)
    times the outer square of (margins of a - margins of b). This draws len(scales) such pairs by
    systematic sampling in proportion to that product. `pairs` gets their flat places in a
    rivals x rows array, and `scales` the root of the mass that each stands for.
    """
    n_rivals, n_rows = probabilities.shape
    step = _mass_of_class_pairs(probabilities, sample_weight) / len(scales)
    mass, next_draw, count = 0.0, 0.5, 0
    for i in range(n_rows):
        later = 1.0  # The probability of the classes after a, with the row's own class last.
        for a in range(n_rivals):
            probability = item(probabilities, a * n_rows + i)
            later = max(later - probability, 0.0)
            mass += item(sample_weight, i) * probability * later
            if mass > next_draw * step and count < len(scales):
                n_draws = math.ceil(mass / step - next_draw)
                b = _later_rival(probabilities, i, a, later * (count * _GOLDEN_RATIO % 1.0))
                pairs[count, 0] = a * n_rows + i
                pairs[count, 1] = OWN_CLASS if b == OWN_CLASS else b * n_rows + i
                scales[count] = math.sqrt(n_draws * step)
                count += 1
                next_draw += n_draws
    return count


@helper
def _mass_of_class_pairs(probabilities: ndarray, sample_weight: ndarray) -> float:
    n_rivals, n_rows = probabilities.shape
    mass = 0.0
    for i in range(n_rows):
        later = 1.0
        for a in range(n_rivals):
            probability = item(probabilities, a * n_rows + i)
            later = max(later - probability, 0.0)
            mass += item(sample_weight, i) * probability * later
    return mass


@helper
def _later_rival(probabilities: ndarray, i: int, a: int, quantile: float) -> int:
    """The class after a at which row i's probabilities add up to `quantile`."""
    n_rivals, n_rows = probabilities.shape
    for b in range(a + 1, n_rivals):
        quantile -= item(probabilities, b * n_rows + i)
        if quantile <= 0:
            return b
    return OWN_CLASS


@kernel
def fill_hessian_factor(
    margins: ndarray, estimates: ndarray, pairs: ndarray, scales: ndarray, factor: ndarray
) -> None:
    """Estimates x sampled pairs, such that factor @ factor.T estimates the Hessian."""
    for t in range(len(estimates)):
        first = estimates[t] * margins.shape[1] * margins.shape[2]
        for at in range(factor.shape[1]):
            a, b = item(pairs, 2 * at), item(pairs, 2 * at + 1)
            gap = item(margins, first + a) - item(margins, first + max(b, 0)) * (b != OWN_CLASS)
            put(factor, t * factor.shape[1] + at, gap * item(scales, at))
