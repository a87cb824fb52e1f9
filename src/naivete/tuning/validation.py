"""The data that weights are fitted to: each estimate's evidence on rows that it did not learn."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.families.candidate import HeldOut
from naivete.kernels import log_loss as kernels
from naivete.kernels.lanes import MEDIUM, NARROW
from naivete.kernels.threads import for_each_chunk

_NO_OWN = np.empty(0)
# The Hessian is estimated from this many of its terms, or from so many for each estimate if that is
# more. It only steers the steps: the gradient and the line search are exact.
_HESSIAN_TERMS, _HESSIAN_TERMS_PER_ESTIMATE = 1500, 6


class Loss(NamedTuple):
    total: float  # The log-loss, summed over the rows by weight.
    probabilities: ndarray  # Of each row's wrong classes: rivals x rows.


class Derivatives(NamedTuple):
    """The loss's first and second derivatives in each of some estimates' weights."""

    gradient: ndarray
    curvature: ndarray

    def z_scores(self, ridge: float) -> ndarray:
        """Rao's score test that a weight should be above 0: -gradient / sqrt(curvature)."""
        return -self.gradient / np.sqrt(self.curvature + ridge)


class ValidationSet:
    """Holds estimates as margins, which `kernels.log_loss` defines, and numbers them as they come.

    Parameters
    ----------
    classes, sample_weight : ndarray of shape (n_rows,)
    log_prior : ndarray of shape (n_classes,)
    capacity : int
        The most estimates that will be added.
    design_effect : float
        The rows that are worth one independent row.
    """

    def __init__(
        self,
        classes: ndarray,
        sample_weight: ndarray,
        log_prior: ndarray,
        capacity: int,
        threads: int,
        design_effect: float = 1.0,
    ) -> None:
        self.classes, self.n_rows, self.n_classes = classes, len(classes), len(log_prior)
        self.threads, self.capacity = threads, capacity + 1
        # Scaled to sum to Kish's effective number of rows, (sum w)**2 / sum w**2, so that tests and
        # penalties do not depend on the weights' units.
        weights = sample_weight / sample_weight.max()
        weights = weights * weights.sum() / (weights @ weights) / design_effect
        self.sample_weight = np.pad(weights, (0, -self.n_rows % MEDIUM))
        shape = (self.capacity, self.n_classes - 1, len(self.sample_weight))
        self.margins, self._n_estimates = np.zeros(shape, np.float32), 0
        (prior,) = self.add_constants([log_prior])
        self.prior_scores = self.margins[prior].astype(np.float64)

    def add(self, estimates: Iterable[HeldOut]) -> ndarray:
        """Returns their numbers."""
        first = self._n_estimates
        for table, cells, own in estimates:
            table, own = np.ascontiguousarray(table), _NO_OWN if own is None else own
            kernels.fill_margins(table, cells, own, self.classes, self.margins[self._n_estimates])
            self._n_estimates += 1
        return np.arange(first, self._n_estimates)

    def add_constants(self, evidence: Iterable[ndarray]) -> ndarray:
        """Estimates that give every row the same evidence, by class."""
        same_cell = np.zeros(self.n_rows, np.int32)
        return self.add(HeldOut(own[None], same_cell) for own in evidence)

    def add_sum(self, estimates: ndarray, weights: ndarray) -> ndarray:
        """One estimate that is the weighted sum of those."""
        self.margins[self._n_estimates] = self.scores(estimates, weights)
        self._n_estimates += 1
        return np.array([self._n_estimates - 1])

    def scores(self, estimates: ndarray, weights: ndarray) -> ndarray:
        """The weighted sum of their margins."""
        scores, used = np.zeros(self.prior_scores.shape), np.flatnonzero(weights)
        estimates, weights = estimates[used], weights[used]

        def add(vectors: slice) -> None:
            start, stop = vectors.start * MEDIUM, vectors.stop * MEDIUM
            kernels.add_weighted_margins(self.margins, estimates, weights, start, stop, scores)

        for_each_chunk(add, scores.size // MEDIUM, MEDIUM * len(used) // NARROW, self.threads)
        return scores

    def loss(self, scores: ndarray) -> Loss:
        probabilities = np.empty_like(scores)
        total = kernels.loss_and_probabilities(scores, self.sample_weight, probabilities)
        return Loss(total, probabilities)

    def by_class(self, scores: ndarray) -> ndarray:
        """Turn summed margins into rows x classes, with each row's highest score at 0."""
        is_rival = np.arange(self.n_classes) != self.classes[:, None]
        spread = np.zeros(is_rival.shape)
        spread[is_rival] = scores[:, : self.n_rows].T.ravel()
        return spread - np.maximum(scores[:, : self.n_rows].max(axis=0), 0)[:, None]

    @cached_property
    def prior_loss(self) -> Loss:
        return self.loss(self.prior_scores)

    def derivatives(self, estimates: ndarray, at: Loss) -> Derivatives:
        found = np.empty((len(estimates), 2))

        def fill(some: slice) -> None:
            kernels.gradient_and_curvature(
                self.margins, estimates[some], at.probabilities, self.sample_weight, found[some]
            )

        for_each_chunk(fill, len(estimates), at.probabilities.size // NARROW, self.threads)
        return Derivatives(found[:, 0], np.maximum(found[:, 1], 0))

    def hessian(self, estimates: ndarray, at: Loss) -> ndarray:
        """A subsampled estimate, as in Byrd, Chin, Neveitt and Nocedal (2011)."""
        n_terms = max(_HESSIAN_TERMS, _HESSIAN_TERMS_PER_ESTIMATE * len(estimates))
        pairs, scales = np.empty((n_terms, 2), np.int64), np.empty(n_terms)
        n_drawn = kernels.sample_class_pairs(at.probabilities, self.sample_weight, pairs, scales)
        factor = np.empty((len(estimates), n_drawn), np.float32)
        kernels.fill_hessian_factor(self.margins, estimates, pairs, scales, factor)
        return (factor @ factor.T).astype(np.float64)
