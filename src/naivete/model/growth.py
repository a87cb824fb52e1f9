"""How a plain plan takes in new columns, and when two plans agree."""

from collections.abc import Sequence
from typing import Any, NoReturn

from naivete.data.kinds import BLANK, DECLARED, Declared, Kinds, infer_kind
from naivete.data.names import positions_of
from naivete.data.table import Name, Table
from naivete.errors import InputError, shown
from naivete.model.encoding import fields_of, same_data
from naivete.model.plan import Plan, plain_plan

NO_BINS = (
    "A histogram column takes its bins from the model's first rows, which do not show enough of "
    "it. Start with fit on a larger batch, or use the kind gaussian."
)
_Decision = tuple[str, str]  # A kind, and the reason if it is to ignore.
_UNDECIDED = ("ignore", BLANK)


def widened(plan: Plan, table: Table, declared: Declared, aside: Sequence[Name]) -> Plan:
    """The plan, with kinds for the columns that this table is the first to fill or to name.

    The names in `aside` never become columns.
    """
    grows = plan.growing and table.from_dicts
    if not grows and not plan.undecided:
        return plan
    news: dict[Name, _Decision] = {}
    for name, position in zip(
        table.names, positions_of(table.names, plan.columns) if grows else ()
    ):
        if position is None and positions_of([name], aside) == [None]:
            kind = declared if isinstance(declared, str) else (declared or {}).get(name)
            given = (kind, DECLARED if kind == "ignore" else "") if kind else None
            news[name] = given or infer_kind(table, table.names.index(name))
    if plan.undecided:
        bound = plan.bind(table)
        for position in plan.undecided:
            if (decision := infer_kind(bound, position)) != _UNDECIDED:
                news[plan.columns[position]] = decision
    return _rebuilt(plan, _decisions(plan) | news) if news else plan


def joint_plan(mine: Plan, theirs: Plan) -> Plan:
    """The plan under which both tallies add: `mine` itself, where that will do."""
    if mine is theirs:
        return mine
    if mine.tuned or theirs.tuned:
        if not same_data(described(mine), described(theirs)):
            _refuse("they were not tuned together")
        return mine
    if not same_data(_edges(mine), _edges(theirs)):
        _refuse("their histograms have different bins")
    if (mine.alpha, mine.ddof) != (theirs.alpha, theirs.ddof):
        _refuse("their alpha or ddof differ")
    ours, others = _decisions(mine), _decisions(theirs)
    joint = dict(ours)
    for name in ours | others:
        here, there = ours.get(name), others.get(name)
        if here is None or there is None:
            if (
                not (mine if here is None else theirs).growing
                and (here or there or "_")[0] != "ignore"
            ):
                _refuse(f"only one has the column {shown(name)}")
            if here is None and mine.growing:
                joint[name] = others[name]
        elif here == _UNDECIDED:
            joint[name] = there
        elif there != _UNDECIDED and here[0] != there[0]:
            _refuse(f"column {shown(name)} is {here[0]} in one and {there[0]} in the other")
    return mine if joint == ours else _rebuilt(mine, joint)


def described(plan: Plan) -> dict[str, Any]:
    """The plan as plain data."""
    blocks = [[block.family, fields_of(block)] for block in plan.blocks]
    return fields_of(plan) | {"blocks": blocks, "tuning": plan.tuning and fields_of(plan.tuning)}


def _edges(plan: Plan) -> Any:
    block = plan.histogram
    return block and [[plan.columns[f] for f in block.features], block.edges]


def _decisions(plan: Plan) -> dict[Name, _Decision]:
    return {
        name: (kind, plan.reasons.get(position, ""))
        for position, (name, kind) in enumerate(zip(plan.columns, plan.kinds))
    }


def _rebuilt(plan: Plan, decisions: dict[Name, _Decision]) -> Plan:
    columns = plan.columns if len(decisions) == len(plan.columns) else tuple(decisions)
    reasons = {position: why for position, (_, why) in enumerate(decisions.values()) if why}
    kinds = Kinds(tuple(kind for kind, _ in decisions.values()), reasons)
    if kinds.kinds.count("histogram") != plan.kinds.count("histogram"):
        raise InputError(NO_BINS)
    edges = plan.histogram.edges if plan.histogram else None
    return plain_plan(columns, kinds, plan.alpha, plan.ddof, plan.growing, edges)


def _refuse(why: str) -> NoReturn:
    raise InputError(
        f"These models cannot merge, because their plans differ: {why}. Train every part from "
        "one plan, with model.blank() or `naivete train --like`."
    )
