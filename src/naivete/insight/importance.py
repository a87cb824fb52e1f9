"""How much each term and column matters, worked out from the tally alone."""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from naivete.kernels.tolerances import ROUNDING
from naivete.model.decisions import logged
from naivete.model.model import Model
from naivete.terms.base import Term


def influence(term: Term, class_count: ndarray) -> float:
    """The share of probability that the term alone moves away from the prior, on a typical row."""
    frequency, evidence = term.examples(class_count)
    if not frequency.any():
        return 0.0
    prior = class_count / class_count.sum()
    scores = evidence + logged(prior)
    posterior = np.exp(scores - scores.max(axis=1, keepdims=True))
    posterior /= posterior.sum(axis=1, keepdims=True)
    moved = float(abs(posterior - prior).sum(axis=1) @ frequency / frequency.sum() / 2)
    return moved if moved > ROUNDING else 0.0


def importances(model: Model, terms: Sequence[Term]) -> dict[tuple[int, ...], float]:
    """By the columns behind each term. They sum to 1, unless nothing is any evidence."""
    found: dict[tuple[int, ...], float] = {}
    for term in terms:
        columns = model.plan.schema.columns_of(term.features)
        found[columns] = found.get(columns, 0.0) + influence(term, model.tally.class_count)
    total = sum(found.values()) or 1.0
    return {columns: value / total for columns, value in found.items()}


def column_importances(model: Model) -> ndarray:
    """One for each column, ignored ones too. A pair's columns share its importance."""
    with model.lock:
        shares = np.zeros(len(model.plan.schema.columns))
        for term in model.terms():
            columns = [model.plan.schema.source(feature)[0] for feature in term.features]
            np.add.at(
                shares, columns, influence(term, model.tally.class_count) * term.feature_shares()
            )
    return shares / (shares.sum() or 1.0)
