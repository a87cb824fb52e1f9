"""What a model chose and what it counted: first as plain data, then as text."""

from typing import Any

import numpy as np

from naivete.data.names import position_of
from naivete.data.table import Name
from naivete.errors import InputError, counted, shown
from naivete.families.base import Description
from naivete.insight.text import Grid, Shown, limited, percent
from naivete.model.importance import term_importances
from naivete.model.model import Model


class Summary(Shown):
    facts: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        return self.facts


def summarise(model: Model, terms: bool = False) -> Summary:
    with model.lock:
        facts = _facts(model)
    summary = Summary(_document(facts, terms))
    summary.facts = facts
    return summary


def _facts(model: Model) -> dict[str, Any]:
    plan, tally = model.plan, model.tally
    terms, by_column, weights = model.terms(), model.importances(), dict[tuple[int, ...], float]()
    by_term = term_importances(terms, plan.schema, tally.class_count)
    for term in terms:
        columns = plan.schema.columns_of(term.features)
        n_parts = 1
        if len(columns) == 1:  # A column with several derived features shows their mean weight.
            n_parts = max(1, sum(column == columns[0] for column, _ in plan.schema.derived))
        weights[columns] = weights.get(columns, 0.0) + term.weight / n_parts

    return {
        "plan": model.description(),
        "target": model.origin.target,
        "rows": float(tally.class_count.sum()),
        "classes": [
            {"label": label, "rows": float(rows), "prior": float(prior)}
            for label, rows, prior in zip(tally.classes, tally.class_count, model.prior())
        ],
        "columns": [
            {
                "name": plan.schema.name_of([position]),
                "kind": kind,
                "importance": float(by_column[position]),
                "weight": weights.get((position,), 0.0),
                "term_importance": by_term.get((position,), 0.0),
            }
            for position, kind in enumerate(plan.schema.kinds)
            if kind != "ignore"
        ],
        "pairs": [
            {
                "name": plan.schema.name_of(columns),
                "columns": [plan.schema.columns[c] for c in columns],
                "weight": weights[columns],
                "importance": by_term[columns],
            }
            for columns in weights
            if len(columns) > 1
        ],
        "ignored": [
            {"name": plan.schema.columns[at], "reason": why}
            for at, why in sorted(plan.schema.ignored.items())
        ],
        "costs": [
            {"true": true, "predicted": predicted, "cost": float(cost)}
            for (true, predicted), cost in (model.settings.costs or {}).items()
        ],
        "monotone": [
            {"column": name, "label": label}
            for name, label in (model.settings.monotone or {}).items()
        ],
        "cutoff": [
            {"label": label, "probability": float(probability)}
            for label, probability in (model.settings.cutoff or {}).items()
        ],
    }


def _document(facts: dict[str, Any], terms: bool) -> list[str | Grid]:
    target = "" if facts["target"] is None else f" for {shown(facts['target'])}"
    sizes = (
        counted(facts["rows"], "row"),
        counted(len(facts["classes"]), "class"),
        counted(len(facts["columns"]), "column"),
    )
    document: list[str | Grid] = [f"Naive Bayes{target}: {', '.join(sizes)}. {facts['plan']}"]

    def add(header: list[str], rows: list[list[Any]]) -> None:
        document.extend(limited(header, rows) if rows else [])

    add(
        ["class", "rows", "prior"],
        [[str(c["label"]), c["rows"], f"{c['prior']:.4f}"] for c in facts["classes"]],
    )
    ranked = sorted(facts["columns"], key=lambda column: -column["importance"])
    add(
        ["column", "kind", "importance"],
        [[c["name"], c["kind"], percent(c["importance"])] for c in ranked],
    )
    if terms:
        lines = [(c["term_importance"], c["name"], c["weight"]) for c in facts["columns"]]
        lines += [(p["importance"], p["name"], p["weight"]) for p in facts["pairs"]]
        lines.sort(key=lambda line: -line[0])
        add(["term", "weight", "importance"], [[n, f"{w:.2f}", percent(i)] for i, n, w in lines])
    add(["ignored", "why"], [[entry["name"], entry["reason"]] for entry in facts["ignored"]])
    add(["true", "predicted", "cost"], [list(entry.values()) for entry in facts["costs"]])
    add(
        ["more of", "never lowers the chance of"],
        [list(map(str, own.values())) for own in facts["monotone"]],
    )
    add(["answer", "from a probability of"], [list(entry.values()) for entry in facts["cutoff"]])
    return document


def _descriptions(model: Model, column: Name) -> list[tuple[str | None, Description]]:
    """A column's printable tables, each with its transform. A date has several."""
    schema, found = model.plan.schema, []
    position = position_of(column, schema.columns)
    for family, statistics in zip(model.plan.families, model.tally.statistics):
        for index, source in enumerate(map(schema.source, family.features)):
            if source.column == position and (table := family.describe(statistics, index)):
                found.append((source.transform, table))
    return found


def column_table(model: Model, column: Name) -> dict[str, list[Any]]:
    """A column's statistics by class, as columns of plain values."""
    with model.lock:
        parts, classes = _descriptions(model, column), model.tally.classes
        position = position_of(column, model.plan.schema.columns)
    if not parts:
        why = model.plan.schema.ignored[position]
        raise InputError(f"Column {shown(column)} is ignored ({why}), so it has no table.")
    joined: dict[str, list[Any]] = {}
    for transform, table in parts:
        if table.keys() != parts[0][1].keys():
            continue  # A second estimate of the same column.
        cells = {name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in table.items()}
        cells["class"] = [classes[k] for k in cells["class"]]
        if transform is not None:
            cells = {"of": [transform] * len(cells["class"])} | cells
        for name, values in cells.items():
            joined.setdefault(name, []).extend(
                None if value != value else value for value in values
            )
    return joined
