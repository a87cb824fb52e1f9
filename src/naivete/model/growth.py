"""How a plain plan takes in new columns, and when two plans agree."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NoReturn

from naivete.data.inference import (
    UNDECIDED,
    Verdict,
    as_declared,
    infer_kind,
    schema_of,
    verdicts_of,
)
from naivete.data.kinds import Declared
from naivete.data.names import positions_of
from naivete.data.table import Name, Table
from naivete.errors import InputError, shown
from naivete.model.encoding import same_data
from naivete.model.plan import Plan

NO_BINS = (
    "A histogram column takes its bins from the model's first rows, which do not show enough of "
    "it. Start with fit on a larger batch, or use the kind gaussian."
)


def widened(plan: Plan, table: Table, declared: Declared, passed_over: Sequence[Name]) -> Plan:
    """The plan, with kinds for the columns that this table is the first to fill or to name.

    The names in `passed_over`, such as the target's, never become columns.
    """
    schema, changes = plan.schema, dict[Name, Verdict]()
    if schema.growing and table.from_dicts:
        known = positions_of(table.names, schema.columns)
        for position, name in enumerate(table.names):
            if known[position] is None and positions_of([name], passed_over) == [None]:
                kind = declared if isinstance(declared, str) else (declared or {}).get(name)
                changes[name] = as_declared(kind) if kind else infer_kind(table, position)
    if plan.undecided:
        features = schema.bind(table)
        for column in plan.undecided:
            if (verdict := infer_kind(features, column)) != UNDECIDED:
                changes[schema.columns[column]] = verdict
    return _rebuilt(plan, _verdicts(plan) | changes) if changes else plan


def common_plan(mine: Plan, theirs: Plan) -> Plan:
    """The plan under which both tallies add: `mine` itself, where that will do."""
    if mine is theirs:
        return mine
    if mine.tuned or theirs.tuned:
        # How each one's files marked their blanks is of no matter to the counts.
        schema = replace(theirs.schema, blank_marks=mine.schema.blank_marks)
        if not same_data(mine.to_data(), replace(theirs, schema=schema).to_data()):
            _refuse("they were not tuned together")
        return mine
    if not same_data(_edges(mine), _edges(theirs)):
        _refuse("their histograms have different bins or directions")
    if mine.smoothing != theirs.smoothing:
        _refuse("their alpha or ddof differ")
    ours, others = _verdicts(mine), _verdicts(theirs)
    for plan, own, other in ((mine, ours, others), (theirs, others, ours)):
        lacking = [name for name in other if name not in own and not other[name].reason]
        if lacking and not plan.schema.growing:
            _refuse(f"only one has the column {shown(lacking[0])}")
    common = dict(ours)
    for name, there in others.items():
        here = ours.get(name)
        if here == UNDECIDED or (here is None and mine.schema.growing):
            common[name] = there
        elif here is not None and there != UNDECIDED and here.kind != there.kind:
            _refuse(f"column {shown(name)} is {here.kind} in one and {there.kind} in the other")
    return mine if common == ours else _rebuilt(mine, common)


def _edges(plan: Plan) -> Any:
    family = plan.histogram
    if family is None:
        return None
    names = [plan.schema.columns[feature] for feature in family.features]
    return [names, family.edges, family.directions if any(family.directions) else ()]


def _verdicts(plan: Plan) -> dict[Name, Verdict]:
    return dict(zip(plan.schema.columns, verdicts_of(plan.schema)))


def _rebuilt(plan: Plan, verdicts: dict[Name, Verdict]) -> Plan:
    old = plan.schema
    columns = old.columns if len(verdicts) == len(old.columns) else tuple(verdicts)
    schema = schema_of(columns, list(verdicts.values()))
    if schema.kinds.count("histogram") != old.kinds.count("histogram"):
        raise InputError(NO_BINS)
    schema = replace(schema, blank_marks=old.blank_marks, growing=old.growing)
    rebuilt = replace(Plan.plain(schema, plan.smoothing), monotone_classes=plan.monotone_classes)
    return rebuilt if plan.histogram is None else rebuilt.with_histogram(plan.histogram)


def _refuse(why: str) -> NoReturn:
    raise InputError(
        f"These models cannot merge, because their plans differ: {why}. Train every part from "
        "one plan, with model.blank() or `naivete train --like`."
    )
