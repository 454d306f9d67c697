"""Puts `llm_request` events, which are stored as differences, back together."""

from typing import Any

from browser_debugger.events.event import Event


class Conversation:
    """Give it a trace's `llm_request` events in order, with their side files restored."""

    def __init__(self) -> None:
        self._bodies: dict[int, tuple[dict[str, Any], list[Any]]] = {}

    def body(self, event: Event) -> dict[str, Any]:
        """The whole request, as redacted when it was written."""
        data = event.data
        link = _of(dict, data.get("continues"))
        seq, kept = link.get("seq"), link.get("messages")
        params, messages = self._bodies.get(seq if isinstance(seq, int) else 0, ({}, []))
        same = {
            name: value for name, value in params.items() if name in _of(list, link.get("params"))
        }
        params = same | _of(dict, data.get("params"))
        messages = messages[: kept if isinstance(kept, int) else 0] + _of(
            list, data.get("messages")
        )
        self._bodies[event.seq] = (params, messages)
        body: dict[str, Any] = params | (
            {str(data.get("field", "messages")): messages} if "messages" in data else {}
        )
        return body


def _of(kind: type, value: Any) -> Any:
    return value if isinstance(value, kind) else kind()
