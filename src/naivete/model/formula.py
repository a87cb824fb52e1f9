"""A model as plain arithmetic, for whatever must work it out without Python."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.errors import InputError, shown
from naivete.families.terms import Curve, Line, Lookup, Term, Wording
from naivete.model.model import Model
from naivete.model.plan import Plan

NEVER = -1e300  # Stands for the log of 0.


@dataclass(frozen=True)
class Formula:
    """A class's score is its log prior, its terms, and the offset if the terms say anything.

    Classes with more impossible factors than another are out. Softmax gives the probabilities,
    and the least expected cost the prediction.
    """

    plan: Plan
    classes: Sequence[Any]
    log_prior: ndarray
    offset: ndarray | None
    costs: ndarray | None  # True x predicted.
    terms: Sequence[Term]  # Those that can say something.
    categories: dict[int, list[Any]]  # By feature that is read as a category and not as a number.

    @classmethod
    def of(cls, model: Model) -> "Formula":
        with model.lock:
            scorer, terms = model.scorer(), model.terms()
            return cls(
                model.plan, scorer.classes, np.maximum(scorer.log_prior, NEVER), scorer.offset,
                scorer.costs, list(filter(_speaks, terms)), _categories(terms),
            )  # fmt: skip

    @property
    def features(self) -> list[int]:
        return sorted({feature for term in self.terms for feature in term.features})

    @property
    def unsmoothed(self) -> bool:
        return any(isinstance(t, Lookup | Line) and t.impossible is not None for t in self.terms)

    def refuse(self, kinds: Sequence[str], target: str) -> None:
        for name, kind in zip(self.plan.columns, self.plan.kinds):
            if kind in kinds:
                raise InputError(
                    f"Column {shown(name)} is {kind}, which {target} cannot express. Train with "
                    "that column as 'ignore', or predict with naivete itself."
                )


def _categories(terms: Sequence[Term]) -> dict[int, list[Any]]:
    found: dict[int, list[Any]] = {}
    for term in terms:
        for feature, axis in zip(term.features, term.axes if isinstance(term, Lookup) else ()):
            if not isinstance(axis, ndarray):
                found.setdefault(feature, []).extend(axis)
    return found


def _speaks(term: Term) -> bool:
    if isinstance(term, Curve) and not term.deviation.any():
        return False
    return term.weight > 0 and not isinstance(term, Wording)
