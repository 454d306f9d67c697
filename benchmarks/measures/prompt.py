"""The time from an event to `(Pdb)` on a terminal, with the freeze and the dump."""

import json
import time
from collections.abc import Iterator
from statistics import median

import pexpect

from benchmarks.harness import (
    ARMED,
    BARE,
    DEBUGGER,
    OURS,
    SCRIPTS,
    Bench,
    Failed,
    Row,
    alternate,
    duration,
)
from browser_debugger.trace.reader import TraceReader

ROUNDS = 5
STOPS = 3
MAX_SCREENSHOTS = 2
PAGES = {"/login": "login page", "/table": "20,000 nodes"}


def measure(bench: Bench) -> Iterator[Row]:
    results = alternate(bench.rounds(ROUNDS), PAGES, lambda path: _once(bench, path))
    for path, runs in results.items():
        screenshot = median(shot for shot, _ in runs)
        for which, part in (("First", slice(1)), ("Later", slice(1, None))):
            stops = [(wait, wait / shot) for shot, waits in runs for wait in waits[part]]
            wait, ratio = map(median, zip(*stops, strict=True))
            cells = {
                BARE: f"screenshot: {duration(screenshot)}",
                OURS: f"{duration(wait)}, {ratio:.1f}×",
            }
            title = f"{which} event to prompt, {PAGES[path]}"
            yield Row(title, cells, f"under {MAX_SCREENSHOTS}×", ratio < MAX_SCREENSHOTS)


def _once(bench: Bench, path: str) -> tuple[float, list[float]]:
    """The time of a screenshot, and the wait for each prompt, in one new process."""
    folder, prompts = bench.folder(), []
    program, *args = *DEBUGGER, "run", *ARMED, "-b", "click", str(SCRIPTS / "stops.py")
    with pexpect.spawn(program, [*args, path, str(STOPS)], cwd=folder, env=bench.env) as child:
        for _ in range(STOPS):
            child.expect_exact("(Pdb)")
            prompts.append(time.time())
            child.sendline("c")
        child.expect(rb'\{"screenshot.*?\}')
        screenshot = json.loads(child.after)["screenshot"]
        child.expect(pexpect.EOF)
    (trace,) = (folder / "traces").glob("*.jsonl")
    events = list(TraceReader(trace))
    whole = [e for e in events if e.event_type == "dom_dump" and not e.data.get("missing")]
    if len(whole) != STOPS:
        raise Failed(f"{len(whole)} of {STOPS} stops on {path} have a whole dump")
    clicks = [event.ts for event in events if event.event_type == "click"]
    return screenshot, [prompt - click for prompt, click in zip(prompts, clicks, strict=True)]
