import json
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from browser_debugger.events.errors import UsageError
from browser_debugger.events.event import Event
from browser_debugger.trace.reader import MAX_LINE_BYTES, TraceReader

SAMPLE = Path(__file__).parents[1] / "samples" / "format-1.jsonl"
BOM = b"\xef\xbb\xbf"
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def line(seq, event_type=None, **data):
    event = Event(event_type or ("wall" if seq % 7 == 0 else "click"), data, seq, 1, 5.5)
    return json.dumps(event.as_line(), ensure_ascii=False).encode() + b"\n"


# Several blocks long, so that a filtered read skims some of them.
LINES = [line(seq, text="é" * 150) for seq in range(1, 601)]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("reader") / "t.jsonl"

    def read(content, types=None):
        path.write_bytes(content)
        warnings = []
        return list(TraceReader(path, warnings.append).records(types)), warnings

    return read


def test_a_stored_trace_of_format_1_opens():
    events = list(TraceReader(SAMPLE, warn=pytest.fail))
    stored = [json.loads(text) for text in SAMPLE.read_text("utf-8").splitlines()]
    assert [{**event.as_line(), "v": 1} for event in events] == stored
    assert (events[0].event_type, events[-1].event_type) == ("session_start", "session_end")


@pytest.mark.parametrize("types", [None, {"wall"}])
@pytest.mark.parametrize(
    "content",
    [
        BOM + b"".join(LINES),
        b"".join(LINES).replace(b"\n", b"\r\n"),
        b"\n \r\n" + b"\n".join(LINES) + b"\n\n",
        b"".join(LINES).rstrip(),
        b"".join(BOM + each for each in LINES),
    ],
    ids=["bom", "crlf", "blank-lines", "no-last-newline", "joined-files"],
)
def test_how_a_file_was_saved_makes_no_difference(read, content, types):
    assert read(content, types) == read(b"".join(LINES), types)


def test_lines_of_other_tracers_get_defaults(read):
    records, warnings = read(
        b'{"event_type":"a","data":{"x":1}}\n\n{"event_type":"b","ts":"noon","step":null}\n'
    )
    assert [r.event for r in records] == [Event("a", {"x": 1}, 1, -1), Event("b", {}, 2, -1)]
    assert warnings == []


@pytest.mark.parametrize("types", [None, {"wall"}])
@pytest.mark.parametrize(
    "damage",
    [
        b'{"event_type":"click","data":{"a":',
        b'{"event_type":"click","data":{"a":tru}}',
        b'{"event_type":"click","data":{"a":"\xff"}}',
        b'{"event_type":"click","data":{"a":"\\ud800"}}',
        b'{"event_type":"click","data":{}}{"event_type":"click","data":{}}',
        b'{"event_type":"click","data":[]}',
        b'{"event_type":"click","data":{"a":' + b"[" * 5000 + b"]" * 5000 + b"}}",
        b'{"event_type":7,"data":{}}',
        b"[1]",
        b"\0\0\r\0",
    ],
    ids=range(10),
)
def test_a_damaged_line_is_skipped_and_numbered(read, damage, types):
    records, warnings = read(b"".join([*LINES[:400], damage + b"\n", *LINES[400:]]), types)
    assert records == read(b"".join(LINES), types)[0]
    assert len(warnings) == 1
    assert "line 401 " in warnings[0]


def test_numbers_that_another_tool_respelled_keep_their_value(read):
    (record,), _ = read(b'{"v":1.0,"seq":7.0,"step":"2","ts":5,"event_type":"a","data":{}}')
    assert record.event == Event("a", {}, 7, 2, 5.0)


def test_damage_before_the_first_event_is_a_warning(read):
    records, (warning,) = read(b"\nStarting...\n" + LINES[0])
    assert len(records) == 1
    assert "line 2 " in warning


@seeded
@given(st.integers(0, len(b"".join(LINES))) | st.integers(0, 800))
def test_a_file_cut_anywhere_keeps_every_whole_event(read, size):
    content = b"".join(LINES)[:size]
    whole = content.count(b"\n") + content.endswith(b"}}")
    records, warnings = read(content)
    assert [r.event.seq for r in records] == list(range(1, whole + 1))
    torn = bool(content) and not content.endswith((b"\n", b"}}"))
    assert [f"line {whole + 1} is cut short" in w for w in warnings] == [True] * torn


@seeded
@given(st.lists(st.tuples(st.integers(1000, 200_000), st.binary(max_size=3)), max_size=6))
def test_a_filter_changes_neither_the_events_nor_the_warnings(read, edits):
    content = bytearray(b"".join(LINES))
    for at, junk in edits:
        content[at : at + 2] = junk
    try:
        records, warnings = read(content)
    except UsageError:  # The edit raised a line's format version.
        with pytest.raises(UsageError):
            read(content, {"wall"})
    else:
        walls = [r for r in records if r.event.event_type == "wall"]
        assert read(content, {"wall"}) == (walls, warnings)


def test_an_overlong_line_is_skipped_without_being_held(tmp_path):
    path = tmp_path / "t.jsonl"
    path.write_bytes(line(1) + line(2, text="x" * MAX_LINE_BYTES * 5) + line(3) + b"?\n")
    warnings = []
    reader = TraceReader(path, warnings.append)
    tracemalloc.start()
    seqs = [event.seq for event in reader]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert seqs == [1, 3]
    assert "line 2 is longer than the limit of 16 MiB" in warnings[0]
    assert "line 4 " in warnings[1]
    assert peak < MAX_LINE_BYTES * 4


@pytest.mark.parametrize("types", [None, {"wall"}])
def test_a_newer_format_is_refused(read, types):
    with pytest.raises(UsageError, match=r"format 2.*upgrade"):
        read(b"".join(LINES) + b'{"v":2,"event_type":"click","data":{}}\n', types)


@pytest.mark.parametrize(
    "content",
    [
        b"a,b\n1,2\n" * 1000,
        b"hello",
        (line(1) + line(2)).replace(b"\n", b"\r"),
        b'{"type":"before","callId":"call@1"}\n',
        json.dumps([{"event_type": "click", "data": {}}], indent=2).encode(),
        line(1).decode().encode("utf-16"),
        b"PK\3\4\xff\xfe",
    ],
    ids=["csv", "text", "cr", "other-jsonl", "json-array", "utf-16", "zip"],
)
def test_another_format_is_refused_with_no_warnings(tmp_path, content):
    (tmp_path / "t").write_bytes(content)
    with pytest.raises(UsageError, match="is not a trace: line 1"):
        list(TraceReader(tmp_path / "t", warn=pytest.fail))


def test_events_can_be_read_again_by_position(tmp_path):
    path = tmp_path / "t.jsonl"
    path.write_bytes(BOM + b"".join([*LINES[:300], b"\n", b"junk\n" * 30_000, *LINES[300:]]))
    reader = TraceReader(path, warn=lambda _: None)
    assert [r.position for r in reader.records({"wall"})] == list(range(7, 601, 7))
    assert reader.count == 600
    for middle in [1, *range(150, 200), *range(297, 304), 600]:
        expected = [n for n in range(middle - 3, middle + 4) if 1 <= n <= 600]
        assert [r.event.seq for r in reader.between(middle - 3, middle + 3)] == expected
