"""scikit-learn's MultinomialNB, ComplementNB and BernoulliNB."""

from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.table import Table
from naivete.estimators.discrete import Discrete
from naivete.estimators.fitted import checked_attribute, fitted
from naivete.families.bernoulli import Bernoulli, YesAndNo
from naivete.families.multinomial import Complement, Multinomial
from naivete.families.smoothing import LogProbabilities, ratios
from naivete.kernels.tolerances import TINY
from naivete.model.plan import Families
from naivete.model.settings import check_amount
from naivete.model.tally import Tally
from naivete.statistics.sums import YesCounts
from naivete.terms.base import Term

_SHARED_DOCS = """
    alpha : float or array-like of shape (n_features,), default=1.0
        Laplace smoothing.
    force_alpha : bool, default=True
        If False, an alpha under 1e-10 is raised to that.
    fit_prior : bool, default=True
        If False, classes are equally likely.
    class_prior : array-like of shape (n_classes,), optional
        In place of the observed class rates.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_ : ndarray of shape (n_classes,)
    feature_count_, feature_log_prob_ : ndarray of shape (n_classes, n_features)
    """


class _Counting(Discrete):
    _learned = ("class_count_", "feature_count_")

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior

    @fitted
    def feature_count_(self) -> ndarray:
        return self._state.tally.statistics[0].sums.copy()

    def _statistics_from_attributes(self, family: Any, class_count: ndarray) -> Any:
        statistics = family.empty(len(class_count))
        shape = statistics.sums.shape
        statistics.sums[:] = checked_attribute(
            "feature_count_", self.feature_count_, shape, lowest=0
        )
        return statistics

    def _width_from_attributes(self) -> int:
        return np.shape(self.feature_log_prob_)[-1]

    def _fitted_parameters(self) -> Any:
        (family,), (statistics,) = self._state.tally.families, self._state.tally.statistics
        return family.parameters(statistics)

    def _edited_parameters(self) -> Any:
        return LogProbabilities(self._finite(self.feature_log_prob_, self._shape()[1]))

    def _terms_of(self, parameters: Any) -> list[Term]:
        return [Multinomial(range(self._shape()[1])).term_of(parameters)]

    def _feature_log_prob(self) -> ndarray:
        return self._fitted_parameters().logs()


class MultinomialNB(_Counting):
    __doc__ = f"""Naive Bayes for counts, such as of words.

    Parameters
    ----------{_SHARED_DOCS}"""

    def _families(self, table: Table, earlier: Tally | None) -> Families:
        width = len(table.names)
        return (Multinomial(range(width), self._checked_alpha(width)),)


class ComplementNB(_Counting):
    __doc__ = f"""Naive Bayes for counts, against all the other classes' (Rennie et al., 2003).

    The observed class rates play no part, but a `class_prior` does.

    Parameters
    ----------
    norm : bool, default=False
        Scale each class's weights to sum to 1.{_SHARED_DOCS}"""

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        norm: bool = False,
    ) -> None:
        super().__init__(
            alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior
        )
        self.norm = norm

    def _families(self, table: Table, earlier: Tally | None) -> Families:
        width = len(table.names)
        return (Complement(range(width), self._checked_alpha(width), self.norm),)

    @fitted
    def feature_all_(self) -> ndarray:
        return self.feature_count_.sum(axis=0)

    def _log_prior(self) -> ndarray:
        return np.zeros(len(self.classes_)) if self._state.prior is None else super()._log_prior()


class BernoulliNB(_Counting):
    __doc__ = f"""Naive Bayes for yes-or-no features.

    Parameters
    ----------
    binarize : float or None, default=0.0
        Values above this are a yes. None takes them to be 0 or 1 already.{_SHARED_DOCS}"""

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        binarize: float | None = 0.0,
        fit_prior: bool = True,
        class_prior: Any = None,
    ) -> None:
        super().__init__(
            alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior
        )
        self.binarize = binarize

    def _checked_threshold(self) -> float | None:
        if self.binarize is None:
            return None
        check_amount("binarize", self.binarize)
        return float(self.binarize)

    def _families(self, table: Table, earlier: Tally | None) -> Families:
        width = len(table.names)
        return (Bernoulli(range(width), self._checked_alpha(width), self._checked_threshold()),)

    def _statistics_from_attributes(self, family: Any, class_count: ndarray) -> YesCounts:
        counts, tally = super()._statistics_from_attributes(family, class_count), self._state.tally
        counts.filled[:] = class_count[:, None]
        if tally is not None and tally.statistics[0].array.shape == counts.array.shape:
            share_filled = ratios(tally.statistics[0].filled, tally.class_count[:, None])
            counts.filled[:] *= np.nan_to_num(share_filled, nan=1.0)  # Blanks keep their share.
        return counts

    def _edited_parameters(self) -> YesAndNo:
        log_yes = np.maximum(super()._edited_parameters().finite, np.log(TINY))
        log_no = np.log(np.maximum(-np.expm1(np.minimum(log_yes, 0)), TINY))
        return YesAndNo(LogProbabilities(log_yes), LogProbabilities(log_no))

    def _terms_of(self, parameters: YesAndNo) -> list[Term]:
        tally = self._state.tally
        threshold = tally.families[0].threshold if tally else self._checked_threshold()
        return [Bernoulli(range(self._shape()[1]), threshold=threshold).term_of(parameters)]

    def _feature_log_prob(self) -> ndarray:
        return self._fitted_parameters().yes.logs()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = False
        return tags
