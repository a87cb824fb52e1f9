"""The what-if form's fields. `form.js` reads them, and asks the exported module."""

from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.values import in_order
from naivete.insight.effects import extents_in
from naivete.insight.plots.style import commonest
from naivete.kernels.slots import FIRST_SLOT
from naivete.model.model import Model
from naivete.partitions.bins import ByBin
from naivete.partitions.rounding import roundest
from naivete.terms.base import Term
from naivete.terms.linear import Linear
from naivete.terms.lookup import Lookup
from naivete.terms.normal import Normal

_MOST_CHOICES = 200  # A column of more categories is typed in, with its commonest as suggestions.
_MOST_FIELDS = 300
_HINTS = {"date": "2024-03-31, or 2024-03-31 14:30", "text": "a message"}


def fields_of(model: Model) -> list[dict[str, Any]]:
    """Texts first, and then the most important columns. `usual` is a typical value, as text."""
    with model.lock:
        schema, importances, fields = model.plan.schema, model.importances(), []
        ranked = sorted(schema.used, key=lambda c: (schema.kinds[c] != "text", -importances[c]))
        for column in ranked[:_MOST_FIELDS]:
            kind, term = schema.kinds[column], model.own_term(schema.features_of([column])[0])
            field = {"name": schema.heading(column), "kind": kind, "choices": [], "is_list": False}
            field |= {"usual": "", "hint": _HINTS.get(kind, "")}
            if kind == "categorical":
                assert isinstance(term, Lookup)
                field |= _choices(term)
            elif kind == "bernoulli":
                field |= {"choices": ["no", "yes"], "is_list": True, "usual": "no"}
            elif kind not in _HINTS:
                field["usual"] = f"{_usual_number(term, model.tally.class_count, kind):.12g}"
            fields.append(field)
    return fields


def _choices(term: Lookup) -> dict[str, Any]:
    categories, rows = list(term.axes[0]), term.counts_by_slot[FIRST_SLOT:].sum(axis=1)
    shown = in_order(categories[at] for at in commonest(rows, _MOST_CHOICES))
    return {
        "choices": list(map(str, shown)),
        "is_list": len(categories) <= _MOST_CHOICES,
        "usual": str(categories[rows.argmax()]) if categories else "",
    }


def _usual_number(term: Term, class_count: ndarray, kind: str) -> float:
    if isinstance(term, Lookup) and isinstance(term.partition, ByBin):
        rows_so_far = term.counts_by_slot[FIRST_SLOT:].sum(axis=1).cumsum()
        low, high = extents_in(term.partition)[rows_so_far.searchsorted(rows_so_far[-1] / 2)]
        return roundest(np.nextafter(low, -np.inf), high)
    if isinstance(term, Linear):
        return round(term.training_means(class_count) @ class_count / class_count.sum())
    assert isinstance(term, Normal) and term.training is not None
    _, (mean,), (variance,) = term.training.overall()
    bounds = mean + np.sqrt(variance) * np.array([-0.05, 0.05])
    return roundest(*(np.exp(bounds) if kind == "lognormal" else bounds))
