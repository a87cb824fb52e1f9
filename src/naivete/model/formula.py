"""A scorer's terms, singly, for whatever must work the model out without Python."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.categories import Categories
from naivete.data.schema import Schema
from naivete.errors import InputError, shown
from naivete.model.attribution import Attribution
from naivete.model.decisions import Rule
from naivete.model.model import Model
from naivete.model.origin import Origin
from naivete.terms.bag_of_words import BagOfWords
from naivete.terms.base import Term
from naivete.terms.lookup import Lookup
from naivete.terms.offset import Offset

NEVER = -1e300  # Stands for the log of 0, which SQL cannot write.


@dataclass(frozen=True)
class Formula:
    """A class's score is its log prior, its terms and the offset.

    Classes with more factors of 0 than another are out. Softmax gives the probabilities, and the
    rule gives the prediction.
    """

    schema: Schema
    origin: Origin
    classes: Sequence[Any]
    log_prior: ndarray
    offset: Offset | None
    rule: Rule
    attribution: Attribution
    terms: Sequence[Term]  # Those that can say something, but for texts.
    categories: dict[int, list[Any]]  # By feature that is read as a category and not as a number.

    @classmethod
    def of(cls, model: Model) -> "Formula":
        with model.lock:
            scorer, terms = model.scorer(), model.terms()
            return cls(
                schema=model.plan.schema,
                origin=model.origin,
                classes=scorer.classes,
                log_prior=np.maximum(scorer.log_prior, NEVER),
                offset=scorer.offset,
                rule=scorer.rule,
                attribution=model.attribution(),
                terms=[t for t in terms if not (t.is_silent or isinstance(t, BagOfWords))],
                categories=_categories(terms),
            )

    @property
    def features(self) -> list[int]:
        return sorted({feature for term in self.terms for feature in term.features})

    @property
    def zeros(self) -> list[Term]:
        """The terms that count factors of 0. A smoothed model has none."""
        return [term.zeros for term in self.terms if term.zeros is not None]

    def refuse(self, kinds: Collection[str], target: str) -> None:
        for name, kind in zip(self.schema.columns, self.schema.kinds):
            if kind in kinds:
                raise InputError(
                    f"Column {shown(name)} is {kind}, which {target} cannot express. Train with "
                    "that column as 'ignore', or predict with naivete itself."
                )


def _categories(terms: Sequence[Term]) -> dict[int, list[Any]]:
    found: dict[int, list[Any]] = {}
    for term in terms:
        if isinstance(term, Lookup):
            for feature, axis in zip(term.features, term.axes):
                if isinstance(axis, Categories):
                    found.setdefault(feature, []).extend(axis)
    return found
