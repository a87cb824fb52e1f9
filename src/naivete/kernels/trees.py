"""Find each row's leaf in some trees. `levels` is as in `kernels.interactions`."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.kernels.jit import kernel


class Splits(NamedTuple):
    """All the trees' splits, end to end."""

    starts: ndarray  # Of each tree's splits, and where the last one's end.
    columns: ndarray
    thresholds: ndarray  # A row whose level reaches this...
    strides: ndarray  # ...moves on by so many leaves.


@kernel
def find_leaves(levels: ndarray, splits: Splits, leaves: ndarray) -> None:
    """Number each tree's leaves from 1. A row with a NO_LEVEL gets 0.

    `leaves` is trees x rows, and starts as zeros.
    """
    zero = np.int32(0)
    for tree in range(len(leaves)):
        own = leaves[tree]
        for at in range(splits.starts[tree], splits.starts[tree + 1]):
            column = levels[splits.columns[at]]
            threshold, stride = splits.thresholds[at], splits.strides[at]
            for i in range(len(own)):
                own[i] += stride if column[i] >= threshold else min(column[i], zero)
        for i in range(len(own)):
            own[i] = max(own[i] + 1, 0)
