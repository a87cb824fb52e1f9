"""What the user asked for, checked once."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from naivete.data.kinds import Declared, check_declared
from naivete.errors import InputError, shown


@dataclass(frozen=True)
class Settings:
    tune: bool = True
    columns: Declared = None
    priors: Any = None
    costs: Mapping[tuple[Any, Any], float] | None = None
    pairs: int | None = None
    alpha: float = 1.0
    ddof: float = 0
    n_jobs: int | None = None
    random_state: Any = None

    def __post_init__(self) -> None:
        check_declared(self.columns)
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
