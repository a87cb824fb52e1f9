"""Minimise a convex quadratic within lower bounds."""

from numpy import ndarray

from naivete.kernels.jit import kernel

_MOST_SWEEPS = 100  # A Newton direction need not be exact, since a line search follows.
_NEGLIGIBLE_GAIN = 1e-4  # In nats of summed log-loss, where one row alone costs about 1.


@kernel
def minimise_quadratic(hessian: ndarray, gradient: ndarray, lower: ndarray, step: ndarray) -> None:
    """Minimise gradient @ step + step @ hessian @ step / 2, with no step below `lower`.

    This is cyclic coordinate descent, as in glmnet's inner loop (Friedman, Hastie and Tibshirani,
    2010). `step` starts as zeros, and `gradient` is updated in place as it moves.
    """
    for _ in range(_MOST_SWEEPS):
        largest_gain = 0.0
        for t in range(len(step)):
            change = max(step[t] - gradient[t] / hessian[t, t], lower[t]) - step[t]
            if change:
                step[t] += change
                largest_gain = max(largest_gain, change * change * hessian[t, t])
                row = hessian[t]
                for other in range(len(step)):
                    gradient[other] += change * row[other]
        if largest_gain < _NEGLIGIBLE_GAIN:
            break
