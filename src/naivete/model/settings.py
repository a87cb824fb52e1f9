"""What the user asked for, checked once."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

from naivete.data.kinds import Declared, check_declared
from naivete.errors import InputError, shown
from naivete.kernels.slots import MOST_EDGES

EVERY_COLUMN = "*"  # Among the keys of `bins`: every column of numbers that is not named.
AUTO = "auto"  # As `half_life`: several at once, with weights that are learned.


@dataclass(frozen=True)
class Settings:
    tune: bool = True
    columns: Declared = None
    priors: Any = None
    costs: Mapping[tuple[Any, Any], float] | None = None
    cutoff: Mapping[Any, float] | None = None
    pairs: int | None = None
    monotone: Mapping[Any, Any] | None = None
    bins: Any = None
    half_life: Any = None
    alpha: float = 1.0
    ddof: float = 0
    n_jobs: int | None = None
    random_state: Any = None

    def __post_init__(self) -> None:
        check_declared(self.columns)
        _check_bins(self.bins)
        if not isinstance(self.monotone, Mapping | None):
            raise InputError(
                "monotone must be a dict of {column: the label that more of it favours}."
            )
        self._check_half_life()
        check_amount("alpha", self.alpha)
        check_amount("ddof", self.ddof)
        if self.tune not in (True, False):
            raise InputError(f"tune must be True or False, not {shown(self.tune)}.")
        if self.pairs is not None and not (isinstance(self.pairs, Integral) and self.pairs >= 0):
            raise InputError(f"pairs must be None or a count from 0 up, not {shown(self.pairs)}.")
        if self.n_jobs is not None and not (isinstance(self.n_jobs, Integral) and self.n_jobs):
            raise InputError(
                f"n_jobs must be None or a number of threads, not {shown(self.n_jobs)}."
            )
        if not (self.random_state is None or hasattr(self.random_state, "bytes")):
            check_amount("random_state", self.random_state)

    def _check_half_life(self) -> None:
        half_life = self.half_life
        if isinstance(half_life, str) and half_life == AUTO:
            if not self.may_tune_itself:
                raise InputError(
                    "half_life='auto' learns weights as it goes, which a plain model, monotone and "
                    "bins do not allow. Leave those out, or give half_life a number of rows."
                )
        elif half_life is not None and not (
            isinstance(half_life, Real)
            and half_life is not True
            and 1 <= float(half_life) < math.inf
        ):
            raise InputError(
                f"half_life must be a number of rows from 1 up, or 'auto', not {shown(half_life)}."
            )

    @property
    def may_tune_itself(self) -> bool:
        """Weights that change with every row would keep no direction, and no scorecard."""
        return bool(self.tune) and not self.monotone and self.bins is None

    @property
    def seed(self) -> int:
        """None is a fixed seed, so that training repeats itself."""
        if hasattr(self.random_state, "bytes"):  # One of NumPy's generators.
            return int.from_bytes(self.random_state.bytes(4))
        return int(self.random_state or 0)


TEXTBOOK: dict[str, Any] = {"tune": False, "alpha": 0.0, "ddof": 1}


def check_amount(name: str, value: Any) -> None:
    if not (isinstance(value, float | int | Real) and 0 <= float(value) < math.inf):
        raise InputError(f"{name} must be a finite number from 0 up, not {shown(value)}.")


def _check_bins(bins: Any) -> None:
    if bins is None:
        return
    for name, own in bins.items() if isinstance(bins, Mapping) else [(EVERY_COLUMN, bins)]:
        if isinstance(own, Sequence) and name != EVERY_COLUMN:
            are_numbers = all(isinstance(edge, Real) and math.isfinite(edge) for edge in own)
            if not (
                are_numbers and 0 < len(own) <= MOST_EDGES and all(a < b for a, b in pairwise(own))
            ):
                raise InputError(
                    f"The edges of column {shown(name)} must be 1 to {MOST_EDGES} finite numbers "
                    f"that rise, not {shown(own)}."
                )
        elif not (isinstance(own, Integral) and 2 <= int(own) <= MOST_EDGES + 1):
            raise InputError(
                f"bins must be a count from 2 to {MOST_EDGES + 1}, or a dict that gives some "
                f"columns a count or a list of edges, not {shown(own)}."
            )
