"""The monitor, for a run that is over: its clock is the recording's, and it sees only moments."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from browser_debugger.detect.login import Verdict
from browser_debugger.detect.monitor import FAILED, Monitor
from browser_debugger.detect.page import ERROR, Line
from browser_debugger.detect.rules import Reading, RuleSet

_GOES_ON = re.compile(r"mfa|2fa|otp|two.?(factor|step)|challenge|captcha", re.I)
_FLAGS = ("ok", "success", "authenticated")
_WORDS = ("error", "errors", "message", "error_description", "detail")


@dataclass
class _Timer:
    due: float
    callback: Callable[[], None] | None

    def cancel(self) -> None:
        self.callback = None


class RecordedMonitor(Monitor):
    def __init__(self, rules: RuleSet, emit: Callable[[str, dict[str, Any]], None]) -> None:
        super().__init__(rules, emit, lambda: None)
        self.now = 0.0
        self._timers: dict[str, Any] = {}

    def confirmed(self) -> None:
        """A snapshot has been seen. Only now is it known that a state has lasted."""
        for timer in list(self._timers.values()):
            if (callback := timer.callback) and timer.due <= self.now:
                timer.cancel()
                callback()

    def unseen_answer(self, body: bytes) -> None:
        """No snapshot shows what the page made of the answer to a login, so read the answer."""
        attempt, text = self.attempt, body.decode(errors="replace")
        if not attempt or not (pages := self._pages(attempt)) or _GOES_ON.search(text):
            return
        try:
            answer = dict(json.loads(text))
        except (ValueError, TypeError, RecursionError):
            return
        said = [answer[key] for key in _WORDS if answer.get(key)]
        lines = [Line(0, n, str(words)[:300], ERROR) for n, words in enumerate(said)]
        finding = self.rules.find(FAILED, Reading(pages[0], lines), decided=True)
        worded = finding and any(signal.line for signal in finding.signals)
        if worded or answer.get("error") or any(answer.get(flag) is False for flag in _FLAGS):
            sign = "the server's answer is a refusal"
            self._conclude(Verdict(FAILED, sign, finding=finding if worded else None))

    def _later(self, name: str, seconds: float, callback: Callable[[], None]) -> None:
        self._timers[name] = _Timer(self.now + seconds, callback)
