"""A measure is a function that takes a `Bench` and yields rows of the table."""

from functools import partial

from benchmarks.measures import memory, prompt, replay, startup, workloads

MEASURES = {
    "form": partial(workloads.measure, name="form", title="form"),
    "table": partial(workloads.measure, name="table", title="20,000 nodes"),
    "crawl": partial(workloads.measure, name="crawl", title="crawl"),
    "startup": startup.measure,
    "prompt": prompt.measure,
    "replay": replay.measure,
    "memory": memory.measure,
}
