"""Priors, costs and the cut-off, which come after all the evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from naivete.errors import InputError, listed, shown
from naivete.kernels.tolerances import TINY
from naivete.model.settings import Settings, check_amount


class Cutoff(NamedTuple):
    k: int  # The class that is the answer from this probability up, and never below it.
    probability: float


@dataclass(frozen=True)
class Rule:
    """From probabilities, rows x classes, to decisions. By default the likeliest class wins."""

    costs: ndarray | None = None  # True x predicted. They choose among what a cut-off leaves.
    cutoff: Cutoff | None = None

    @classmethod
    def of(cls, settings: Settings, classes: Sequence[Any], closed: bool = False) -> "Rule":
        costs = _cost_matrix(settings.costs, classes, closed)
        return cls(costs, _cutoff(settings.cutoff, classes, closed))

    @property
    def is_likeliest(self) -> bool:
        return self.costs is None and self.cutoff is None

    def decide(self, probabilities: ndarray) -> ndarray:
        """Each row's class number."""
        risks = -probabilities if self.costs is None else probabilities @ self.costs
        if self.cutoff is not None:
            k, least = self.cutoff
            risks[:, k] = np.where(probabilities[:, k] >= least, -np.inf, np.inf)
        return risks.argmin(axis=1)

    def confidence(self, probabilities: ndarray, decided: ndarray) -> ndarray:
        """How clear each decision is. With two classes, the boundary between them is at 1/2.

        It is the decided class's probability, once the odds are reweighted so that the rule would
        choose the likeliest class (Elkan, 2001).
        """
        if self.cutoff is None:
            return self._confidence_by_cost(probabilities, decided)
        k, least = self.cutoff
        inside, others = probabilities[:, k] * (1 - least), np.delete(probabilities, k, axis=1)
        is_in = inside / np.maximum(inside + others.sum(axis=1) * least, TINY)
        costs = None if self.costs is None else np.delete(np.delete(self.costs, k, 0), k, 1)
        among_others = Rule(costs)._confidence_by_cost(
            others / np.maximum(others.sum(axis=1, keepdims=True), TINY),
            np.where(decided == k, 0, decided - (decided > k)),
        )
        return np.where(decided == k, is_in, (1 - is_in) * among_others)

    def _confidence_by_cost(self, probabilities: ndarray, decided: ndarray) -> ndarray:
        """The odds of each other answer are what it would save over what it would lose."""
        if self.costs is None:
            return probabilities[np.arange(len(decided)), decided]
        odds_against = np.zeros(len(decided))
        for k in np.unique(decided):
            own, extra = probabilities[decided == k], self.costs - self.costs[:, k, None]
            saved, lost = own @ np.maximum(-extra, 0), own @ np.maximum(extra, 0)
            odds_against[decided == k] = (saved / np.maximum(lost, TINY)).sum(axis=1)
        return 1 / (1 + odds_against)

    def boundary(self, k: int) -> float:
        """The probability from which class k is the answer. It is one of two, or the cut-off's."""
        if self.cutoff is not None:
            return self.cutoff.probability if k == self.cutoff.k else 1 - self.cutoff.probability
        if self.costs is None:
            return 0.5
        false_alarm = max(self.costs[1 - k, k] - self.costs[1 - k, 1 - k], 0)
        miss = max(self.costs[k, 1 - k] - self.costs[k, k], 0)
        return float(false_alarm / (false_alarm + miss)) if false_alarm + miss else 0.5


def _cutoff(cutoff: Any, classes: Sequence[Any], closed: bool) -> Cutoff | None:
    if cutoff is None:
        return None
    if not isinstance(cutoff, Mapping) or len(cutoff) != 1:
        raise InputError("The cut-off must name one class, as {label: probability}.")
    ((label, probability),) = cutoff.items()
    if not (isinstance(probability, Real) and 0 < float(probability) < 1):
        raise InputError(
            f"The cut-off must be a probability between 0 and 1, not {shown(probability)}."
        )
    _check_labels("cutoff", [label], classes, closed)
    if label not in classes or len(classes) < 2:
        return None
    return Cutoff(classes.index(label), float(probability))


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


def _cost_matrix(costs: Any, classes: Sequence[Any], closed: bool) -> ndarray | None:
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


def rarest(class_count: ndarray) -> int:
    """Return the rarest class's number. The last wins a tie, since 1, True and 'yes' sort last."""
    return len(class_count) - 1 - int(class_count[::-1].argmin())
