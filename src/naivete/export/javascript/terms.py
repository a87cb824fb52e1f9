"""A model's terms as JSON. Each is one estimate at weight 1, since a question reweights them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.families.base import Family
from naivete.families.interaction import Interaction
from naivete.model.model import Model
from naivete.model.tuning import weights_of
from naivete.statistics.word_table import WordTable
from naivete.terms.bag_of_words import BagOfWords
from naivete.terms.base import Term
from naivete.terms.group_lookup import GroupLookup
from naivete.terms.linear import Linear
from naivete.terms.lookup import Lookup
from naivete.terms.normal import Normal
from naivete.terms.student_t import StudentT

Described = dict[str, Any]
_EXACT_INTEGERS = 2**53  # JavaScript's numbers hold none above this.
_DECIMALS = 11  # Of a table's evidence: far below the 1e-6 that probabilities agree to.
_LEAF_DECIMALS = 9  # Trees have many leaves, and a hundred such roundings still come to less.


def terms_of(model: Model) -> list[Described]:
    """`estimate` is a term's place among the tuned weights. A plain model's is None."""
    plan, class_count = model.plan, model.tally.class_count
    families = plan.families_for(model.tally.classes, class_count)
    found, first = list[Described](), 0
    for family, statistics in zip(families, model.tally.statistics):
        numbers: list[int | None] = [None] * len(family.estimates)
        if plan.tuning is not None:
            numbers = list(range(first, first + len(numbers)))
            first += len(numbers)
        found += _Describer(family, statistics, class_count, numbers).terms()
    if plan.tuning is None:
        return found
    matters = (weights_of(families) != 0) | (plan.tuning.solo_weights != 0)

    def kept(terms: list[Described]) -> list[Described]:
        for term in terms:
            term |= {
                key: kept(term[key])
                for key in ("formulas", "densities", "marginals")
                if key in term
            }
        return [term for term in terms if "estimate" not in term or matters[term["estimate"]]]

    return kept(found)


class _Describer:
    def __init__(
        self, family: Family[Any], statistics: Any, class_count: ndarray, numbers: list[int | None]
    ) -> None:
        self.family, self.statistics, self.class_count = family, statistics, class_count
        self.numbers = numbers

    def _term(self, weights: ndarray) -> Any:
        family = (
            self.family if self.family.weights is None else replace(self.family, weights=weights)
        )
        return family.term(self.statistics, self.class_count)

    def terms(self) -> Iterator[Described]:
        whole = self._term(np.ones(len(self.numbers)))
        if isinstance(whole, BagOfWords):
            yield self._text(whole)
        elif isinstance(whole, StudentT):
            yield self._measurements(whole)
        elif isinstance(whole, GroupLookup):
            yield from (self._group(whole, index) for index in range(len(self.numbers)))
        else:
            yield from self._single_columns()

    def _single_columns(self) -> Iterator[Described]:
        """Describe a family whose terms each read one column.

        A column may have several estimates, as a histogram has two. Each turn of the loop gives one
        estimate of every column the weight 1, and the rest 0. Many columns may also share one.
        """
        (n_turns,) = set(Counter(self.family.estimates).values())
        for turn in range(n_turns if self.family.weights is not None else 1):
            term = self._term((np.arange(len(self.numbers)) % n_turns == turn) * 1.0)
            numbers = np.resize(np.array(self.numbers[turn::n_turns]), len(term.features)).tolist()
            typical = term.typical_shares(self.class_count).tolist()
            for single, number, own in zip(term.singles, numbers, typical):
                if not single.is_silent:
                    zeros = None if single.zeros is None else _single(single.zeros)
                    yield _single(single) | {"estimate": number, "typical": own, "zeros": zeros}

    def _group(self, term: GroupLookup, index: int) -> Described:
        partition, span = term.partition, term.partition.span(index)
        counts = term.counts[:, span]
        described = {
            "shape": "group",
            "estimate": self.numbers[index],
            "features": partition.members[index],
            "axes": list(map(_axis, partition.axes(index))),
            "levels": [levels.tolist() for levels in partition.levels_of_slots(index)],
            "frequency": _with_runs((term.frequency(index) * counts.sum()).round(_DECIMALS)),
        }
        if isinstance(self.family, Interaction):  # Its counts are far shorter than its evidence.
            counts = partition.widened(index, counts)
            return described | {"counts": _with_runs(counts), "alpha": self.family.alpha}
        leaves = term.evidence[:, span][:, 1:].T.round(_LEAF_DECIMALS)
        return described | {"leaves": list(map(_short_numbers, leaves))}

    def _measurements(self, whole: StudentT) -> Described:
        width, densities = len(whole.features), []
        for number, weights in list(zip(self.numbers, np.eye(len(self.numbers))))[width:]:
            alone = self._term(weights)
            expansion = alone.expansion._asdict()
            own = {
                name: expansion[name][0].tolist()
                for name in ("precision", "gradient", "spread", "at_mean", "typical", "exponent")
            }
            own |= {"constant": alone.expansion.constant.tolist(), "estimate": number}
            densities.append(
                own | {"typicalShares": alone.typical_shares(self.class_count).tolist()}
            )
        marginals = zip(whole.marginals.singles, self.numbers)
        return {
            "shape": "measurements",
            "features": list(whole.features),
            **_as_lists(whole.limits),
            "reach": whole.reach,
            "mean": whole.expansion.mean.tolist(),
            "variance": whole.expansion.variance.tolist(),
            "imputation": whole.imputation and _as_lists(whole.imputation),
            "densities": densities,
            "marginals": [
                _single(own) | {"estimate": n} for own, n in marginals if not own.is_silent
            ],
        }

    def _text(self, term: BagOfWords) -> Described:
        numbers, reading = iter(self.numbers), term.counts.reading
        return {
            "shape": "text",
            "features": list(term.features),
            "binary": reading.binary,
            "punctuation": reading.punctuation,
            "isSmoothed": term.zeros is None,
            "lengthPower": term.formulas[0].length_power,
            "countsUnknown": term.formulas[0].counts_unknown,
            "tables": [
                _word_table(table) | {"unit": unit}
                for table, unit in zip(term.counts.tables, reading.units)
            ],
            "formulas": [
                {"table": index, "estimate": next(numbers), "form": own.form, "alpha": own.alpha}
                for index, formulas in enumerate(term.formulas)
                for own in formulas.each
            ],
        }


def _single(term: Term) -> Described:
    features = {"features": list(term.features)}
    if isinstance(term, Normal):
        return {"shape": "normal"} | features | _as_lists(term.factored())
    if isinstance(term, Linear):
        threshold = term.domain.threshold if term.domain.is_binary else None
        line = {"slope": term.slope.tolist(), "intercept": term.intercept.tolist()}
        return {"shape": "linear", "threshold": threshold} | features | line
    assert isinstance(term, Lookup)
    evidence = term.evidence_by_slot.round(_DECIMALS).tolist()
    return {"shape": "lookup", "axis": _axis(term.axes[0]), "evidence": evidence} | features


def _axis(axis: Any) -> Described:
    if isinstance(axis, ndarray):
        return {"edges": axis.tolist()}
    described: Described = {"categories": list(map(as_json_value, axis))}
    if len(set(slots := list(axis.slots.values()))) < len(slots):
        described["slots"] = slots
    return described


def _word_table(table: WordTable) -> Described:
    """Word i has lengths[i] entries, each of which is a class and a count."""
    entries = table.entries()
    return {
        "words": table.vocabulary.words(table.present()),
        "lengths": np.diff(entries.starts).tolist(),
        "classes": entries.classes.tolist(),
        "counts": _short_numbers(entries.counts),
        "totals": table.class_totals.tolist(),
    }


def _as_lists(record: Any) -> Described:
    return {name: np.asarray(value).tolist() for name, value in record._asdict().items()}


def _short_numbers(values: ndarray) -> list[Any]:
    are_whole = (values == values.round()).all() and abs(values).max(initial=0) < _EXACT_INTEGERS
    return (values.astype(np.int64) if are_whole else values).tolist()


def _with_runs(counts: ndarray) -> list[Any]:
    """Flattened, with -n for each run of n zeros."""
    flat = counts.ravel()
    is_zero = flat <= 0
    starts = np.flatnonzero(~is_zero | np.diff(is_zero, prepend=False))
    return _short_numbers(
        np.where(is_zero[starts], -np.diff(starts, append=len(flat)), flat[starts])
    )


def as_json_value(value: Any) -> Any:
    """A label or a category. What JavaScript has no exact form for becomes text."""
    is_exact = isinstance(value, int | float) and abs(value) < _EXACT_INTEGERS
    return value if is_exact or isinstance(value, str) else str(value)
