"""The parameters and priors that scikit-learn's four counting classes share."""

import warnings
from abc import abstractmethod
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.errors import InputError, shown
from naivete.estimators.classic import Classic, checked_attribute, checked_priors, fitted
from naivete.families.base import Evidence
from naivete.kernels.threads import CORES
from naivete.model.decisions import logged
from naivete.model.scorer import Scorer
from naivete.model.settings import check_amount

_SMALLEST_ALPHA = 1e-10  # Unless force_alpha.


class Discrete(Classic):
    alpha: Any
    force_alpha: bool
    fit_prior: bool
    class_prior: Any

    @abstractmethod
    def _edited_evidence(self) -> list[Evidence]:
        """Evidence from a `feature_log_prob_` that the user has set."""

    @abstractmethod
    def _log_probabilities(self) -> Any: ...

    def _has_classes(self, classes: Any) -> bool:
        return len(classes) == len(self.classes_) and super()._has_classes(classes)

    def _checked_prior(self, n_classes: int) -> ndarray | None:
        return None if self.class_prior is None else checked_priors(self.class_prior, n_classes)

    def _checked_alpha(self, n_features: int) -> Any:
        """Check the shared parameters."""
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
            f"alpha too small will result in numeric errors, setting alpha = "
            f"{_SMALLEST_ALPHA:.1e}. "
            "Use `force_alpha=True` to keep alpha unchanged.",
            stacklevel=5,
        )
        return np.maximum(alpha, _SMALLEST_ALPHA)

    @fitted
    def class_count_(self) -> ndarray:
        return self._state.tally.weights.copy()

    @fitted
    def class_log_prior_(self) -> ndarray:
        state, weights = self._state, self._state.tally.weights
        if state.prior is not None:
            return logged(state.prior)
        if state.fit_prior:
            return logged(weights / weights.sum())
        return np.full(len(weights), -np.log(len(weights)))

    @fitted
    def feature_log_prob_(self) -> Any:
        return self._log_probabilities()

    def _log_prior(self) -> ndarray:
        return checked_attribute("class_log_prior_", self.class_log_prior_, len(self.classes_))

    def _own_evidence(self) -> tuple[list[Evidence], list[Evidence | None]]:
        tally = self._state.tally
        pairs = list(zip(tally.blocks, tally.stats))
        return [b.evidence(s, tally.weights) for b, s in pairs], [b.impossible(s) for b, s in pairs]

    def _build_scorer(self) -> Scorer:
        log_prior, tally = self._log_prior(), self._state.tally
        if self._edited("feature_log_prob_") or self._shape() != (
            len(tally.classes),
            sum(len(block.features) for block in tally.blocks),
        ):
            return Scorer(range(len(log_prior)), log_prior, self._edited_evidence(), threads=CORES)
        return Scorer(range(len(log_prior)), log_prior, *self._own_evidence(), threads=CORES)

    def _finite(self, log_probabilities: Any, width: int) -> ndarray:
        """A user's table, without the infinities that a count of 0 would turn into NaN."""
        table = checked_attribute("feature_log_prob_", log_probabilities, len(self.classes_), width)
        return np.clip(table, -1e100, 1e100)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = tags.input_tags.positive_only = True
        return tags
