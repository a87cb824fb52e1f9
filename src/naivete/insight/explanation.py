"""The exact reasons for each prediction."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.table import Name, Table
from naivete.errors import InputError, counted
from naivete.insight.case import Case, Reason, case_text, with_values, worked_product
from naivete.insight.plots import plots
from naivete.insight.text import Document, Shown
from naivete.kernels.softmax import softmax
from naivete.kernels.tolerances import NO_EVIDENCE
from naivete.model.model import Model
from naivete.model.scorer import Scorer
from naivete.terms.bag_of_words import BagOfWords

OFFSET = "(offset)"
MOST_NUMBERS = 500_000_000  # Rows x terms x classes: 4 GB.
_SHOWN_ROWS = 3
_WORKED_TERMS, _WORKED_CLASSES = 30, 10  # A larger worked product does not fit a screen.
_WORDS_A_REASON = 3


@dataclass(repr=False, eq=False)
class Explanation:
    """softmax(prior + evidence.sum(axis=1)) is predict_proba.

    Printed, it shows the case of each of its first rows.
    """

    terms: list[Name]
    classes: Sequence[Any]
    prior: ndarray  # Natural logs, by class.
    evidence: ndarray  # Natural logs, rows x terms x classes.
    _columns: list[tuple[int, ...]]  # Behind each term.
    _table: Table
    _costs: ndarray | None
    _words: dict[tuple[int, int], dict[str, ndarray]] = field(default_factory=dict)  # By row, term.
    _worked: list[Document] = field(default_factory=list)  # By row.

    def contests(self, rows: slice = slice(None)) -> tuple[ndarray, ndarray, ndarray]:
        """Each row's probabilities, its predicted class, and the likeliest other class."""
        probabilities = np.ascontiguousarray(self.evidence[rows].sum(axis=1))
        scores = probabilities + self.prior
        softmax(probabilities, self.prior, False)
        chosen = (scores if self._costs is None else -probabilities @ self._costs).argmax(axis=1)
        scores = np.maximum(scores, -1e300)
        scores[np.arange(len(chosen)), chosen] = -np.inf
        return probabilities, chosen, scores.argmax(axis=1)

    def case(self, row: int = 0) -> Case:
        """One row's prediction against its nearest rival, strongest evidence first."""
        if not -(n_rows := len(self.evidence)) <= row < n_rows:
            raise InputError(f"There is no row {row}. The rows run from 0 to {n_rows - 1:,}.")
        row %= n_rows
        (probabilities,), (chosen,), (rival,) = self.contests(slice(row, row + 1))
        margins, cells = margin(self.evidence[row], chosen, rival), self._table.slice(row, row + 1)
        reasons = []
        for term in np.argsort(-abs(margins), kind="stable")[: np.count_nonzero(margins)].tolist():
            words = self._words.get((row, term), {})
            parts = [Reason(word, float(margin(own, chosen, rival))) for word, own in words.items()]
            (text,) = with_values(self.terms[term], self._columns[term], cells, np.array([0]))
            reasons.append(Reason(text, margins[term], sorted(parts, key=lambda p: -abs(p.margin))))
        start = float(margin(self.prior, chosen, rival))
        return Case(self.classes, probabilities, chosen, rival, start, reasons)

    def reasons(self, most: int) -> list[list[str | None]]:
        """For each rank, each row's reason for its prediction; None once it has no more."""
        _, chosen, rival = self.contests()
        rows = np.arange(len(chosen))
        margins = _difference(self.evidence[rows, :, chosen], self.evidence[rows, :, rival])
        margins[:, [not columns for columns in self._columns]] = 0
        found = np.full((most, len(rows)), None, object)
        for texts in found[: len(self.terms)]:
            best = np.where(margins.max(axis=1) > NO_EVIDENCE, margins.argmax(axis=1), -1)
            for term in set(best.tolist()) - {-1}:
                own = np.flatnonzero(best == term)
                texts[own] = with_values(self.terms[term], self._columns[term], self._table, own)
                if (0, term) in self._words:
                    for row in own.tolist():
                        texts[row] = self._leading_words(row, term, chosen[row], rival[row])
            margins[rows, best] = 0
        return found.tolist()

    def _leading_words(self, row: int, term: int, chosen: int, rival: int) -> str:
        leads = {word: own[chosen] - own[rival] for word, own in self._words[row, term].items()}
        ranked = sorted((word for word in leads if leads[word] > 0), key=leads.__getitem__)[::-1]
        return f"{self.terms[term]}: {', '.join(ranked[:_WORDS_A_REASON])}"

    def plot(self, row: int = 0, ax: Any = None) -> Any:
        """A waterfall from the prior to that row's odds. Takes and returns matplotlib axes."""
        return plots("reasons").waterfall(self.case(row), ax)

    def text(self) -> Shown:
        n_rows, document = len(self.evidence), list[Any]()
        for row in range(min(n_rows, _SHOWN_ROWS)):
            document += case_text(self.case(row), f"Row {row + 1}: " if n_rows > 1 else "")
            document += self._worked[row] if self._worked else []
        more = [f"... and {counted(n_rows - _SHOWN_ROWS, 'more row')}."] * (n_rows > _SHOWN_ROWS)
        return Shown(document + more)

    def __repr__(self) -> str:
        return str(self.text())

    def _repr_html_(self) -> str:
        return self.text()._repr_html_()


