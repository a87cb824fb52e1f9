"""A progress bar for long work, on a terminal only."""

import sys
import time
from typing import Any

_PATIENCE = 1.0  # Seconds before the bar appears.


class Progress:
    """Call it with the share of the input that has been read. Each pass starts it again."""

    def __init__(self) -> None:
        self.started, self.passes, self.done = time.monotonic(), 1, 0.0
        self.bar: Any = None

    def __call__(self, done: float) -> None:
        is_new_pass = done < self.done and self.done > 0.9
        self.done = done
        self.passes += is_new_pass
        if self.bar is None and time.monotonic() > self.started + _PATIENCE and sys.stderr.isatty():
            from tqdm import tqdm

            self.bar = tqdm(total=1, leave=False, bar_format="{l_bar}{bar}| {elapsed}<{remaining}")
        if self.bar is not None:
            if is_new_pass:
                self.bar.reset()
            self.bar.set_description(f"Reading, pass {self.passes}", refresh=False)
            self.bar.update(done - self.bar.n)

    def clear(self) -> None:
        """Make room for a message. Further progress draws the bar again."""
        if self.bar is not None:
            self.bar.close()
        self.bar, self.started = None, time.monotonic()


progress = Progress()
