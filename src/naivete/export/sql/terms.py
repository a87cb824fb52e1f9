"""SQL for each shape of term. It reads the features as x<number>."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.export.sql import categories
from naivete.export.sql.steps import Steps, StepsAlgebra, case, dot, summed
from naivete.kernels.slots import BLANK_SLOT, FIRST_SLOT, UNSEEN_SLOT
from naivete.model.formula import Formula
from naivete.terms.linear import Linear
from naivete.terms.lookup import Lookup
from naivete.terms.normal import Normal
from naivete.terms.student_t import Dependence, StudentT

_SPELLED_OUT = 12  # Slots that still read well as a CASE.


class TermWriter:
    """Writes each term's evidence as SQL.

    Expressions that several terms or classes use are computed once. Call `add_shared` to add them
    as a step, before the step that uses the evidence.
    """

    def __init__(self, steps: Steps, formula: Formula) -> None:
        self.steps, self.dialect, self.number = steps, steps.dialect, steps.dialect.number
        self.formula, self.classes = formula, range(len(formula.classes))
        named = {
            feature: own
            for feature, own in formula.categories.items()
            if feature in formula.features and feature < len(formula.schema.columns)
        }
        names = steps.add_each(
            sql
            for f, own in named.items()
            for sql in categories.readings(self.dialect, f"x{f}", own)
        )
        self._readings = dict(zip(named, zip(names[::2], names[1::2])))
        self._shared: dict[str, str] = {}  # Slots and clipped values, by their SQL.
        self._n_added = 0
        self.scaled: dict[StudentT, list[str]] = {}

    def add_shared(self) -> None:
        new = list(self._shared.items())[self._n_added :]
        self.steps.add(**{name: sql for sql, name in new})
        self._n_added = len(self._shared)

    def shared(self, sql: str) -> str:
        return self._shared.setdefault(sql, f"v{len(self._shared)}")

    def slot(self, feature: int, axis: Any) -> str:
        x = f"x{feature}"
        if isinstance(axis, ndarray):
            edges = enumerate(map(self.dialect.edge, axis.tolist()), FIRST_SLOT)
            tests, other = [(f"{x} < {edge}", slot) for slot, edge in edges], FIRST_SLOT + len(axis)
        elif feature >= len(self.formula.schema.columns):  # A part of a date.
            tests = [(f"{x} = {int(value)}", slot) for value, slot in axis.slots.items()]
            other = UNSEEN_SLOT
        else:
            word, number = self._readings[feature]
            return self.shared(
                categories.slot_of(self.dialect, axis, f"c{feature}", x, word, number)
            )
        cases = ((test, str(slot)) for test, slot in [(f"{x} IS NULL", BLANK_SLOT), *tests])
        return self.shared(case("", cases, str(other)))

    def index(self, term: Lookup) -> str:
        """The index of the row's entry in the flattened `evidence_by_slot`."""
        index = ""
        for feature, axis, size in zip(term.features, term.axes, term.evidence_by_slot.shape):
            slot = self.slot(feature, axis)
            index = f"({index} * {size} + {slot})" if index else slot
        return index

    def element(self, values: ndarray, index: str) -> str:
        if np.count_nonzero(values) > _SPELLED_OUT:
            return self.dialect.element(values, index)
        cases = ((str(at), self.number(value)) for at, value in enumerate(values) if value)
        return case(index, cases, "0")

    def _lookup(self, term: Lookup) -> Iterator[str]:
        index, table = self.index(term), term.evidence_by_slot.reshape(-1, len(self.classes))
        return (self.element(values, index) for values in table.T)

    def _linear(self, term: Linear) -> Iterator[str]:
        x = f"x{term.features[0]}"
        if term.domain.is_binary:
            above = f"{x} > {self.number(term.domain.threshold)}"
            x = self.shared(f"CASE WHEN {above} THEN 1 WHEN NOT {above} THEN 0 END")
        for intercept, slope in zip(term.intercept, term.slope):
            yield f"{self.number(intercept)} + {self.number(slope)} * {x}"

    def _clipped(self, x: str, low: float, high: float) -> str:
        least, most = self.number(low), self.number(high)
        return f"CASE WHEN {x} < {least} THEN {least} WHEN {x} > {most} THEN {most} ELSE {x} END"

    def _normal(self, term: Normal) -> Iterator[str]:
        form, number = term.factored(), self.number
        x = self.shared(self._clipped(f"x{term.features[0]}", form.low, form.high))
        for k in self.classes:
            deviation, mean_gap = f"({x} - {number(form.mean[k])})", number(form.mean_gap[k])
            difference = f"({deviation} * {number(form.scale_gap[k])} - {mean_gap})"
            both = f"({deviation} * {number(form.scale_sum[k])} + {mean_gap})"
            yield f"{number(form.peak[k])} - {difference} * {both}"

    def _dependence(self, term: Dependence) -> Iterator[str]:
        joint, number = term.joint, self.number
        whitening, shift, exponents, constant = joint.densities
        scaled = self.scaled[joint] = self._scaled_and_filled(joint)
        marginals = [
            list(self.evidence(own)) for own in joint.marginals.singles if not own.is_silent
        ]
        for k in self.classes:
            parts = [number(constant[k]), *(f"-{marginal[k]}" for marginal in marginals)]
            for exponent, matrix, shifts in zip(exponents, whitening[:, k], shift[:, k]):
                whitened = (
                    f"{number(b)} + {self._dot(row, scaled)}" for b, row in zip(shifts, matrix)
                )
                distance = summed([f"POWER({value}, 2)" for value in whitened])
                parts.append(f"{number(-exponent)} * LN(1 + {distance})")
            yield summed(parts)

    def _scaled_and_filled(self, joint: StudentT) -> list[str]:
        """The measurements scaled to run from 0 to 1, with their blanks imputed.

        Blanks stay NULL in a row that has too many.
        """
        number, add = self.number, self.steps.add_each
        limits = zip(joint.features, joint.limits.low, joint.limits.high)
        scaled = add(f"(x{f} - {number(low)}) / {number(high - low)}" for f, low, high in limits)
        scaled = add(
            f"CASE WHEN ABS({z} - 0.5) <= {number(joint.reach)} THEN {self._clipped(z, 0, 1)} END"
            for z in scaled
        )
        if (imputation := joint.imputation) is None:
            return scaled
        means, scales = list(map(number, imputation.mean)), list(map(number, imputation.scale))
        start = add(f"COALESCE(({z} - {m}) * {s}, 0)" for z, m, s in zip(scaled, means, scales))
        solved = imputation.solve(StepsAlgebra(self.steps, scaled), start)
        (n_blanks,) = add([summed([f"CASE WHEN {z} IS NULL THEN 1 ELSE 0 END" for z in scaled])])
        guesses = (
            self._clipped(f"{x} / {s} + {m}", 0, 1) for x, m, s in zip(solved, means, scales)
        )
        return add(
            f"COALESCE({z}, CASE WHEN {n_blanks} <= {imputation.most_blanks} THEN {guess} END)"
            for z, guess in zip(scaled, guesses)
        )

    def _dot(self, factors: ndarray, names: Sequence[str]) -> str:
        return dot(self.dialect, factors, names)

    def evidence(self, term: Any) -> Iterator[str]:
        """A term's evidence for each class. A blank makes it NULL, which is turned into 0."""
        if isinstance(term, Lookup):
            return self._lookup(term)
        shapes: Any = {Linear: self._linear, Normal: self._normal, Dependence: self._dependence}
        write = next(write for shape, write in shapes.items() if isinstance(term, shape))
        return (f"COALESCE({sql}, 0)" for sql in write(term))
