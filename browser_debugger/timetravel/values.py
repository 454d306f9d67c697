"""Tool results and exceptions in a recording, as JSON. Nothing is pickled, nothing imported."""

import base64
import contextlib
import dataclasses
import datetime
import decimal
import enum
import math
import pathlib
import sys
import uuid
from collections.abc import Callable
from typing import Any

_TAG = "\0type"
_AS_TEXT: dict[str, tuple[type, Callable[[str], Any]]] = {
    "datetime": (datetime.datetime, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.fromisoformat),
    "decimal": (decimal.Decimal, decimal.Decimal),
    "path": (pathlib.PurePath, pathlib.Path),
    "uuid": (uuid.UUID, uuid.UUID),
    "int": (int, int),
    "float": (float, float),
}
_COLLECTIONS = {kind.__name__: kind for kind in (tuple, set, frozenset)}


class Unsupported(Exception):
    """The value cannot be stored, or its class is no longer there."""


def pack(value: Any, depth: int = 0) -> Any:
    kind = type(value)
    if depth > 100:
        raise Unsupported("a value that is nested too deeply")
    if value is None or kind is bool or (kind is int and abs(value) < 2**63):
        return value
    if kind is float and math.isfinite(value):
        return value
    if kind is str:
        return value.encode(errors="replace").decode()
    if kind is list:
        return [pack(item, depth + 1) for item in value]
    if kind is dict and all(type(key) is str for key in value):
        return {key: pack(item, depth + 1) for key, item in value.items()}
    name, content = _taken_apart(value)
    return {_TAG: name, "of": pack(content, depth + 1)}


def _taken_apart(value: Any) -> tuple[str, Any]:
    kind = type(value)
    own = f"{kind.__module__}:{kind.__qualname__}"
    if kind in _COLLECTIONS.values():
        return kind.__name__, list(value)
    if isinstance(value, dict):
        return "dict", [list(pair) for pair in value.items()]
    if isinstance(value, bytes):
        return "bytes", base64.b64encode(value).decode()
    if isinstance(value, enum.Enum):
        return own, value.value
    for name, (base, _) in _AS_TEXT.items():
        if isinstance(value, base):
            return name, str(value)
    if dataclasses.is_dataclass(kind):
        return own, {field.name: getattr(value, field.name) for field in dataclasses.fields(kind)}
    if hasattr(kind, "model_construct"):
        return own, dict(value)
    if isinstance(value, tuple) and hasattr(kind, "_make"):
        return own, list(value)
    if isinstance(value, BaseException):
        return own, _exception_parts(value)
    raise Unsupported(f"a {kind.__name__}")


def _exception_parts(error: BaseException) -> dict[str, Any]:
    """Its arguments, and those attributes that can be stored."""
    fields = {name: value for name, value in vars(error).items() if "browser_debugger" not in name}
    if isinstance(error, OSError):
        names = ("errno", "strerror", "filename", "filename2")
        fields |= {name: getattr(error, name) for name in names if getattr(error, name) is not None}
    parts = {name: value for name, value in fields.items() if _can_pack(value)}
    return parts | {"args": error.args if _can_pack(error.args) else (str(error),)}


def _can_pack(value: Any) -> bool:
    with contextlib.suppress(Unsupported, RecursionError):
        pack(value)
        return True
    return False


def unpack(value: Any) -> Any:
    if isinstance(value, list):
        return [unpack(item) for item in value]
    if not isinstance(value, dict):
        return value
    if _TAG not in value:
        return {key: unpack(item) for key, item in value.items()}
    name, content = value[_TAG], unpack(value["of"])
    if name in _AS_TEXT:
        return _AS_TEXT[name][1](content)
    simple: dict[str, Any] = {**_COLLECTIONS, "dict": dict, "bytes": base64.b64decode}
    return simple[name](content) if name in simple else _rebuilt(_loaded_class(name), content)


def _loaded_class(name: str) -> Any:
    module, _, path = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in path.split("."):
        found = getattr(found, part, None)
    if not isinstance(found, type):
        raise Unsupported(f"a {path}, a class that is not loaded at module level")
    return found


def _rebuilt(kind: Any, content: Any) -> Any:
    """Only these kinds of class are built, and none by its own constructor."""
    if issubclass(kind, enum.Enum):
        return kind(content)
    if issubclass(kind, BaseException):
        error = kind.__new__(kind)
        for name, item in content.items():
            setattr(error, name, item)
        return error
    if dataclasses.is_dataclass(kind):
        made = object.__new__(kind)  # type: ignore[arg-type]
        for name, item in content.items():
            object.__setattr__(made, name, item)
        return made
    if hasattr(kind, "model_construct"):
        return kind.model_construct(**content)
    if issubclass(kind, tuple):
        return tuple.__new__(kind, content)
    raise Unsupported(f"a {kind.__name__}")
