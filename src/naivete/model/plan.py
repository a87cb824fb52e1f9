"""The plan: what is counted, and how far each count is trusted."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from numpy import ndarray

from naivete.data.schema import Schema
from naivete.errors import counted
from naivete.families.base import Family, Smoothing, Workload
from naivete.families.histogram import Histogram
from naivete.families.registry import FAMILIES
from naivete.model.encoding import fields_of
from naivete.model.tuning import Tuning

Families = tuple[Family[Any], ...]
# Smoothing grows in steps of 9%, so that few updates must make new families.
_STEPS_PER_DOUBLING = 8


@dataclass(frozen=True, eq=False)
class Plan:
    schema: Schema
    families: Families
    smoothing: Smoothing
    tuning: Tuning | None = None
    why_plain: str = ""  # Only models of format 1 stayed plain when tuning was asked for.
    monotone_classes: tuple[Any, ...] = ()  # The two that monotone columns' directions refer to.

    @classmethod
    def plain(cls, schema: Schema, smoothing: Smoothing) -> "Plan":
        """Every column counted by its kind, at weight 1. Histograms have one bin as yet."""
        return cls(schema, plain_families(schema, smoothing), smoothing)

    @property
    def tuned(self) -> bool:
        return self.tuning is not None

    @cached_property
    def histogram(self) -> Histogram | None:
        """The one family of a plain plan that depends on the data: on a sample, for its edges."""
        return next((family for family in self.families if isinstance(family, Histogram)), None)

    def with_histogram(self, histogram: Histogram) -> "Plan":
        families = (histogram if own is self.histogram else own for own in self.families)
        return replace(self, families=tuple(families))

    @cached_property
    def workload(self) -> Workload:
        return Workload.of(self.families)

    def families_for(self, classes: tuple[Any, ...], class_count: ndarray) -> Families:
        """Return the families in the form that scores a tally with those classes and counts."""
        return tuple(family.among(classes) for family in self._grown_to(class_count.sum()))

    def _grown_to(self, total_count: float) -> Families:
        """Return the families, with their smoothing grown in proportion to the total count."""
        if (
            self.tuning is None
            or not self.tuning.total_count
            or total_count <= self.tuning.total_count
        ):
            return self.families
        step = int(math.log2(total_count / self.tuning.total_count) * _STEPS_PER_DOUBLING)
        if (families := self._grown.get(step)) is None:
            factor = 2 ** (step / _STEPS_PER_DOUBLING)
            families = self._grown[step] = tuple(family.grown(factor) for family in self.families)
        return families

    @cached_property
    def _grown(self) -> dict[int, Families]:
        return {0: self.families}

    def description(self) -> str:
        if self.tuning is not None:
            others = self.tuning.unlabelled_rows
            more = f", and learned from {counted(others, 'unlabelled row')}" if others else ""
            return f"Tuned on {counted(self.tuning.n_rows, 'row')}{more}."
        why, (alpha, ddof) = f" ({self.why_plain})" if self.why_plain else "", self.smoothing
        return f"Plain{why}, with alpha={alpha:g} and ddof={ddof:g}."

    def to_data(self) -> dict[str, Any]:
        return {
            "schema": fields_of(self.schema),
            "families": [[family.name, fields_of(family)] for family in self.families],
            "smoothing": self.smoothing._asdict(),
            "tuning": self.tuning and fields_of(self.tuning),
            "why_plain": self.why_plain,
            "monotone_classes": self.monotone_classes,
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Plan":
        """Kernels check no bounds, so every size that they rely on is checked here."""
        schema = Schema(**data["schema"])
        schema.check()
        families = tuple(FAMILIES[name](**fields) for name, fields in data["families"])
        features = range(schema.n_features)
        for family in families:
            unknown = set(family.features) - set(features)
            if unknown or not 0 < len(family.features) <= len(features):
                raise ValueError("a family counts a column that is not there")
            family.check()
        tuning = None if data["tuning"] is None else Tuning(**data["tuning"])
        if tuning is not None:
            tuning.check(families, schema.n_features)
        smoothing, pair = Smoothing(**data["smoothing"]), tuple(data["monotone_classes"])
        return cls(schema, families, smoothing, tuning, data["why_plain"], pair)


def plain_families(schema: Schema, smoothing: Smoothing) -> Families:
    return tuple(
        family
        for name, features in schema.features_by_family().items()
        for family in FAMILIES[name].plain(features, smoothing)
    )
