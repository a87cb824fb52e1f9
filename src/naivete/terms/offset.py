"""The tuned model's constant for each class."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy import ndarray

from naivete.kernels.softmax import add_offset
from naivete.kernels.tolerances import NO_EVIDENCE


@dataclass(frozen=True)
class Offset:
    """It corrects the other terms, so it is added last, and only where they say something.

    They do if their summed evidence, in absolute values over the classes, exceeds `threshold`.
    A row of blanks therefore gets exactly the prior.
    """

    values: ndarray  # By class.
    threshold: ClassVar[float] = NO_EVIDENCE

    def add_to(self, evidence: ndarray) -> None:
        """`evidence` is the sum of all other terms, rows x classes."""
        add_offset(evidence, self.values)

    def is_due(self, evidence: ndarray) -> ndarray:
        """By row: whether `add_to` would add it."""
        return abs(evidence) @ np.ones(len(self.values)) > self.threshold
