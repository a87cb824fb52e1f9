"""The scorer: a class's score is its log prior plus the sum of its terms' evidence."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from naivete.data.labels import label_array
from naivete.data.table import Table
from naivete.families.base import Workload
from naivete.kernels.lanes import NARROW, WIDE
from naivete.kernels.softmax import best_classes, softmax
from naivete.kernels.threads import share_out, split_evenly, thread_count
from naivete.kernels.tolerances import ROUNDING
from naivete.model.decisions import Rule
from naivete.terms.base import NOT_NEEDED, Term
from naivete.terms.offset import Offset

if TYPE_CHECKING:
    from naivete.model.attribution import Attribution

_CHUNK_SCORES = 2**18  # Rows x classes: 2 MB, which stays in a second-level cache.
_SOFTMAX_CELLS = 8  # A row's softmax takes about as long as scoring so many more columns.
_LOG_OF_ZERO = -1000.0  # Makes a joint probability round to 0, and still ranks the classes.


@dataclass(eq=False)
class Scorer:
    """Every method takes a table that the schema has bound."""

    classes: Sequence[Any]
    log_prior: ndarray
    terms: Sequence[Term]
    offset: Offset | None = None
    rule: Rule = field(default=Rule())
    n_jobs: int | None = 1  # The cores are counted only once there are many rows to score.
    workload: Workload = field(default=Workload())
    # The model works these out when they are first needed, and they last as long as the scorer.
    attribution: "Attribution | None" = None
    importances: ndarray | None = None

    def __post_init__(self) -> None:
        self._zeros = [term.zeros for term in self.terms if term.zeros is not None]

    @cached_property
    def labels(self) -> ndarray:
        return label_array(self.classes)

    def probabilities(self, table: Table) -> ndarray:
        result = np.zeros((table.n_rows, len(self.classes)))
        return self.in_chunks(table, result, self._fill_probabilities)

    def log_probabilities(self, table: Table) -> ndarray:
        result = np.zeros((table.n_rows, len(self.classes)))
        return self.in_chunks(table, result, self._fill_log_probabilities)

    def joint(self, table: Table) -> ndarray:
        return self.in_chunks(table, np.zeros((table.n_rows, len(self.classes))), self._fill_joint)

    def decisions(self, table: Table) -> ndarray:
        """Each row's class number. No array of all rows x classes is made."""
        return self.in_chunks(table, np.empty(table.n_rows, np.intp), self._fill_decisions)

    def evidence_by_member(self, term: Term, table: Table, is_out: ndarray) -> Iterator[ndarray]:
        """Each single term's, rows x classes. One that helps to rule a class out gives it -inf."""
        members = term.scores_by_member(table, len(self.classes))
        if term.zeros is None:
            return members
        zeros = term.zeros.scores_by_member(table, len(self.classes))
        return (np.where(is_out & (n > 0), -np.inf, own) for own, n in zip(members, zeros))

    def _fill_probabilities(self, table: Table, scores: ndarray) -> None:
        self._add_evidence(table, scores, NOT_NEEDED)
        softmax(scores, self.log_prior, False)

    def _fill_log_probabilities(self, table: Table, scores: ndarray) -> None:
        self._add_evidence(table, scores, NOT_NEEDED)
        softmax(scores, self.log_prior, True)

    def _fill_joint(self, table: Table, scores: ndarray) -> None:
        shared = np.zeros(table.n_rows)
        self._add_evidence(table, scores, shared)
        scores += self.log_prior
        if shared.any():
            scores += shared[:, None]

    def _fill_decisions(self, table: Table, chosen: ndarray) -> None:
        scores = np.zeros((table.n_rows, len(self.classes)))
        if self.rule.is_likeliest:
            self._add_evidence(table, scores, NOT_NEEDED)
            best_classes(scores, self.log_prior, chosen)
        else:
            self._fill_probabilities(table, scores)
            chosen[:] = self.rule.decide(scores)

    def in_chunks(
        self, table: Table, result: ndarray, fill: Callable[[Table, ndarray], None]
    ) -> ndarray:
        """`fill` gets runs of the table's rows, each with those rows of the result."""
        if table.n_rows <= WIDE:
            if table.n_rows:
                fill(table, result)
            return result
        n_classes = len(self.classes)
        row_cells = max(1, table.cells_per_row + self.workload.extra_cells)
        chunk_rows = min(_CHUNK_SCORES // n_classes, self.workload.chunk_cells // row_cells)
        row_cost = (row_cells + _SOFTMAX_CELLS) * (n_classes + NARROW - 1) // NARROW

        def fill_all(chunks: Sequence[slice]) -> None:
            for chunk in chunks:
                fill(table.slice(chunk.start, chunk.stop), result[chunk])

        threads = thread_count(self.n_jobs)
        share_out(fill_all, split_evenly(table.n_rows, chunk_rows, row_cost, threads), threads)
        return result

    def _add_evidence(self, table: Table, scores: ndarray, shared: ndarray) -> None:
        for term in self.terms:
            term.add_scores(table, scores, shared)
        if self.offset is not None:
            self.offset.add_to(scores)
        if self._zeros:
            is_out, all_have_zeros = self._ruled_out(table)
            scores[is_out] = -np.inf
            if len(shared):
                shared += _LOG_OF_ZERO * all_have_zeros

    def ruled_out(self, table: Table) -> Any:
        """Rows x classes; or just False, in a smoothed model."""
        return self._ruled_out(table)[0] if self._zeros else False

    def _ruled_out(self, table: Table) -> tuple[ndarray, ndarray]:
        """The classes with more factors of 0 than another has, and the rows where all have one."""
        zeros, table = np.zeros((table.n_rows, len(self.classes))), table.quietly()
        for term in self._zeros:
            term.add_scores(table, zeros, NOT_NEEDED)
        fewest = zeros[:, np.isfinite(self.log_prior)].min(axis=1, keepdims=True)
        return zeros > fewest + ROUNDING * abs(fewest), fewest[:, 0] > 0
