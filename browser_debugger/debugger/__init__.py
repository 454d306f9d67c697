"""`Tracer` and `Debugger`: the public face of a run."""

from browser_debugger.debugger.debugger import Debugger
from browser_debugger.debugger.tracer import Tracer

__all__ = ["Debugger", "Tracer"]
