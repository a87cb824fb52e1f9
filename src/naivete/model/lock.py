"""Many threads may predict at once, or one may learn."""

import threading
import time
from typing import Any


class SharedLock:
    """`with lock:` shares it. `with lock.alone():` waits for those, and keeps new ones out."""

    def __init__(self) -> None:
        self._gate = threading.Lock()
        self._readers: list[None] = []  # append and pop are atomic; += is not.

    def __enter__(self) -> None:
        with self._gate:
            self._readers.append(None)

    def __exit__(self, *_: Any) -> None:
        self._readers.pop()

    def alone(self) -> "_Alone":
        return _Alone(self)

    def __reduce__(self) -> Any:
        return SharedLock, ()


class _Alone:
    def __init__(self, lock: SharedLock) -> None:
        self.lock = lock

    def __enter__(self) -> None:
        self.lock._gate.acquire()
        try:
            while self.lock._readers:
                time.sleep(1e-5)
        except BaseException:
            self.lock._gate.release()
            raise

    def __exit__(self, *_: Any) -> None:
        self.lock._gate.release()
