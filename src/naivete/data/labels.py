"""Each row's class and weight."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.coding import NotOneValue
from naivete.data.columns import Column, Rows, as_column
from naivete.data.values import filled, in_order
from naivete.errors import InputError, counted, listed, shown
from naivete.kernels.coding import assign_classes, count_classes

MOST_CLASSES = 100_000
_LARGEST_WEIGHT = 1e100  # Weighted sums of squares then stay finite.
SEVERAL_LABELS = (
    "A model gives each row one class. For several, train one model for each label against the "
    "rest (one-versus-rest), as scikit-learn's OneVsRestClassifier does."
)
UNWEIGHTED = np.empty(0)


class Labels(NamedTuple):
    classes: tuple[Any, ...]  # In order.
    codes: ndarray  # Each row's place in `classes`, as int32; -1 leaves the row out.
    sample_weight: ndarray = UNWEIGHTED  # Empty when every row counts once.
    unlabelled: int = 0  # The rows that were left out for want of a label.

    def take(self, rows: Rows) -> "Labels":
        weights = self.sample_weight[rows] if len(self.sample_weight) else UNWEIGHTED
        return Labels(self.classes, self.codes[rows], weights)

    def class_count(self) -> ndarray:
        """Each class's rows, by weight."""
        class_count = np.zeros(len(self.classes))
        count_classes(self.codes, self.sample_weight, class_count)
        return class_count

    def without(self, rows: ndarray) -> "Labels":
        """With the rows of that mask left out."""
        return self._replace(codes=np.where(rows, np.int32(-1), self.codes))

    def row_weights(self) -> ndarray:
        """`sample_weight`, written out even where every row counts once."""
        return self.sample_weight if len(self.sample_weight) else np.ones(len(self.codes))

    def among(self, classes: tuple[Any, ...]) -> "Labels":
        """The same rows, numbered by other classes. Rows of a class not there are left out."""
        if classes == self.classes:
            return self
        index = {label: code for code, label in enumerate(classes)}
        codes = np.array([*(index.get(label, -1) for label in self.classes), -1], np.int32)
        return self._replace(classes=classes, codes=codes.take(self.codes))

    def occupied(self) -> "Labels":
        """Without the classes that have no weight."""
        if self.codes.min(initial=0) >= 0:
            return self
        return self.among(
            tuple(c for c, total in zip(self.classes, self.class_count()) if total > 0)
        )


def as_labels(
    y: Any, n_rows: int, weights: Any = None, first_row: int = 0, tidy: Any = filled
) -> Labels:
    """Check y and the weights, and number each row's class.

    `tidy` turns the values that mean no label into None. `first_row` is where these rows start in
    the whole source, for messages.
    """
    if not isinstance(y, Column):
        if len(getattr(y, "shape", (0,))) != 1 or isinstance(y, str) or not hasattr(y, "__iter__"):
            shape = getattr(y, "shape", ())
            remedy = f" It has several labels a row. {SEVERAL_LABELS}" if len(shape) > 1 else ""
            raise InputError(f"y should be a 1d array of labels, not {shape or shown(y)}.{remedy}")
        y = as_column(y)
    try:
        raw, values = y.coded()
    except NotOneValue:
        raise InputError(f"y has several labels for a row. {SEVERAL_LABELS}") from None
    if len(raw) != n_rows:
        raise InputError(
            f"Found inconsistent numbers of samples: X has {counted(n_rows, 'row')} and y has "
            f"{counted(len(raw), 'label')}. Give one label for each row."
        )
    values = list(map(tidy, values))
    classes = as_classes(list(dict.fromkeys(values)))
    index = {label: code for code, label in enumerate(classes)}
    places = np.array([*(index.get(value, -1) for value in values), -1], np.int32)
    codes, weights = np.empty(n_rows, np.int32), as_sample_weight(weights, n_rows, first_row)
    unlabelled = assign_classes(raw.astype(np.int32, copy=False), places, weights, codes)
    return Labels(classes, codes, weights, unlabelled)


def as_classes(values: Sequence[Any]) -> tuple[Any, ...]:
    """Distinct labels in order, without the blank; refused if they are measurements."""
    labels = [value for value in values if value is not None]
    if any(isinstance(label, frozenset) for label in labels):
        raise InputError(f"y has several labels for a row. {SEVERAL_LABELS}")
    if fractions := [v for v in labels if isinstance(v, float) and not v.is_integer()]:
        raise InputError(
            f"Unknown label type: the target is continuous ({listed(fractions, 3)}), and a "
            "classifier needs classes. Choose another target, or cut this one into ranges."
        )
    if len(labels) > MOST_CLASSES:
        raise InputError(
            f"The target has {len(labels):,} distinct values, and the limit is {MOST_CLASSES:,} "
            "classes. Choose another target, or group its values."
        )
    return tuple(in_order(labels))


def as_sample_weight(weights: Any, n_rows: int, first_row: int = 0) -> ndarray:
    if weights is None:
        return UNWEIGHTED
    try:
        array = np.array(weights, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"Sample weights must be numbers: {error}.") from None
    if array.ndim == 0:
        array = np.full(n_rows, array)
    if array.shape != (n_rows,):
        raise InputError(
            f"Sample weights have shape {array.shape}; give one for each of {n_rows} rows."
        )
    if n_rows and not (array.min() >= 0 and array.max() < _LARGEST_WEIGHT):
        row = int(np.argmin((array >= 0) & (array < _LARGEST_WEIGHT)))
        raise InputError(
            f"Row {first_row + row + 1} has the weight {array[row]}. Sample weights must be "
            "finite, below 1e100 and not negative."
        )
    return array


def label_array(classes: Sequence[Any]) -> ndarray:
    """The labels in an array that changes neither their type nor their value."""
    types = set(map(type, classes))
    if len(types) == 1 and types <= {int, float, bool}:
        array = np.array(classes)
        if array.tolist() == list(classes) and (array.dtype.kind == "f") == (types == {float}):
            return array
    return np.fromiter(classes, object, len(classes))


def probability_names(classes: Sequence[Any]) -> list[str]:
    """p_<class>, with quotes where 1 and '1' would otherwise share a name."""
    clash = len(set(map(str, classes))) < len(classes)
    return [f"p_{label!r}" if clash else f"p_{label}" for label in classes]
