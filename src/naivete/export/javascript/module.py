"""Describe a model as JSON, and join it to the JavaScript that reads it."""

import json
import math
import sys
import unicodedata
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from naivete.data import tokens
from naivete.data.categories import LONGEST_ABBREVIATION
from naivete.data.schema import Schema
from naivete.data.values import FLAGS, NO_NUMBER
from naivete.errors import InputError, listed
from naivete.export.javascript.terms import as_json_value, terms_of
from naivete.insight.case import WHOLE_BELOW, WHOLE_FROM
from naivete.insight.reasons import RANKING_STEPS
from naivete.kernels import shares, tolerances, units
from naivete.kernels.tokens import LONGEST_WORD, SEPARATOR, UNKNOWN
from naivete.model.formula import NEVER
from naivete.model.model import Model
from naivete.model.tuning import weights_of
from naivete.terms.imputation import CONVERGED

_PARTS = ("cells.js", "words.js", "terms.js", "measurements.js", "predict.js")
_HEADING = """\
// A Naive Bayes model, exported by naivete. It needs nothing else.
//
//   import { predict } from "./model.mjs";
//   const { prediction, probabilities, reasons } = predict({ column: value, ... });
//
// null is a blank cell, and a column that is left out is not asked.
"""
_LAST_CASED = 0x1FFFF  # No later character has a case.
_LIMITS = {
    "never": NEVER,
    "noEvidence": tolerances.NO_EVIDENCE,
    "rounding": tolerances.ROUNDING,
    "drift": tolerances.DRIFT,
    "largest": tolerances.LARGEST,
    "converged": CONVERGED,
    "rankingSteps": RANKING_STEPS,
    "wholeFrom": WHOLE_FROM,
    "wholeBelow": WHOLE_BELOW,
    "longestWord": LONGEST_WORD,
    "openingWords": units.OPENING_WORDS,
    "placedWords": units.PLACED_WORDS,
    "runOfLetters": units.RUN_OF_LETTERS,
    "longestAbbreviation": LONGEST_ABBREVIATION,
    "slope": shares.SLOPE,
    "flattening": shares.FLATTENING,
    "spoiling": shares.SPOILING,
}


def module_of(model: Model) -> str:
    """It is ASCII, and its data has no '<', so it may stand inside a page's script element."""
    with model.lock:
        data = json.dumps(_described(model), separators=(",", ":"), allow_nan=False)
    data, folder = data.replace("<", "\\u003c"), files(__package__)
    code = (folder.joinpath(name).read_text("ascii") for name in _PARTS)
    return "\n".join([_HEADING, f"const MODEL = {data};\n", *code])


def _described(model: Model) -> dict[str, Any]:
    scorer, schema = model.scorer(), model.plan.schema
    classes, rule = list(map(as_json_value, scorer.classes)), scorer.rule
    if len({json.dumps(label).strip('"') for label in classes}) < len(classes):
        raise InputError(f"JavaScript cannot tell the labels {listed(classes)} apart. Rename one.")
    return {
        "classes": classes,
        "logPrior": np.maximum(scorer.log_prior, NEVER).tolist(),
        "offset": None if scorer.offset is None else scorer.offset.values.tolist(),
        "costs": None if rule.costs is None else rule.costs.tolist(),
        "cutoff": rule.cutoff and rule.cutoff._asdict(),
        "columns": [_column(schema, column) for column in range(len(schema.columns))],
        "passedOver": list(map(str, model.origin.passed_over)),
        "features": list(map(schema.source, range(schema.n_features))),
        "marks": {
            "texts": schema.marks.texts,
            "numbers": list(filter(math.isfinite, schema.marks.numbers)),
        },
        "noNumber": sorted(NO_NUMBER),
        "flags": list(FLAGS.items()),
        "tuning": _tuning(model),
        "terms": terms_of(model),
        "limits": _LIMITS,
        "foldedCase": _folded_case(),
        "roles": _roles() if "text" in schema.kinds else None,
        "letteredSigns": tokens.LETTERED_SIGNS.pattern,
    }


def _column(schema: Schema, column: int) -> dict[str, Any]:
    """A column without a name also answers to its number, and a lone text to 'text'."""
    names = [schema.heading(column), str(schema.columns[column])]
    names = [str(schema.name_of([column])), *names] if schema.is_lone_text else names
    return {"names": names, "kind": schema.kinds[column], "isUsed": column in schema.used}


def _tuning(model: Model) -> dict[str, Any] | None:
    """What `Tuning.for_question` needs."""
    if (tuning := model.plan.tuning) is None:
        return None
    families = model.plan.families
    estimates = [(family, features) for family in families for features in family.estimates]
    return {
        "weights": weights_of(families).tolist(),
        "solo": tuning.solo_weights.tolist(),
        "needs": [list(features) if family.reads_blanks else [] for family, features in estimates],
        "best": [[best, estimates[best][1][0]] for best in tuning.best_estimates.tolist()],
        "correlation": tuning.correlation.round(12).tolist(),
        "shares": tuning.feature_shares.tolist(),
        "optional": tuning.optional,
        "trustPower": tuning.trust_power,
    }


@cache
def _folded_case() -> list[tuple[str, str]]:
    """JavaScript has no case folding, so these are the characters that lower case gets wrong."""
    characters = map(chr, range(_LAST_CASED + 1))
    return [(own, own.casefold()) for own in characters if own.casefold() != own.lower()]


@cache
def _roles() -> dict[str, list[int]]:
    """Runs of code points, so that words are split by Python's Unicode and not the browser's."""

    def role(character: str) -> int:
        own = tokens.role_of(character)
        return UNKNOWN if own == SEPARATOR and unicodedata.category(character) == "Cn" else own

    roles = np.fromiter(map(role, map(chr, range(sys.maxunicode + 1))), np.int64)
    starts = np.flatnonzero(np.diff(roles, prepend=-1))
    return {"starts": starts.tolist(), "roles": roles[starts].tolist()}
