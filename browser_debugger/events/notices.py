"""Our own messages, which go to standard error and never fail the run."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from browser_debugger.events.text import printable


def say(message: str) -> None:
    """Print one message of ours."""
    with contextlib.suppress(OSError, ValueError, AttributeError):  # the stream may be closed
        sys.stderr.write(f"browser-debugger: {printable(message)}\n")
        sys.stderr.flush()


class Notices:
    """Says each thing once in a run, with secrets removed."""

    def __init__(self, redact: Callable[[str], str]) -> None:
        self._redact = redact
        self._said: set[str] = set()

    def say(self, message: str) -> None:
        say(self._redact(message))

    def once(self, message: str, key: str | None = None) -> None:
        if (key or message) not in self._said:
            self._said.add(key or message)
            self.say(message)

    def fault(self, where: str, error: BaseException) -> None:
        """Report a fault that the run survives."""
        self.once(f"{where} failed, and the run goes on: {type(error).__name__}: {error}", where)

    @contextlib.contextmanager
    def guard(self, where: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.fault(where, error)
