"""Turn the contents of an older model file into those of the next format.

A step may rely on nothing that can change: it writes out the constants that its format implied.
"""

import json
from collections.abc import Callable
from typing import Any

State = dict[str, Any]


def from_format_1(state: State) -> State:
    """Format 2 has a schema, and its families carry their constants."""
    plan, origin = state["plan"], dict(state["origin"])
    styles = dict(origin.pop("habits"))
    blank_marks = tuple(json.loads(styles.pop("--missing", "[]")))
    blocks = [
        _BLOCKS_OF_FORMAT_1.get(name, _unchanged)(name, dict(fields), statistics)
        for (name, fields), statistics in zip(plan["blocks"], state["stats"], strict=True)
    ]
    return {
        "settings": state["settings"],
        "origin": origin | {"styles": styles, "storage": {}, "is_from_text": False},
        "plan": {
            "schema": {
                "columns": plan["columns"],
                "kinds": plan["kinds"],
                "ignored": plan["reasons"],
                "blank_marks": blank_marks,
                "growing": plan["growing"],
            },
            "families": [[name, fields] for name, fields, _ in blocks],
            "smoothing": {"alpha": plan["alpha"], "ddof": plan["ddof"]},
            "tuning": plan["tuning"] and _tuning(plan["tuning"]),
            "why_plain": plan["why_plain"],
            "monotone_classes": (),
        },
        "classes": state["classes"],
        "class_count": state["weights"],
        "statistics": [statistics for _, _, statistics in blocks],
        "unpruned_rows": 0,
    }


_Block = tuple[str, State, Any]  # A family's name, its fields and its statistics.


def _tuning(tuning: State) -> State:
    return {
        "n_rows": tuning["rows"],
        "offsets": tuning["offsets"],
        "feature_shares": tuning["shares"],
        "solo_weights": tuning["solo"],
        "best_estimates": tuning["leads"],
        "correlation": tuning["overlap"],
        "trust_power": 4.0,
        "total_count": None,
        "optional": (),
        "unlabelled_rows": 0,
        "guessed_count": 0.0,
    }


def _unchanged(name: str, fields: State, statistics: Any) -> _Block:
    return name, fields, statistics


def _gaussian(name: str, fields: State, statistics: Any) -> _Block:
    fields |= {"var_smoothing": fields.pop("floor"), "low": None, "high": None}
    return name, fields, statistics


def _categories(name: str, fields: State, statistics: Any) -> _Block:
    statistics = {"counts": statistics["counts"], "categories": statistics["levels"]}
    return "category_lift" if name == "shrunk" else name, fields, statistics


def _histogram(name: str, fields: State, statistics: Any) -> _Block:
    n_classes, n_features, n_slots = statistics.shape
    fields |= {"bandwidths": (1.0, 8.0), "full_bins": 48, "extents": (), "directions": ()}
    return name, fields, statistics.reshape(n_classes, n_features * n_slots)


def _pair(name: str, fields: State, statistics: Any) -> _Block:
    fields["has_blank"] = fields.pop("blanks")
    return "interaction", fields, statistics


def _joint(name: str, fields: State, statistics: Any) -> _Block:
    fields |= {
        "degrees_of_freedom": 8.0,
        "shrinkage": ((1e12, 1.0), (1.0, 1.0), (0.1, 0.001)),
        "marginal_shrinkage": (1.0, 1.0),
        "total_variance_share": 1e-3,
        "least_variance": 1e-5,
        "least_ridge": 1e-4,
        "imputed_share": 0.0,
        "imputation_steps": 0,
        "reach": 1e200,  # Every value was clipped, however far out.
    }
    return "covariance", fields, statistics


def _words(name: str, fields: State, statistics: Any) -> _Block:
    fields["units"] = ("words", "pairs")[: fields.pop("runs")]
    fields |= {"punctuation": False, "counts_unknown": False}
    if fields["weights"] is None:
        fields |= {"binary": False, "forms": (("multinomial", 1.0),), "length_power": 0.0}
    else:
        forms = (("multinomial", 0.03), ("multinomial", 0.5), ("complement", 1.0))
        fields |= {"binary": True, "forms": forms, "length_power": 0.5}
    keys = ("letters", "word_starts", "entry_starts", "classes", "counts")
    return "text", fields, [dict(zip(keys, table, strict=True)) for table in statistics]


_BLOCKS_OF_FORMAT_1 = {
    "gaussian": _gaussian,
    "categorical": _categories,
    "shrunk": _categories,
    "histogram": _histogram,
    "pair": _pair,
    "joint": _joint,
    "words": _words,
}
MIGRATIONS: dict[int, Callable[[State], State]] = {1: from_format_1}  # By the format they read.
