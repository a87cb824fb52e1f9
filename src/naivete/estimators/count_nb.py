"""scikit-learn's MultinomialNB, ComplementNB and BernoulliNB."""

from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.table import Table
from naivete.estimators.classic import checked_attribute, fitted
from naivete.estimators.discrete import Discrete
from naivete.families.base import Block, Evidence
from naivete.families.bernoulli import Bernoulli
from naivete.families.linear import COUNTS, Linear
from naivete.families.multinomial import Complement, Multinomial
from naivete.families.smoothing import is_impossible, shares
from naivete.families.sums import FILLED, SUM
from naivete.model.settings import check_amount
from naivete.model.tally import Tally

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
        return self._state.tally.stats[0][:, SUM].copy()

    def _stats_from_attributes(self, block: Any, class_count: ndarray) -> ndarray:
        stats = block.empty(len(class_count))
        shape = stats[:, SUM].shape
        stats[:, SUM] = checked_attribute("feature_count_", self.feature_count_, *shape, lowest=0)
        return stats

    def _width_from_attributes(self) -> int:
        return np.shape(self.feature_log_prob_)[-1]

    def _log_probabilities(self) -> ndarray:
        (block,), (stats,) = self._state.tally.blocks, self._state.tally.stats
        slope, zeros = block.line(stats)[0], block.zeros_line(stats)[0]
        return np.where(zeros == 0, slope, np.copysign(np.inf, -zeros))

    def _edited_evidence(self) -> list[Evidence]:
        width = self._shape()[1]
        return [Linear(range(width), COUNTS, self._finite(self.feature_log_prob_, width), None)]


class MultinomialNB(_Counting):
    __doc__ = f"""Naive Bayes for counts, such as of words.

    Parameters
    ----------{_SHARED_DOCS}"""

    def _blocks(self, table: Table, earlier: Tally | None) -> tuple[Block, ...]:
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
        self, *, alpha: Any = 1.0, force_alpha: bool = True, fit_prior: bool = True,
        class_prior: Any = None, norm: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(
            alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior
        )
        self.norm = norm

    def _blocks(self, table: Table, earlier: Tally | None) -> tuple[Block, ...]:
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
        self, *, alpha: Any = 1.0, force_alpha: bool = True, binarize: float | None = 0.0,
        fit_prior: bool = True, class_prior: Any = None,
    ) -> None:  # fmt: skip
        super().__init__(
            alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior
        )
        self.binarize = binarize

    def _block(self, width: int, alpha: Any) -> Bernoulli:
        if self.binarize is not None:
            check_amount("binarize", self.binarize)
        return Bernoulli(
            range(width), alpha, None if self.binarize is None else float(self.binarize)
        )

    def _blocks(self, table: Table, earlier: Tally | None) -> tuple[Block, ...]:
        return (self._block(len(table.names), self._checked_alpha(len(table.names))),)

    def _log_probabilities(self) -> ndarray:
        (block,), (stats,) = self._state.tally.blocks, self._state.tally.stats
        never = is_impossible(stats[:, SUM], stats[:, FILLED], block.alpha)
        return np.where(never, -np.inf, block.log_yes(stats))

    def _stats_from_attributes(self, block: Any, class_count: ndarray) -> ndarray:
        stats, tally = super()._stats_from_attributes(block, class_count), self._state.tally
        stats[:, FILLED] = class_count[:, None]
        if tally is not None and tally.stats[0].shape == stats.shape:  # Blanks keep their share.
            filled = shares(tally.stats[0][:, FILLED], tally.weights[:, None])
            stats[:, FILLED] *= np.nan_to_num(filled, nan=1.0)
        return stats

    def _edited_evidence(self) -> list[Evidence]:
        width = self._shape()[1]
        log_yes = np.maximum(self._finite(self.feature_log_prob_, width), -700)
        log_no = np.log(np.maximum(-np.expm1(np.minimum(log_yes, 0)), 1e-300))
        block = self._state.tally.blocks[0] if self._state.tally else self._block(width, 1.0)
        return [Linear(range(width), block.reading, log_yes - log_no, log_no)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = False
        return tags
