"""`Tracer` and `Debugger` with no browser."""

import asyncio
import datetime
import stat

import pytest
from support import files_holding, read_events

from browser_debugger import Debugger, Tracer, UsageError


def test_the_trace_has_numbered_lines_and_steps(tmp_path):
    with Tracer("Log in", "a-model", "playwright", trace_dir=tmp_path) as tracer:
        tracer.nav("about:blank", "http://site.test/")
        tracer.step("Sign in")
        tracer.click("#go", "Go")
        tracer.step("Verify")
        tracer.antibot_detected("cloudflare", 0.9, "iframe", ray="r1")
        tracer.end("failed", "wall", "antibot_blocked")
    events = read_events(tracer.path)
    assert [(e["seq"], e["step"], e["event_type"]) for e in events] == [
        (1, -1, "session_start"),
        (2, -1, "nav"),
        (3, 1, "step_start"),
        (4, 1, "click"),
        (5, 1, "step_end"),
        (6, 2, "step_start"),
        (7, 2, "antibot_detected"),
        (8, 2, "step_end"),
        (9, -1, "session_end"),
    ]
    assert events[0]["data"]["task"] == "Log in" and events[0]["v"] == 1
    assert events[6]["data"]["blocking"] is True and events[6]["data"]["ray"] == "r1"
    assert events[-1]["data"]["failure_type"] == "antibot_blocked"
    assert stat.S_IMODE(tracer.path.stat().st_mode) == 0o600


def test_an_event_is_on_disk_before_listeners_and_breakpoints(tmp_path):
    seen = []

    def look(*_):
        seen.append(len(read_events(debugger.path, "custom")))

    with Debugger(trace_dir=tmp_path, break_on="custom", on_break=look) as debugger:
        debugger.on("custom", look)
        debugger.emit("custom")
    assert seen == [1, 1]


def test_listeners_cannot_break_each_other_or_the_run(tmp_path, capsys):
    heard = []
    with Tracer(trace_dir=tmp_path) as tracer:
        tracer.error("nobody listens")
        tracer.on("ping", lambda event: 1 / 0)
        tracer.once("ping", lambda event: heard.append("once"))
        everything = tracer.on("*", lambda event: heard.append(event.data["n"]))
        tracer.emit("ping", n=1)
        tracer.emit("ping", n=2)
        tracer.remove_listener("*", everything)
    assert heard == ["once", 1, 2]
    assert capsys.readouterr().err.count("ZeroDivisionError") == 1


def test_any_value_can_be_written(tmp_path):
    class Hostile:
        def __repr__(self):
            raise RuntimeError

    cycle = []
    cycle.append(cycle)
    with Tracer(trace_dir=tmp_path) as tracer:
        tracer.emit(
            "odd",
            values=[Hostile(), cycle, 2**70, float("nan"), b"\xff", "\ud800", {1: {2}}],
            event_type=datetime.date(2026, 1, 2),
        )
    assert read_events(tracer.path, "odd")[0]["data"] == {
        "values": ["<Hostile>", ["[cycle]"], str(2**70), "nan", "b'\\xff'", "\ufffd", {"1": [2]}],
        "event_type": "2026-01-02",
    }


def test_declared_and_typed_secrets_are_kept_out(tmp_path):
    with Tracer("use tok&en-1", trace_dir=tmp_path, secrets=["tok&en-1"]) as tracer:
        tracer.type("#field", "hunter-two", redact=True)
        tracer.type("#password", "hunter-three")
        tracer.type("#name", "alice")
        tracer.nav(None, "http://site.test/?x=tok%26en-1&y=hunter-two")
    assert not any(files_holding(tmp_path, text) for text in ("en-1", "hunter"))
    assert files_holding(tmp_path, "alice")


def test_a_secret_that_is_also_one_of_our_words_garbles_no_key(tmp_path):
    with Tracer(trace_dir=tmp_path, secrets=["selector", "click"]) as tracer:
        tracer.click("#go", "a selector")
    (data,) = (event["data"] for event in read_events(tracer.path, "click"))
    assert data == {"method": "click", "selector": "#go", "text": "a [REDACTED]"}


def test_break_on_and_predicate_combine_and_resume_after_skips(tmp_path, capsys):
    stops = []

    def stopped(event_type, data):
        stops.append(debugger.stop.event.event_type)
        if event_type == "login_failed":
            debugger.resume_after("login_success")

    with Debugger(
        trace_dir=tmp_path,
        break_on=["login_failed", "mfa_promt"],
        predicate=lambda event_type, data: data["urgent"],
        on_break=stopped,
    ) as debugger:
        debugger.emit("note", urgent=True)
        debugger.login_failed("locked")
        debugger.emit("note", urgent=True)
        debugger.login_success()
        assert debugger.stop is None
    assert stops == ["note", "login_failed", "login_success"]
    assert len(read_events(debugger.path, "breakpoint_hit", "resumed")) == 6
    said = capsys.readouterr().err
    assert said.count("KeyError") == 1 and "did you mean 'mfa_prompt'" in said


def test_async_callbacks_are_awaited_in_sync_and_async_code(tmp_path):
    order = []

    async def stopped(event_type, data):
        await asyncio.sleep(0.01)
        order.append("stopped")

    async def main():
        async with Debugger(trace_dir=tmp_path, break_on="error", on_break=stopped) as debugger:
            debugger.error("one")
            order.append("after")

    asyncio.run(main())
    with Debugger(trace_dir=tmp_path, break_on="error", on_break=stopped) as debugger:
        debugger.error("two")
    assert order == ["stopped", "after", "stopped"]


def test_an_exception_fails_the_run_and_passes_through(tmp_path):
    with pytest.raises(KeyError), Tracer(trace_dir=tmp_path) as tracer:
        raise KeyError("gone")
    error, end = (e["data"] for e in read_events(tracer.path, "error", "session_end"))
    assert (error["exception"], end["status"]) == ("KeyError", "failed")


def test_bad_settings_are_refused(tmp_path):
    with pytest.raises(UsageError, match="freeze, inspector, none"):
        Debugger(trace_dir=tmp_path, browser_pause="stop")
    with Tracer(trace_dir=tmp_path) as tracer, pytest.raises(UsageError, match="success, failed"):
        tracer.end("done")
