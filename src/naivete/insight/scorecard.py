"""A model of two classes as points, one number for each bin, that add up to a row's odds."""

import math
from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.names import position_of
from naivete.data.values import in_order
from naivete.errors import InputError, shown
from naivete.insight.effects import BLANK, category_name
from naivete.insight.text import Document, Grid, count_text
from naivete.kernels.slots import BLANK_SLOT, FIRST_SLOT, UNSEEN_SLOT
from naivete.model.model import Model
from naivete.partitions.rounding import bin_names
from naivete.terms.lookup import Lookup

COLUMNS = ("column", "bin", "rows", "rate", "woe", "points")
UNSEEN = "(unseen)"


def scorecard_of(
    model: Model, label: Any, points: float, odds: float, pdo: float
) -> dict[str, list[Any]]:
    """Return the card, as one list for each of COLUMNS.

    A row's total is points + pdo x log2(its odds of `label` / odds). Every column gets an equal
    part of the constant, so that there is nothing else to add.
    """
    are_finite = all(isinstance(own, Real) and math.isfinite(own) for own in (points, odds, pdo))
    if not are_finite or odds <= 0 or pdo <= 0:
        raise InputError("points must be a number, and odds and pdo must be numbers above 0.")
    with model.lock:
        scorer, class_count = model.scorer(), model.tally.class_count
        terms, k = _checked_terms(model), position_of(label, model.tally.classes, "class")
        sign, factor = np.array([-1.0, 1.0] if k else [1.0, -1.0]), pdo / math.log(2)
        constant = scorer.log_prior + (0 if scorer.offset is None else scorer.offset.values)
        base = (points + factor * (constant @ sign - math.log(odds))) / len(terms)
        lines = []
        for term in terms:
            title, counts = model.plan.schema.title(term.features[0]), term.counts_by_slot
            for slot, name in _bins(model, term):
                n_rows = float(counts[slot].sum())
                rate = float(counts[slot, k] / n_rows) if n_rows else None
                woe = float(_log_shares(counts[slot], class_count) @ sign)
                own_points = float(base + factor * term.evidence_by_slot[slot] @ sign)
                lines.append((title, name, n_rows, rate, woe, own_points))
    return dict(zip(COLUMNS, map(list, zip(*lines))))


def _checked_terms(model: Model) -> list[Lookup]:
    schema, n_classes, found = model.plan.schema, len(model.tally.classes), []
    if n_classes != 2 or not model.prior().all():
        raise InputError(
            "A scorecard needs two classes, each with a prior above 0. Train on one class against "
            "the rest."
        )
    if any(len(term.features) > 1 and term.weight for term in model.terms()):
        raise InputError(
            "This model weighs some columns together, so they have no points of their own. Train "
            "it with pairs=0 (--pairs 0), and with bins=8 (--bins 8) for a short card."
        )
    if model.plan.tuning is not None and model.plan.tuning.unlabelled_rows:
        raise InputError(
            "A scorecard has one table for each column. Train without unlabelled rows."
        )
    for feature in sorted(schema.features_of(schema.used), key=lambda f: schema.source(f).column):
        term, column = model.own_term(feature), schema.source(feature).column
        if not isinstance(term, Lookup):
            raise InputError(
                f"Column {shown(schema.columns[column])} is {schema.kinds[column]}, and has no "
                "bins. Train with bins=8 (--bins 8), declare no kind for it, and ignore any text."
            )
        if term.zeros is not None:
            raise InputError("Without smoothing, points can be infinite. Train with alpha above 0.")
        found.append(term)
    if not found:
        raise InputError("The model uses no column, so it has no scorecard.")
    return found


def _bins(model: Model, term: Lookup) -> Iterator[tuple[int, str]]:
    """Each slot that a row can fall in, and its name."""
    (axis,), transform = term.axes, model.plan.schema.source(term.features[0]).transform
    if isinstance(axis, ndarray):
        yield from enumerate(bin_names(axis), FIRST_SLOT)
    else:
        yield from (
            (axis.slots[value], category_name(value, transform)) for value in in_order(axis)
        )
        yield UNSEEN_SLOT, UNSEEN
    yield BLANK_SLOT, BLANK


def _log_shares(counts: ndarray, class_count: ndarray) -> ndarray:
    """Return the log of each class's share of its rows that fall in one bin.

    If one class has none there, both gain half a row.
    """
    if not counts.any():
        return np.zeros(2)
    return np.log((counts + (0.0 if counts.all() else 0.5)) / class_count)


def scorecard_document(
    card: dict[str, list[Any]], label: Any, points: float, odds: float, pdo: float
) -> Document:
    rows = [
        [
            column,
            name,
            count_text(n),
            "" if rate is None else f"{rate:.1%}",
            f"{woe:+.3f}",
            f"{own:.1f}",
        ]
        for column, name, n, rate, woe, own in zip(*card.values())
    ]
    return [
        f"Add up one line of each column. {points:g} points are odds of {odds:g} to 1 on {label}, "
        f"and each {pdo:g} more double them. The rate is of {label} in the training rows.",
        Grid(COLUMNS, rows),
    ]
