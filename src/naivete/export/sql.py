"""One SELECT that scores a table: each step of the formula is a subquery around the last."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.labels import probability_names
from naivete.data.values import FLAGS, by_folded
from naivete.errors import InputError
from naivete.export.dialects import Dialect
from naivete.families.terms import BLANK_SLOT, FIRST_SLOT, UNSEEN_SLOT, Cloud, Curve, Line, Lookup
from naivete.kernels.softmax import NO_EVIDENCE
from naivete.model.formula import NEVER, Formula

MOST_VALUES = 1600  # In one step. PostgreSQL allows 1,664.
_SPELLED_OUT = 12  # Slots that still read well as a CASE.


def query_of(formula: Formula, table: str, dialect: str, keep: Sequence[str] = ()) -> str:
    formula.refuse(["text"], "SQL")
    return _Query(formula, Dialect(dialect), [keep] if isinstance(keep, str) else keep).text(table)


class _Query:
    def __init__(self, formula: Formula, dialect: Dialect, keep: Sequence[str]) -> None:
        self.formula, self.dialect, self.keep, self.number = formula, dialect, keep, dialect.number
        self.classes, self.categories = range(len(formula.classes)), formula.categories
        self.steps: list[dict[str, str]] = []
        self.read: dict[str, str] = {}  # Slots and scaled values, by their SQL.

    def text(self, table: str) -> str:
        self._add_evidence()
        self._add_scores()
        scores = [f"s{k}" for k in self.classes]
        self._step(scores, best=self.dialect.extreme("GREATEST", scores))
        # PostgreSQL raises an error where exp would round to 0.
        self._step(
            **{
                f"o{k}": f"CASE WHEN s{k} < best - 680 THEN 0 ELSE EXP(s{k} - best) END"
                for k in self.classes
            }
        )
        odds, costs = [f"o{k}" for k in self.classes], self.formula.costs
        risks = [f"-{o}" for o in odds] if costs is None else [self._dot(c, odds) for c in costs.T]
        self._step(odds, total=_summed(odds), **{f"r{k}": risk for k, risk in enumerate(risks)})
        least = self.dialect.extreme("LEAST", [f"r{k}" for k in self.classes])
        labels = self.formula.classes
        labels = labels if len(set(map(type, labels))) == 1 else list(map(str, labels))
        chosen = _case(least, ((f"r{k}", self.dialect.literal(c)) for k, c in enumerate(labels)))
        outputs = {name: f"k{at}" for at, name in enumerate(self.keep)} | {"prediction": chosen}
        outputs |= {
            p: f"{o} / total" for p, o in zip(probability_names(self.formula.classes), odds)
        }
        self.steps.append({self.dialect.identifier(name): sql for name, sql in outputs.items()})
        return self._nested(f"{self.dialect.table(table)} AS src")

    def _nested(self, source: str) -> str:
        if max(map(len, self.steps)) > MOST_VALUES:
            raise InputError(
                f"The model has too many columns or classes for SQL: a step needs over "
                f"{MOST_VALUES:,} values. Export it as ONNX, or ignore some columns."
            )
        for number, step in enumerate(self.steps, start=1):
            values = (sql if sql == name else f"{sql} AS {name}" for name, sql in step.items())
            query = (
                "SELECT\n  " + (",\n  ".join(values) or "1 AS nothing_used") + f"\nFROM {source}"
            )
            source = f"(\n{query}{self.dialect.fence}\n) AS step{number}"
        return query

    def _step(self, carried: Iterable[str] = (), /, **values: str) -> None:
        kept = {
            f"k{at}": f"k{at}" if self.steps else f"src.{self.dialect.identifier(name)}"
            for at, name in enumerate(self.keep)
        }
        self.steps.append(kept | {name: name for name in carried} | values)

    def _add_evidence(self) -> None:
        """e<class> sums the terms, and z<class> counts the impossible factors."""
        evidence, zeros = ([list[str]() for _ in self.classes] for _ in range(2))
        for term in self.formula.terms:
            for parts, addend in zip(evidence, self._evidence(term)):
                parts.append(addend)
            for parts, addend in zip(zeros, self._impossible(term)):
                parts.append(addend)
        cells = {f"x{feature}": self._cell(feature) for feature in self.formula.features}
        self._step(**cells)
        numbers = [f"x{f}" for f in self.formula.features if f not in self.categories]
        self._step(numbers, **{name: sql for sql, name in self.read.items()})
        sums = {f"e{k}": evidence[k] for k in self.classes}
        sums |= {f"z{k}": zeros[k] for k in self.classes if self.formula.unsmoothed}
        self._step(**{n: f"CAST({_summed(s)} AS {self.dialect.double})" for n, s in sums.items()})

    def _add_scores(self) -> None:
        formula, common = self.formula, {}
        if formula.offset is not None:
            size = _summed([f"ABS(e{k})" for k in self.classes])
            common["informed"] = f"CASE WHEN {size} > {NO_EVIDENCE} THEN 1 ELSE 0 END"
        if formula.unsmoothed:
            possible = [f"z{k}" for k in self.classes if formula.log_prior[k] > NEVER]
            common["fewest"] = self.dialect.extreme("LEAST", possible)
        if common:
            self._step(self.steps[-1], **common)
        scores = {}
        for k in self.classes:
            score = f"e{k} + {self.number(formula.log_prior[k])}"
            if formula.offset is not None:
                score += f" + informed * {self.number(formula.offset[k])}"
            if formula.unsmoothed:
                score = f"CASE WHEN z{k} > fewest + 1e-9 THEN {NEVER} ELSE {score} END"
            scores[f"s{k}"] = score
        self._step(**scores)

    def _cell(self, feature: int) -> str:
        plan = self.formula.plan
        column, transform = plan.source(feature)
        cell = f"src.{self.dialect.identifier(plan.heading(column))}"
        if feature in self.categories:
            return self.dialect.date_part(transform, cell) if transform else cell
        if plan.kinds[column] == "bernoulli":
            text = f"CAST({cell} AS TEXT)"
            flags = ((f"'{word}'", self.number(value)) for word, value in FLAGS.items())
            number = self.dialect.as_number(cell if self.dialect.name == "sqlite" else text)
            return _case(f"LOWER({text})", flags, number)
        number = self.dialect.as_number(cell)
        return f"CASE WHEN {number} > 0 THEN LN({number}) END" if transform else number

    def _shared(self, sql: str) -> str:
        return self.read.setdefault(sql, f"v{len(self.read)}")

    def _slot(self, feature: int, axis: Any) -> str:
        x, literal = f"x{feature}", self.dialect.literal
        if isinstance(axis, ndarray):
            tests = [f"{x} < {self.dialect.edge(edge)}" for edge in axis.tolist()]
            other = str(FIRST_SLOT + len(axis))
        else:
            # As in Python: as spelled, or else but for letter case and outer spaces.
            text, slots = f"CAST({x} AS TEXT)", {v: at for at, v in enumerate(axis, FIRST_SLOT)}
            tests = [f"{x if isinstance(v, int | float) else text} = {literal(v)}" for v in axis]
            loose = {key: slots[v] for key, v in by_folded(axis).items() if isinstance(key, str)}
            # DuckDB loads a column of Yes and No as booleans.
            loose = {str(bool(FLAGS[k])).lower(): loose[k] for k in loose if k in FLAGS} | loose
            cases = ((literal(key), str(slot)) for key, slot in (loose | {"": BLANK_SLOT}).items())
            other = _case(f"LOWER(TRIM({text}))", cases, str(UNSEEN_SLOT))
        cases = (
            (test, str(slot)) for slot, test in enumerate([f"{x} IS NULL", *tests], BLANK_SLOT)
        )
        return self._shared(_case("", cases, other))

    def _looked_up(self, term: Lookup, table: ndarray) -> Iterator[str]:
        index = ""
        for feature, axis, size in zip(term.features, term.axes, table.shape):
            slot = self._slot(feature, axis)
            index = f"({index} * {size} + {slot})" if index else slot
        for values in table.reshape(-1, len(self.classes)).T:
            if np.count_nonzero(values) > _SPELLED_OUT:
                yield self.dialect.element(values, index)
            else:
                yield _case(
                    index, ((str(at), self.number(v)) for at, v in enumerate(values) if v), "0"
                )

    def _line(self, term: Line, slope: ndarray, intercept: ndarray) -> Iterator[str]:
        x = f"x{term.features[0]}"
        if term.threshold is not None:
            above = f"{x} > {self.number(term.threshold)}"
            x = self._shared(f"CASE WHEN {above} THEN 1 WHEN NOT {above} THEN 0 END")
        for a, b in zip(intercept, slope):
            yield f"COALESCE({self.number(a)} + {self.number(b)} * {x}, 0)"

    def _held(self, feature: int, low: float, high: float) -> str:
        x, limits = f"x{feature}", (self.number(low), self.number(high))
        return "CASE WHEN {0} < {1} THEN {1} WHEN {0} > {2} THEN {2} ELSE {0} END".format(
            x, *limits
        )

    def _curve(self, term: Curve) -> Iterator[str]:
        low, high, *by_class = term.factored()
        x = self._shared(self._held(term.features[0], low, high))
        for mean, peak, narrower, apart, both in (map(self.number, row) for row in zip(*by_class)):
            gap = f"({x} - {mean})"
            yield f"{peak} - ({gap} * {narrower} - {apart}) * ({gap} * {both} + {apart})"

    def _cloud(self, term: Cloud) -> Iterator[str]:
        scaled = [
            self._shared(
                f"({self._held(f, low, high)} - {self.number(low)}) / {self.number(high - low)}"
            )
            for f, low, high in zip(term.features, term.low, term.high)
        ]
        curves = [list(self._curve(curve)) for curve in term.curves if curve.weight]
        for k in self.classes:
            parts = [self.number(term.height[k]), *(f"-({curve[k]})" for curve in curves)]
            for power, slopes, shifts in zip(term.powers, term.slopes[:, k], term.shifts[:, k]):
                lines = (
                    f"{self.number(b)} + {self._dot(row, scaled)}" for b, row in zip(shifts, slopes)
                )
                far = _summed([f"POWER({line}, 2)" for line in lines])
                parts.append(f"{self.number(-power)} * LN(1 + {far})")
            yield _summed(parts)

    def _dot(self, factors: ndarray, names: Sequence[str]) -> str:
        return _summed([f"{self.number(f)} * {name}" for f, name in zip(factors, names) if f])

    def _evidence(self, term: Any) -> Iterator[str]:
        if isinstance(term, Lookup):
            return self._looked_up(term, term.evidence)
        if isinstance(term, Line):
            return self._line(term, term.slope, term.intercept)
        return (
            f"COALESCE({sql}, 0)"
            for sql in (self._curve if isinstance(term, Curve) else self._cloud)(term)
        )

    def _impossible(self, term: Any) -> Iterator[str]:
        if getattr(term, "impossible", None) is None:
            return iter(())
        if isinstance(term, Lookup) and term.impossible is not None:
            return self._looked_up(term, term.impossible)
        return self._line(term, *term.impossible)


def _case(subject: str, cases: Iterable[tuple[str, str]], otherwise: str = "NULL") -> str:
    whens = "".join(f" WHEN {test} THEN {value}" for test, value in cases)
    ending = "" if otherwise == "NULL" else f" ELSE {otherwise}"
    return f"{f'CASE {subject}'.rstrip()}{whens}{ending} END" if whens else otherwise


def _summed(parts: Sequence[str]) -> str:
    """In groups, since engines limit how deep an expression may be."""
    if len(parts) > 30:
        return _summed([_summed(parts[at : at + 30]) for at in range(0, len(parts), 30)])
    return "(" + ("\n    + " if sum(map(len, parts)) > 200 else " + ").join(parts or ["0"]) + ")"
