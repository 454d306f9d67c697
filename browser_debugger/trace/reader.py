"""Read a trace as a stream, whatever its size and wherever it was cut."""

import bisect
import codecs
import sys
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Annotated, BinaryIO, NamedTuple, TypeVar

import msgspec
import orjson

from browser_debugger.events.errors import UsageError
from browser_debugger.events.event import FORMAT_VERSION, Event
from browser_debugger.events.text import printable

MAX_LINE_BYTES = 16 * 1024 * 1024
# A file that opens with this many lines and no event is something else.
MAX_LEADING_DAMAGE = 100
_BLOCK_BYTES = 64 * 1024
_CUT_SHORT = "is cut short"
_Number = TypeVar("_Number", int, float)


class Record(NamedTuple):
    """An event, its place among the file's readable events (from 1), and its line as written."""

    position: int
    event: Event
    line: bytes


class _Mark(NamedTuple):
    """The start of a block: how many bytes, lines and events lie before it."""

    offset: int
    lines: int
    events: int


class _Skipped(msgspec.Struct, gc=False):
    """An object whose syntax is checked and whose values are never built."""


class _Head(msgspec.Struct, gc=False):
    event_type: str
    data: _Skipped
    v: Annotated[int, msgspec.Meta(ge=1, le=FORMAT_VERSION)] = 1


_decode_head = msgspec.json.Decoder(_Head).decode


class _DamagedLine(Exception):
    """Holds the reason that a line is not an event."""


def _warn_on_stderr(message: str) -> None:
    print(f"browser-debugger: warning: {printable(message)}", file=sys.stderr)


class TraceReader:
    """The events of one trace file. Each damaged line is skipped and reported to `warn`.

    Raises `UsageError` for a file that is missing, is no trace, or is in a newer format.
    """

    def __init__(
        self, path: str | PathLike[str], warn: Callable[[str], None] = _warn_on_stderr
    ) -> None:
        self.path = Path(path)
        self.count = 0  # Events passed so far, wanted or not.
        self._warn = warn
        self._marks: list[_Mark] = []
        self._unreported: list[tuple[int, str]] = []

    def __iter__(self) -> Iterator[Event]:
        return (record.event for record in self.records())

    def records(self, types: Collection[str] | None = None) -> Iterator[Record]:
        """Yield the events of these types, or all. Every line is checked for damage."""
        self.count, self._marks, self._unreported = 0, [], []
        lines_before = offset = 0
        with self._open() as file:
            for block, size in _blocks(file):
                self._marks.append(_Mark(offset, lines_before, self.count))
                lines = _lines(block)
                wanted = None if types is None or not self.count else _skim(block, lines, types)
                if wanted is None:
                    yield from self._read_lines(block, lines, lines_before, types)
                else:
                    yield from self._read_wanted(lines, lines_before, wanted)
                lines_before += len(lines)
                offset += size
        self._report()

    def between(self, first: int, last: int) -> list[Record]:
        """Return the events at these positions, from the part that `records` has passed."""
        first, last = max(first, 1), min(last, self.count)
        if first > last:
            return []
        mark = self._marks[bisect.bisect_left(self._marks, first, key=lambda m: m.events) - 1]
        with self._open() as file:
            file.seek(mark.offset)
            found = self._reread(file, mark.events)
            return list(islice(found, first - mark.events - 1, last - mark.events))

    def _open(self) -> BinaryIO:
        try:
            return self.path.open("rb")
        except OSError as error:
            raise UsageError(f"cannot read {self.path}: {error.strerror}") from None

    def _read_lines(
        self, block: bytes, lines: list[bytes], lines_before: int, types: Collection[str] | None
    ) -> Iterator[Record]:
        for index, line in enumerate(lines, 1):
            torn = index == len(lines) and not block.endswith(b"\n") and b"\r" not in line
            record = self._read_line(line, lines_before + index, torn)
            if record and (types is None or record.event.event_type in types):
                yield record

    def _read_wanted(
        self, lines: list[bytes], lines_before: int, wanted: list[int]
    ) -> Iterator[Record]:
        done = 0
        for index in wanted:
            self.count += index - done
            done = index + 1
            if record := self._read_line(lines[index], lines_before + done, torn=False):
                yield record
        self.count += len(lines) - done

    def _read_line(self, line: bytes, number: int, torn: bool) -> Record | None:
        try:
            record = self._parse(line, self.count + 1)
        except _DamagedLine as damage:
            # Only a line that starts like ours can make a trace that holds no event yet.
            ours = torn and b'{"v":'.startswith(line.removeprefix(codecs.BOM_UTF8)[:5])
            cut = ours or (torn and self.count > 0)
            self._unreported.append((number, _CUT_SHORT if cut else str(damage)))
            if self.count or len(self._unreported) >= MAX_LEADING_DAMAGE:
                self._report()
            return None
        if record:
            self.count += 1
            if self._unreported:
                self._report()
        return record

    def _report(self) -> None:
        """Warn of damaged lines, unless there is nothing else: then the file is no trace."""
        damage, self._unreported = self._unreported, []
        if damage and not self.count and damage[0][1] != _CUT_SHORT:
            number, reason = damage[0]
            raise UsageError(
                f"{self.path} is not a trace: line {number} {reason}"
                " (a trace is UTF-8 text with one JSON event a line)"
            )
        for number, reason in damage:
            self._warn(f"{self.path}: line {number} {reason}; skipped")

    def _reread(self, file: BinaryIO, position: int) -> Iterator[Record]:
        for block, _ in _blocks(file):
            for line in _lines(block):
                try:
                    record = self._parse(line, position + 1)
                except _DamagedLine:
                    continue  # The first pass reported it.
                if record:
                    position += 1
                    yield record

    def _parse(self, line: bytes, position: int) -> Record | None:
        """Return the line's event, or None for a blank line."""
        if len(line) > MAX_LINE_BYTES:
            raise _DamagedLine(f"is longer than the limit of {MAX_LINE_BYTES >> 20} MiB")
        # On any line, since files get joined with `cat`.
        line = line.removeprefix(codecs.BOM_UTF8).strip()
        if not line:
            return None
        try:
            fields = orjson.loads(line)
        except orjson.JSONDecodeError as error:
            reason = "is not UTF-8" if "UTF-8" in error.msg else f"is not valid JSON ({error.msg})"
            raise _DamagedLine(reason) from None
        if not isinstance(fields, dict):
            raise _DamagedLine("is not a JSON object")
        version = fields.get("v")
        if version != FORMAT_VERSION and _number(version, float, 0.0) > FORMAT_VERSION:
            raise UsageError(
                f"{self.path} is in trace format {version}, and this version reads up to format"
                f" {FORMAT_VERSION}; upgrade browser-debugger"
            )
        return Record(position, _event(fields, position), line)


