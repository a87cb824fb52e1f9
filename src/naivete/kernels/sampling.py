"""Draw a sample that depends only on each row's place in its source."""

import numpy as np
from numpy import ndarray

from naivete.kernels.hashing import GOLDEN_MULTIPLIER, SPLITMIX_MULTIPLIER
from naivete.kernels.jit import helper, kernel


@kernel
def draw_rows(
    classes: ndarray, rates: ndarray, first_place: int, rows: ndarray, draws: ndarray
) -> int:
    """Keep each row whose uniform draw is under its class's rate. Returns how many are kept."""
    count = 0
    for i in range(len(classes)):
        draw = _uniform(first_place + i + 1)
        if classes[i] >= 0 and draw < rates[classes[i]]:
            rows[count], draws[count] = i, draw
            count += 1
    return count


@helper
def _uniform(place: int) -> float:
    """SplitMix64's output at that place in its stream (Steele, Lea and Flood, 2014), in [0, 1)."""
    bits = np.uint64(place) * np.uint64(GOLDEN_MULTIPLIER)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(SPLITMIX_MULTIPLIER)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits >> np.uint64(11)) * 2.0**-53
