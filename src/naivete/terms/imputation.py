"""Fill in a row's blank measurements from its other ones, so that a joint density still applies.

For values x with mean 0 and precision matrix P, the best linear guess of the blanks minimises
x' P x with the other values held fixed. The method of conjugate gradients (Hestenes and Stiefel,
1952) finds it exactly in as many steps as there are blanks, and nearly so in fewer. It needs no
matrix inverse, so SQL and ONNX take the very same steps, each through an `Algebra` of its own.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy import ndarray

CONVERGED = 1e-24  # A squared length this small is rounding, and dividing by it must give 0.


class Algebra(Protocol):
    """Operations on one vector, or one number, for each row."""

    def at_blanks(self, matrix: ndarray, vector: Any) -> Any:
        """matrix @ vector where the row is blank, and 0 elsewhere."""

    def dot(self, first: Any, second: Any) -> Any: ...

    def ratio(self, above: Any, below: Any) -> Any:
        """0 unless `below` is over CONVERGED."""

    def add_scaled(self, vector: Any, factor: Any, other: Any, sign: int = 1) -> Any:
        """vector + sign x factor x other."""


class Imputation(NamedTuple):
    """For values that are scaled from 0 to 1. x is (value - mean) x scale."""

    mean: ndarray
    scale: ndarray  # Such that `precision` has a diagonal of 1, which speeds the method up.
    precision: ndarray
    most_blanks: int  # A row with more is not filled in.
    n_steps: int

    def solve(self, algebra: Algebra, x: Any) -> Any:
        """x starts with 0 for each blank."""
        direction = residual = algebra.at_blanks(-self.precision, x)
        squared = algebra.dot(residual, residual)
        for step in range(1, self.n_steps + 1):
            change = algebra.at_blanks(self.precision, direction)
            length = algebra.ratio(squared, algebra.dot(direction, change))
            x = algebra.add_scaled(x, length, direction)
            if step < self.n_steps:
                residual = algebra.add_scaled(residual, length, change, sign=-1)
                previous, squared = squared, algebra.dot(residual, residual)
                direction = algebra.add_scaled(
                    residual, algebra.ratio(squared, previous), direction
                )
        return x

    def filled(self, scaled: ndarray) -> ndarray:
        """Rows x columns, with each NaN replaced. The guesses may lie outside 0 to 1."""
        is_blank = np.isnan(scaled)
        x = np.where(is_blank, 0.0, (scaled - self.mean) * self.scale)
        return self.solve(_ArrayAlgebra(is_blank), x) / self.scale + self.mean


class _ArrayAlgebra:
    def __init__(self, is_blank: ndarray) -> None:
        self.is_blank = is_blank

    def at_blanks(self, matrix: ndarray, vector: ndarray) -> ndarray:
        return vector @ matrix.T * self.is_blank

    def dot(self, first: ndarray, second: ndarray) -> ndarray:
        return (first * second).sum(axis=1, keepdims=True)

    def ratio(self, above: ndarray, below: ndarray) -> ndarray:
        return above / np.where(below > CONVERGED, below, np.inf)

    def add_scaled(
        self, vector: ndarray, factor: ndarray, other: ndarray, sign: int = 1
    ) -> ndarray:
        return vector + sign * factor * other
