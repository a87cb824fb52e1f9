"""scikit-learn's GaussianNB."""

from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.table import Table
from naivete.errors import InputError
from naivete.estimators.classic import Classic, checked_priors
from naivete.estimators.fitted import checked_attribute, fitted, is_edited
from naivete.families.gaussian import Gaussian
from naivete.model.decisions import logged
from naivete.model.plan import Families
from naivete.model.settings import check_amount
from naivete.model.tally import Tally
from naivete.statistics.moments import Moments
from naivete.terms.base import Term
from naivete.terms.normal import Normal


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

    def _families(self, table: Table, earlier: Tally | None) -> Families:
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
        mean, variance = tally.families[0].parameters(tally.statistics[0])
        return {
            "theta_": mean,
            "var_": variance,
            "class_prior_": tally.class_count / tally.class_count.sum() if prior is None else prior,
            "class_count_": tally.class_count,
        }

    def _shown(self, name: str) -> ndarray:
        return self._exact()[name].astype(np.float32 if self._state.is_float32 else np.float64)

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
        return tally.families[0].epsilon(tally.statistics[0])

    def _in_force(self, name: str, shape: tuple[int, ...], lowest: float = 0.0) -> ndarray:
        """An attribute as the user has set it, or else as the tally gives it in float64."""
        value = getattr(self, name) if is_edited(self, name) else self._exact()[name]
        return checked_attribute(name, value, shape, lowest)

    def _statistics_from_attributes(self, family: Gaussian, class_count: ndarray) -> Moments:
        shape = (len(class_count), len(family.features))
        mean, variance = self._in_force("theta_", shape, -np.inf), self._in_force("var_", shape)
        unsmoothed = np.maximum(variance - getattr(self, "epsilon_", 0), 0)
        return Moments.with_values(class_count[:, None], mean, unsmoothed)

    def _width_from_attributes(self) -> int:
        return np.shape(self.theta_)[-1]

    def _has_density(self) -> ndarray:
        """A weight for each class, which is positive if the class has a density.

        A class without rows has none, unless the user has set the means or the variances.
        """
        if is_edited(self, "theta_", "var_"):
            return self._in_force("class_prior_", (len(self.classes_),))
        return self._state.tally.class_count

    def _log_prior(self) -> ndarray:
        has_density = self._has_density()
        prior = self._in_force("class_prior_", (len(self.classes_),)) * (has_density > 0)
        return logged(prior if prior.any() else has_density)

    def _terms(self) -> list[Term]:
        shape = self._shape()
        mean, variance = self._in_force("theta_", shape, -np.inf), self._in_force("var_", shape)
        return [Normal(range(shape[1]), mean, variance, self._has_density())]
