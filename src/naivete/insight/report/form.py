"""The what-if form's fields, and the formula as JSON for `form.js` to work out."""

from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.values import in_order
from naivete.families.terms import FIRST_SLOT, Cloud, Curve, Line, Lookup, Term
from naivete.insight.plots.style import commonest
from naivete.kernels.softmax import NO_EVIDENCE
from naivete.model.formula import NEVER, Formula

_MOST_CHOICES = 500


def form_of(
    formula: Formula, leading: dict[tuple[int, ...], Term], weights: ndarray
) -> dict[str, Any]:
    """`leading` holds each column's own term, the most important first."""
    plan, used = formula.plan, {formula.plan.source(f)[0] for f in formula.features}
    fields, choices = [], dict[int, list[Any]]()
    for (column, *others), term in leading.items():
        if column in used and not others:
            field = {"column": column, "name": plan.heading(column), "kind": plan.kinds[column]}
            if isinstance(term, Lookup) and field["kind"] == "categorical":
                rows = term.counts[FIRST_SLOT:].sum(axis=1)
                values = choices[column] = in_order(
                    term.axes[0][at] for at in commonest(rows, _MOST_CHOICES)
                )
                start = values.index(term.axes[0][rows.argmax()]) if values else ""
                fields.append(field | {"choices": list(map(str, values)), "start": start})
            elif field["kind"] == "bernoulli":
                fields.append(field | {"choices": ["no", "yes"], "start": 0})
            else:
                start = "" if field["kind"] == "date" else _usual(term, weights, field["kind"])
                fields.append(field | {"start": start})
    arithmetic = {
        "classes": list(map(str, formula.classes)),
        "prior": formula.log_prior.tolist(),
        "offset": None if formula.offset is None else formula.offset.tolist(),
        "costs": None if formula.costs is None else formula.costs.tolist(),
        "never": NEVER,
        "noEvidence": NO_EVIDENCE,
        "sources": {feature: plan.source(feature) for feature in formula.features},
        "terms": [_described(term, choices) for term in formula.terms],
    }
    return {"fields": fields, "arithmetic": arithmetic}


def _usual(term: Any, weights: ndarray, kind: Any) -> str:
    if isinstance(term, Lookup):
        edges, rows = term.axes[0], term.counts[FIRST_SLOT:].sum(axis=1).cumsum()
        middle = int(rows.searchsorted(rows[-1] / 2))
        if not len(edges):
            return ""
        low, high = np.r_[edges[0] - 1, edges, edges[-1] + 1][middle : middle + 2]
        # The roundest number in the median's bin.
        rounded = (round((low + high) / 2, digits) for digits in range(-12, 18))
        return f"{next((x for x in rounded if low <= x < high), low) + 0.0:.12g}"
    mean = float(term.mean @ weights / weights.sum())
    if isinstance(term, Line):
        return str(round(mean))
    return np.format_float_positional(
        np.exp(mean) if kind == "lognormal" else mean, 4, fractional=False, trim="-"
    )


def _described(term: Any, choices: dict[int, list[Any]]) -> dict[str, Any]:
    common = {"shape": type(term).__name__, "features": term.features}
    if isinstance(term, Curve):
        return common | {
            name: np.asarray(v).tolist() for name, v in term.factored()._asdict().items()
        }
    if isinstance(term, Line):
        lines = {"evidence": (term.slope, term.intercept), "impossible": term.impossible}
        tables = {name: line and np.array(line).tolist() for name, line in lines.items()}
        return common | tables | {"threshold": term.threshold}
    if isinstance(term, Cloud):
        names = ("low", "high", "slopes", "shifts", "powers", "height")
        curves = [_described(curve, choices) for curve in term.curves if curve.weight]
        return common | {name: getattr(term, name).tolist() for name in names} | {"curves": curves}
    axes = [_axis(axis, choices.get(feature)) for feature, axis in zip(term.features, term.axes)]
    marks = None if term.impossible is None else term.impossible.tolist()
    return common | {"axes": axes, "evidence": _compact(term.evidence), "impossible": marks}


def _axis(axis: Any, choices: list[Any] | None) -> dict[str, Any]:
    """The form gives a category by its place among the choices, and a date's parts as numbers."""
    if isinstance(axis, ndarray):
        return {"edges": axis.tolist()}
    slots = {value: slot for slot, value in enumerate(axis, FIRST_SLOT)}
    if choices is None:
        return {"slots": {int(value): slot for value, slot in slots.items()}}
    return {"slots": {at: slots[value] for at, value in enumerate(choices) if value in slots}}


def _compact(table: ndarray) -> Any:
    """Nested lists, with 0 for any part that is all zeros."""
    if not table.any():
        return 0
    return table.round(12).tolist() if table.ndim == 1 else list(map(_compact, table))
