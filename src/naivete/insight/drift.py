"""Whether new, unlabelled rows are like those that a model learned."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from naivete.data.skipped import UNREADABLE, SkippedCells
from naivete.data.table import Table
from naivete.errors import InputError, counted, listed
from naivete.insight.shifts import Shift, monitor_of
from naivete.insight.text import Document, limited
from naivete.model.model import Model
from naivete.model.online.model import OnlineModel
from naivete.terms.group_lookup import GroupLookup
from naivete.terms.student_t import StudentT

FRAME_COLUMNS = ("column", "psi", "blank", "unseen", "shifted")
_LEAST_TOTAL_WEIGHT = 30  # A smaller sum of fractions is more likely shares than rows.
_FALSE_ALARMS = 0.01  # The chance that any column at all is called shifted, when none is.
_CELLS_AT_ONCE = 2**21


class Drift(NamedTuple):
    n_rows: int
    is_weighted: bool  # Whether the training rows were.
    columns: list[dict[str, Any]]  # With FRAME_COLUMNS, 'blank_in_training' and 'importance'.

    @property
    def ranked(self) -> list[dict[str, Any]]:
        return sorted(self.columns, key=lambda own: (not own["shifted"], -own["psi"]))

    def verdict(self) -> str:
        shifted, rows = [own for own in self.ranked if own["shifted"]], counted(self.n_rows, "row")
        if not shifted:
            return f"In {rows}, no column has shifted by more than chance."
        verdict = (
            f"In {rows}, {len(shifted):,} of {counted(len(self.columns), 'column')} shifted "
            f"by more than chance: {listed(own['column'] for own in shifted)}. That is "
            f"{sum(own['importance'] for own in shifted):.0%} of the model's evidence."
        )
        if self.is_weighted:
            verdict += (
                " The training rows were weighted and these are not, which alone can shift them."
            )
        return verdict

    def document(self) -> Document:
        rows = [
            [
                own["column"],
                "yes" * own["shifted"],
                f"{own['psi']:.3f}",
                *(
                    "" if own[key] is None else f"{own[key]:.1%}"
                    for key in ("blank", "blank_in_training", "unseen", "importance")
                ),
            ]
            for own in self.ranked
        ]
        header = ["column", "shifted", "PSI", "blank", "blank before", "unseen", "importance"]
        return [self.verdict(), *limited(header, rows), KEY]


KEY = (
    "By custom, a PSI under 0.1 is a small change, and one over 0.25 a large one. Unseen cells are "
    "new categories or words, and numbers outside the training range."
)


def _weight_of_a_row(model: Model) -> float:
    """Sample weights may be in any units, and the tests need the number of rows behind them."""
    tuning, class_count = model.plan.tuning, model.tally.class_count
    if isinstance(model, OnlineModel):
        return min(1.0, model.learner.clock.mean_weight)
    if tuning is not None:  # There were at least the rows that tuning saw.
        return min(1.0, (tuning.total_count or tuning.n_rows) / tuning.n_rows)
    is_weighted = (class_count % 1).any() and model.settings.half_life is None
    if is_weighted and class_count.sum() < _LEAST_TOTAL_WEIGHT:
        raise InputError(
            f"The training rows' weights sum to {class_count.sum():.3g}, and a plain model takes "
            "that for their number. To test for drift, train it with weights that average 1."
        )
    return 1.0


def drift_of(model: Model, tables: Iterable[Table]) -> Drift:
    with model.lock:
        plan, class_count = model.plan, model.tally.class_count
        schema, importances = plan.schema, model.importances()
        unit = _weight_of_a_row(model)
        own_terms = (t for t in model.scorer().terms if not isinstance(t, GroupLookup | StudentT))
        # A column may be counted again, at shorter half-lives or with unlabelled rows.
        terms, seen = [], set[int]()
        for term in own_terms:
            if seen.isdisjoint(term.features):
                terms.append(term)
            seen.update(term.features)
        monitors = [monitor_of(term, class_count, unit) for term in terms]
        blanks = {
            single.features[0]: single.blank_share(class_count)
            for term in terms
            for single in term.singles
        }
    n_rows, skipped, step = 0, SkippedCells(), max(1, _CELLS_AT_ONCE // max(schema.n_features, 1))
    for table in tables:
        features, n_rows = schema.bind(table.reporting_to(skipped)), n_rows + table.n_rows
        for start in range(0, table.n_rows, step):
            for monitor in monitors:
                monitor.add(features.slice(start, start + step))
    if not n_rows:
        raise InputError("There are no rows to compare with the training data. Give at least one.")
    # Warn only of unreadable cells, since the result itself shows the blank and unseen ones.
    skipped.found = [own for own in skipped.found if own[1] == UNREADABLE]
    skipped.report(n_rows)
    by_column: dict[int, list[Shift]] = {}
    for shift in (shift for monitor in monitors for shift in monitor.shifts()):
        by_column.setdefault(schema.source(shift.feature).column, []).append(shift)
    least_p_value = _FALSE_ALARMS / max(sum(map(len, by_column.values())), 1)  # Bonferroni's.
    return Drift(
        n_rows,
        model.origin.weight is not None or bool((class_count % 1).any()),
        [
            {
                "column": schema.name_of([column]),
                "psi": max(own.psi for own in shifts),
                "blank": float(shifts[0].blank),
                "unseen": float(max(own.unseen for own in shifts)),
                "shifted": any(own.p_value < least_p_value for own in shifts),
                "blank_in_training": blanks[shifts[0].feature],
                "importance": float(importances[column]),
            }
            for column, shifts in sorted(by_column.items())
        ],
    )
