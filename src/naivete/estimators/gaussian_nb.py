"""scikit-learn's GaussianNB."""

from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.table import Table
from naivete.errors import InputError
from naivete.estimators.classic import Classic, checked_attribute, checked_priors, fitted
from naivete.families.base import Block
from naivete.families.bell import Bell
from naivete.families.gaussian import Gaussian
from naivete.families.moments import COUNT, ORIGIN, SQUARES
from naivete.kernels.threads import CORES
from naivete.model.decisions import logged
from naivete.model.scorer import Scorer
from naivete.model.settings import check_amount
from naivete.model.tally import Tally


class GaussianNB(Classic):
    """Naive Bayes for measurements, dense or sparse.

    Parameters
    ----------
    priors : array-like of shape (n_classes,), optional
        In place of the observed class rates.
    var_smoothing : float, optional
        Adds this share of the largest column's variance to every variance, as scikit-learn does.
        By default variances are left alone, and one that is zero borrows from its own column.

    Attributes
    ----------
    classes_, class_count_, class_prior_ : ndarray of shape (n_classes,)
    theta_, var_ : ndarray of shape (n_classes, n_features)
        A constant column's variances are 0, and it is no evidence.
    epsilon_ : float
    """

    _keeps_float32 = True
    _learned = ("class_count_", "theta_", "var_")

    def __init__(self, *, priors: Any = None, var_smoothing: float | None = None) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing

    def _blocks(self, table: Table, earlier: Tally | None) -> tuple[Block, ...]:
        if self.var_smoothing is not None:
            check_amount("var_smoothing", self.var_smoothing)
        return (Gaussian(range(len(table.names)), 0.0, float(self.var_smoothing or 0)),)

    def _checked_prior(self, n_classes: int) -> ndarray | None:
        if self.priors is None:
            return None
        prior = checked_priors(self.priors, n_classes)
        if abs(prior.sum() - 1) > 1e-5:
            raise InputError("The sum of the priors should be 1.")
        return prior

    def _exact(self) -> dict[str, ndarray]:
        """The fitted attributes in float64, whatever dtype they are shown in."""
        tally, prior = self._state.tally, self._state.prior
        mean, variance = tally.blocks[0].estimates(tally.stats[0])
        return {
            "theta_": mean,
            "var_": variance,
            "class_prior_": tally.weights / tally.weights.sum() if prior is None else prior,
            "class_count_": tally.weights,
        }

    def _shown(self, name: str) -> ndarray:
        return self._exact()[name].astype(np.float32 if self._state.single else np.float64)

    @fitted
    def theta_(self) -> ndarray:
        return self._shown("theta_")

    @fitted
    def var_(self) -> ndarray:
        return self._shown("var_")

    @fitted
    def class_prior_(self) -> ndarray:
        return self._shown("class_prior_")

    @fitted
    def class_count_(self) -> ndarray:
        return self._shown("class_count_")

    @fitted
    def epsilon_(self) -> float:
        tally = self._state.tally
        return tally.blocks[0].extra_variance(tally.stats[0])

    def _in_force(self, *names: str) -> list[Any]:
        """Those attributes: as the user has set them, or else exact."""
        exact = {} if self._state.tally is None else self._exact()
        return [getattr(self, name) if self._edited(name) else exact[name] for name in names]

    def _stats_from_attributes(self, block: Any, class_count: ndarray) -> ndarray:
        stats, (mean, variance) = block.empty(len(class_count)), self._in_force("theta_", "var_")
        shape = stats[:, COUNT].shape
        variance = checked_attribute("var_", variance, *shape, lowest=0) - getattr(
            self, "epsilon_", 0
        )
        stats[:, COUNT] = class_count[:, None]
        stats[:, ORIGIN] = checked_attribute("theta_", mean, *shape)
        stats[:, SQUARES] = np.maximum(variance, 0) * class_count[:, None]
        return stats

    def _width_from_attributes(self) -> int:
        return np.shape(self.theta_)[-1]

    def _build_scorer(self) -> Scorer:
        mean, variance, prior = self._in_force("theta_", "var_", "class_prior_")
        tally, shape = self._state.tally, self._shape()
        mean = checked_attribute("theta_", mean, *shape)
        variance = checked_attribute("var_", variance, *shape, lowest=0)
        prior = checked_attribute("class_prior_", prior, shape[0], lowest=0)
        # A class without rows has no curve to win with, unless the user has given it one.
        counts = prior if self._edited("theta_", "var_") else tally.weights
        bell = Bell(range(shape[1]), mean, variance, counts)
        possible = prior * (counts > 0)
        return Scorer(
            range(len(prior)), logged(possible if possible.any() else counts), [bell], threads=CORES
        )
