"""A column's effects, as plain data and as text."""

from typing import Any

import numpy as np

from naivete.data.names import position_of
from naivete.data.table import Name
from naivete.insight.effects import Effects, effects_of, telling_words
from naivete.insight.text import MOST_LINES, Document, Grid, count_text, limited, signed
from naivete.model.model import Model
from naivete.terms.bag_of_words import BagOfWords

_WIDEST = 4  # Classes that each get columns of their own.
_LEADING_CLASSES = 3
_WORDS, _WORDS_A_CLASS = 32, 8


def effect_columns(model: Model, column: Name) -> dict[str, list[Any]]:
    """One line for each bin and class, as columns of plain values."""
    classes, found = model.tally.classes, dict[str, list[Any]]()
    tables = effects_of(model, column, MOST_LINES)
    for table in tables:
        cells = {
            "bin": [name for name in table.names for _ in classes],
            "class": list(classes) * len(table.names),
            "count": table.counts.ravel().tolist(),
            "rate": table.rates.ravel().tolist(),
            "effect": table.toward(model.tally.class_count).ravel().tolist(),
            "estimated": [table.is_estimated] * table.counts.size,
        }
        cells = {"of": [table.title] * len(cells["bin"])} | cells if len(tables) > 1 else cells
        for name, values in cells.items():
            found.setdefault(name, []).extend(None if v != v else v for v in values)
    return found


def effect_document(model: Model, column: Name) -> Document:
    schema = model.plan.schema
    is_text = schema.kinds[position := position_of(column, schema.columns)] == "text"
    if is_text and len(model.tally.classes) > _WIDEST:
        rows = [
            [str(label), ", ".join(own)] for label, own in words_by_class(model, position).items()
        ]
        return [f"{column}:", *limited(["class", "telling words"], rows)]
    document: list[str | Grid] = []
    for table in effects_of(model, column, _WORDS if is_text else MOST_LINES):
        start = "" if is_text else ", from a typical row"
        document += [
            f"{table.title}: an effect is what it adds to a class's log-odds{start}. {table.note}",
            _grid(model, table, "word" if is_text else "value"),
        ]
    return document


def words_by_class(model: Model, feature: int) -> dict[Any, list[str]]:
    with model.lock:
        term = model.own_term(feature)
        assert isinstance(term, BagOfWords)
        common, classes = term.common_words(), model.tally.classes
    by_class = telling_words(common, _WORDS_A_CLASS)
    return {label: [common.words[at] for at in own] for label, own in zip(classes, by_class)}


def _grid(model: Model, table: Effects, heading: str) -> Grid:
    classes, rates = model.tally.classes, np.nan_to_num(table.rates)
    effects = table.toward(model.tally.class_count)
    header = [heading, table.unit]
    lines = [[name, count_text(n)] for name, n in zip(table.names, table.counts.sum(axis=1))]
    if len(classes) <= _WIDEST:
        shown = [model.class_of_interest()] if len(classes) == 2 else range(len(classes))
        header += [f"rate of {classes[k]}" for k in shown]
        header += [f"effect on {classes[k]}" for k in shown]
        for line, own_rates, own in zip(lines, rates, effects):
            line += [*(f"{own_rates[k]:.1%}" for k in shown), *(signed(own[k]) for k in shown)]
        return Grid(header, lines)
    for line, own_rates, own in zip(lines, rates, effects):
        commonest = np.argsort(-own_rates, kind="stable")[:_LEADING_CLASSES]
        line.append(
            ", ".join(f"{classes[k]} {own_rates[k]:.0%}" for k in commonest if own_rates[k])
        )
        line += [f"{classes[k]} {own[k]:+.2f}" for k in (own.argmax(), own.argmin())]
    return Grid([*header, "commonest classes", "most for", "most against"], lines)
