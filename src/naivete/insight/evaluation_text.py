"""An evaluation's facts, in words and tables."""

from collections.abc import Sequence
from typing import Any

from naivete.errors import counted, listed
from naivete.insight.metrics import Measures
from naivete.insight.text import Document, Grid, count_text, limited
from naivete.model.decisions import Rule

_MOST_IN_MATRIX, _CONFUSIONS = 30, 15
_MEASURES = {
    "accuracy": "accuracy",
    "log_loss": "log-loss",
    "auc": "AUC",
    "average_precision": "average precision",
    "ks": "KS",
    "calibration_error": "calibration error",
    "expected_cost": "expected cost",
}
_SLICE_MEASURES = {
    "rate": "rate",
    "flagged": "flagged",
    "precision": "precision",
    "recall": "recall",
}


def rule_sentence(rule: Rule, classes: Sequence[Any], k: int | None) -> str:
    """How probabilities become answers. `k` is the class of interest."""
    others = "the likeliest class" if rule.costs is None else "the class of least expected cost"
    if k is None or (len(classes) != 2 and rule.cutoff is None):
        return f"The answer is {others}."
    least = rule.boundary(k) if rule.cutoff is None else rule.cutoff.probability
    sentence = (
        f"The cut-off is {100 * least:.3g}%: the answer is {classes[k]} from that probability up"
    )
    if len(classes) > 2:
        return f"{sentence}, and else {others} of the rest."
    if rule.cutoff is None and rule.costs is not None:
        return f"{sentence}, as the costs imply."
    return f"{sentence}."


def baseline_sentence(facts: dict[str, Any]) -> str:
    which = "cheapest fixed answer" if "expected_cost" in facts else "majority class"
    return f"The baseline always answers {facts['baseline']['label']}, the {which}."


def never_predicted_sentence(facts: dict[str, Any]) -> str:
    missed = [own for own in facts["classes"] if own["rows"] and not own["predicted"]]
    if not missed:
        return ""
    largest = max(missed, key=lambda own: own["rows"])
    cutoff = min(largest["rows"] / facts["rows"], 0.25)
    return (
        f"The model never predicts {listed(own['label'] for own in missed)}. To find such rows, "
        f"lower the cut-off: try --cutoff {largest['label']}={cutoff:.2g}."
    )


def evaluation_document(facts: dict[str, Any], measures: Measures) -> Document:
    k, baseline, intervals = measures.class_of_interest, facts["baseline"], facts["intervals"]
    names = dict(_MEASURES)
    if k is not None:
        names["average_precision"] += f" of {measures.classes[k]}"
    scores = [
        [
            name,
            _figure(facts[key]),
            _figure(baseline.get(key)),
            " to ".join(f"{bound:.3f}" for bound in intervals.get(key, ())),
        ]
        for key, name in names.items()
        if facts.get(key) is not None
    ]
    by_class = [
        [str(own["label"]), own["rows"], _figure(own["precision"]), _figure(own["recall"])]
        for own in facts["classes"]
    ]
    rule = rule_sentence(measures.rule, measures.classes, k)
    return [
        f"{facts['method']}, {counted(facts['rows'], 'row')}.",
        f"{rule} {baseline_sentence(facts)}",
        Grid(["", "model", "baseline", "95% interval"], scores),
        *limited(["class", "rows", "precision", "recall"], by_class),
        *filter(None, [never_predicted_sentence(facts)]),
        *_confusions(measures),
        *_lift(facts),
        *_slices(facts),
        *_suspects(facts),
    ]


def _confusions(measures: Measures) -> Document:
    classes = list(map(str, measures.classes))
    if len(classes) > _MOST_IN_MATRIX:
        rows = [[str(t), str(p), n] for t, p, n in measures.commonest_confusions(_CONFUSIONS)]
        return ["Commonest confusions:", Grid(["true", "predicted", "rows"], rows)]
    rows = [[label, *row] for label, row in zip(classes, measures.confusion.tolist())]
    return ["Confusion matrix:", Grid(["true \\ predicted", *classes], rows)]


def _lift(facts: dict[str, Any]) -> Document:
    if not facts["lift"]:
        return []
    rows = [
        [own["decile"], f"{own['rate']:.1%}", f"{own['lift']:.2f}", f"{own['found']:.1%}"]
        for own in facts["lift"]
    ]
    title = f"Lift, from the tenth that is likeliest to be {facts['class_of_interest']}:"
    return [title, Grid(["decile", "rate", "lift", "found so far"], rows)]


def _slices(facts: dict[str, Any]) -> Document:
    if "slices" not in facts:
        return []
    first, title = facts["slices"][0], f"By {facts['by']}"
    names = {key: name for key, name in (_SLICE_MEASURES | _MEASURES).items() if key in first}
    rows = [
        [own["value"], count_text(own["rows"]), *(_figure(own[key], 3) for key in names)]
        for own in facts["slices"]
    ]
    if "rate" in first:
        title += f", for the class {facts['class_of_interest']}"
    return [f"{title}:", Grid([facts["by"], "rows", *names.values()], rows)]


def _suspects(facts: dict[str, Any]) -> Document:
    if "suspects" not in facts:
        return []
    if not (found := facts["suspects"]):
        return ["Every row's label is its likeliest class, so none is suspect."]
    has_files, has_text = len({own.get("file") for own in found}) > 1, "text" in found[0]
    rows = [
        [
            *[own.get("file")] * has_files,
            own.get("place", f"row {own['row']}"),
            f"{own['label']} ({own['probability']:.2%})",
            f"{own['likeliest']} ({own['likeliest_probability']:.0%})",
            *[own.get("text")] * has_text,
        ]
        for own in found
    ]
    headings = [*["file"] * has_files, "place", "label", "likeliest", *["text"] * has_text]
    return ["The labels that the model doubts most:", Grid(headings, rows)]


def _figure(value: float | None, digits: int = 4) -> str:
    return "" if value is None else f"{value:.{digits}f}"
