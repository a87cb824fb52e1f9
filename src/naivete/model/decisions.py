"""Priors and costs, which come after all the evidence."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.errors import InputError, listed, shown
from naivete.model.settings import check_amount


def prior_of(priors: Any, classes: Sequence[Any], class_count: ndarray, closed: bool) -> ndarray:
    """Each class's prior. Unless the classes are `closed`, priors may name some yet to come."""
    if priors is None:  # This runs after every learn_one, where NumPy's own sum would show.
        return class_count / (sum(class_count.tolist()) or 1.0)
    if isinstance(priors, str):
        if priors != "uniform":
            raise InputError(f"priors must be numbers or 'uniform', not {shown(priors)}.")
        given = np.ones(len(classes))
    elif isinstance(priors, Mapping):
        _check_labels("priors", priors, classes, closed)
        if unnamed := [label for label in classes if label not in priors]:
            raise InputError(f"priors gives nothing for class {listed(unnamed)}. Name every class.")
        _check_shares(list(priors.values()))
        given = np.array([priors[label] for label in classes], np.float64)
    else:
        if np.shape(priors) != (len(classes),):
            raise InputError(f"priors needs one number for each class: {listed(classes)}.")
        _check_shares(list(priors))
        given = np.array(priors, np.float64)
    given *= class_count > 0  # A class without rows has no likelihood to go with its prior.
    if class_count.any() and not given.any():
        raise InputError("priors gives 0 to every class that has rows.")
    return given / (given.sum() or 1.0)


def _check_shares(shares: list[Any]) -> None:
    for share in shares:
        check_amount("Each prior", share)
    if abs(sum(shares) - 1) > 0.011:  # Room for thirds typed as 0.33.
        raise InputError(f"The priors sum to {sum(shares):g}. They must sum to 1.")


def cost_matrix(costs: Any, classes: Sequence[Any], closed: bool) -> ndarray | None:
    """True x predicted. A mistake that `costs` does not name costs 1."""
    if costs is None:
        return None
    if not isinstance(costs, Mapping) or any(type(k) is not tuple or len(k) != 2 for k in costs):
        raise InputError("costs must be a dict of {(true label, predicted label): cost}.")
    _check_labels("costs", [label for pair in costs for label in pair], classes, closed)
    index = {label: k for k, label in enumerate(classes)}
    matrix = 1 - np.eye(len(classes))
    for (true, predicted), cost in costs.items():
        check_amount("Each cost", cost)
        if true in index and predicted in index:
            matrix[index[true], index[predicted]] = cost
    return matrix


def _check_labels(setting: str, named: Any, classes: Sequence[Any], closed: bool) -> None:
    known = set(classes)
    if closed and (strangers := [label for label in named if label not in known]):
        raise InputError(
            f"{setting} names {listed(strangers)}, but the classes are {listed(classes)}."
        )


def logged(probabilities: ndarray) -> ndarray:
    """Logs, with -inf for 0 and no warning."""
    if np.count_nonzero(probabilities) == probabilities.size:
        return np.log(probabilities)
    with np.errstate(divide="ignore"):
        return np.log(probabilities)
