"""The scorer: a class's score is its log prior plus the sum of its terms' evidence."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.labels import label_array
from naivete.data.table import Table
from naivete.families.base import RUN_CELLS, Block, Evidence
from naivete.kernels.softmax import add_offset, choose, normalise
from naivete.kernels.threads import row_runs, share_out

_NO_LEVEL = np.empty(0)
_RUN_SCORES = 2**18  # A run's scores stay in cache.
_IMPOSSIBLE = -1000.0  # A log that makes a joint probability 0, and still ranks the classes.


class Scorer:
    """Every method takes a table that is bound to the plan."""

    def __init__(
        self,
        classes: Sequence[Any],
        log_prior: ndarray,
        parts: Sequence[Evidence],
        zero_counters: Sequence[Evidence | None] = (),
        costs: ndarray | None = None,
        threads: int = 1,
        offset: ndarray | None = None,
        blocks: Sequence[Block] = (),
    ) -> None:
        self.classes, self.log_prior, self.parts = classes, log_prior, parts
        self.offset, self.blocks = offset, blocks
        self.zero_counters, self.costs, self.threads = zero_counters, costs, threads
        self.unsmoothed = any(counter is not None for counter in zero_counters)

    @cached_property
    def labels(self) -> ndarray:
        return label_array(self.classes)

    def probabilities(self, table: Table, as_logs: bool = False) -> ndarray:
        result = np.zeros((table.n_rows, len(self.classes)))
        return self._in_runs(
            table, result, self._log_probabilities if as_logs else self._probabilities
        )

    def joint(self, table: Table) -> ndarray:
        return self._in_runs(table, np.zeros((table.n_rows, len(self.classes))), self._joint)

    def decisions(self, table: Table) -> ndarray:
        """Each row's class number. No array of all rows x classes is made."""
        return self._in_runs(table, np.empty(table.n_rows, np.intp), self._decisions)

    def _probabilities(self, table: Table, scores: ndarray) -> None:
        self._add_evidence(table, scores, _NO_LEVEL)
        normalise(scores, self.log_prior, False)

    def _log_probabilities(self, table: Table, scores: ndarray) -> None:
        self._add_evidence(table, scores, _NO_LEVEL)
        normalise(scores, self.log_prior, True)

    def _joint(self, table: Table, scores: ndarray) -> None:
        level = np.zeros(table.n_rows)
        self._add_evidence(table, scores, level)
        scores += self.log_prior
        if level.any():
            scores += level[:, None]

    def _decisions(self, table: Table, chosen: ndarray) -> None:
        scores = np.zeros((table.n_rows, len(self.classes)))
        if self.costs is None:
            self._add_evidence(table, scores, _NO_LEVEL)
            choose(scores, self.log_prior, chosen)
        else:
            self._probabilities(table, scores)
            chosen[:] = self.decide(scores)

    def decide(self, probabilities: ndarray) -> ndarray:
        """The class with the least expected cost."""
        if self.costs is None:
            return probabilities.argmax(axis=1)
        return (probabilities @ self.costs).argmin(axis=1)

    def by_term(self, table: Table) -> Iterator[ndarray]:
        """Each block's terms in turn, rows x classes. A term that rules a class out gives -inf."""
        out = self._ruled_out(table)[0] if self.unsmoothed else False
        for index, part in enumerate(self.parts):
            counter = self.zero_counters[index] if self.unsmoothed else None
            if counter is None:
                yield from part.by_term(table)
                continue
            for evidence, zeros in zip(part.by_term(table), counter.by_term(table)):
                yield np.where(out & (zeros > 0), -np.inf, evidence)

    def _in_runs(
        self, table: Table, result: ndarray, work: Callable[[Table, ndarray], None]
    ) -> ndarray:
        if table.n_rows <= 32:
            if table.n_rows:
                work(table, result)
            return result
        n_classes = len(self.classes)
        cells = max(1, table.cells_per_row + sum(block.extra_cells for block in self.blocks))
        run_cells = max((block.run_cells for block in self.blocks), default=RUN_CELLS)
        longest = min(_RUN_SCORES // n_classes, run_cells // cells)
        runs = row_runs(table.n_rows, longest, (cells + 8) * (n_classes + 3) // 4, self.threads)

        def work_through(mine: Sequence[slice]) -> None:
            for run in mine:
                work(table.slice(run.start, run.stop), result[run])

        share_out(work_through, runs, self.threads)
        return result

    def _add_evidence(self, table: Table, scores: ndarray, level: ndarray) -> None:
        for part in self.parts:
            part.add(table, scores, level)
        if self.offset is not None:
            add_offset(scores, self.offset)
        if self.unsmoothed:
            out, all_impossible = self._ruled_out(table)
            scores[out] = -np.inf
            if len(level):
                level += _IMPOSSIBLE * all_impossible

    def _ruled_out(self, table: Table) -> tuple[ndarray, ndarray]:
        """The classes with more factors of 0 than another has, and the rows where all have one."""
        zeros, table = np.zeros((table.n_rows, len(self.classes))), table.quietly()
        for counter in self.zero_counters:
            if counter is not None:
                counter.add(table, zeros, _NO_LEVEL)
        fewest = zeros[:, np.isfinite(self.log_prior)].min(axis=1, keepdims=True)
        return zeros > fewest + 1e-12 * abs(fewest), fewest[:, 0] > 0
