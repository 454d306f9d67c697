import subprocess
import sys
from pathlib import Path

import pytest
from support import read_events

from browser_debugger.trace.reader import TraceReader

ROOT = Path(__file__).parents[1]
RUN = ["-m", "browser_debugger", "run", "--break-on", "login_failed"]
# How each is started, the event that it stops on, and something that it prints.
EXAMPLES = {
    "unchanged_script.py": (RUN, "login_failed", "Incorrect email or password"),
    "debugger_in_code.py": ([], "antibot_detected", "Runner bean"),
    "async_on_break.py": ([], "mfa_prompt", "mfa_prompt on 'Two-step verification"),
    "openai_agent.py": ([*RUN[:-1], "tool_call:find_price"], "tool_call", "could not find"),
    "custom_events.py": ([], "price_read", "Foxglove"),
}


@pytest.mark.parametrize("name", sorted(path.name for path in ROOT.glob("examples/*.py")))
def test_an_example_stops_once_and_finishes(name, tmp_path):
    launcher, event_type, printed = EXAMPLES[name]
    command = [sys.executable, *launcher, ROOT / "examples" / name]
    result = subprocess.run(command, cwd=tmp_path, input="", capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert printed in result.stdout
    events = read_events(tmp_path / "traces")
    (hit,) = read_events(tmp_path / "traces", "breakpoint_hit")
    assert events[hit["data"]["event_seq"] - 1]["event_type"] == event_type


def test_the_sample_traces_open_with_their_dumps():
    dumps = [
        trace.parent / event.data["dir"]
        for trace in ROOT.glob("traces/samples/*.jsonl")
        for event in TraceReader(trace, warn=pytest.fail)
        if event.event_type == "dom_dump"
    ]
    assert dumps
    assert all((dump / "dom.html").is_file() for dump in dumps)
