"""Stop Python and the browser together on a semantic event."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from browser_debugger.agent.tools import xray
    from browser_debugger.debugger import Debugger, Tracer, auto_debug
    from browser_debugger.events.errors import Quit, UsageError
    from browser_debugger.events.event import Event

__all__ = ["Debugger", "Event", "Quit", "Tracer", "UsageError", "auto_debug", "xray"]

# Loaded on first use, so that the command line and the pytest plugin start quickly.
_HOMES = {
    "Debugger": "debugger",
    "Tracer": "debugger",
    "auto_debug": "debugger",
    "xray": "agent.tools",
    "Event": "events.event",
    "Quit": "events.errors",
    "UsageError": "events.errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
