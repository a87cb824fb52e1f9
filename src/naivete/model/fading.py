"""Let old rows fade: a row counts half as much with every `half_life` rows that follow it."""

import math
from dataclasses import dataclass

import numpy as np

from naivete.data.labels import Labels
from naivete.errors import InputError
from naivete.model.settings import AUTO, Settings

# A word, a category or a value is dropped below this share of a row: about seven half-lives after
# it came once.
FADED = 0.01
# For "auto", in steps of 10 to 30 times. They were chosen on the benchmark streams. The longest is
# finite, so that memory stays bounded.
_AUTO_HALF_LIVES = (10_000.0, 300.0, 15.0, 1.5)
_LEAST_WEIGHT = 1e-30  # An older row counts as this much, so that no weight underflows to 0.


def half_lives_of(settings: Settings) -> tuple[float, ...]:
    """The longest comes first."""
    if settings.half_life == AUTO:
        return _AUTO_HALF_LIVES
    return (math.inf if settings.half_life is None else float(settings.half_life),)


def refuse_if_fading(settings: Settings, action: str) -> None:
    if settings.half_life is not None:
        raise InputError(
            f"A model with a half_life cannot {action}: what each row counts for depends on its "
            "place in one stream. Let the rows fade, or train without half_life."
        )


@dataclass
class Fading:
    half_life: float
    unpruned_rows: int = 0  # Since what had faded was last dropped.

    def factor(self, n_rows: int) -> float:
        """What so many new rows leave of each earlier count."""
        return max(2 ** (-n_rows / self.half_life), _LEAST_WEIGHT)

    def aged(self, labels: Labels) -> Labels:
        """Return the labels, with each row's weight faded by the rows that follow it.

        Rows that are not learned do not age the others.
        """
        if self.half_life == math.inf or len(labels.codes) == 1:
            return labels
        is_learned = labels.codes >= 0
        ages = np.count_nonzero(is_learned) - is_learned.cumsum()
        factors = np.maximum(np.exp2(-ages / self.half_life), _LEAST_WEIGHT)
        return labels._replace(sample_weight=labels.row_weights() * factors)

    def is_due_to_prune(self, n_rows: int) -> bool:
        """Note that `n_rows` have passed, and say whether it is time to drop what has faded.

        That is once in each half-life, so that it costs little for each row.
        """
        self.unpruned_rows += n_rows
        if self.unpruned_rows < self.half_life:
            return False
        self.unpruned_rows = 0
        return True
