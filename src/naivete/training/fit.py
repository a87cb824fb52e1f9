"""Train, update and forget, by the same steps for every source."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from naivete.data.kinds import BLANK, IDENTIFIER, Kinds, declared_by_position, infer_kinds
from naivete.data.labels import Labels
from naivete.data.names import positions_of
from naivete.data.table import Table
from naivete.errors import InputError, counted, listed, warn
from naivete.kernels.threads import thread_count
from naivete.model.model import Model
from naivete.model.plan import Plan, plain_plan
from naivete.model.settings import Settings
from naivete.model.tally import Tally
from naivete.training.source import Source

_Counted = tuple[Tally, int]  # With the number of rows that had no label.


def train(
    source: Source, settings: Settings, like: Plan | None = None, closed: bool = True
) -> Model:
    """`closed` says that priors and costs may name no class but the source's."""
    plan = like or first_plan(source, settings, growing=False)
    tally = count(source, plan, thread_count(settings.n_jobs))
    if not tally.classes:
        raise InputError(
            "No row has both a label and a weight above zero, so there is nothing to learn."
        )
    model = Model(plan, tally, settings, source.origin)
    model.check_decisions(tally.classes, tally.weights, closed)
    return model


def start(source: Source, settings: Settings, classes: tuple[Any, ...] = ()) -> Model:
    """A model that begins with its first rows, and so is plain."""
    plan = first_plan(source, settings, growing=True)
    model = Model(plan, Tally.empty(plan.blocks), settings, source.origin)
    update(model, source, classes)
    return model


def update(model: Model, source: Source, classes: tuple[Any, ...] = ()) -> None:
    warn_of_unlabelled(model.learn(source.batches(), classes))


def forget(model: Model, source: Source) -> None:
    model.subtract(count(source, model.plan, model.threads))


def first_plan(source: Source, settings: Settings, growing: bool) -> Plan:
    """The plain plan. Its kinds come from each column's first filled cells."""
    table = source.first()
    if not table.n_rows or not (len(table.names) or growing):
        raise InputError(
            f"Found {table.n_rows} sample(s) and {len(table.names)} feature(s) "
            f"(shape=({table.n_rows}, {len(table.names)})) while a minimum of 1 is required."
        )
    given = settings.columns
    if isinstance(given, Mapping):
        # The target's kind is the reader's business, and dict rows may bring other columns later.
        absent = [name for name, at in zip(given, positions_of(given, table.names)) if at is None]
        is_target = positions_of(absent, [source.origin.target, source.origin.weight])
        excused = [
            name
            for name, at in zip(absent, is_target)
            if at is not None or (growing and table.from_dicts)
        ]
        given = {name: kind for name, kind in given.items() if name not in excused}
    declared = declared_by_position(source.declared, table.names) | declared_by_position(
        given, table.names
    )
    kinds = infer_kinds(table, declared)
    if BLANK in kinds.reasons.values():
        kinds = source.fold(lambda rows, _: infer_kinds(rows, declared), _first_decided)
    if identifiers := [table.names[p] for p, why in kinds.reasons.items() if why == IDENTIFIER]:
        warn(f"Ignored as identifiers: {listed(identifiers)}. Declare a kind to use one anyway.")
    return plain_plan(table.names, kinds, settings.alpha, settings.ddof, growing)


def _first_decided(earlier: Kinds, later: Kinds) -> Kinds:
    blank = {position for position, why in earlier.reasons.items() if why == BLANK}
    kinds = tuple((later if p in blank else earlier).kinds[p] for p in range(len(earlier.kinds)))
    reasons = {p: why for p, why in earlier.reasons.items() if p not in blank}
    return Kinds(kinds, reasons | {p: why for p, why in later.reasons.items() if p in blank})


def count(source: Source, plan: Plan, threads: int) -> Tally:
    tally, unlabelled = source.fold(partial(_count_batch, plan, threads), _add)
    warn_of_unlabelled(unlabelled)
    tally.blocks = plan.blocks  # Workers send back copies.
    return tally


def _count_batch(plan: Plan, threads: int, table: Table, labels: Labels) -> _Counted:
    if not table.n_rows:
        return Tally.empty(plan.blocks), 0
    return Tally.of(plan.blocks, plan.bind(table), labels.occupied(), threads), labels.unlabelled


def _add(first: _Counted, second: _Counted) -> _Counted:
    return first[0].add(second[0]), first[1] + second[1]


def warn_of_unlabelled(rows: Any) -> None:
    if rows:
        warn(f"Left out {counted(rows, 'row')} with no label.")
