"""Runs a line of Python in a stopped frame, for every front end."""

import ast
import ctypes
import inspect
import sys
from types import FrameType
from typing import Any

from browser_debugger.control.home import settle
from browser_debugger.control.stop import Stop

_ABSENT = object()


def our_names(stop: Stop) -> dict[str, Any]:
    """The names that we add, unless the frame has its own."""
    return {"page": stop.page, "event": stop.event, "dbg": stop.session.owner, "call": stop.call}


def evaluate(stop: Stop, source: str, frame: FrameType | None) -> Any:
    """Run `source`, which may `await`. Returns the value of its last expression, if any."""
    tree = ast.parse(source.strip(), "<stdin>")
    scopes = (frame.f_globals, frame.f_locals) if frame else (stop.scratch,)
    # One flat namespace, so that a comprehension or lambda sees the locals too.
    before = our_names(stop)
    for scope in scopes:
        before.update(scope)
    names = dict(before)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    try:
        _run(tree, "exec", names)
        value = (
            _run(ast.Expression(last.value), "eval", names) if isinstance(last, ast.Expr) else None
        )
    finally:
        declared = {n for g in ast.walk(tree) if isinstance(g, ast.Global) for n in g.names}
        for name, new in names.items():
            if before.get(name, _ABSENT) is not new and name != "__builtins__":
                _assign(stop, frame, name, new, name in declared)
    # `page.title()` should answer in async code too, with or without `await`.
    is_call = isinstance(last, ast.Expr) and isinstance(last.value, ast.Call)
    return settle(value) if is_call and inspect.iscoroutine(value) else value


def _run(tree: ast.Module | ast.Expression, mode: str, names: dict[str, Any]) -> Any:
    code = compile(tree, "<stdin>", mode, flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    value = eval(code, names)
    return settle(value) if code.co_flags & inspect.CO_COROUTINE else value


def _assign(stop: Stop, frame: FrameType | None, name: str, value: Any, is_global: bool) -> None:
    if frame is None:
        stop.scratch[name] = value
    elif is_global:
        frame.f_globals[name] = value
    else:
        frame.f_locals[name] = value
        if sys.version_info < (3, 13):  # until then, f_locals is only a copy
            ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), ctypes.c_int(0))
