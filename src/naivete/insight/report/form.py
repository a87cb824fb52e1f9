"""The what-if form's fields, and the formula as JSON for `form.js` to work out."""

from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.kinds import Cells
from naivete.data.values import in_order
from naivete.insight.plots.style import commonest
from naivete.kernels.slots import FIRST_SLOT
from naivete.model.formula import NEVER, Formula
from naivete.terms.base import Term
from naivete.terms.imputation import CONVERGED
from naivete.terms.linear import Linear
from naivete.terms.lookup import Lookup
from naivete.terms.normal import Normal
from naivete.terms.student_t import Dependence

_MOST_CHOICES = 500


def form_of(
    formula: Formula, leading: dict[tuple[int, ...], Term], class_count: ndarray
) -> dict[str, Any]:
    """`leading` holds each column's own term, the most important first."""
    schema, used = formula.schema, {formula.schema.source(f)[0] for f in formula.features}
    fields, choices = [], dict[int, list[Any]]()
    for (column, *others), term in leading.items():
        if column in used and not others:
            field = {"column": column, "name": schema.heading(column), "kind": schema.kinds[column]}
            if isinstance(term, Lookup) and field["kind"] == "categorical":
                rows = term.counts_by_slot[FIRST_SLOT:].sum(axis=1)
                categories = list(term.axes[0])
                values = choices[column] = in_order(
                    categories[at] for at in commonest(rows, _MOST_CHOICES)
                )
                start = values.index(categories[rows.argmax()]) if values else ""
                fields.append(field | {"choices": list(map(str, values)), "start": start})
            elif field["kind"] == "bernoulli":
                fields.append(field | {"choices": ["no", "yes"], "start": 0})
            else:
                start = "" if field["kind"] == "date" else _usual(term, class_count, field["kind"])
                fields.append(field | {"start": start})
    arithmetic = {
        "classes": list(map(str, formula.classes)),
        "prior": formula.log_prior.tolist(),
        "offset": None if formula.offset is None else formula.offset.values.tolist(),
        "costs": None if formula.costs is None else formula.costs.tolist(),
        "never": NEVER,
        "noEvidence": formula.offset and formula.offset.threshold,
        "marks": formula.schema.marks.numbers,
        "sources": {
            feature: [*schema.source(feature), schema.cells_of(feature) is Cells.NUMBERS]
            for feature in formula.features
        },
        "terms": [_described(term, choices) for term in formula.terms],
        "zeros": [_described(term, choices) for term in formula.zeros],
    }
    return {"fields": fields, "arithmetic": arithmetic}


def _usual(term: Any, class_count: ndarray, kind: Any) -> str:
    if isinstance(term, Lookup):
        edges: Any
        edges, rows = term.axes[0], term.counts_by_slot[FIRST_SLOT:].sum(axis=1).cumsum()
        middle = int(rows.searchsorted(rows[-1] / 2))
        if not len(edges):
            return ""
        low, high = np.r_[edges[0] - 1, edges, edges[-1] + 1][middle : middle + 2]
        # The roundest number in the median's bin.
        rounded = (round((low + high) / 2, digits) for digits in range(-12, 18))
        return f"{next((x for x in rounded if low <= x < high), low) + 0.0:.12g}"
    if isinstance(term, Linear):
        return str(round(term.training_means(class_count) @ class_count / class_count.sum()))
    mean = float(term.mean @ class_count / class_count.sum())
    return np.format_float_positional(
        np.exp(mean) if kind == "lognormal" else mean, 4, fractional=False, trim="-"
    )


def _described(term: Any, choices: dict[int, list[Any]]) -> dict[str, Any]:
    common = {"shape": type(term).__name__, "features": list(term.features)}
    if isinstance(term, Normal):
        return common | _as_lists(term.factored())
    if isinstance(term, Linear):
        threshold = term.domain.threshold if term.domain.is_binary else None
        line = {"slope": term.slope.tolist(), "intercept": term.intercept.tolist()}
        return common | line | {"threshold": threshold}
    if isinstance(term, Dependence):
        joint = term.joint
        marginals = [
            _described(own, choices) for own in joint.marginals.split() if not own.is_silent
        ]
        imputation = joint.imputation and _as_lists(joint.imputation) | {"converged": CONVERGED}
        own = {"marginals": marginals, "reach": joint.reach, "imputation": imputation}
        return common | _as_lists(joint.limits) | _as_lists(joint.densities) | own
    axes = [_axis(axis, choices.get(feature)) for feature, axis in zip(term.features, term.axes)]
    return common | {"axes": axes, "evidence": _compact(term.evidence_by_slot)}


def _as_lists(record: Any) -> dict[str, Any]:
    return {name: np.asarray(value).tolist() for name, value in record._asdict().items()}


def _axis(axis: Any, choices: list[Any] | None) -> dict[str, Any]:
    """The form gives a category by its place among the choices, and a date's parts as numbers."""
    if isinstance(axis, ndarray):
        return {"edges": axis.tolist()}
    slots = axis.slots
    if choices is None:
        return {"slots": {int(value): slot for value, slot in slots.items()}}
    return {"slots": {at: slots[value] for at, value in enumerate(choices) if value in slots}}


def _compact(table: ndarray) -> Any:
    """Nested lists, with 0 for any part that is all zeros."""
    if not table.any():
        return 0
    return table.round(12).tolist() if table.ndim == 1 else list(map(_compact, table))