def _event(fields: dict[str, object], position: int) -> Event:
    """Other tracers write only `event_type` and `data`, or give the rest other types."""
    event_type, data = fields.get("event_type"), fields.get("data")
    if not isinstance(event_type, str):
        raise _DamagedLine('has no "event_type" string')
    if not isinstance(data, dict | None):
        raise _DamagedLine('has a "data" that is not an object')
    seq, step, ts = fields.get("seq"), fields.get("step"), fields.get("ts")
    return Event(
        event_type=event_type,
        data=data or {},
        seq=seq if type(seq) is int else _number(seq, int, position),
        step=step if type(step) is int else _number(step, int, -1),
        ts=ts if type(ts) is float else _number(ts, float, 0.0),
    )


def _number(value: object, kind: type[_Number], default: _Number) -> _Number:
    """Take 2.0 and "2" for 2, as tools that rewrite JSON may spell it."""
    try:
        return default if value is None else msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError:
        return default


def _skim(block: bytes, lines: list[bytes], types: Collection[str]) -> list[int] | None:
    """Return the indexes of the lines of these types, or None unless all lines are plain events.

    Building `data` is most of the cost of a line, and msgspec can check it without that.
    """
    if len(block) > MAX_LINE_BYTES:
        return None
    try:
        block.decode()  # msgspec does not check the encoding of strings that it skips.
        return [i for i, head in enumerate(map(_decode_head, lines)) if head.event_type in types]
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def _blocks(file: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """Yield runs of whole lines with their size in the file. An overlong line comes cut."""
    while block := file.read(_BLOCK_BYTES):
        if not block.endswith(b"\n"):
            block += file.readline(MAX_LINE_BYTES + 1)
        size = len(block)
        if size > MAX_LINE_BYTES and not block.endswith(b"\n"):
            while rest := file.readline(_BLOCK_BYTES):
                size += len(rest)
                if rest.endswith(b"\n"):
                    break
            block += b"\n"
        yield block, size


def _lines(block: bytes) -> list[bytes]:
    # Not `splitlines`: a stray CR in a damaged line would shift the numbers of later lines.
    lines = block.split(b"\n")
    if not lines[-1]:
        lines.pop()
    return lines
