"""The time from starting a script to its first open page."""

import time
from collections.abc import Iterator
from statistics import median

from benchmarks.harness import BARE, OURS, Bench, Row, Variant, alternate, duration

ROUNDS = 11
MAX_ADDED = 0.150


def measure(bench: Bench) -> Iterator[Row]:
    def once(variant: Variant) -> float:
        began = time.time()
        with bench.start(variant, "startup.py") as run:
            return run.report()["ready"] - began

    times = alternate(bench.rounds(ROUNDS), bench.variants, once)
    added = {
        variant: median(own - bare for own, bare in zip(each, times[BARE], strict=True))
        for variant, each in times.items()
    }
    cells = {variant: f"{seconds * 1000:+.0f} ms" for variant, seconds in added.items()}
    cells[BARE] = duration(median(times[BARE]))
    yield Row("Start-up", cells, f"+{duration(MAX_ADDED)} at most", added[OURS] <= MAX_ADDED)
