"""Print what the debugger costs, beside its peers, as a Markdown table."""

import argparse
import json
import os
import platform
import subprocess
import sys
import time
from collections.abc import Sequence
from importlib.metadata import version

from benchmarks.harness import BARE, OURS, VARIANTS, Bench, Failed, Row, Variant, set_up
from benchmarks.measures import MEASURES


def main() -> None:
    options = _options()
    rows: list[Row] = []
    with set_up() as bench:
        bench.fixed_rounds = options.rounds
        bench.variants = [variant for variant in VARIANTS if variant.name not in options.without]
        load = os.getloadavg()[0]
        for name in options.measures or MEASURES:
            began = time.monotonic()
            print(name, end=" ", file=sys.stderr, flush=True)
            rows += MEASURES[name](bench)
            print(f"took {time.monotonic() - began:.0f} s", file=sys.stderr)
        print(_table(rows, bench.variants))
        print(f"\n{_machine(bench)}; load average {load:.1f} at the start.")


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("measures", nargs="*", help=f"any of {', '.join(MEASURES)}; default: all")
    parser.add_argument("--rounds", type=int, help="in place of each measure's own number")
    optional = [variant.name for variant in VARIANTS if variant not in (BARE, OURS)]
    parser.add_argument(
        "--without", action="append", default=[], choices=optional, help="leave a column out"
    )
    options = parser.parse_args()
    if unknown := [name for name in options.measures if name not in MEASURES]:
        parser.error(f"no measure {unknown[0]!r}; choose from {', '.join(MEASURES)}")
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds must be at least 1")
    return options


def _table(rows: list[Row], variants: Sequence[Variant]) -> str:
    kinds = [row.measure.partition(",")[0] for row in rows]
    lines = [["Measure", *(variant.title for variant in variants), "Target", "Met"]]
    for row in sorted(rows, key=lambda row: kinds.index(row.measure.partition(",")[0])):
        cells = [row.cells.get(variant, "") for variant in variants]
        lines.append([row.measure, *cells, row.target, "yes" if row.met else "no"])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _machine(bench: Bench) -> str:
    chromium = json.loads(bench.env["BENCH_LAUNCH"])["executable_path"]
    browser = subprocess.run([chromium, "--version"], capture_output=True, text=True).stdout
    return (
        f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}, "
        f"Python {platform.python_version()}, Playwright {version('playwright')}, "
        f"{' '.join(browser.split()[:2])}"
    )


if __name__ == "__main__":
    try:
        main()
    except Failed as error:
        sys.exit(f"\n{error}")
