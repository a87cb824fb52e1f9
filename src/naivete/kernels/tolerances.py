"""The sizes below which a number counts as nothing, and above which it is refused."""

# One subtraction of float64 sums errs by about 1e-16 of their size. A remainder this small a share
# of what was subtracted is therefore zero.
ROUNDING = 1e-12
# Likewise after millions of additions of fractional sample weights, whose errors add up.
DRIFT = 1e-9
# Scores whose absolute values sum to no more than this say nothing about the class.
NO_EVIDENCE = 1e-9
# The square of anything much larger overflows float64.
LARGEST = 1e150
# A floor for denominators and for the arguments of logs, near the smallest normal float64.
TINY = 1e-300
