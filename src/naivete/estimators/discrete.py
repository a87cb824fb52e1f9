"""The parameters and priors that scikit-learn's four counting classes share."""

import warnings
from abc import abstractmethod
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.errors import InputError, shown
from naivete.estimators.classic import Classic, checked_priors
from naivete.estimators.fitted import checked_attribute, fitted, is_edited
from naivete.model.decisions import logged
from naivete.model.settings import check_amount
from naivete.terms.base import Term

_SMALLEST_ALPHA = 1e-10  # scikit-learn's floor, which applies when force_alpha is False.
_LARGEST_LOG = 1e100  # Stands for infinity, and stays finite when multiplied by any allowed count.


class Discrete(Classic):
    alpha: Any
    force_alpha: bool
    fit_prior: bool
    class_prior: Any

    # Parameters are the log probabilities in the form that the class's family takes them.

    @abstractmethod
    def _fitted_parameters(self) -> Any:
        """From the tally. Unlike `feature_log_prob_`, these keep the limit as alpha goes to 0."""

    @abstractmethod
    def _edited_parameters(self) -> Any:
        """From a `feature_log_prob_` that the user has set."""

    @abstractmethod
    def _terms_of(self, parameters: Any) -> list[Term]: ...

    @abstractmethod
    def _feature_log_prob(self) -> Any: ...

    def _has_classes(self, classes: Any) -> bool:
        return len(classes) == len(self.classes_) and super()._has_classes(classes)

    def _checked_prior(self, n_classes: int) -> ndarray | None:
        return None if self.class_prior is None else checked_priors(self.class_prior, n_classes)

    def _checked_alpha(self, n_features: int) -> Any:
        """Check the shared parameters, and return alpha as one number or one for each feature."""
        for name in ("fit_prior", "force_alpha", "norm"):
            if not isinstance(getattr(self, name, True), bool | np.bool_):
                raise InputError(f"{name} must be True or False, not {shown(getattr(self, name))}.")
        if hasattr(self.alpha, "__len__") and not isinstance(self.alpha, str):
            alpha = np.array(self.alpha, np.float64)
            if alpha.shape != (n_features,):
                raise InputError(
                    "When alpha is an array, it should contains `n_features`. "
                    f"Got {alpha.size} elements instead of {n_features}."
                )
            if not ((alpha >= 0).all() and np.isfinite(alpha).all()):
                raise InputError("All values in alpha must be greater than 0.")
        else:
            check_amount("alpha", self.alpha)
            alpha = float(self.alpha)  # type: ignore[assignment]
        if self.force_alpha or np.min(alpha) >= _SMALLEST_ALPHA:
            return alpha
        warnings.warn(
            "alpha too small will result in numeric errors, setting "
            f"alpha = {_SMALLEST_ALPHA:.1e}. Use `force_alpha=True` to keep alpha unchanged.",
            stacklevel=5,
        )
        return np.maximum(alpha, _SMALLEST_ALPHA)

    @fitted
    def class_count_(self) -> ndarray:
        return self._state.tally.class_count.copy()

    @fitted
    def class_log_prior_(self) -> ndarray:
        state, counts = self._state, self._state.tally.class_count
        if state.prior is not None:
            return logged(state.prior)
        if state.fit_prior:
            return logged(counts / counts.sum())
        return np.full(len(counts), -np.log(len(counts)))

    @fitted
    def feature_log_prob_(self) -> Any:
        return self._feature_log_prob()

    def _log_prior(self) -> ndarray:
        return checked_attribute("class_log_prior_", self.class_log_prior_, (len(self.classes_),))

    def _terms(self) -> list[Term]:
        tally = self._state.tally
        fitted_shape = tally and (len(tally.classes), sum(len(f.features) for f in tally.families))
        is_changed = self._shape() != fitted_shape or is_edited(self, "feature_log_prob_")
        return self._terms_of(
            self._edited_parameters() if is_changed else self._fitted_parameters()
        )

    def _finite(self, log_probabilities: Any, width: int) -> ndarray:
        """A user's table, without the infinities that a count of 0 would turn into NaN."""
        table = checked_attribute(
            "feature_log_prob_", log_probabilities, (len(self.classes_), width)
        )
        return np.clip(table, -_LARGEST_LOG, _LARGEST_LOG)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = tags.input_tags.positive_only = True
        return tags
