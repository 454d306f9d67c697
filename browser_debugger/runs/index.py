"""What a run was and how it ended, from the two ends of its trace alone."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

from browser_debugger.runs.find import trace_names
from browser_debugger.trace.files import is_being_written

EDGE_BYTES = 70_000  # more than any line that we write

Summary = dict[str, Any]


def summarise(path: Path) -> Summary:
    """Raises OSError if the file cannot be read, and ValueError if it is no trace."""
    running = is_being_written(path)  # first: a run that ends meanwhile has not crashed
    with path.open("rb") as file:
        head = file.read(EDGE_BYTES)
        file.seek(max(file.seek(0, 2) - EDGE_BYTES, 0))
        tail = file.read() if len(head) == EDGE_BYTES else head
    first = next(_events(head.splitlines()[:100]), None)
    if first is None and not running:
        raise ValueError("it holds no event")
    info: dict[str, Any] = {}
    for event in _events(head.splitlines(), b"session_start", b"session_info"):
        info |= event["data"]
    end = next(_events(tail.splitlines()[::-1], b"session_end"), None)
    ending = end["data"] if end else unended(running)
    started = first.get("ts") if first else None
    return {
        "session_id": path.stem,
        **{key: info.get(key) for key in ("task", "model")},
        **{key: ending.get(key) for key in ("status", "reason", "failure_type")},
        "started": started if isinstance(started, int | float) else path.stat().st_mtime,
        **{key: ending.get(key) for key in ("duration_ms", "vendor", "site")},
    }


def unended(running: bool) -> dict[str, Any]:
    """The outcome of a trace that has no end."""
    crashed = {"status": "failed", "reason": "crashed", "failure_type": "crashed"}
    return {"status": "running"} if running else crashed


def summaries(folder: Path, on_damage: Any = lambda path, error: None) -> Iterator[Summary]:
    """The folder's runs, newest first. Each is read only when it is asked for."""
    for name in trace_names(folder):
        try:
            yield summarise(folder / name)
        except (OSError, ValueError) as error:
            on_damage(folder / name, error)


def matches(run: Summary, task: str | None, failure_type: str | None) -> bool:
    """`task` is any part of the task, in any letter case."""
    in_task = not task or task.casefold() in str(run["task"] or "").casefold()
    return in_task and (not failure_type or failure_type.lower() == run["failure_type"])


def _events(lines: list[bytes], *types: bytes) -> Iterator[dict[str, Any]]:
    for line in lines:
        if types and not any(kind in line for kind in types):
            continue
        with contextlib.suppress(ValueError):
            event = orjson.loads(line.removeprefix(b"\xef\xbb\xbf"))
            whole = isinstance(event, dict) and isinstance(event.get("data"), dict)
            if whole and (not types or str(event.get("event_type")).encode() in types):
                yield event
