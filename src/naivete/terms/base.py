"""What the scorer, the explanations and the exports know of a term."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.table import Positions, Table

NOT_NEEDED = np.empty(0)  # In place of `shared`.


class Examples(NamedTuple):
    """Stand-ins for the training rows, which a model does not keep."""

    frequency: ndarray  # Of each example.
    evidence: ndarray  # Examples x classes.


class Term(ABC):
    """Adds evidence, in natural logs, to each class's score. A blank adds nothing, unless said.

    Like terms are stored as one, so that a kernel scores many columns in one pass. `split` gives
    them singly, as explanations, plots and exports take them.
    """

    features: Positions
    # Without smoothing, a class's likelihood can have factors of 0. This twin term counts them, and
    # the evidence leaves them out.
    zeros: "Term | None" = None

    @abstractmethod
    def add_scores(self, table: Table, scores: ndarray, shared: ndarray) -> None:
        """Add the evidence to `scores`, which is rows x classes.

        A part that is the same for every class may go to the row's entry in `shared` instead. Only
        the joint probability needs that, and otherwise `shared` is empty.
        """

    @abstractmethod
    def split(self) -> Sequence["Term"]:
        """The single terms whose evidence adds up to this one's."""

    @property
    def members(self) -> Sequence[tuple[int, ...]]:
        """The features of each single term."""
        return [(feature,) for feature in self.features]

    def scores(self, table: Table, n_classes: int) -> ndarray:
        scores = np.zeros((table.n_rows, n_classes))
        self.add_scores(table, scores, NOT_NEEDED)
        return scores

    def scores_by_member(self, table: Table, n_classes: int) -> Iterator[ndarray]:
        """Each single term's evidence in turn."""
        return (single.scores(table, n_classes) for single in self.split())

    # The rest is for single terms.

    @property
    @abstractmethod
    def weight(self) -> float:
        """What tuning gave it, or 1. The evidence includes it already."""

    @property
    def is_silent(self) -> bool:
        """Whether it can never say anything."""
        return not self.weight

    @abstractmethod
    def examples(self, class_count: ndarray) -> Examples:
        """Its evidence on cases like those in training, from which its importance follows."""

    def feature_shares(self) -> ndarray:
        """How its importance is divided among its features."""
        return np.full(len(self.features), 1 / len(self.features))


def flat_by_class(table: ndarray, padding: int) -> ndarray:
    """Classes x entries, transposed and flattened, with room for a vector to run past the end."""
    flat = np.zeros(table.size + padding)
    flat[: table.size].reshape(table.shape[::-1])[:] = table.T
    return flat


def commonest_classes(class_count: ndarray, most: int) -> ndarray:
    return np.argsort(-class_count, kind="stable")[:most]
