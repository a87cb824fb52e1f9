"""From cells to evidence, scores, probabilities and the prediction, a step at a time."""

from collections.abc import Sequence
from typing import Any

from naivete.data.labels import probability_names
from naivete.data.names import kept_names
from naivete.errors import InputError
from naivete.export.sql.cells import CellReader
from naivete.export.sql.dialects import Dialect
from naivete.export.sql.reasons import ReasonWriter
from naivete.export.sql.steps import Steps, case, dot, summed
from naivete.export.sql.terms import TermWriter
from naivete.kernels.tolerances import DRIFT
from naivete.model.formula import NEVER, Formula

_UNDERFLOW = 680  # exp(-680) is still a normal float64, even once divided by the classes.


def query_of(
    formula: Formula, table: str, dialect: str, keep: Sequence[str], n_reasons: int, toward: Any
) -> str:
    formula.refuse(["text"], "SQL")
    if not (isinstance(n_reasons, int) and n_reasons >= 0):
        raise InputError("reasons must be a count, from 0 up.")
    query = _Query(formula, Dialect(dialect))
    return query.text(table, [keep] if isinstance(keep, str) else keep, n_reasons, toward)


class _Query:
    """Builds the query. Its values are named by a letter and the number of their class.

    e   the evidence
    z   the count of factors of 0 in the likelihood
    s   the score
    o   the odds against the best class, which are exp(s - best)
    r   the risk of predicting the class; the least risk wins
    """

    def __init__(self, formula: Formula, dialect: Dialect) -> None:
        self.formula, self.dialect, self.number = formula, dialect, dialect.number
        self.classes, self.steps = range(len(formula.classes)), Steps(dialect)

    def text(self, table: str, keep: Sequence[str], n_reasons: int, toward: Any) -> str:
        formula, dialect = self.formula, self.dialect
        if dialect.name == "postgres":
            dialect.check_distinct([*keep, *probability_names(formula.classes)], "output columns")
        kept = {f"k{at}": f"src.{dialect.identifier(name)}" for at, name in enumerate(keep)}
        CellReader(formula, self.steps, table).add_steps(kept)
        self.terms = TermWriter(self.steps, formula)
        reasons = ReasonWriter(formula, self.terms) if n_reasons else None
        self._add_evidence()
        self._add_scores()
        self._add_decision()
        labels = formula.classes
        labels = labels if len(set(map(type, labels))) == 1 else list(map(str, labels))
        by_class = zip(map(str, self.classes), map(dialect.literal, labels))
        outputs = {"prediction": case("decided", by_class)}
        outputs |= {p: f"o{k} / total" for k, p in enumerate(probability_names(formula.classes))}
        outputs |= reasons.outputs(n_reasons, toward) if reasons else {}
        outputs = dict(zip(kept_names(keep, outputs), kept)) | outputs
        self.steps.add(**{dialect.identifier(name): sql for name, sql in outputs.items()})
        return self.steps.query(f"{dialect.table(table)} AS src")

    def _add_evidence(self) -> None:
        evidence, zeros = ([list[str]() for _ in self.classes] for _ in range(2))
        for by_class, terms in ((evidence, self.formula.terms), (zeros, self.formula.zeros)):
            for term in terms:
                for parts, addend in zip(by_class, self.terms.evidence(term)):
                    parts.append(addend)
        self.terms.add_shared()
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

    def _add_decision(self) -> None:
        """`decided` is the predicted class's number."""
        add, extreme, rule = self.steps.add, self.dialect.extreme, self.formula.rule
        add(best=extreme("GREATEST", [f"s{k}" for k in self.classes]))
        # PostgreSQL raises an error where exp would round to 0.
        odds = {
            f"o{k}": f"CASE WHEN s{k} < best - {_UNDERFLOW} THEN 0 ELSE EXP(s{k} - best) END"
            for k in self.classes
        }
        add(**odds)
        risks = {
            k: f"-o{k}" if rule.costs is None else dot(self.dialect, rule.costs[:, k], list(odds))
            for k in self.classes
            if rule.cutoff is None or k != rule.cutoff.k
        }
        add(total=summed(list(odds)), **{f"r{k}": risk for k, risk in risks.items()})
        decided = case(
            extreme("LEAST", [f"r{k}" for k in risks]), ((f"r{k}", str(k)) for k in risks)
        )
        if rule.cutoff is not None:
            k, least = rule.cutoff
            decided = case("", [(f"o{k} / total >= {self.number(least)}", str(k))], decided)
        add(decided=decided)
