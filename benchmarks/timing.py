"""Time contenders side by side, and print the ratios as Markdown."""

import platform
import time
from importlib.metadata import version

import numpy as np

from naivete.kernels.threads import core_count, share_out

CORES = core_count()


def seconds(*calls, budget=1.0):
    """Each call's best time. They take turns, so that a busy moment hurts them alike."""
    best, repeats, spent = [], [], 0.0
    for call in calls:
        start = time.perf_counter()
        call()  # Compiles, and warms the caches.
        first = time.perf_counter() - start
        repeats.append(1 if first > 0.005 else 50)
        best.append(first)
    for turn in range(30):
        for index, call in enumerate(calls):
            if turn and best[index] > budget:
                continue
            if best[index] > 0.003:
                time.sleep(0.15)  # BLAS threads spin for a while after a call, and hold a core.
            start = time.perf_counter()
            for _ in range(repeats[index]):
                call()
            took = time.perf_counter() - start
            best[index], spent = min(best[index], took / repeats[index]), spent + took
            repeats[index] = max(1, min(200, int(0.005 / best[index])))
        if turn >= 2 and spent > budget:
            break
    return best


def touch(inputs, output_cells=0):
    """The floor for any method: read every input byte and write the output, on every core."""
    words = [a.ravel("K").view(np.uint8)[: a.nbytes // 8 * 8].view(np.int64) for a in inputs]

    def call():
        output = np.empty(output_cells)

        def work(parts):
            for array in words:
                np.array_split(array, CORES)[parts[0]].max()
            np.array_split(output, CORES)[parts[0]].fill(1.0)

        share_out(work, range(CORES), CORES)

    return call


def duration(value):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if value >= size or unit == "µs":
            return f"{value / size:.3g} {unit}"


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(*cells):
    print()
    row(*cells)
    print(f"|{'---|' * len(cells)}")


def machine(*packages):
    versions = ", ".join(f"{name} {version(name)}" for name in ("numba", *packages))
    print(f"{CORES} cores, {platform.machine()}, Python {platform.python_version()}, {versions}.")


def ratio_row(call, peer, own, other):
    row(call, peer, duration(own), duration(other), f"**{other / own:.1f}x**")
