"""What the scorer, the explanations and the exports know of a term."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.table import Positions, Table

NOT_NEEDED = np.empty(0)  # In place of `shared`.


class Examples(NamedTuple):
    """Stand-ins for the training rows, which a model does not keep."""

    frequency: ndarray  # Of each example.
    evidence: ndarray  # Examples x classes.


# By feature: rows x classes. Features of one column share an array.
Shares = Sequence[ndarray]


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

    # Each feature's *share* of the evidence. A term of one feature gives it all. For a term of
    # several, a share less its mean over the training rows is the feature's Shapley value.

    @cached_property
    def singles(self) -> Sequence["Term"]:
        return self.split()

    def add_shares(self, table: Table, shares: Shares) -> None:
        """Add each feature's share to its array. Together the shares make up the evidence."""
        for single in self.singles:
            single.add_scores(table, shares[single.features[0]], NOT_NEEDED)

    @abstractmethod
    def typical_shares(self, class_count: ndarray) -> ndarray:
        """Return the shares' means over the training rows, as this term's features x classes."""

    def share_given(self, feature: int, table: Table, counts: ndarray) -> ndarray:
        """One feature's mean share in rows where only its own value is known.

        `counts` is the training rows that had such a value, and like the result is rows x classes.
        """
        return self.singles[self.features.index(feature)].scores(table, counts.shape[1])

    def share_examples(self, class_count: ndarray) -> Iterator[tuple[int, Examples]]:
        """Features, each with its share in cases like those in training. One may come again."""
        return ((single.features[0], single.examples(class_count)) for single in self.singles)

    # The rest is for single terms.

    @property
    @abstractmethod
    def weight(self) -> float:
        """What tuning gave it, or 1. The evidence includes it already."""

    @property
    def is_silent(self) -> bool:
        """Whether it can never say anything."""
        return not self.weight

    def blank_share(self, class_count: ndarray) -> float | None:
        """Return the share of the training rows in which its column was blank, if that is known."""
        return None

    @abstractmethod
    def examples(self, class_count: ndarray) -> Examples:
        """Its evidence on cases like those in training, from which its importance follows."""


def flat_by_class(table: ndarray, padding: int) -> ndarray:
    """Classes x entries, transposed and flattened, with room for a vector to run past the end."""
    flat = np.zeros(table.size + padding)
    flat[: table.size].reshape(table.shape[::-1])[:] = table.T
    return flat


def example_classes(class_count: ndarray, most: int) -> tuple[ndarray, ndarray]:
    """At most so many classes, and the rows that each stands for. Many are sampled evenly."""
    if len(class_count) <= most:
        return np.arange(len(class_count)), class_count
    return np.unique(spread_evenly(class_count, most), return_counts=True)


def spread_evenly(counts: ndarray, n_rows: int) -> ndarray:
    """So many class numbers, in proportion to the counts."""
    return counts.cumsum().searchsorted((np.arange(n_rows) + 0.5) / n_rows * counts.sum())
