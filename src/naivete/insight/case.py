"""One row's case, in words."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.categories import Categories
from naivete.data.table import Name, Table
from naivete.data.values import filled, plain
from naivete.insight.text import Document, Grid, cell_text, percent
from naivete.kernels.slots import FIRST_SLOT
from naivete.model.decisions import logged
from naivete.model.model import Model
from naivete.terms.lookup import Lookup

_BAR, _MOST_REASONS, _MOST_WORDS = 12, 15, 8


class Reason(NamedTuple):
    text: str
    margin: float  # The log of the factor by which it favours the prediction over the rival.
    words: Sequence["Reason"] = ()


class Case(NamedTuple):
    classes: Sequence[Any]
    probabilities: ndarray
    chosen: int
    rival: int
    start: float  # The prior's margin.
    reasons: Sequence[Reason]

    def strongest(self, most: int) -> list[Reason]:
        """The prior, and then the reasons, with the weakest summed up as one."""
        rest = self.reasons[most:]
        others = Reason(f"{len(rest)} others", sum(reason.margin for reason in rest))
        return [Reason("prior", self.start), *self.reasons[:most], *([others] if rest else [])]


def with_values(name: Name, columns: Sequence[int], table: Table, rows: ndarray) -> list[str]:
    """A term with its values in those rows, such as 'colour = red'."""
    if not 0 < len(columns) <= 3:
        return [str(name)] * len(rows)
    parts = []
    for column in columns:
        codes, values = table.column(column).take(rows).coded()
        texts = ["blank" if filled(v) is None else cell_text(v) for v in [*values, None]]
        parts.append(np.array([f"{table.names[column]} = {t}" for t in texts], object)[codes])
    return list(map(", ".join, zip(*parts)))


def case_text(case: Case, lead: str = "") -> Document:
    chosen, rival = (str(case.classes[k]) for k in (case.chosen, case.rival))
    verdict = f"{lead}{chosen}, at {percent(case.probabilities[case.chosen])}"
    if case.chosen == case.rival:
        return [f"{verdict}: it is the only class."]
    reasons = case.strongest(_MOST_REASONS)
    lines = [
        line
        for reason in reasons
        for line in (reason, *(w._replace(text=f"  {w.text}") for w in reason.words[:_MOST_WORDS]))
    ]
    longest = max((abs(line.margin) for line in lines if math.isfinite(line.margin)), default=0)

    def bar(margin: float) -> str:
        return "█" * math.ceil(_BAR * min(1, margin / (longest or 1)) - 0.25) if margin > 0 else ""

    rows = [[text, f"{m:+.2f}", bar(-m).rjust(_BAR), bar(m)] for text, m, _ in lines]
    costly = case.probabilities[case.rival] > case.probabilities[case.chosen]
    return [
        f"{verdict}, against {rival} at {percent(case.probabilities[case.rival])}."
        + " The costs decide." * int(costly),
        Grid(["evidence", "log-odds", f"for {rival}".rjust(_BAR), f"for {chosen}"], rows),
    ]


def worked_product(
    model: Model,
    groups: Sequence[tuple[int, ...]],
    evidence: ndarray,
    row: Table,
    posterior: ndarray,
) -> Document:
    """Prior times likelihoods, as a teacher would set it out."""
    plan, tally, logs = model.plan, model.tally, logged(model.prior())
    lookups = {tuple(term.features): term for term in model.terms() if isinstance(term, Lookup)}
    prior = _fractions(tally.class_count, np.full(len(logs), tally.class_count.sum()))
    lines = [["prior", *(prior if model.settings.priors is None else map(_power, logs))]]
    for columns, own in zip(groups, evidence):
        value, term = filled(plain(row.column(columns[0]).cells()[0])), lookups.get(columns)
        (cell,) = with_values(plan.schema.name_of(columns), columns, row, np.array([0]))
        name = f"× P({cell} | class)"
        if term is not None and isinstance(categories := term.axes[0], Categories):
            if (slot := categories.slot_of(value)) >= FIRST_SLOT:
                by_slot = term.counts_by_slot
                counts, totals = by_slot[slot], by_slot[FIRST_SLOT:].sum(axis=0)
                lines.append([name, *_fractions(counts, totals)])
                logs = logs + np.where((counts > 0) | (totals == 0), own, -np.inf)
        elif own.any():
            lines.append([name, *map(_power, own)])
            logs = logs + own
    lines += [["= joint", *map(_power, logs)], ["posterior", *(f"{p:.6g}" for p in posterior)]]
    return [Grid(["worked out", *map(str, tally.classes)], lines)]


def _fractions(counts: ndarray, totals: ndarray) -> list[str]:
    return [f"{count:.10g}/{total:.10g}" for count, total in zip(counts, totals)]


def _power(log: float) -> str:
    """Also where a float would round to 0."""
    if -700 < log < 700 or not math.isfinite(log):
        return f"{math.exp(log):.6g}"
    exponent, fraction = divmod(log / math.log(10), 1)
    return f"{10**fraction:.6g}e{exponent:.0f}"
