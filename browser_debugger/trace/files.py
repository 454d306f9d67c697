"""Files that only their owner can read."""

import contextlib
import os
import time
from pathlib import Path


def make_private_dir(path: Path) -> None:
    """Make `path`, and any missing parents, for the owner alone."""
    if not path.is_dir():
        make_private_dir(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)


def open_private(path: Path, flags: int) -> int:
    """A descriptor for writing to `path`, which is created if need be."""
    return os.open(path, os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0) | flags, 0o600)


def mark_being_written(descriptor: int) -> None:
    """Hold a lock that the system lifts when this process ends, however it ends."""
    with contextlib.suppress(ImportError, OSError):
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX)


def is_being_written(path: Path) -> bool:
    try:
        import fcntl
    except ImportError:  # Windows: go by the last write
        return time.time() - path.stat().st_mtime < 60
    with path.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
    return False


def write_private(path: Path, data: bytes) -> None:
    """Write the whole file or none of it."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with os.fdopen(open_private(partial, os.O_TRUNC), "wb") as file:
            file.write(data)
        partial.replace(path)
    except OSError:
        partial.unlink(missing_ok=True)
        raise
