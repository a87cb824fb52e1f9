"""What scikit-learn's five classes share: its conventions, around our tally and scorer."""

from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Sequence, Set
from typing import Any, Self

import numpy as np
from numpy import ndarray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from naivete.data.columns import library_of
from naivete.data.inputs import as_table
from naivete.data.labels import Labels, as_labels, label_array
from naivete.data.numbers import FLOAT32
from naivete.data.table import NEGATIVE, MatrixTable, Table
from naivete.data.values import plain
from naivete.errors import InputError, listed
from naivete.estimators.fitted import State, checked_attribute, is_edited
from naivete.kernels.threads import core_count
from naivete.model.plan import Families
from naivete.model.scorer import Scorer
from naivete.model.tally import Tally
from naivete.statistics.base import Statistics
from naivete.terms.base import Term


class Classic(ClassifierMixin, BaseEstimator, metaclass=ABCMeta):
    """The base of the five classes that stand in for scikit-learn's.

    Learning makes a tally. The scorer is built from the fitted attributes that are in force: those
    that the tally gives, or those that the user has put in their place.
    """

    _state: State
    _keeps_float32 = False
    _learned: tuple[str, ...]  # The attributes that partial_fit adds to.

    @abstractmethod
    def _families(self, table: Table, earlier: Tally | None) -> Families:
        """Check the parameters, and say what is counted."""

    @abstractmethod
    def _checked_prior(self, n_classes: int) -> ndarray | None: ...

    @abstractmethod
    def _log_prior(self) -> ndarray: ...

    @abstractmethod
    def _terms(self) -> Sequence[Term]: ...

    @abstractmethod
    def _statistics_from_attributes(self, family: Any, class_count: ndarray) -> Statistics:
        """The statistics that the `_learned` attributes stand for."""

    @abstractmethod
    def _width_from_attributes(self) -> int: ...

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from scratch. NaN cells are skipped."""
        return self._learn(X, y, None, sample_weight, afresh=True)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn more rows. The first call must list every class."""
        afresh = not hasattr(self, "classes_")
        if classes is None and afresh:
            raise InputError("classes must be passed on the first call to partial_fit.")
        if not (classes is None or afresh or self._has_classes(classes)):
            raise InputError(
                f"`classes={classes!r}` is not the same as on last call to partial_fit, was: "
                f"{self.classes_!r}"
            )
        return self._learn(X, y, classes, sample_weight, afresh)

    def _has_classes(self, classes: Any) -> bool:
        return np.array_equal(classes, self.classes_) or (
            set(self._classes_in(classes)) == set(self._classes_in(self.classes_))
        )

    def _classes_in(self, classes: Any) -> tuple[Any, ...]:
        return self._labels(_flat(classes), len(classes), None).classes

    def _learn(self, X: Any, y: Any, classes: Any, sample_weight: Any, afresh: bool) -> Self:
        table = self._table(X, check_names=not afresh)
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        y, earlier = _flat(y), None
        if not afresh:  # A model that was built from its attributes has no tally yet.
            earlier = self._state.tally or self._blank_tally()
        labels = self._labels(y, table.n_rows, sample_weight)
        if earlier is not None or classes is not None:
            known = self._classes_in(classes) if earlier is None else earlier.classes
            if labels.classes != known and (unknown := set(labels.classes) - set(known)):
                raise InputError(
                    f"The target label(s) {listed(unknown)} in y do not exist in the initial "
                    f"classes {listed(known)}. List every class in the first partial_fit."
                )
            labels = labels.among(known)
        prior = self._checked_prior(len(labels.classes))
        families = self._families(table, earlier)
        try:
            tally = Tally.of(families, table, labels, core_count())
        except InputError as error:
            raise self._in_familiar_words(error) from None
        if earlier is not None:
            tally = self._continued(earlier, families).add(tally)
            is_float32 = self._state.is_float32
        elif not tally.class_count.any():
            raise InputError("Every sample weight is zero, so there is nothing to learn.")
        else:
            is_float32 = self._keeps_float32 and _is_float32(X)
            self._remember_names(table)
            self.classes_ = _in_type_of(y if classes is None else classes, labels.classes)
        self._state = State(tally, is_float32, prior, getattr(self, "fit_prior", True))
        return self

    def _blank_tally(self) -> Tally:
        return Tally((), tuple(map(plain, self.classes_)), np.zeros(len(self.classes_)), [])

    def _continued(self, earlier: Tally, families: Families) -> Tally:
        """What partial_fit adds to: the tally, unless the user has edited what it stands for."""
        if not is_edited(self, *self._learned):
            return Tally(families, earlier.classes, earlier.class_count, earlier.statistics)
        shape = (len(earlier.classes),)
        class_count = checked_attribute("class_count_", self.class_count_, shape, lowest=0)
        statistics = [self._statistics_from_attributes(family, class_count) for family in families]
        return Tally(families, earlier.classes, class_count, statistics)

    def _shape(self) -> tuple[int, int]:
        """Classes and features, as the user may have set them."""
        width = vars(self).get("n_features_in_") or self._width_from_attributes()
        return len(self.classes_), width

    def _labels(self, y: Any, n_rows: int, sample_weight: Any) -> Labels:
        labels = as_labels(y, n_rows, sample_weight, tidy=plain)
        if labels.unlabelled:
            raise InputError(
                f"Input y contains NaN or None, in {labels.unlabelled:,} of its rows. Drop them."
            )
        return labels

    def _table(self, X: Any, check_names: bool = True) -> Table:
        if type(X) is ndarray and X.ndim == 2 and X.dtype.kind in "fiub" and X.size:
            table: Table = MatrixTable(X)
        else:
            table = self._unusual_table(X)
        if not check_names:
            return table
        own = self.__dict__
        known = own.get("feature_names_in_")
        if (None if known is None else tuple(known)) != _names_of(table):
            validate_data(self, X, reset=False, skip_check_array=True)  # For its messages.
        if len(table.names) != (width := own.get("n_features_in_") or self._shape()[1]):
            raise InputError(
                f"X has {len(table.names)} features, but {type(self).__name__} is expecting "
                f"{width} features as input."
            )
        return table

    def _unusual_table(self, X: Any) -> Table:
        """Convert any X that is not a plain two-dimensional array of numbers."""
        if isinstance(X, np.ma.MaskedArray) and X.dtype.kind in "fiubO":
            X = np.ma.filled(X.astype(X.dtype if X.dtype.kind == "f" else np.float64), np.nan)
        if library_of(X) and len(shape := getattr(X, "shape", ())) == 2 and all(shape):
            return as_table(X)
        if isinstance(X, list) and X and isinstance(X[0], list | tuple):
            array = np.asarray(X)
            if array.ndim == 2 and array.dtype.kind in "fiub" and array.size:
                return MatrixTable(array)
        return as_table(
            check_array(
                X, accept_sparse=True, dtype=np.float64, ensure_all_finite=False, estimator=self
            )
        )

    def _remember_names(self, table: Table) -> None:
        self.n_features_in_ = len(table.names)
        self.__dict__.pop("feature_names_in_", None)
        if (names := _names_of(table)) is not None:
            self.feature_names_in_ = np.array(names, dtype=object)

    def _in_familiar_words(self, error: InputError) -> InputError:
        """Programs match on scikit-learn's words for a negative count, so those come first."""
        if NEGATIVE not in str(error):
            return error
        lead = f"Negative values in data passed to {type(self).__name__} (input X)"
        return InputError(f"{lead}. {str(error).replace(NEGATIVE, 'which is below 0')}")

    def _score(self, how: Callable[[Scorer, Table], ndarray], X: Any) -> ndarray:
        state = vars(self).get("_state")
        if state is None or "classes_" not in self.__dict__:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )
        scorer = state.scorer
        if scorer is None:
            log_prior = self._log_prior()
            scorer = Scorer(range(len(log_prior)), log_prior, self._terms(), n_jobs=None)
            state.scorer = scorer
        try:
            result = how(scorer, self._table(X))
        except InputError as error:
            raise self._in_familiar_words(error) from None
        if state.is_float32 and result.ndim == 2 and _is_float32(X):
            return result.astype(FLOAT32)
        return result

    def predict(self, X: Any) -> ndarray:
        """The likeliest label for each row."""
        decisions = self._score(Scorer.decisions, X)
        return self.classes_.take(decisions)

    def predict_proba(self, X: Any) -> ndarray:
        """Probabilities, rows x classes, in the order of `classes_`."""
        return self._score(Scorer.probabilities, X)

    def predict_log_proba(self, X: Any) -> ndarray:
        """The natural logs of `predict_proba`."""
        return self._score(Scorer.log_probabilities, X)

    def predict_joint_log_proba(self, X: Any) -> ndarray:
        """The log of prior times likelihoods, not normalised."""
        return self._score(Scorer.joint, X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def checked_priors(priors: Any, n_classes: int) -> ndarray:
    priors = np.array(priors, np.float64)
    if priors.shape != (n_classes,):
        raise InputError("Number of priors must match number of classes.")
    if not ((priors >= 0).all() and 0 < priors.sum() < np.inf):
        raise InputError("Priors must be non-negative. They must also be finite, and not all zero.")
    return priors


def _is_float32(X: Any) -> bool:
    return getattr(X, "dtype", None) == FLOAT32


def _flat(y: Any) -> Any:
    """Labels in one dimension. NumPy would turn a list's 1 or NaN into a string among strings."""
    if isinstance(y, Sequence | Set) and not isinstance(y, str):
        if not (y and hasattr(first := next(iter(y)), "__len__")) or np.isscalar(first):
            return y
        return column_or_1d(np.array(y, object), warn=True).tolist()
    return y if getattr(y, "ndim", 0) == 1 else column_or_1d(y, warn=True)


def _names_of(table: Table) -> tuple[Any, ...] | None:
    has_string_names = table.named and set(map(type, table.names)) <= {str, np.str_}
    return tuple(table.names) if has_string_names else None


def _in_type_of(y: Any, classes: tuple[Any, ...]) -> ndarray:
    """The classes as an array, in the dtype that scikit-learn would give them for this y."""
    dtype = getattr(y, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return np.array(classes, dtype)
    types = set(map(type, classes))
    if dtype is None and (types == {str} or (len(types) > 1 and types <= {bool, int, float})):
        return np.array(classes)
    return label_array(classes)
