"""Reads a trace's side files. A trace may come from anywhere, so its paths are checked."""

from pathlib import Path

import orjson

from browser_debugger.events.event import Event

MAX_VALUE_BYTES = 64_000_000


def side_path(trace: Path, name: object) -> Path | None:
    """The file or folder that an event names, if it exists inside the trace's folder."""
    folder = trace.parent.resolve()
    try:
        path = (folder / str(name)).resolve(strict=True)
    except (OSError, ValueError, RuntimeError):
        return None
    return path if path != folder and path.is_relative_to(folder) else None


def restored(trace: Path, event: Event) -> Event:
    """`event`, with the values that were moved to side files back in place."""
    moved = event.data.get("side_files")
    for key, name in moved.items() if isinstance(moved, dict) else ():
        path = side_path(trace, name)
        if path and path.is_file() and path.stat().st_size <= MAX_VALUE_BYTES:
            try:
                event.data[key] = orjson.loads(path.read_bytes())
            except (OSError, ValueError):
                continue  # the preview stays
    return event
