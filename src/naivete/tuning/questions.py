"""Prepare for questions that name only some columns."""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from naivete.families.base import Block
from naivete.tuning.jury import Jury
from naivete.tuning.weights import Fit

_MOST_LEADS, _CELLS = 200, 4000


def solo_weights(
    jury: Jury, blocks: Sequence[Block], estimates: Sequence[ndarray], strength: ndarray
) -> tuple[ndarray, ndarray, ndarray]:
    """By the jury's numbers: each estimate's weight alone; the leads; and their overlap.

    A column's lead is its best estimate. One that shows no sign of signal has none.
    """
    solo, best = np.zeros(len(jury.margins)), dict[tuple[int, ...], tuple[float, int]]()
    rows = min(len(jury.truth), max(100, _CELLS // (jury.n_classes - 1)))
    for block, own in zip(blocks, estimates):
        if not block.calibrated:
            fit = Fit(jury, jury.prior)
            fit.admit(own, 0.0, 1.0)
            solo += fit.solve().weights
            continue
        for features, estimate in zip(block.owners, own.tolist()):
            if strength[estimate] > 1:
                odds = np.exp(
                    np.minimum(jury.prior[:, :rows] + jury.margins[estimate, :, :rows], 30)
                )
                entry = float(np.log1p(odds.sum(axis=0)) @ jury.weights[:rows]), estimate
                best[features] = min(best.get(features, entry), entry)
    leads = np.array([estimate for _, estimate in sorted(best.values())], np.int64)
    solo[leads] = 1
    return solo, leads[:_MOST_LEADS], _overlap(jury, leads[:_MOST_LEADS], rows)


def _overlap(jury: Jury, leads: ndarray, rows: int) -> ndarray:
    margins, truth = jury.margins[leads, :, :rows].astype(np.float64), jury.truth[:rows]
    for k in set(truth.tolist()):
        margins[..., truth == k] -= margins[..., truth == k].mean(axis=2, keepdims=True)
    flat = margins.reshape(len(leads), rows * (jury.n_classes - 1))
    flat /= np.sqrt((flat * flat).sum(axis=1, keepdims=True)) + 1e-300
    # What could be chance is no overlap.
    chance = 1 / np.sqrt(rows)
    return np.maximum(flat @ flat.T - chance, 0) / (1 - chance)
