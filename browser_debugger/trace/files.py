"""Files that only their owner can read."""

import os
from pathlib import Path


def make_private_dir(path: Path) -> None:
    """Make `path`, and any missing parents, for the owner alone."""
    if not path.is_dir():
        make_private_dir(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)


def open_private(path: Path, flags: int) -> int:
    """A descriptor for writing to `path`, which is created if need be."""
    return os.open(path, os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0) | flags, 0o600)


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
