"""One stop: what it is about, and what it holds."""

import asyncio
import copy
import time
from collections.abc import Sequence
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, Any, Protocol

from browser_debugger.control.call import Call, describe_error
from browser_debugger.events.errors import UsageError
from browser_debugger.events.event import Event

if TYPE_CHECKING:
    from browser_debugger.control.session import Session


class Hold(Protocol):
    """The attached pages, for the length of a stop. Methods raise UsageError when they cannot."""

    @property
    def page(self) -> Any: ...
    @property
    def state(self) -> str:
        """Frozen or not, and why, in words."""

    @property
    def frozen(self) -> bool: ...
    @property
    def released(self) -> bool:
        """True once the user has resumed in the Inspector."""

    @property
    def loops(self) -> Sequence[asyncio.AbstractEventLoop]: ...
    def let_input_land(self) -> None: ...
    def freeze(self) -> None: ...
    def thaw(self) -> None: ...
    def inspect(self) -> None: ...
    def dump(self, folder: Path) -> list[str]:
        """Write a dump, and return what is missing from it."""

    def js(self, expression: str) -> Any: ...
    def dom(self, selector: str | None) -> list[str]: ...
    def pump(self, seconds: float) -> None: ...
    def release(self) -> None: ...


class Stop:
    """What `Debugger.stop` is during a stop."""

    def __init__(
        self,
        session: "Session",
        event: Event,
        hold: Hold | None,
        frame: FrameType | None,
        call: Call | None = None,
        error: BaseException | None = None,
    ) -> None:
        self.session = session
        self.event = event
        self.hold = hold
        self.frame = frame
        self.call = call
        self.error = error
        self.who = ""
        self.dump_dir: Path | None = None
        self.missing: list[str] = []
        self.finished = False
        self.scratch: dict[str, Any] = {}
        self._dumps = 0
        self._original = _Snapshot(call) if call and call.phase != "running" else None

    @property
    def page(self) -> Any:
        """The page that the event is about, else the one used last."""
        return self.hold.page if self.hold else None

    @property
    def browser(self) -> Hold:
        if self.hold is None:
            raise UsageError("no page is attached and open")
        return self.hold

    @property
    def needs_pumping(self) -> bool:
        """Whether something other than the keyboard needs attention while we wait."""
        return self.hold is not None and not self.hold.frozen

    def js(self, expression: str) -> Any:
        """The value of a JavaScript expression in the page, which stays frozen."""
        return self.browser.js(expression)

    def dump(self) -> Path:
        """Save the page as it is now."""
        self._dumps += 1
        writer = self.session.writer
        name = f"dump-{self.event.seq:04d}" + (f"-{self._dumps}" if self._dumps > 1 else "")
        folder = writer.side_dir / name
        self.missing = self.browser.dump(folder)
        self.dump_dir = folder
        data = {"dir": writer.relative(folder), "event_seq": self.event.seq}
        self.session.record("dom_dump", data | ({"missing": self.missing} if self.missing else {}))
        return folder

    def idle(self, seconds: float) -> None:
        """Let the browser's connection work while a front end waits for its user."""
        if self.hold:
            self.hold.pump(seconds)
            self.finished = self.finished or self.hold.released
        else:
            time.sleep(seconds)

    def editable_call(self) -> Call:
        if self.call is None or self._original is None:
            raise UsageError("this stop is not at the start or the end of a call")
        return self.call

    def record_edits(self) -> None:
        """Write an `edit` event for each part of the call that the user changed."""
        if self._original:
            self._original.record_changes()


class _Snapshot:
    """A call as it was when the stop began."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._args = _copied(call.args)
        self._result = _copied(call.result)
        self._error = call.error
        self._shown = self._show()

    def _show(self) -> dict[str, Any]:
        call = self._call
        error = describe_error(call.error) if call.error else None
        parts = {"name": call.name, "args": call.shown_args(), "result": call.result}
        shown: dict[str, Any] = call.session.clean(parts | {"error": error})
        return shown

    def record_changes(self) -> None:
        call, now = self._call, self._show()
        changed = [part for part in now if now[part] != self._shown[part]]
        if "result" in changed and call.error is self._error:
            call.error = None  # a result in place of a failure
            if call.phase == "before":
                call.decision = "skip"
        if "args" not in changed and _differ(call.args, self._args):
            changed.append("args")  # a secret changed, which shows the same before and after
        for part in changed:
            values = {"before": self._shown[part], "after": now[part]}
            call.session.record("edit", {"call": call.seq, "field": part, **values})


def _copied(value: Any) -> Any:
    """A copy of the plain containers in `value`. Other objects may not be copied safely."""
    if type(value) is dict:
        return {key: _copied(item) for key, item in value.items()}
    if type(value) is list:
        return [_copied(item) for item in value]
    return copy.copy(value) if type(value) is set else value


def _differ(one: dict[str, Any], other: dict[str, Any]) -> bool:
    return any(isinstance(value, str) and value != other.get(key) for key, value in one.items())
