"""Teach a learner a batch of rows, in steps that are each scored before they are counted."""

from collections.abc import Iterator

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Table
from naivete.errors import InputError, warn
from naivete.model.online.learner import Learner

# A step adds at most this share to the rows. It is scored by the counts from before it, so a longer
# one would tune the weights for counts much smaller than those that they are then used with.
_STEP_GROWTH = 0.25
# Where rows fade, the weights suit predicting as far ahead as a step is long. A whole file is then
# learned for a model that looks this far ahead, and not for one that repeats the latest label.
_LONGEST_FADING_STEP = 1000
# Only this many rows of a step teach the weights. More would cost time, and hardly move them.
_MOST_SCORED = 500
# Rows look sorted if each class comes in one run of at least this many, which is rare by chance.
_SORTED_RUN = 20
_CELLS_AT_ONCE = 2**21  # 16 MB of values or estimates.


def learn_batch(learner: Learner, table: Table, labels: Labels, tunes: bool = True) -> None:
    """Count the labelled rows, and with `tunes` learn the weights from them too.

    `table` must be bound, and `labels` must have the learner's classes. A bad cell may stop the
    learning halfway.
    """
    rows = np.flatnonzero(labels.codes >= 0)
    random = np.random.default_rng(learner.clock.n_rows)
    if tunes and not learner.clock.fades:  # Their order means nothing, and may be by class.
        random.shuffle(rows)
    if learner.clock.fades:
        _warn_if_sorted(labels.codes[rows])
    try:
        for step in _steps(learner, rows) if tunes else [rows]:
            if tunes:
                _learn_weights(learner, table, labels, step)
            for part in _in_parts(np.sort(step), table.cells_per_row):
                taken = table if len(part) == table.n_rows else table.take(part)
                learner.check(taken)
                learner.count(taken, labels.take(part))
    except InputError:
        learner.check(table)  # Meets the same cell, and knows its row in the source.
        raise


def _warn_if_sorted(classes: ndarray) -> None:
    starts = np.flatnonzero(np.diff(classes, prepend=-1))
    is_sorted = 1 < len(starts) == len(set(classes[starts].tolist()))
    if is_sorted and np.diff(starts, append=len(classes)).min() >= _SORTED_RUN:
        warn(
            "The rows come class by class, so with a half_life the model will expect the last "
            "class to go on. Give them in their order of time, or train without half_life."
        )


def _steps(learner: Learner, rows: ndarray) -> Iterator[ndarray]:
    while len(rows):
        size = 1 + int(_STEP_GROWTH * learner.clock.n_rows)
        size = min(size, _LONGEST_FADING_STEP) if learner.clock.fades else size
        yield rows[:size]
        rows = rows[size:]


def _learn_weights(learner: Learner, table: Table, labels: Labels, step: ndarray) -> None:
    if not learner.clock.n_rows:
        return
    stride = -(-len(step) // _MOST_SCORED)  # Rounded up.
    scored = step[::stride]
    for part in _in_parts(scored, learner.n_estimates * len(learner.classes)):
        estimates = learner.score(table.take(part)).estimates
        learner.weights.learn(estimates, labels.take(part), learner.clock)


def _in_parts(rows: ndarray, cells_per_row: int) -> Iterator[ndarray]:
    size = max(1, _CELLS_AT_ONCE // max(cells_per_row, 1))
    return (rows[start : start + size] for start in range(0, len(rows), size))
