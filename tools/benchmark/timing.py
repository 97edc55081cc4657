"""Median times of several functions, taken in turns so that a noisy moment falls on all of them alike."""

import gc
import statistics
import time
from collections.abc import Callable

TURN_SECONDS = 0.02
FEWEST_ROUNDS = 3


def wait_until_idle() -> None:
    """Engines' threads spin for a while after a run, and would take cores from the next engine."""
    nap, deadline = 0.005, time.monotonic() + 2
    while time.monotonic() < deadline:
        before = time.process_time()
        time.sleep(nap)
        if time.process_time() - before < nap / 10:
            return


def take_turn(run: Callable[[], object]) -> list[int]:
    clock = time.perf_counter_ns
    warm = clock() + TURN_SECONDS * 1e9 / 4
    while clock() < warm:  # the engine's threads wake, and its data returns to the caches
        run()
    stamps = [clock()]
    end = stamps[0] + TURN_SECONDS * 1e9
    while stamps[-1] < end:
        run()
        stamps.append(clock())
    return [after - before for before, after in zip(stamps, stamps[1:], strict=False)]


def median_microseconds(
    runs: dict[str, Callable[[], object]], seconds: float, threads: int
) -> dict[str, float]:
    samples: dict[str, list[int]] = {name: [] for name in runs}
    order = list(runs)
    deadline, rounds = time.monotonic() + seconds, 0
    gc.disable()
    while rounds < FEWEST_ROUNDS or time.monotonic() < deadline:
        for name in order:
            if threads > 1:
                wait_until_idle()
            samples[name] += take_turn(runs[name])
        order = order[1:] + order[:1]
        rounds += 1
    gc.enable()
    return {name: statistics.median(times) / 1e3 for name, times in samples.items()}
