"""Finds a trace by its path, the start of its id, or `latest`."""

import os
from pathlib import Path

from browser_debugger.events.errors import UsageError
from browser_debugger.trace.writer import id_for

DEFAULT_FOLDER = Path("traces")


def trace_names(folder: Path) -> list[str]:
    """The folder's trace files, newest first."""
    try:
        names = os.listdir(folder)  # noqa: PTH208 - much quicker than making a Path of each
    except FileNotFoundError:
        return []
    except OSError as error:
        raise UsageError(f"cannot read {folder}: {error.strerror}") from None
    traces = (name for name in names if name.endswith(".jsonl"))
    return sorted(traces, key=lambda name: _started(folder, name), reverse=True)


def find_trace(given: str | Path, folder: Path | None = None) -> Path:
    path = Path(given).expanduser()
    if path.is_dir():  # tab completion stops at the folder of side files
        if (beside := path.parent / f"{path.name}.jsonl").is_file():
            return beside
        hint = "".join(f"; its newest trace is {path / name}" for name in trace_names(path)[:1])
        raise UsageError(f"{path} is a folder, not a trace{hint}")
    if path.exists() or len(path.parts) != 1:
        return path
    folder, wanted = folder or DEFAULT_FOLDER, str(given).strip().lower()
    names = trace_names(folder)
    if wanted == "latest" and names:
        return folder / names[0]
    found = [name for name in names if name.lower().startswith(wanted)]
    if len(found) > 1 and f"{wanted}.jsonl" not in found:
        raise UsageError(
            f"{given} is the start of {len(found)} runs, such as {found[0]} and {found[1]}"
        )
    if not found:
        raise UsageError(f"cannot read {given}: no such file, and no such run in {folder}")
    return folder / min(found, key=len)


def _started(folder: Path, name: str) -> str:
    """An id of ours begins with its start time. For any other name, the file's time stands in."""
    if name[:8].isdecimal() and name[8:9] == "-":
        return name
    try:
        return id_for(os.lstat(f"{folder}/{name}").st_mtime_ns) + name
    except OSError:
        return ""
