"""One SELECT that scores a table: each step of the formula selects from the last."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.kinds import Cells
from naivete.data.labels import probability_names
from naivete.data.values import FLAGS
from naivete.export.dialects import Dialect
from naivete.export.steps import Steps, StepsAlgebra, dot, summed
from naivete.kernels.slots import BLANK_SLOT, FIRST_SLOT, UNSEEN_SLOT
from naivete.kernels.tolerances import DRIFT
from naivete.model.formula import NEVER, Formula
from naivete.terms.linear import Linear
from naivete.terms.lookup import Lookup
from naivete.terms.normal import Normal
from naivete.terms.student_t import Dependence, StudentT

_UNDERFLOW = 680  # exp(-680) is still a normal float64, even once divided by the classes.
_SPELLED_OUT = 12  # Slots that still read well as a CASE.


def query_of(formula: Formula, table: str, dialect: str, keep: Sequence[str] = ()) -> str:
    formula.refuse(["text"], "SQL")
    return _Query(formula, Dialect(dialect), [keep] if isinstance(keep, str) else keep).text(table)


class _Query:
    def __init__(self, formula: Formula, dialect: Dialect, keep: Sequence[str]) -> None:
        self.formula, self.dialect, self.keep, self.number = formula, dialect, keep, dialect.number
        self.classes, self.categories = range(len(formula.classes)), formula.categories
        self.steps = Steps(dialect)
        self.read: dict[str, str] = {}  # Slots and clipped values, by their SQL.

    def text(self, table: str) -> str:
        cells = {f"x{feature}": self._cell(feature) for feature in self.formula.features}
        kept = {
            f"k{at}": f"src.{self.dialect.identifier(name)}" for at, name in enumerate(self.keep)
        }
        self.steps.add(**kept, **cells)
        self._add_evidence()
        self._add_scores()
        scores = [f"s{k}" for k in self.classes]
        self.steps.add(best=self.dialect.extreme("GREATEST", scores))
        # PostgreSQL raises an error where exp would round to 0.
        self.steps.add(
            **{
                f"o{k}": f"CASE WHEN s{k} < best - {_UNDERFLOW} THEN 0 ELSE EXP(s{k} - best) END"
                for k in self.classes
            }
        )
        odds, costs = [f"o{k}" for k in self.classes], self.formula.costs
        risks = [f"-{o}" for o in odds] if costs is None else [self._dot(c, odds) for c in costs.T]
        self.steps.add(total=summed(odds), **{f"r{k}": risk for k, risk in enumerate(risks)})
        least = self.dialect.extreme("LEAST", [f"r{k}" for k in self.classes])
        labels = self.formula.classes
        labels = labels if len(set(map(type, labels))) == 1 else list(map(str, labels))
        chosen = _case(least, ((f"r{k}", self.dialect.literal(c)) for k, c in enumerate(labels)))
        outputs = {name: f"k{at}" for at, name in enumerate(self.keep)} | {"prediction": chosen}
        outputs |= {
            p: f"{o} / total" for p, o in zip(probability_names(self.formula.classes), odds)
        }
        self.steps.add(**{self.dialect.identifier(name): sql for name, sql in outputs.items()})
        return self.steps.query(f"{self.dialect.table(table)} AS src")

    def _add_evidence(self) -> None:
        """e<class> sums the terms, and z<class> counts the factors of 0."""
        evidence, zeros = ([list[str]() for _ in self.classes] for _ in range(2))
        for by_class, terms in ((evidence, self.formula.terms), (zeros, self.formula.zeros)):
            for term in terms:
                for parts, addend in zip(by_class, self._evidence(term)):
                    parts.append(addend)
        self.steps.add(**{name: sql for sql, name in self.read.items()})
        sums = {f"e{k}": evidence[k] for k in self.classes}
        sums |= {f"z{k}": zeros[k] for k in self.classes if self.formula.zeros}
        self.steps.add(
            **{n: f"CAST({summed(s)} AS {self.dialect.double})" for n, s in sums.items()}
        )

    def _add_scores(self) -> None:
        formula, common = self.formula, {}
        if formula.offset is not None:
            size = summed([f"ABS(e{k})" for k in self.classes])
            common["informed"] = f"CASE WHEN {size} > {formula.offset.threshold} THEN 1 ELSE 0 END"
        if formula.zeros:
            possible = [f"z{k}" for k in self.classes if formula.log_prior[k] > NEVER]
            common["fewest"] = self.dialect.extreme("LEAST", possible)
        self.steps.add(**common)
        scores = {}
        for k in self.classes:
            score = f"e{k} + {self.number(formula.log_prior[k])}"
            if formula.offset is not None:
                score += f" + informed * {self.number(formula.offset.values[k])}"
            if formula.zeros:
                score = f"CASE WHEN z{k} > fewest + {DRIFT} THEN {NEVER} ELSE {score} END"
            scores[f"s{k}"] = score
        self.steps.add(**scores)

    def _cell(self, feature: int) -> str:
        schema = self.formula.schema
        column, transform = schema.source(feature)
        cell = self._without_marks(f"src.{self.dialect.identifier(schema.heading(column))}")
        if feature in self.categories:
            return self.dialect.date_part(transform, cell) if transform else cell
        if schema.cells_of(feature) is Cells.FLAGS:
            text = f"CAST({cell} AS TEXT)"
            flags = ((f"'{word}'", self.number(value)) for word, value in FLAGS.items())
            number = self.dialect.as_number(cell if self.dialect.name == "sqlite" else text)
            return _case(f"LOWER({text})", flags, number)
        number = self.dialect.as_number(cell)
        return f"CASE WHEN {number} > 0 THEN LN({number}) END" if transform else number

    def _without_marks(self, cell: str) -> str:
        """NULL where the cell is one of the user's marks of a blank."""
        marks, dialect = self.formula.schema.marks, self.dialect
        if not marks:
            return cell
        text = f"TRIM(CAST({cell} AS TEXT))"
        tests = [f"{text} IN ({', '.join(map(dialect.literal, marks.texts))})"]
        if marks.numbers:
            numbers = ", ".join(map(self.number, marks.numbers))
            tests.append(f"{dialect.number_or_null(text)} IN ({numbers})")
        return f"CASE WHEN {' OR '.join(tests)} THEN NULL ELSE {cell} END"

    def _shared(self, sql: str) -> str:
        return self.read.setdefault(sql, f"v{len(self.read)}")

    def _slot(self, feature: int, axis: Any) -> str:
        x, literal = f"x{feature}", self.dialect.literal
        if isinstance(axis, ndarray):
            tests = [f"{x} < {self.dialect.edge(edge)}" for edge in axis.tolist()]
            other = str(FIRST_SLOT + len(axis))
        else:
            # As in Python: as spelled, or else but for letter case and outer spaces.
            text = f"CAST({x} AS TEXT)"
            tests = [f"{x if isinstance(v, int | float) else text} = {literal(v)}" for v in axis]
            loose = axis.text_spellings()
            # DuckDB loads a column of Yes and No as booleans.
            loose = {str(bool(FLAGS[k])).lower(): loose[k] for k in loose if k in FLAGS} | loose
            cases = ((literal(key), str(slot)) for key, slot in (loose | {"": BLANK_SLOT}).items())
            other = _case(f"LOWER(TRIM({text}))", cases, str(UNSEEN_SLOT))
        cases = (
            (test, str(slot)) for slot, test in enumerate([f"{x} IS NULL", *tests], BLANK_SLOT)
        )
        return self._shared(_case("", cases, other))

    def _lookup(self, term: Lookup) -> Iterator[str]:
        index, table = "", term.evidence_by_slot
        for feature, axis, size in zip(term.features, term.axes, table.shape):
            slot = self._slot(feature, axis)
            index = f"({index} * {size} + {slot})" if index else slot
        for values in table.reshape(-1, len(self.classes)).T:
            if np.count_nonzero(values) > _SPELLED_OUT:
                yield self.dialect.element(values, index)
            else:
                cases = ((str(at), self.number(value)) for at, value in enumerate(values) if value)
                yield _case(index, cases, "0")

    def _linear(self, term: Linear) -> Iterator[str]:
        x = f"x{term.features[0]}"
        if term.domain.is_binary:
            above = f"{x} > {self.number(term.domain.threshold)}"
            x = self._shared(f"CASE WHEN {above} THEN 1 WHEN NOT {above} THEN 0 END")
        for intercept, slope in zip(term.intercept, term.slope):
            yield f"{self.number(intercept)} + {self.number(slope)} * {x}"

    def _clipped(self, x: str, low: float, high: float) -> str:
        least, most = self.number(low), self.number(high)
        return f"CASE WHEN {x} < {least} THEN {least} WHEN {x} > {most} THEN {most} ELSE {x} END"

    def _normal(self, term: Normal) -> Iterator[str]:
        form, number = term.factored(), self.number
        x = self._shared(self._clipped(f"x{term.features[0]}", form.low, form.high))
        for k in self.classes:
            deviation, mean_gap = f"({x} - {number(form.mean[k])})", number(form.mean_gap[k])
            difference = f"({deviation} * {number(form.scale_gap[k])} - {mean_gap})"
            both = f"({deviation} * {number(form.scale_sum[k])} + {mean_gap})"
            yield f"{number(form.peak[k])} - {difference} * {both}"

    def _dependence(self, term: Dependence) -> Iterator[str]:
        joint, number = term.joint, self.number
        whitening, shift, exponents, constant = joint.densities
        scaled = self._scaled_and_filled(joint)
        marginals = [
            list(self._evidence(own)) for own in joint.marginals.split() if not own.is_silent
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
        """From 0 to 1. Blanks stay NULL in a row that has too many."""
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

    def _evidence(self, term: Any) -> Iterator[str]:
        """By class. Arithmetic on a blank gives NULL, which is no evidence."""
        if isinstance(term, Lookup):
            return self._lookup(term)
        shapes: Any = {Linear: self._linear, Normal: self._normal, Dependence: self._dependence}
        return (f"COALESCE({sql}, 0)" for sql in shapes[type(term)](term))


def _case(subject: str, cases: Iterable[tuple[str, str]], otherwise: str = "NULL") -> str:
    whens = "".join(f" WHEN {test} THEN {value}" for test, value in cases)
    ending = "" if otherwise == "NULL" else f" ELSE {otherwise}"
    return f"{f'CASE {subject}'.rstrip()}{whens}{ending} END" if whens else otherwise
