"""Gather the report's facts and pictures, and fill its template."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure

from naivete.insight.evaluation import Evaluation
from naivete.insight.metrics import Measures
from naivete.insight.plots import quality, terms
from naivete.insight.report.form import form_of
from naivete.insight.summary import summarise
from naivete.insight.text import percent
from naivete.model.formula import Formula
from naivete.model.model import Model

_DRIVERS, _COLUMN_PLOTS, _PAIR_PLOTS = 12, 6, 2
_LOOK = {
    "svg.fonttype": "none",
    "svg.hashsalt": "naivete",
    "font.size": 11,
    "axes.edgecolor": "#B5BCC5",
    "xtick.color": "#4A5562",
    "ytick.color": "#4A5562",
}


def report(model: Model, evaluation: Evaluation | None) -> str:
    summary, leading = summarise(model).facts, terms.leading_terms(model)
    drivers = sorted(summary["columns"] + summary["pairs"], key=lambda term: -term["importance"])
    singles = [term for c, term in leading.items() if len(c) == 1 and term.weight][:_COLUMN_PLOTS]
    pairs = [term for term in leading.values() if len(term.features) == 2][:_PAIR_PLOTS]
    folder = files(__package__)
    templates = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    templates.filters |= {"percent": percent, "count": "{:,.0f}".format}
    return templates.from_string(folder.joinpath("page.html").read_text("utf-8")).render(
        summary=summary,
        quality=evaluation and _quality(evaluation),
        drivers=[term for term in drivers[:_DRIVERS] if term["importance"]],
        pictures=[
            {
                "name": model.plan.schema.name_of(model.plan.schema.columns_of(term.features)),
                "image": _image(partial(terms.draw, model, term), terms.height_for(model) + 0.3),
            }
            for term in singles + pairs
        ],
        texts=[column["name"] for column in summary["columns"] if column["kind"] == "text"],
        **form_of(Formula.of(model), leading, model.tally.class_count),
        style=folder.joinpath("page.css").read_text("utf-8"),
        script=folder.joinpath("form.js").read_text("utf-8"),
    )


def _quality(evaluation: Evaluation) -> dict[str, Any]:
    measures = evaluation.measures
    plots = (quality.confusion, quality.roc, quality.calibration, quality.cutoffs)
    height = 3.7 if len(measures.classes) <= 12 else 4.8
    images = {plot.__name__: _image(partial(plot, measures), height) for plot in plots}
    return evaluation.facts | {"images": images, "cutoffs": _cutoffs(measures)}


def _cutoffs(measures: Measures) -> dict[str, Any]:
    if len(measures.classes) != 2:
        some = [
            row for at, row in enumerate(zip(*measures.coverage())) if at in (0, 50, 70, 90, 99)
        ]
        return {"label": None, "rows": [row for row in some if row[1]]}
    rare, points, costs = measures.cutoffs()
    truth, weights, probabilities = measures.scores()
    best, rows = int(costs.argmin()), list[Any]()
    for at in sorted({10, 30, 50, 70, best}):
        flagged = weights * (probabilities[:, rare] >= points[at])
        found = flagged @ (truth == rare) / (weights @ (truth == rare) or 1)
        rows.append((points[at], flagged.sum() / weights.sum(), found, costs[at], at == best))
    return {"label": str(measures.classes[rare]), "rows": rows, "best": points[best]}


def _image(draw: Callable[[Any], Any], height: float) -> str:
    """As an image, a plot's text is inert whatever it says."""
    with rc_context(_LOOK), warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Glyph|Matplotlib currently"
        )  # The browser has the fonts.
        figure, svg = Figure((4.9, height), layout="constrained"), io.BytesIO()
        draw(figure.add_subplot())
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None}, dpi=150)
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
