"""scikit-learn's fitted attributes, which come from a tally unless users assign or edit them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.errors import InputError
from naivete.model.scorer import Scorer


@dataclass(eq=False)
class State:
    """What an estimator has learned, and what has been derived from that so far.

    It is kept apart because predicting must not change the estimator's own attributes.
    """

    tally: Any = None  # None in a model that was built by assigning its attributes.
    is_float32: bool = False  # Whether to answer in float32.
    # Parameters as they were at fit: to set one afterwards must change no answer.
    prior: ndarray | None = None
    fit_prior: bool = True
    attributes: dict[str, Any] = field(default_factory=dict)  # Those read or assigned so far.
    scorer: Scorer | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"scorer": None}


class fitted:
    """Decorates a method that derives an attribute, as `property` does.

    As in scikit-learn, users may assign the attribute or edit it in place, and predictions then
    follow. An edit in place cannot be seen, so every read drops the cached scorer.
    """

    def __init__(self, derive: Callable[[Any], Any]) -> None:
        self.derive, self.name, self.__doc__ = derive, derive.__name__, derive.__doc__

    def __get__(self, estimator: Any, owner: Any = None) -> Any:
        if estimator is None:
            return self
        state = vars(estimator).get("_state")
        if state is None or (state.tally is None and self.name not in state.attributes):
            raise AttributeError(
                f"{type(estimator).__name__} has no {self.name} until it is fitted."
            )
        if self.name not in state.attributes:
            state.attributes[self.name] = self.derive(estimator)
        state.scorer = None
        return state.attributes[self.name]

    def __set__(self, estimator: Any, value: Any) -> None:
        # A new state, since a shallow copy of the estimator shares the old one.
        state = vars(estimator).get("_state", State())
        estimator._state = replace(
            state, attributes=state.attributes | {self.name: value}, scorer=None
        )


def is_edited(estimator: Any, *names: str) -> bool:
    """Whether any of those attributes is no longer what the tally gives."""
    state = estimator._state
    if state.tally is None:
        return True
    for name in names:
        derive = getattr(type(estimator), name).derive
        if name in state.attributes and not _equal(state.attributes[name], derive(estimator)):
            return True
    return False


def _equal(given: Any, derived: Any) -> bool:
    if isinstance(derived, list):
        return len(given) == len(derived) and all(map(np.array_equal, given, derived))
    return np.array_equal(given, derived)


def checked_attribute(
    name: str, value: Any, shape: tuple[int, ...], lowest: float = -np.inf
) -> ndarray:
    """A copy of an attribute that the user may have set, in a form that kernels can trust."""
    array = np.array(value, np.float64, order="C")
    if array.shape != shape:
        raise InputError(
            f"{name} has shape {array.shape}, but the classes and features need {shape}."
        )
    if not (array >= lowest).all():
        raise InputError(f"{name} cannot hold {array[~(array >= lowest)][0]}.")
    return array
