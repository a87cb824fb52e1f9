"""The blocks that tuning may use, laid out from the sample, each estimate at weight 1."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from naivete.data.table import Table, compact
from naivete.data.values import filled, in_order
from naivete.families import joint
from naivete.families.base import Block
from naivete.families.bins import quantile_edges, spikes_of
from naivete.families.histogram import MOST_BINS, STRENGTH, Histogram
from naivete.families.joint import Joint
from naivete.families.pair import Pair
from naivete.families.shrunk import Shrunk
from naivete.families.words import Words
from naivete.model.plan import LEAST_ALPHA, Plan, features_by_family, plain_blocks

_OWN_WEIGHTS = 1000  # A block of more declared columns than this shares one weight.
_PAIRED_COLUMNS, _PAIRED_CATEGORIES = 64, 16
_PAIR_STRENGTH = 0.5
_JOINT_NUMBERS = 1_000_000
_LEAST_SPAN = 1e-300  # Dividing by less could overflow.


class Candidates:
    """`unit` is the weight of a typical row. Smoothing is measured in such rows."""

    def __init__(
        self, plan: Plan, declared: Collection[int], table: Table, n_classes: int, unit: float
    ) -> None:
        self.plan, self.table, self.n_classes, self.unit = plan, table, n_classes, unit
        self.alpha = max(plan.alpha, LEAST_ALPHA) * unit
        self.kinds = tuple(
            "histogram" if kind == "gaussian" and column not in declared else kind
            for column, kind in enumerate(plan.kinds)
        )
        self.families = features_by_family(self.kinds)
        coarse = int(np.clip(np.sqrt(table.n_rows / n_classes / 4), 3, 8))
        self.values = {f: table.numbers_in(f) for f in self.families.get("histogram", ())}
        self.edges = {f: quantile_edges(x, MOST_BINS, coarse) for f, x in self.values.items()}

    def singles(self) -> list[Block]:
        edges, blocks = [fine for fine, _ in self.edges.values()], []
        for block in plain_blocks(self.kinds, self.alpha, self.plan.ddof, edges):
            if block.family == "categorical":
                block = Shrunk(block.features, STRENGTH * self.alpha)
            elif isinstance(block, Words):
                block = replace(block, runs=2)
            elif isinstance(block, Histogram):
                block = replace(block, spikes=list(map(spikes_of, self.values.values(), edges)))
            elif not block.calibrated or len(block.features) > _OWN_WEIGHTS:
                block = replace(block, weights=np.ones(1))
            blocks.append(_at_weight_one(block))
        return blocks

    def joint(self, ranked: Sequence[int]) -> Block | None:
        """Over the strongest columns that are measurements, and seldom blank."""
        most = min(joint.MOST_COLUMNS, int(np.sqrt(_JOINT_NUMBERS / self.n_classes)))
        limits, blank = dict[int, Any](), np.zeros(self.table.n_rows, bool)
        for feature in ranked:
            if feature in self.edges and len(self.edges[feature][0]) >= 4 and len(limits) < most:
                values = self.values[feature]
                if (gappy := blank | (values != values)).mean() > 0.1:
                    continue
                values = np.sort(values[values == values])
                low, high = values[1 + len(values) // 500], values[-2 - len(values) // 500]
                if high - low > _LEAST_SPAN:
                    limits[feature], blank = (low, high), gappy
        if len(limits) < 2:
            return None
        low, high = np.array([limits[feature] for feature in sorted(limits)]).T.copy()
        return _at_weight_one(Joint(compact(sorted(limits)), low, high, self.unit))

    def pair_pool(self, ranked: Sequence[int]) -> Pair | None:
        """The strongest columns, on coarse levels."""
        found, named = dict[int, tuple[Any, bool]](), set(self.families.get("categorical", ()))
        for feature in ranked:
            if len(found) == _PAIRED_COLUMNS:
                break
            if feature in self.edges:
                axis, blank = self.edges[feature][1], bool(np.isnan(self.values[feature]).any())
            elif feature in named:
                axis, blank = self._commonest(feature)
            else:
                continue
            if len(axis) + (feature in self.edges) + blank > 1:
                found[feature] = axis, blank
        if len(found) < 2:
            return None
        axes, blanks = zip(*(found[feature] for feature in sorted(found)))
        return Pair(compact(sorted(found)), axes, blanks, [], _PAIR_STRENGTH * self.alpha)

    def _commonest(self, feature: int) -> tuple[Any, bool]:
        codes, values = self.table.coded(feature)
        blanks, *rows = np.bincount(codes + 1, minlength=len(values) + 1).tolist()
        counts = {value: n for value, n in zip(values, rows) if n}
        named = in_order(value for value in counts if filled(value) is not None)
        commonest = sorted(named, key=counts.__getitem__, reverse=True)[:_PAIRED_CATEGORIES]
        return commonest, bool(blanks) or len(named) < len(counts)


def _at_weight_one(block: Block) -> Block:
    return replace(block, weights=np.ones(len(block.owners)))
