"""The exact reasons for each prediction."""

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.names import position_of
from naivete.data.skipped import SkippedCells
from naivete.data.table import Name, Table
from naivete.errors import InputError, counted, needing
from naivete.insight.case import Case, Reason, by_size, case_text, with_values
from naivete.insight.plots import plots
from naivete.insight.reasons import Contest, Reasons, strongest_reasons, text_terms
from naivete.insight.text import Document, Shown
from naivete.insight.worked import worked_product
from naivete.kernels.softmax import softmax
from naivete.kernels.tolerances import NO_EVIDENCE
from naivete.model.model import Model
from naivete.model.scorer import Scorer
from naivete.terms.bag_of_words import BagOfWords

OFFSET = "(offset)"
MOST_NUMBERS = 500_000_000  # Rows x columns or terms x classes: 4 GB.
_SHOWN_ROWS = 3


class Explanation:
    """Why a model gave some rows their probabilities. Printed, it shows the first rows' cases.

    All numbers are natural logs. `predict_proba` is softmax(base + by_column.sum(axis=1)), and also
    softmax(prior + evidence.sum(axis=1)).

    Attributes
    ----------
    columns, classes, terms : list
    base : ndarray of shape (n_classes,)
        The mean score of a training row. For a question, that is over the columns which it names.
    by_column : ndarray of shape (n_rows, n_columns, n_classes)
        What each column adds to that: its Shapley value.
    prior : ndarray of shape (n_classes,)
    evidence : ndarray of shape (n_rows, n_terms, n_classes)
        What each term adds to the prior. It is worked out when it is first read.
    """

    def __init__(self, model: Model, scorer: Scorer, table: Table) -> None:
        """Call this with the model's lock held."""
        self._schema, attribution = model.plan.schema, model.attribution(scorer)
        self.columns, self.classes = list(self._schema.columns), scorer.classes
        _check_size(table.n_rows, len(self.columns), "column", len(self.classes))
        self.prior, (self.base, self.by_column) = scorer.log_prior, attribution.of(table)
        # What is worked out later must not follow changes to the user's table, or to the model. Of
        # a scorer's terms, only those of texts read the model's live counts.
        self._table = table.take(np.arange(table.n_rows)).reporting_to(SkippedCells())
        self._model: Model | None = model
        self._scorer, self._rule, self._state = scorer, scorer.rule, (model.tally, model.settings)
        self._texts = text_terms(scorer)
        self._text_evidence = {
            column: list(scorer.evidence_by_member(term, table.quietly(), self._is_out))
            for column, term in self._texts.items()
        }
        self._typical = attribution.typical

    # By term.

    @property
    def _is_out(self) -> Any:
        """Whether some column rules the class out, as rows x classes."""
        return np.isneginf(self.by_column).any(axis=1)

    @cached_property
    def _groups(self) -> list[tuple[int, ...]]:
        """The columns behind each term. The offset has none."""
        members = (own for term in self._scorer.terms for own in term.members)
        groups = sorted(set(map(self._schema.columns_of, members)), key=lambda c: (len(c), c))
        return groups if self._scorer.offset is None else [*groups, ()]

    @property
    def terms(self) -> list[Name]:
        return [self._schema.name_of(columns) if columns else OFFSET for columns in self._groups]

    @cached_property
    def evidence(self) -> ndarray:
        scorer, table = self._scorer, self._table
        _check_size(table.n_rows, len(self._groups), "term", len(self.classes))
        places = {columns: place for place, columns in enumerate(self._groups)}
        evidence = np.zeros((len(places), table.n_rows, len(self.classes)))
        for term in scorer.terms if table.n_rows else ():
            if isinstance(term, BagOfWords):
                found = iter(self._text_evidence[term.features[0]])
            else:
                found = scorer.evidence_by_member(term, table, self._is_out)
            for features, scores in zip(term.members, found):
                evidence[places[self._schema.columns_of(features)]] += scores
        if scorer.offset is not None:
            evidence[-1] = np.outer(scorer.offset.is_due(evidence.sum(0)), scorer.offset.values)
        return evidence.transpose(1, 0, 2)

    # By column.

    def _contest(self, rows: slice, toward: Any) -> tuple[ndarray, Contest]:
        """Return those rows' probabilities, and each one's chosen class and rival."""
        scores = self.base + self.by_column[rows].sum(axis=1)
        probabilities = np.array(scores, order="C")
        softmax(probabilities, np.zeros(len(self.classes)), False)
        if toward is None:
            return probabilities, Contest.of(scores, self._rule.decide(probabilities))
        k = position_of(toward, self.classes, "class")
        return probabilities, Contest.of(scores, np.full(len(scores), k))

    @contextmanager
    def _unchanged_model(self) -> Iterator[Model | None]:
        """The model, locked, if it still has the counts that words and products are read from."""
        if (model := self._model) is None:
            yield None
            return
        with model.lock:
            is_unchanged = all(map(operator.is_, (model.tally, model.settings), self._state))
            yield model if is_unchanged else None

    def reasons(self, most: int, toward: Any = None) -> Reasons:
        """Each row's strongest reasons for its prediction, or for the class `toward`."""
        _, contest = self._contest(slice(None), toward)
        with self._unchanged_model() as model:
            if self._texts and model is None:
                raise InputError(
                    "The model has changed since it explained these rows. Explain again."
                )
            return strongest_reasons(self._table, self.by_column, contest, self._texts, most)

    def case(self, row: int = 0, toward: Any = None, terms: bool = False) -> Case:
        """One row's prediction, or the class `toward`, against the likeliest other class."""
        if not -(n_rows := len(self.by_column)) <= row < n_rows:
            raise InputError(f"There is no row {row}. The rows run from 0 to {n_rows - 1:,}.")
        rows = slice(row % n_rows, row % n_rows + 1)
        (probabilities,), contest = self._contest(rows, toward)
        (chosen,), (rival,) = contest
        start, reasons = (self._by_term if terms else self._by_column)(rows, contest)
        remark = ""
        if toward is None and probabilities[rival] > probabilities[chosen]:
            remark = " The costs decide." if self._rule.cutoff is None else " The cut-off decides."
        return Case(self.classes, probabilities, chosen, rival, start, by_size(reasons), remark)

    def _by_term(self, rows: slice, contest: Contest) -> tuple[Reason, list[Reason]]:
        (margins,) = contest.margins(self.evidence[rows])
        start = Reason("prior", contest.margins(self.prior[None, None]).item())
        return start, list(map(Reason, map(str, self.terms), margins.tolist()))

    def _by_column(self, rows: slice, contest: Contest) -> tuple[Reason, list[Reason]]:
        """Return one row's starting point and its reasons by column.

        A text is measured from no text at all, so that its words add up to it.
        """
        cells = self._table.slice(rows.start, rows.stop)
        parts, base, reasons = self.by_column[rows].copy(), self.base, []
        for column in self._texts:
            if not self._text_evidence[column][0][rows].any():  # It has no known word.
                base, parts[0, column] = base + parts[0, column], 0
            else:
                parts[0, column] += self._typical[column]
                base = base - self._typical[column]
        (margins,) = contest.margins(parts)
        for column in np.flatnonzero(abs(margins) > NO_EVIDENCE).tolist():
            if column in self._texts:
                words = self._words(self._texts[column], cells, contest)
                reasons.append(Reason(str(self._schema.name_of([column])), margins[column], words))
            else:
                (text,) = with_values(column, cells, np.array([0]))
                reasons.append(Reason(text, margins[column]))
        name = "a typical row, without text" if self._texts else "a typical row"
        if len(self._texts) == len(self._schema.used):
            name = "before any word"
        return Reason(name, contest.margins(base[None, None]).item()), reasons

    def _words(self, term: BagOfWords, row: Table, contest: Contest) -> list[Reason]:
        with self._unchanged_model() as model:
            if model is None:
                return []
            _, words, margins, vocabulary = contest.word_margins(term, row)
            return by_size(list(map(Reason, vocabulary.words(words), margins.tolist())))

    # Showing.

    def to_shap(self, toward: Any = None) -> Any:
        """A `shap.Explanation`, for SHAP's own plots.

        Its values are rows x columns: the log-odds of the class `toward` against the other classes'
        mean score. With two classes, that is the second by default. With more, the default is
        rows x columns x classes, which `[:, :, k]` picks one class from.
        """
        with needing("shap", "to_shap"):
            import shap
        n_classes, table = len(self.classes), self._table
        if not (np.isfinite(self.by_column).all() and np.isfinite(self.base).all()):
            raise InputError(
                "SHAP cannot draw a class that is ruled out. Use alpha and priors above 0."
            )
        against_others = (np.eye(n_classes) * n_classes - 1) / max(n_classes - 1, 1)
        values, base = self.by_column @ against_others, self.base @ against_others
        names: Any = list(map(str, self.classes))
        if toward is not None or n_classes == 2:
            k = 1 if toward is None else position_of(toward, self.classes, "class")
            values, base, names = values[..., k], base[k], None
        cells = [table.column(column) for column in range(len(self.columns))]
        numbers = [own.numbers() for own in cells]
        dtype = object if any(own is None for own in numbers) else float
        data = np.empty((table.n_rows, len(cells)), dtype)
        for column, (own, as_numbers) in enumerate(zip(cells, numbers)):
            data[:, column] = own.coded().cells() if as_numbers is None else as_numbers
        return shap.Explanation(
            values,
            base_values=np.tile(base, (table.n_rows, 1)) if names else np.full(table.n_rows, base),
            data=data,
            feature_names=list(map(str, self.columns)),
            output_names=names,
        )

    def plot(self, row: int = 0, ax: Any = None, toward: Any = None) -> Any:
        """A waterfall from a typical row to that row's odds. Takes and returns matplotlib axes."""
        return plots("reasons").waterfall(self.case(row, toward).with_words(), ax)

    def text(self, toward: Any = None, terms: bool = False) -> Shown:
        """The first rows' cases: by column, or with `terms` by term."""
        n_rows, document = len(self.by_column), list[Any]()
        for row in range(min(n_rows, _SHOWN_ROWS)):
            case = self.case(row, toward, terms)
            document += case_text(case, f"Row {row + 1}: " if n_rows > 1 else "")
            document += self._worked(row, case.probabilities)
        if n_rows > _SHOWN_ROWS:
            document.append(f"... and {counted(n_rows - _SHOWN_ROWS, 'more row')}.")
        return Shown(document)

    def _worked(self, row: int, probabilities: ndarray) -> Document:
        with self._unchanged_model() as model:
            cells = self._table.slice(row, row + 1)
            return [] if model is None else worked_product(model, cells, probabilities)

    def __repr__(self) -> str:
        return str(self.text())

    def _repr_html_(self) -> str:
        return self.text()._repr_html_()

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the numbers and the rows, and not the model."""
        worked_out = {"evidence": self.evidence, "_groups": self._groups}
        dropped = {"_model": None, "_scorer": None, "_state": None}
        return vars(self) | worked_out | dropped | {"_texts": dict.fromkeys(self._texts)}


def _check_size(n_rows: int, width: int, noun: str, n_classes: int) -> None:
    if n_rows * width * n_classes > MOST_NUMBERS:
        raise InputError(
            f"Explaining {counted(n_rows, 'row')} by {counted(width, noun)} takes over "
            f"{MOST_NUMBERS:,} numbers, the limit. Explain fewer rows at a time."
        )
