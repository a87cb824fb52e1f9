"""The exact reasons for each prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.table import Name, Table
from naivete.kernels.softmax import NO_EVIDENCE
from naivete.model.model import Model
from naivete.model.scorer import Scorer


@dataclass(repr=False, eq=False)
class Explanation:
    """softmax(prior + evidence.sum(axis=1)) is predict_proba."""

    terms: list[Name]
    classes: Sequence[Any]
    prior: ndarray  # Natural logs, by class.
    evidence: ndarray  # Natural logs, rows x terms x classes.


def explanation_of(model: Model, scorer: Scorer, table: Table) -> Explanation:
    plan = model.plan
    owners = [plan.columns_of(features) for block in plan.blocks for features in block.members]
    groups = sorted(set(owners), key=lambda columns: (len(columns) > 1, columns))
    places = {columns: place for place, columns in enumerate(groups)}
    evidence = np.zeros((len(groups), table.n_rows, len(scorer.classes)))
    if table.n_rows:
        for columns, scores in zip(owners, scorer.by_term(table), strict=True):
            evidence[places[columns]] += scores
    names = [plan.name_of(columns) for columns in groups]
    if scorer.offset is not None:
        names.append("(offset)")
        informed = abs(evidence.sum(axis=0)).sum(axis=1) > NO_EVIDENCE
        evidence = np.r_[evidence, [np.outer(informed, scorer.offset)]]
    return Explanation(names, scorer.classes, scorer.log_prior, evidence.transpose(1, 0, 2))
