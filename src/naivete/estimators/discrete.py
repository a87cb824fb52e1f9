"""The parameters and priors that scikit-learn's four counting classes share."""

import warnings
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.errors import InputError, shown
from naivete.estimators.classic import Classic, checked_priors, fitted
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
    def _edited_evidence(self, log_probabilities: Any) -> Evidence:
        """Evidence from a `feature_log_prob_` that the user may have set."""

    @abstractmethod
    def _log_probabilities(self) -> Any: ...

    def _checked_alpha(self, n_features: int, n_classes: int) -> Any:
        """Check the shared parameters."""
        if self.class_prior is not None:
            checked_priors(self.class_prior, n_classes)
        for name in ("fit_prior", "force_alpha", "norm"):
            if not isinstance(getattr(self, name, True), bool | np.bool_):
                raise InputError(f"{name} must be True or False, not {shown(getattr(self, name))}.")
        if isinstance(self.alpha, Sequence | ndarray) and not isinstance(self.alpha, str):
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
        return self._state.tally.weights

    @fitted
    def class_log_prior_(self) -> ndarray:
        weights = self._state.tally.weights
        if self.class_prior is not None:
            return logged(np.array(self.class_prior, np.float64))
        return (
            logged(weights / weights.sum())
            if self.fit_prior
            else np.full(len(weights), -np.log(len(weights)))
        )

    @fitted
    def feature_log_prob_(self) -> Any:
        return self._log_probabilities()

    def _log_prior(self) -> ndarray:
        return np.array(self.class_log_prior_, np.float64)

    def _own_evidence(self) -> tuple[list[Evidence], list[Evidence | None]]:
        tally = self._state.tally
        pairs = list(zip(tally.blocks, tally.stats))
        return [b.evidence(s, tally.weights) for b, s in pairs], [b.impossible(s) for b, s in pairs]

    def _build_scorer(self) -> Scorer:
        state, log_prior = self._state, self._log_prior()
        given = state.values.get("feature_log_prob_")
        if given is None or (
            state.tally is not None and all(map(np.array_equal, given, self._log_probabilities()))
        ):
            parts, counters = self._own_evidence()
        else:
            parts, counters = [self._edited_evidence(given)], []
        if log_prior.shape != (len(self.classes_),):
            raise InputError("class_log_prior_ must have one entry for each class.")
        return Scorer(range(len(log_prior)), log_prior, parts, counters, threads=CORES)

    def _finite(self, log_probabilities: Any, width: int | None = None) -> ndarray:
        """A user's table, in a form that kernels can trust."""
        table = np.clip(np.array(log_probabilities, np.float64, ndmin=2), -1e100, 1e100)
        if table.shape != (len(self.classes_), width or table.shape[1]):
            raise InputError(
                "feature_log_prob_ must have one row for each class, and match the features."
            )
        return table

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = tags.input_tags.positive_only = True
        return tags
