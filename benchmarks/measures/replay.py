"""`replay --json` against jq, over a million events."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import orjson

from benchmarks.harness import BARE, DEBUGGER, OURS, Bench, Failed, Row, alternate, duration, size

ROUNDS = 3
EVENTS = 1_000_000
MIN_SPEED = 5
MAX_MEMORY = 100e6
WANTED = "antibot_detected"
# A child's peak memory starts at its parent's, so the parent is as small as Python can be.
_TIMER = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
unit = 1 if sys.platform == "darwin" else 1024
print(time.perf_counter() - began, usage.ru_maxrss * unit, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def measure(bench: Bench) -> Iterator[Row]:
    trace = bench.folder() / "million.jsonl"
    _generate(trace)
    commands = {OURS: [*DEBUGGER, "replay", trace, "--json", "-b", WANTED]}
    if shutil.which("jq"):
        commands[BARE] = ["jq", "-c", f'select(.event_type == "{WANTED}")', trace]
    results = alternate(bench.rounds(ROUNDS), commands, lambda v: _once(bench, commands[v]))
    trace.unlink()
    times = {variant: median(time for time, _ in runs) for variant, runs in results.items()}
    peaks = {variant: max(peak for _, peak in runs) for variant, runs in results.items()}
    speed = times.get(BARE, 0) / times[OURS]
    timing = {BARE: "jq is not installed", OURS: duration(times[OURS])}
    memory = {OURS: size(peaks[OURS])}
    if speed:
        timing = {BARE: f"jq: {duration(times[BARE])}", OURS: f"{timing[OURS]}, {speed:.1f}×"}
        memory[BARE] = f"jq: {size(peaks[BARE])}"
    yield Row("Replay of a million events", timing, f"{MIN_SPEED}× jq's speed", speed >= MIN_SPEED)
    yield Row("Replay, peak memory", memory, "under 100 MB", peaks[OURS] < MAX_MEMORY)


def _once(bench: Bench, command: list[object]) -> tuple[float, float]:
    timed = [sys.executable, "-S", "-c", _TIMER, *map(str, command)]
    done = subprocess.run(timed, env=bench.env, capture_output=True, text=True)
    if done.returncode or len(done.stdout.splitlines()) != EVENTS // 1000:
        raise Failed(f"{command[0]} did not print every match:\n{done.stderr}")
    seconds, peak = map(float, done.stderr.split()[-2:])
    return seconds, peak


def _generate(trace: Path) -> None:
    """Clicks and their ends, with a wall as every thousandth event."""
    wall = {"vendor": "cloudflare", "confidence": 0.96, "evidence": "iframe", "blocking": True}
    with trace.open("wb") as file:
        for seq in range(1, EVENTS + 1):
            if seq % 1000 == 0:
                kind, data = WANTED, wall
            elif seq % 2:
                kind = "click"
                data = {"method": "click", "selector": f"#item-{seq}", "args": {"timeout": 3000}}
                data |= {"file": "shop/crawl.py", "line": 41}
            else:
                kind, data = "action_end", {"method": "click", "call": seq - 1, "duration_ms": 12.5}
            line = {"v": 1, "seq": seq, "ts": round(1767225600 + seq / 7, 3), "step": seq // 100}
            file.write(orjson.dumps(line | {"event_type": kind, "data": data}) + b"\n")