def margin(evidence: ndarray, chosen: int, rival: int) -> ndarray:
    return _difference(evidence[..., chosen], evidence[..., rival])


def _difference(first: ndarray, second: ndarray) -> ndarray:
    with np.errstate(invalid="ignore"):  # A term may rule both classes out.
        return np.where(first == second, 0.0, first - second)


def explanation_of(
    model: Model, scorer: Scorer, table: Table, detailed: int = _SHOWN_ROWS
) -> Explanation:
    """The first `detailed` rows also get their texts' evidence word by word."""
    plan, n_rows, n_classes = model.plan, table.n_rows, len(scorer.classes)
    members = [plan.schema.columns_of(own) for term in scorer.terms for own in term.members]
    groups = sorted(set(members), key=lambda columns: (len(columns), columns))
    if scorer.offset is not None:
        groups.append(())
    if len(groups) * n_rows * n_classes > MOST_NUMBERS:
        raise InputError(
            f"Explaining {counted(n_rows, 'row')} by {counted(len(groups), 'term')} takes over "
            f"{MOST_NUMBERS:,} numbers, the limit. Explain fewer rows at a time."
        )
    places = {columns: place for place, columns in enumerate(groups)}
    evidence = np.zeros((len(groups), n_rows, n_classes))
    if n_rows:
        for columns, scores in zip(members, scorer.scores_by_member(table)):
            evidence[places[columns]] += scores
    if scorer.offset is not None:
        evidence[-1] = scorer.offset.where_due(evidence.sum(axis=0))
    why = Explanation(
        terms=[plan.schema.name_of(columns) if columns else OFFSET for columns in groups],
        classes=scorer.classes,
        prior=scorer.log_prior,
        evidence=evidence.transpose(1, 0, 2),
        _columns=groups,
        _table=table.quietly(),
        _costs=scorer.costs,
    )
    for term in scorer.terms:
        if isinstance(term, BagOfWords):
            place = places[plan.schema.columns_of(term.features)]
            for row, text in enumerate(table.slice(0, detailed).texts(term.features[0])):
                why._words[row, place] = term.by_word(text)
    is_textbook = not plan.smoothing.alpha and not plan.tuned
    if is_textbook and len(groups) <= _WORKED_TERMS and n_classes <= _WORKED_CLASSES:
        for row in range(min(_SHOWN_ROWS, n_rows)):
            (probabilities,), _, _ = why.contests(slice(row, row + 1))
            cells = table.quietly().slice(row, row + 1)
            why._worked.append(
                worked_product(model, groups, why.evidence[row], cells, probabilities)
            )
    return why
