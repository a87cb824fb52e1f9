"""A natural log without calls or branches, so that the compiler can vectorise a loop over it."""

import math

import numpy as np

from naivete.kernels.jit import helper

_FRACTION_BITS = 52
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
# Adding a small integer to this number's bits adds it to the number, which converts it.
_CONVERTER = 1.5 * 2**52
_CONVERTER_BITS = int(np.float64(_CONVERTER).view(np.int64))
_BIAS, _LN_2 = 1024, math.log(2)


@helper
def log(x: float) -> float:
    """Of a positive normal number, to about 2 units in the last place.

    x = 2**n m, with m from sqrt(1/2) to sqrt(2). With s = (m - 1) / (m + 1), which is under 0.172,
    log m = 2 (s + s**3 / 3 + s**5 / 5 + ...), and ten terms reach float64's precision.
    """
    bits = np.float64(x).view(np.int64)
    biased = np.uint64(bits - _ROOT_HALF + (_BIAS << _FRACTION_BITS)) >> np.uint64(_FRACTION_BITS)
    n = np.int64(biased) - _BIAS
    m = np.int64(bits - (n << _FRACTION_BITS)).view(np.float64)
    s = (m - 1) / (m + 1)
    square, series = s * s, 1 / 19
    for power in (17, 15, 13, 11, 9, 7, 5, 3, 1):
        series = series * square + 1 / power
    return float(
        (np.int64(n + _CONVERTER_BITS).view(np.float64) - _CONVERTER) * _LN_2 + 2 * s * series
    )
