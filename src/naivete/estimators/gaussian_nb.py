"""scikit-learn's GaussianNB."""

from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.table import Table
from naivete.errors import InputError
from naivete.estimators.classic import Classic, checked_priors, fitted
from naivete.families.base import Block
from naivete.families.bell import Bell
from naivete.families.gaussian import Gaussian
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

    def __init__(self, *, priors: Any = None, var_smoothing: float | None = None) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing

    def _blocks(self, table: Table, n_classes: int, earlier: Tally | None) -> tuple[Block, ...]:
        if self.var_smoothing is not None:
            check_amount("var_smoothing", self.var_smoothing)
        if self.priors is not None and abs(checked_priors(self.priors, n_classes).sum() - 1) > 1e-5:
            raise InputError("The sum of the priors should be 1.")
        return (Gaussian(range(len(table.names)), 0.0, float(self.var_smoothing or 0)),)

    def _exact(self) -> dict[str, ndarray]:
        """The fitted attributes in float64, whatever dtype they are shown in."""
        tally = self._state.tally
        mean, variance = tally.blocks[0].estimates(tally.stats[0])
        given = tally.weights / tally.weights.sum() if self.priors is None else self.priors
        prior = np.array(given, np.float64)
        return {
            "theta_": mean,
            "var_": variance,
            "class_prior_": prior,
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

    def _build_scorer(self) -> Scorer:
        used = {} if self._state.tally is None else self._exact()
        for name, value in self._state.values.items():
            shown = np.asarray(value)
            if name not in used or not np.array_equal(shown, used[name].astype(shown.dtype)):
                used[name] = np.array(shown, np.float64, order="C")
        mean, variance, prior = used["theta_"], used["var_"], used["class_prior_"]
        counts = used.get("class_count_", prior)
        if (
            not mean.shape == variance.shape == (len(prior), mean.shape[1])
            or counts.shape != prior.shape
        ):
            raise InputError(
                "theta_, var_, class_prior_ and class_count_ must have matching shapes."
            )
        bell = Bell(range(mean.shape[1]), mean, variance, counts)
        possible = prior * (counts > 0)
        return Scorer(
            range(len(prior)), logged(possible if possible.any() else counts), [bell], threads=CORES
        )
