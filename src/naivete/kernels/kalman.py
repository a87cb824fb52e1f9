"""Learn the estimates' weights from one row at a time, with an extended Kalman filter.

The weights have a normal posterior. A row is scored before it is counted, and is then one
observation of a logistic model: its own class against the rest. Laplace's method gives the new
posterior (Spiegelhalter and Lauritzen, 1990). Unlike a gradient step, this knows which estimates
say the same thing, so it needs few rows and no learning rate.

`estimates` is rows x estimates x classes. `covariance` is blocks x size x size: it relates only the
estimates within a block, as in the decoupled filter of Puskorius and Feldkamp (1991).
"""

import math

from numpy import ndarray

from naivete.kernels.coding import weight_of
from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import item, put
from naivete.kernels.tolerances import LARGEST, NO_EVIDENCE

MEAN, PRIOR_VARIANCE, LEAST = range(3)  # The rows of `weights`. No weight goes under its LEAST.
RUN_CLASS, RUN_LOG_CHANCE = range(2)  # The places in `run`.
CONTRAST, GAIN, SCORES = range(3)  # The rows of `work`.
# A far-out value of a declared kind can give any evidence, and one row must not decide a weight.
_LARGEST_CONTRAST = 1e4
_HEAVIEST_ROW = 5.0  # Likewise, in rows of the mean weight.
_BISECTIONS = 20  # Finds the step to a millionth of the largest.
_NEGLIGIBLE = 1e-6  # A row that takes away less of the variance leaves the covariance alone.


@kernel
def weighted_sum(estimates: ndarray, weights: ndarray, n_offsets: int, scores: ndarray) -> None:
    """Each row's evidence. The first `n_offsets` estimates follow the rule of an `Offset`."""
    for row in range(len(estimates)):
        _weighted_sum(estimates, row, weights, n_offsets, scores[row])


@helper
def _weighted_sum(
    estimates: ndarray, row: int, weights: ndarray, n_offsets: int, scores: ndarray
) -> None:
    _, n_estimates, n_classes = estimates.shape
    for k in range(n_classes):
        scores[k] = 0.0
    _add_estimates(estimates, row, weights, n_offsets, n_estimates, scores)
    size = 0.0
    for k in range(n_classes):
        size += abs(scores[k])
    if size > NO_EVIDENCE:
        _add_estimates(estimates, row, weights, 0, n_offsets, scores)


@helper
def _add_estimates(
    estimates: ndarray, row: int, weights: ndarray, start: int, stop: int, scores: ndarray
) -> None:
    _, n_estimates, n_classes = estimates.shape
    for estimate in range(start, stop):
        weight, first = item(weights, estimate), (row * n_estimates + estimate) * n_classes
        for k in range(n_classes):
            put(scores, k, item(scores, k) + weight * item(estimates, first + k))


@kernel
def learn_weights(  # noqa: PLR0913  A tuple of arrays would be slow to pass.
    estimates: ndarray,
    n_offsets: int,
    log_prior: ndarray,
    classes: ndarray,
    sample_weight: ndarray,
    mean_weight: float,
    process_noise: float,
    least_log_chance: float,
    run: ndarray,
    weights: ndarray,
    covariance: ndarray,
    work: ndarray,
) -> None:
    """`run` follows the latest run of one class, and the log of its chance in a random order.

    Below `least_log_chance`, a run's rows teach nothing. `process_noise` is the share of its prior
    variance that a weight regains with each row.
    """
    for row in range(len(estimates)):
        own = classes[row]
        so_far = run[RUN_LOG_CHANCE] if own == run[RUN_CLASS] else 0.0
        run[RUN_CLASS], run[RUN_LOG_CHANCE] = own, max(so_far + log_prior[own], -LARGEST)
        could_be_wrong_or_right = -math.inf < log_prior[own] < 0
        if not could_be_wrong_or_right or (so_far and run[RUN_LOG_CHANCE] < least_log_chance):
            continue
        _weighted_sum(estimates, row, weights[MEAN], n_offsets, work[SCORES])
        log_odds = _set_contrasts(estimates, row, own, log_prior, work)
        variance = _set_gains(covariance, work)
        importance = min(weight_of(sample_weight, row) / mean_weight, _HEAVIEST_ROW)
        miss = _miss_at_mode(log_odds, importance * variance)
        for at in range(weights.shape[1]):
            moved = weights[MEAN, at] + importance * miss * work[GAIN, at]
            weights[MEAN, at] = max(moved, weights[LEAST, at])
        curvature = importance * miss * (1 - miss)
        if curvature * variance > _NEGLIGIBLE:
            _take_from_covariance(
                math.sqrt(curvature / (1 + curvature * variance)), work, covariance
            )
        _add_process_noise(process_noise, weights, covariance)


