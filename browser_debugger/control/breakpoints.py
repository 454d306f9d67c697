"""Decides which events stop the run."""

from collections.abc import Callable, Iterable
from typing import Any

from browser_debugger.events.catalogue import BOOKKEEPING, near_miss
from browser_debugger.events.errors import UsageError
from browser_debugger.events.event import Event
from browser_debugger.events.notices import Notices

Predicate = Callable[[str, dict[str, Any]], object]


def compile_predicate(expression: str) -> Predicate:
    """A predicate from a Python expression over `event_type` and `data`."""
    try:
        code = compile(expression.strip(), "<predicate>", "eval")
    except (SyntaxError, ValueError) as error:
        reason = getattr(error, "msg", error)
        raise UsageError(f"predicate {expression!r} is not an expression: {reason}") from None
    return lambda event_type, data: eval(code, {"event_type": event_type, "data": data})


class Breakpoints:
    """Event types and predicates, combined with OR."""

    def __init__(self, notices: Notices) -> None:
        self._notices = notices
        self.types: set[str] = set()
        self.predicates: list[Predicate] = []
        self.custom_types: set[str] = set()
        self.until: str | None = None

    def add(self, event_types: str | Iterable[str]) -> None:
        for name in [event_types] if isinstance(event_types, str) else event_types:
            self.types.add(self._checked(name))

    def remove(self, name: str) -> None:
        """Remove a breakpoint by the name that `listing` gives it."""
        if name == "predicate" and self.predicates:
            self.predicates.clear()
        elif name in self.types:
            self.types.remove(name)
        else:
            raise UsageError(f"{name} is no breakpoint; there are: {', '.join(self.listing())}")

    def discard_predicate(self, predicate: Predicate | None) -> None:
        self.predicates = [each for each in self.predicates if each is not predicate]

    def listing(self) -> list[str]:
        return sorted(self.types) + ["predicate"] * bool(self.predicates)

    def run_until(self, event_type: str) -> None:
        """Ignore the other breakpoints until this event, and stop there."""
        self.until = self._checked(event_type)

    def could_match(self, event_type: str) -> bool:
        if self.until:
            return event_type == self.until
        return event_type in self.types or bool(self.predicates)

    def match(self, event: Event) -> str | None:
        """Why `event` stops the run, or None."""
        if event.event_type in BOOKKEEPING:
            return None
        if self.until:
            if event.event_type != self.until:
                return None
            self.until = None
            return "until"
        if event.event_type in self.types:
            return "break_on"
        for predicate in self.predicates:
            with self._notices.guard("the predicate"):
                if predicate(event.event_type, event.data):
                    return "predicate"
        return None

    def _checked(self, name: str) -> str:
        # Only a warning: the name may be a custom event that the script emits later.
        if meant := near_miss(name, self.custom_types):
            self._notices.once(f"no known event is called {name!r}; did you mean {meant!r}?")
        elif name in BOOKKEEPING:
            self._notices.once(f"{name!r} is the debugger's own record and never stops a run")
        return name
