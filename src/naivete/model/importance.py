"""How much each column and term matters, worked out from the tally alone."""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from naivete.data.schema import Schema
from naivete.kernels.tolerances import ROUNDING
from naivete.model.decisions import logged
from naivete.terms.base import Examples, Term


def influence(examples: Examples, class_count: ndarray) -> float:
    """The probability that such evidence alone moves away from the prior, on a typical row."""
    frequency, evidence = examples
    if not frequency.any():
        return 0.0
    prior = class_count / class_count.sum()
    scores = evidence + logged(prior)
    posterior = np.exp(scores - scores.max(axis=1, keepdims=True))
    posterior /= posterior.sum(axis=1, keepdims=True)
    moved = float(abs(posterior - prior).sum(axis=1) @ frequency / frequency.sum() / 2)
    return moved if moved > ROUNDING else 0.0


def column_importances(terms: Sequence[Term], schema: Schema, class_count: ndarray) -> ndarray:
    """One for each column, from a scorer's terms. They sum to 1, unless nothing is any evidence.

    A column's shares in several terms add up as independent quantities do: by their squares.
    """
    squares = np.zeros(len(schema.columns))
    for term in terms:
        for feature, examples in term.share_examples(class_count):
            squares[schema.source(feature).column] += influence(examples, class_count) ** 2
    sizes = np.sqrt(squares)
    return sizes / (sizes.sum() or 1.0)


def term_importances(
    singles: Sequence[Term], schema: Schema, class_count: ndarray
) -> dict[tuple[int, ...], float]:
    """Likewise, by the columns behind each single term."""
    found: dict[tuple[int, ...], float] = {}
    for term in singles:
        columns = schema.columns_of(term.features)
        size = influence(term.examples(class_count), class_count)
        found[columns] = found.get(columns, 0.0) + size
    total = sum(found.values()) or 1.0
    return {columns: size / total for columns, size in found.items()}