@helper
def _set_contrasts(
    estimates: ndarray, row: int, own: int, log_prior: ndarray, work: ndarray
) -> float:
    """Each estimate for the row's class, less its mean over the others. Returns the log-odds."""
    _, n_estimates, n_classes = estimates.shape
    scores, best, mass = work[SCORES], -math.inf, 0.0
    for k in range(n_classes):
        scores[k] += log_prior[k]
        if k != own:
            best = max(best, scores[k])
    own_score = scores[own]
    for k in range(n_classes):
        scores[k] = 0.0 if k == own else math.exp(scores[k] - best)
        mass += scores[k]
    for estimate in range(n_estimates):
        work[CONTRAST, estimate] = 0.0
    first = row * n_estimates * n_classes
    for k in range(n_classes):
        share = 1.0 if k == own else -scores[k] / mass
        if abs(share) > NO_EVIDENCE:
            for estimate in range(n_estimates):
                evidence = item(estimates, first + estimate * n_classes + k)
                put(work, estimate, item(work, estimate) + share * evidence)
    for estimate in range(n_estimates):
        contrast = work[CONTRAST, estimate]
        work[CONTRAST, estimate] = min(max(contrast, -_LARGEST_CONTRAST), _LARGEST_CONTRAST)
    return own_score - best - math.log(mass)


@helper
def _set_gains(covariance: ndarray, work: ndarray) -> float:
    """The covariance times the contrasts. Returns the variance of the row's log-odds."""
    n_blocks, size, _ = covariance.shape
    contrasts, gains, variance = work[CONTRAST], work[GAIN], 0.0
    for block in range(n_blocks):
        first = block * size
        for j in range(size):
            put(gains, first + j, 0.0)
        for i in range(first, first + size):
            contrast = item(contrasts, i)
            if contrast != 0:
                for j in range(size):
                    gain = item(gains, first + j) + contrast * item(covariance, i * size + j)
                    put(gains, first + j, gain)
        for i in range(first, first + size):
            variance += item(gains, i) * item(contrasts, i)
    return max(variance, 0.0)


@helper
def _miss_at_mode(log_odds: float, variance: float) -> float:
    """The other classes' probability m at the new mode: m = sigmoid(-log_odds - variance m)."""
    low, high = 0.0, 1 / (1 + math.exp(log_odds))
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        if middle * (1 + math.exp(log_odds + variance * middle)) > 1:
            high = middle
        else:
            low = middle
    return low


@helper
def _take_from_covariance(scale: float, work: ndarray, covariance: ndarray) -> None:
    """The outer product of the scaled gains, which keeps it exactly symmetric."""
    n_blocks, size, _ = covariance.shape
    gains = work[GAIN]
    for i in range(n_blocks * size):
        gains[i] *= scale
    for block in range(n_blocks):
        first = block * size
        for i in range(first, first + size):
            gain = item(gains, i)
            for j in range(size):
                at = i * size + j
                put(covariance, at, item(covariance, at) - gain * item(gains, first + j))


@helper
def _add_process_noise(share: float, weights: ndarray, covariance: ndarray) -> None:
    """Up to the prior variance, so that an estimate that never speaks stays bounded."""
    n_blocks, size, _ = covariance.shape
    for block in range(n_blocks):
        for i in range(size):
            prior_variance = weights[PRIOR_VARIANCE, block * size + i]
            if covariance[block, i, i] < prior_variance:
                covariance[block, i, i] += share * prior_variance
