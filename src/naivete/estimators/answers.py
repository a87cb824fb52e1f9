"""The forms that NaiveBayes answers in. They are functions, so that workers can be sent them."""

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Table
from naivete.model.model import Model
from naivete.model.plan import Plan
from naivete.model.scorer import Scorer


def hits(model: Model, table: Table, labels: Labels) -> ndarray:
    """The weight of the rows that the model gets right, and of all that have a label."""
    classes, decided = model.answer(table, lambda s, rows: (s.classes, s.decisions(rows)))
    right = labels.among(tuple(classes)).codes == decided
    return np.array([labels.row_weights() @ right, labels.class_count().sum()])


def joint(plan: Plan, scorer: Scorer, rows: Table) -> ndarray:
    joint = scorer.joint(rows)
    joint += plan.schema.log_jacobian(rows)
    return joint


def labels(scorer: Scorer, rows: Table) -> ndarray:
    return scorer.labels.take(scorer.decisions(rows))
