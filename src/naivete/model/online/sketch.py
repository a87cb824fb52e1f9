"""One column's values by class, in a bounded number of buckets that need no bins in advance.

A value's bucket is its floating-point form with the last `shift` bits dropped, and the shift is the
least that leaves few enough buckets. That depends only on which values came, and not on their
order. So sketches add and subtract exactly, as in UDDSketch (Epicoco et al., 2020).
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.statistics.base import exceeds, remainder

# Even for numbers around 0, which spend buckets on tiny values, few then hold over 3% of the rows.
MOST_BUCKETS = 255
MAGNITUDE_BITS = 63  # The bits of a float64 without its sign. A shift must be less than this.


class Sketch(NamedTuple):
    keys: ndarray  # In rising order. Each is a value's sign times its leading bits.
    counts: ndarray  # Buckets x classes.
    shift: int

    def _keys_at(self, shift: int) -> ndarray:
        return np.sign(self.keys) * (np.abs(self.keys) >> (shift - self.shift))

    def coarsened(self, shift: int) -> "Sketch":
        """Return the sketch at a larger shift, with the buckets that then share a key joined."""
        if shift == self.shift or not len(self.keys):
            return self._replace(shift=shift)
        keys = self._keys_at(shift)
        starts = np.flatnonzero(np.diff(keys, prepend=keys[0] - 1))
        return Sketch(keys[starts], np.add.reduceat(self.counts, starts), shift)

    def within_limit(self) -> "Sketch":
        """Return the sketch at the least shift that leaves at most MOST_BUCKETS buckets."""
        if len(self.keys) <= MOST_BUCKETS:
            return self
        magnitudes = np.abs(self.keys) >> np.arange(MAGNITUDE_BITS - self.shift)[:, None]
        n_buckets = 1 + np.count_nonzero(np.diff(np.sign(self.keys) * magnitudes), axis=1)
        return self.coarsened(self.shift + int(np.argmax(n_buckets <= MOST_BUCKETS)))

    def where(self, kept: ndarray) -> "Sketch":
        return Sketch(self.keys[kept], self.counts[kept], self.shift)

    def plus(self, other: "Sketch") -> "Sketch":
        shift = max(self.shift, other.shift)
        both = self.coarsened(shift), other.coarsened(shift)
        keys = np.union1d(both[0].keys, both[1].keys)
        counts = np.zeros((len(keys), self.counts.shape[1]))
        for own in both:
            counts[keys.searchsorted(own.keys)] += own.counts
        return Sketch(keys, counts, shift).within_limit()

    def minus(self, part: "Sketch") -> "Sketch | None":
        """Return the difference, or None if `part` has counts that this sketch does not."""
        if part.shift > self.shift:
            return None
        part = part.coarsened(self.shift)
        if not np.isin(part.keys, self.keys).all():
            return None
        places, counts = self.keys.searchsorted(part.keys), self.counts.copy()
        if exceeds(part.counts, counts[places]).any():
            return None
        counts[places] = remainder(counts[places], part.counts)
        return self._replace(counts=counts).where(counts.sum(axis=1) > 0)

    def bounds(self) -> tuple[ndarray, ndarray]:
        """Each bucket's least and greatest value."""
        nearest = np.abs(self.keys) << self.shift
        farthest = nearest + ((1 << self.shift) - 1)
        ends = np.sign(self.keys) * np.array([nearest, farthest]).view(np.float64)
        return ends.min(axis=0), ends.max(axis=0)
