"""What scikit-learn's five classes share: its conventions, around our tally and scorer."""

from abc import ABCMeta, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy import ndarray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from naivete.data.columns import library_of
from naivete.data.inputs import as_table
from naivete.data.labels import Labels, as_labels, label_array
from naivete.data.table import NEGATIVE, MatrixTable, Table
from naivete.data.values import plain
from naivete.errors import InputError, listed
from naivete.families.base import Block
from naivete.kernels.threads import CORES
from naivete.model.scorer import Scorer
from naivete.model.tally import Tally

_SINGLE = np.dtype(np.float32)


class State:
    """Kept apart from the estimator, whose own attributes predicting must not change."""

    def __init__(self, tally: Any = None, single: bool = False) -> None:
        self.tally, self.single = tally, single  # `single`: whether to answer in float32.
        self.values: dict[str, Any] = {}
        self.scorer: Scorer | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"scorer": None}


class fitted:
    """A fitted attribute, worked out from the tally on first use.

    As in scikit-learn, users may assign or edit it, and predictions then follow. So whoever is
    handed one may be about to change it, and the scorer is built anew.
    """

    def __init__(self, derive: Callable[[Any], Any]) -> None:
        self.derive, self.name, self.__doc__ = derive, derive.__name__, derive.__doc__

    def __get__(self, estimator: Any, owner: Any = None) -> Any:
        if estimator is None:
            return self
        state = vars(estimator).get("_state")
        if state is None or (state.tally is None and self.name not in state.values):
            raise AttributeError(
                f"{type(estimator).__name__} has no {self.name} until it is fitted."
            )
        if self.name not in state.values:
            state.values[self.name] = self.derive(estimator)
        state.scorer = None
        return state.values[self.name]

    def __set__(self, estimator: Any, value: Any) -> None:
        state = vars(estimator).setdefault("_state", State())
        state.values[self.name], state.scorer = value, None


class Classic(ClassifierMixin, BaseEstimator, metaclass=ABCMeta):
    _state: State
    _keeps_float32 = False

    @abstractmethod
    def _blocks(self, table: Table, n_classes: int, earlier: Tally | None) -> tuple[Block, ...]:
        """Check the parameters, and say what is counted."""

    @abstractmethod
    def _build_scorer(self) -> Scorer: ...

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from scratch. NaN cells are skipped."""
        return self._learn(X, y, None, sample_weight, afresh=True)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn more rows. The first call must list every class."""
        afresh = not hasattr(self, "classes_")
        if classes is None and afresh:
            raise InputError("classes must be passed on the first call to partial_fit.")
        differ = classes is not None and not afresh and not np.array_equal(classes, self.classes_)
        if (
            differ
            and self._labels(classes, len(classes), None).classes != self._state.tally.classes
        ):
            raise InputError(
                f"`classes={classes!r}` is not the same as on last call to partial_fit, was: "
                f"{self.classes_!r}"
            )
        return self._learn(X, y, classes, sample_weight, afresh)

    def _learn(self, X: Any, y: Any, classes: Any, weights: Any, afresh: bool) -> Self:
        table = self._table(X, check_names=not afresh)
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        if getattr(y, "ndim", 0) != 1 and not (isinstance(y, list) and y and np.isscalar(y[0])):
            y = column_or_1d(y, warn=True)
        labels, earlier = (
            self._labels(y, table.n_rows, weights),
            None if afresh else self._state.tally,
        )
        if earlier is not None or classes is not None:
            known = (
                earlier.classes if earlier else self._labels(classes, len(classes), None).classes
            )
            if labels.classes != known and (strangers := set(labels.classes) - set(known)):
                raise InputError(
                    f"The target label(s) {listed(strangers)} in y do not exist in the initial "
                    f"classes {listed(known)}. List every class in the first partial_fit."
                )
            labels = labels.among(known)
        blocks = self._blocks(table, len(labels.classes), earlier)
        try:
            tally = Tally.of(blocks, table, labels, CORES)
        except InputError as error:
            raise self._in_familiar_words(error) from None
        if earlier is not None:
            tally = Tally(blocks, earlier.classes, earlier.weights, earlier.stats).add(tally)
            self._state = State(tally, self._state.single)
            return self
        if not tally.weights.any():
            raise InputError("Every sample weight is zero, so there is nothing to learn.")
        self._remember_names(table)
        self.classes_ = _in_type_of(y if classes is None else classes, labels.classes)
        self._state = State(tally, self._keeps_float32 and getattr(X, "dtype", None) is _SINGLE)
        return self

    def _labels(self, y: Any, n_rows: int, weights: Any) -> Labels:
        labels = as_labels(y, n_rows, weights, tidy=plain)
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
        if "n_features_in_" in own and len(table.names) != own["n_features_in_"]:
            raise InputError(
                f"X has {len(table.names)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return table

    def _unusual_table(self, X: Any) -> Table:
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

    def _score(self, how: Callable[..., ndarray], X: Any, *options: Any) -> ndarray:
        state = vars(self).get("_state")
        if state is None:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )
        scorer = state.scorer
        if scorer is None:
            scorer = state.scorer = self._build_scorer()
        try:
            result = how(scorer, self._table(X), *options)
        except InputError as error:
            raise self._in_familiar_words(error) from None
        if state.single and result.ndim == 2 and getattr(X, "dtype", None) is _SINGLE:
            return result.astype(_SINGLE)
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
        return self._score(Scorer.probabilities, X, True)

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


def _names_of(table: Table) -> tuple[Any, ...] | None:
    return (
        tuple(table.names)
        if table.named and set(map(type, table.names)) <= {str, np.str_}
        else None
    )


def _in_type_of(y: Any, classes: tuple[Any, ...]) -> ndarray:
    dtype = getattr(y, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return np.array(classes, dtype)
    if dtype is None and all(type(label) is str for label in classes):
        return np.array(classes)
    return label_array(classes)
