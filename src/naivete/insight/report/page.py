"""Gather the report's facts and pictures, and fill its template."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure

from naivete.errors import counted
from naivete.insight import drift as drifting
from naivete.insight.effect_tables import words_by_class
from naivete.insight.evaluation import Evaluation
from naivete.insight.evaluation_text import (
    baseline_sentence,
    never_predicted_sentence,
    rule_sentence,
)
from naivete.insight.metrics import Measures
from naivete.insight.plots import columns, quality, style
from naivete.insight.report.form import fields_of
from naivete.insight.summary import summarise
from naivete.insight.text import count_text, percent
from naivete.model.model import Model

_LEADING_COLUMNS, _LEAST_IMPORTANCE = 12, 0.01  # Each of these gets a plot.
_MOST_CLASSES, _CONFUSIONS, _DRIFTING, _STEADY = 200, 12, 20, 4  # Lines of those tables.
_CLASSES_IN_MATRIX, _CLASSES_WITH_WORD_PLOT = 30, 8  # With more, tables say it better.
_CUTOFFS = (0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
_CONFIDENCES = (0.0, 0.5, 0.7, 0.9, 0.99)
_LOOK = {
    "svg.fonttype": "none",
    "svg.hashsalt": "naivete",
    "font.size": 11,
    "axes.edgecolor": "#B5BCC5",
    "xtick.color": "#4A5562",
    "ytick.color": "#4A5562",
}


def report(
    model: Model, module: str, evaluation: Evaluation | None, drift: drifting.Drift | None
) -> str:
    """`module` is the model as JavaScript."""
    summary, schema, classes = summarise(model).facts, model.plan.schema, model.tally.classes
    ranked = sorted(summary["columns"], key=lambda column: -column["importance"])
    leading = [
        own
        for rank, own in enumerate(ranked[:_LEADING_COLUMNS])
        if own["importance"] >= _LEAST_IMPORTANCE
        or (own["importance"] and rank < _LEADING_COLUMNS // 2)
    ]
    texts = [schema.positions[own["name"]] for own in ranked if own["kind"] == "text"]
    words = words_by_class(model, texts[0]) if texts else {}
    if evaluation is None:
        rule = rule_sentence(model.scorer().rule, classes, model.class_of_interest())
    else:
        measures = evaluation.measures
        rule = rule_sentence(measures.rule, measures.classes, measures.class_of_interest)
    folder = files(__package__)
    templates = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    templates.filters |= {"percent": percent, "count": count_text, "counted": counted}
    return templates.from_string(folder.joinpath("page.html").read_text("utf-8")).render(
        summary=summary,
        rule=rule,
        quality=evaluation and _quality(evaluation),
        classes=_class_lines(summary, evaluation, words) if words or len(classes) > 2 else [],
        has_words=bool(words),
        drift=drift and _drift(drift),
        leading=[
            own | {"image": _column_image(model, own["name"])}
            for own in leading
            if own["kind"] != "text" or len(classes) <= _CLASSES_WITH_WORD_PLOT
        ],
        drivers=leading,
        fields=fields_of(model),
        labels=list(map(str, classes)),
        style=folder.joinpath("page.css").read_text("utf-8"),
        module=module,
        script=folder.joinpath("form.js").read_text("utf-8"),
    )


def _quality(evaluation: Evaluation) -> dict[str, Any]:
    measures, facts = evaluation.measures, evaluation.facts
    n_classes = len(measures.classes)
    plots = [quality.roc, quality.calibration, quality.cutoffs]
    images = {
        plot.__name__: _image(partial(plot, measures), 4.2 if plot is quality.roc else 3.7)
        for plot in plots
    }
    if n_classes <= _CLASSES_IN_MATRIX:
        images["confusion"] = _image(
            partial(quality.confusion, measures), 4.2 if n_classes <= 12 else 4.8
        )
    return facts | {
        "images": images,
        "thresholds": _thresholds(measures),
        "confusions": measures.commonest_confusions(_CONFUSIONS) if n_classes > 2 else [],
        "baseline_sentence": baseline_sentence(facts),
        "never_predicted": never_predicted_sentence(facts),
    }


def _drift(drift: drifting.Drift) -> dict[str, Any]:
    n_shifted = sum(own["shifted"] for own in drift.columns)
    return {
        "verdict": drift.verdict(),
        "key": drifting.KEY,
        "columns": drift.ranked[: min(n_shifted + _STEADY, _DRIFTING)],
        "n_columns": len(drift.columns),
    }


def _thresholds(measures: Measures) -> list[dict[str, Any]]:
    """Cut-offs for the class of interest, or without one, least confidences."""
    k = measures.class_of_interest
    in_use = 0.0 if k is None else measures.rule.boundary(k)
    points = np.union1d(
        _CONFIDENCES if k is None else [p for p in _CUTOFFS if abs(p - in_use) > 0.001], in_use
    )
    found = measures.at_confidences(points) if k is None else measures.at_cutoffs(k, points)
    return [
        {"point": point, "is_in_use": point == in_use}
        | {name: own[at] for name, own in found._asdict().items()}
        for at, point in enumerate(points)
        if found.share[at] or point == in_use
    ]


def _class_lines(
    summary: dict[str, Any], evaluation: Evaluation | None, words: dict[Any, list[str]]
) -> list[dict[str, Any]]:
    """Where they were measured, the hardest come first."""
    lines = summary["classes"] if evaluation is None else evaluation.facts["classes"]
    lines = sorted(lines, key=lambda own: 2 if own.get("recall") is None else own["recall"])
    return [own | {"words": words.get(own["label"], [])} for own in lines[:_MOST_CLASSES]]


def _column_image(model: Model, name: Any) -> str:
    effects = columns.leading_effects(model, name)
    return _image(
        lambda ax: columns.draw(model, effects, style.axes(ax)), columns.height_of(model, effects)
    )


def _image(draw: Callable[[Any], Any], height: float) -> str:
    """As an image, a plot's text is inert whatever it says."""
    with rc_context(_LOOK), warnings.catch_warnings():
        # The browser has the fonts.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")
        figure, svg = Figure((5.1, height), layout="constrained"), io.BytesIO()
        draw(figure.add_subplot())
        figure.savefig(
            svg, format="svg", transparent=True, metadata={"Date": None, "Creator": None}, dpi=150
        )
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
