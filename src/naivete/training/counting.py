"""Count a whole source under a plan."""

from functools import partial

from naivete.data.labels import Labels
from naivete.data.table import Table
from naivete.model.plan import Plan
from naivete.model.tally import Tally
from naivete.training.source import Source

_Counted = tuple[Tally, int]  # With the number of rows that had no label.


def count(source: Source, plan: Plan, threads: int) -> _Counted:
    tally, unlabelled = source.fold(partial(_count_batch, plan, source.threads or threads), _add)
    tally.blocks = plan.blocks  # Workers send back copies.
    return tally, unlabelled


def _count_batch(plan: Plan, threads: int, table: Table, labels: Labels) -> _Counted:
    if not table.n_rows:
        return Tally.empty(plan.blocks), 0
    return Tally.of(plan.blocks, plan.bind(table), labels.occupied(), threads), labels.unlabelled


def _add(first: _Counted, second: _Counted) -> _Counted:
    return first[0].add(second[0]), first[1] + second[1]
