"""What the user fixed about one column of numbers: its bins, or its direction."""

from typing import NamedTuple

from numpy import ndarray


class Constraint(NamedTuple):
    edges: ndarray | None = None  # Such bins are not smoothed into each other.
    direction: int = (
        0  # 1 if more of it never makes the second class less likely; -1 for the first.
    )
