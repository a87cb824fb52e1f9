"""SQL for each row's strongest reasons, as `insight.reasons` finds them."""

from collections.abc import Iterator, Sequence
from typing import Any

from numpy import ndarray

from naivete.data.categories import Categories
from naivete.data.names import position_of
from naivete.export.sql.steps import case, dot, summed
from naivete.export.sql.terms import TermWriter
from naivete.insight.case import WHOLE_BELOW, WHOLE_FROM, value_text
from naivete.insight.reasons import RANKING_STEPS
from naivete.kernels.shares import FLATTENING, SLOPE, SPOILING
from naivete.kernels.slots import BLANK_SLOT
from naivete.kernels.tolerances import DRIFT
from naivete.model.formula import NEVER, Formula
from naivete.terms.group_lookup import GroupLookup
from naivete.terms.student_t import Dependence, StudentT

_CERTAIN = 1e290  # The size of a reason that rules a class out, since SQL has no common infinity.


class ReasonWriter:
    """Adds the steps for reasons after those of `query`, whose values it uses.

    `chosen` is the class that the reasons are for, and `rival` is the best of the others. m<column>
    is the column's margin: its evidence for the chosen class less that for the rival.
    """

    def __init__(self, formula: Formula, terms: TermWriter) -> None:
        self.formula, self.schema, self.terms = formula, formula.schema, terms
        self.steps, self.dialect, self.number = terms.steps, terms.dialect, terms.number
        self.columns = sorted(self.schema.columns_of(formula.features))
        self.classes = terms.classes

    def _as_text(self, column: int) -> str:
        if self.schema.kinds[column] == "date":
            return f"REPLACE(SUBSTR(n{column}, 1, 19), 'T', ' ')"
        if column in self.formula.categories:
            return f"w{column}"
        x = f"n{column}"
        is_whole = (
            f"ABS({x}) >= {self.number(WHOLE_FROM)} AND ABS({x}) < {self.number(WHOLE_BELOW)}"
        )
        whole = f"CAST(CAST(SIGN({x}) * FLOOR(ABS({x}) + 0.5) AS BIGINT) AS TEXT)"
        return case("", [(is_whole, whole), (f"{x} IS NOT NULL", self.dialect.six_digits(x))])

    def outputs(self, most: int, toward: Any) -> dict[str, str]:
        self._add_contest(toward)
        self._add_margins()
        texts, sizes = dict[str, str](), dict[str, str]()
        named = {column: self._named(column) for column in self.columns}
        self.terms.add_shared()
        ranked = self.steps.add_each(
            f"ROUND(m{c} * {self.number(RANKING_STEPS)})" for c in self.columns
        )
        for rank in range(1, most + 1):
            (best,) = self.steps.add_each([self.dialect.extreme("GREATEST", ["0", *ranked])])
            which = case(best, [("0", "-1"), *zip(ranked, map(str, self.columns))])
            (column,) = self.steps.add_each([which])
            texts[f"reason_{rank}"] = case(column, ((str(c), named[c]) for c in self.columns))
            sizes[f"size_{rank}"] = case(column, ((str(c), f"m{c}") for c in self.columns))
            if rank < most:
                left = zip(self.columns, ranked)
                ranked = self.steps.add_each(case(column, [(str(c), "0")], own) for c, own in left)
        return texts | sizes

    def _named(self, column: int) -> str:
        """The text "column = value", with a category spelled as it was in training."""
        value = f"COALESCE({self._as_text(column)}, 'blank')"
        if column in self.formula.categories:
            known = Categories(dict.fromkeys(self.formula.categories[column]))
            slots = {BLANK_SLOT: None} | {slot: own for own, slot in known.slots.items()}
            spelled = (
                (str(slot), self.dialect.literal(value_text(own))) for slot, own in slots.items()
            )
            value = case(self.terms.slot(column, known), spelled, value)
        return f"{self.dialect.literal(f'{self.schema.heading(column)} = ')} || {value}"

    def _add_contest(self, toward: Any) -> None:
        chosen = (
            "decided" if toward is None else str(position_of(toward, self.formula.classes, "class"))
        )
        self.steps.add(chosen=chosen)
        others = self.steps.add_each(
            case("chosen", [(str(k), self.number(2 * NEVER))], f"s{k}") for k in self.classes
        )
        best = self.dialect.extreme("GREATEST", others)
        self.steps.add(rival=case(best, zip(others, map(str, self.classes))))

    def _margin(self, by_class: Sequence[str]) -> str:
        """The chosen class's value less the rival's, given a name or a number for each class."""
        first, second = (
            case(k, zip(map(str, self.classes), by_class)) for k in ("chosen", "rival")
        )
        return f"({first} - {second})"

    def _margin_in(self, table: ndarray, index: str) -> str:
        """The margin at one entry of a table whose last axis is the classes."""
        if len(self.classes) == 2:
            leads = (table[..., 1] - table[..., 0]).ravel()
            return f"(chosen - rival) * {self.terms.element(leads, index)}"
        entry, flat = f"({index} * {len(self.classes)} + {{}})", table.ravel()
        first, second = (self.terms.element(flat, entry.format(k)) for k in ("chosen", "rival"))
        return f"({first} - {second})"

    def _add_margins(self) -> None:
        formula, attribution = self.formula, self.formula.attribution
        parts = {
            c: [self._margin(list(map(self.number, -attribution.typical[c])))] for c in self.columns
        }
        joints = [term.joint for term in formula.terms if isinstance(term, Dependence)]
        stand_ins = {marginal for joint in joints for marginal in joint.marginals.singles}
        shares = [own for joint in joints for own in self._of_measurements(joint)]
        for term in formula.terms:
            if isinstance(term, GroupLookup):
                shares += self._of_group(term)
            elif not isinstance(term, Dependence) and term not in stand_ins:
                shares.append((term.features[0], self._margin(list(self.terms.evidence(term)))))
        for feature, margin in shares:
            parts[self.schema.source(feature).column].append(margin)
        if formula.offset is not None:
            offset_shares = list(
                map(self.number, -formula.offset.values / len(attribution.active_columns))
            )
            for column in set(attribution.active_columns.tolist()) & set(parts):
                parts[column].append(f"(1 - informed) * {self._margin(offset_shares)}")
        margins = {f"m{c}": self._unless_ruled_out(c, summed(own)) for c, own in parts.items()}
        self.terms.add_shared()
        self.steps.add(
            **{name: f"CAST({sql} AS {self.dialect.double})" for name, sql in margins.items()}
        )

    def _unless_ruled_out(self, column: int, margin: str) -> str:
        """The margin, unless a probability of 0 in this column rules one of the classes out.

        It is then _CERTAIN if the rival is out, -_CERTAIN if the chosen class is, and 0 if both
        are.
        """
        own = [z for z in self.formula.zeros if self.schema.columns_of(z.features) == (column,)]
        if not own:
            return margin
        zeros = map(summed, zip(*map(self.terms.evidence, own)))
        is_ruled_out = [
            f"CASE WHEN z{k} > fewest + {DRIFT} AND {n} > 0 THEN 1 ELSE 0 END"
            for k, n in enumerate(zeros)
        ]
        chosen, rival = (
            case(k, zip(map(str, self.classes), is_ruled_out)) for k in ("chosen", "rival")
        )
        certain = self.number(_CERTAIN)
        return case(
            f"2 * {chosen} + {rival}", [("1", certain), ("2", f"-{certain}"), ("3", "0")], margin
        )

    def _of_group(self, term: GroupLookup) -> Iterator[tuple[int, str]]:
        index = self._widened_cell(term)
        for feature in term.features:
            (table,) = term.shared_tables(feature)
            yield feature, self._margin_in(table.shares, index)

    def _widened_cell(self, term: GroupLookup) -> str:
        """The row's place in a table of shares, in which level 0 is for a value without a level."""
        index = "0"
        for feature, axis, levels in zip(
            term.features, term.axes, term.partition.levels_of_slots(0)
        ):
            level = self.terms.slot(feature, axis)
            if not levels[BLANK_SLOT]:  # A blank then joins the unseen values.
                level = f"CASE WHEN {level} > {BLANK_SLOT} THEN {level} - {BLANK_SLOT} ELSE 0 END"
            index = f"({index} * {levels[-1] + 1} + {level})"
        return index

    def _of_measurements(self, joint: StudentT) -> Iterator[tuple[int, str]]:
        """Where a row has too many blanks the shares are NULL, and the marginals stand in."""
        expansion, add = joint.expansion, self.steps.add_each
        u = add(f"{z} - {self.number(m)}" for z, m in zip(self.terms.scaled[joint], expansion.mean))
        margins = [self._margin(list(map(self.number, expansion.constant)))] * len(u)
        for density, exponent in enumerate(expansion.exponent):
            chosen, rival = (self._divided_log(joint, density, u, k) for k in ("chosen", "rival"))
            both = zip(margins, chosen, rival)
            margins = add(
                f"{so_far} - {self.number(exponent)} * ({a} - {b})" for so_far, a, b in both
            )
        for feature, margin, marginal in zip(joint.features, margins, joint.marginals.singles):
            alone = "0" if marginal.is_silent else self._margin(list(self.terms.evidence(marginal)))
            yield feature, f"COALESCE({margin}, {alone})"

    def _divided_log(self, joint: StudentT, density: int, u: list[str], which: str) -> list[str]:
        """The steps of `kernels.shares`, for each row's chosen class or for its rival."""
        expansion, add, number = joint.expansion, self.steps.add_each, self.number

        def picked(by_class: Any) -> str:
            values = (own if isinstance(own, str) else number(own) for own in by_class)
            return case(which, zip(map(str, self.classes), values))

        precision, typical = expansion.precision[density], picked(expansion.typical[density])
        products = add(
            f"{own} * ({picked(2 * expansion.gradient[density, :, j])} + "
            f"{picked(dot(self.dialect, row, u) for row in precision[:, j])})"
            for j, own in enumerate(u)
        )
        swings = add(
            f"{picked(precision[:, j, j])} * ({own} * {own} + {number(expansion.variance[j])})"
            for j, own in enumerate(u)
        )
        (one_plus_q,) = add([f"1 + ABS({picked(expansion.at_mean[density])} + {summed(products)})"])
        (halfway,) = add([f"{one_plus_q} + {typical} / 2 + {summed(swings)} / 4"])
        first = add(
            f"{number(SLOPE)} * ({own} - {picked(spread)}) / ({halfway} + {number(FLATTENING)} * "
            f"{swing})"
            for own, spread, swing in zip(products, expansion.spread[density].T, swings)
        )
        misfits = add(
            f"{swing} / ({swing} + {number(SPOILING)} * {one_plus_q})" for swing in swings
        )
        (rest,) = add(
            [f"(LN({one_plus_q} / (1 + {typical})) - {summed(first)}) / {summed(misfits)}"]
        )
        return add(f"{own} + {rest} * {misfit}" for own, misfit in zip(first, misfits))
