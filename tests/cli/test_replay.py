import json
import os
import re
import subprocess
import sys

import pexpect
import pytest

COMMAND = [sys.executable, "-m", "browser_debugger"]
EVENTS = [
    (-1, "session_start", {"task": "Shop"}),
    (1, "step_start", {"name": "Sign in"}),
    (1, "click", {"selector": "#go"}),
    (1, "login_failed", {"reason": "Wrong password"}),
    (2, "step_start", {"name": "Browse"}),
    (2, "nav", {"to_url": "/shop", "status": 403}),
    (2, "antibot_detected", {"vendor": "unknown", "confidence": 0.9}),
    (2, "breakpoint_hit", {"event_seq": 7}),
    (2, "dom_dump", {"dir": "run/7", "event_seq": 7}),
    (2, "resumed", {}),
    (-1, "session_end", {"status": "failed"}),
]
BOTH = ("-b", "login_failed", "-b", "antibot_detected")


def write(path, events):
    lines = [
        json.dumps(
            {"v": 1, "seq": seq, "step": step, "event_type": kind, "data": data}, ensure_ascii=False
        )
        for seq, (step, kind, data) in enumerate(events, 1)
    ]
    path.write_text("\n".join(lines) + "\n", "utf-8")
    return path


@pytest.fixture
def trace(tmp_path):
    (tmp_path / "run" / "7").mkdir(parents=True)
    return write(tmp_path / "run.jsonl", EVENTS)


def cli(*args, typed=""):
    return subprocess.run([*COMMAND, *args], input=typed, capture_output=True, encoding="utf-8")


def shown(result):
    return [int(number) for number in re.findall(r"^event (\d+)/", result.stdout, re.M)]


def seqs(result):
    return [json.loads(line)["seq"] for line in result.stdout.splitlines()]


def test_a_match_shows_its_data_neighbours_and_dump(trace):
    result = cli(trace, "-b", "antibot_detected")
    assert (result.returncode, result.stderr) == (0, "")
    assert "event 7/11: antibot_detected at step 2\n  vendor: unknown\n" in result.stdout
    assert re.findall(r"^(. \[-?\d\] \w+)", result.stdout, re.M) == [
        "  [1] login_failed",
        "  [2] step_start",
        "  [2] nav",
        "→ [2] antibot_detected",
        "  [2] breakpoint_hit",
        "  [2] dom_dump",
        "  [2] resumed",
    ]
    assert f"dump: {trace.parent / 'run' / '7'}\n" in result.stdout


@pytest.mark.parametrize(
    ("options", "typed", "expected"),
    [
        ((), "\n" * 20, list(range(1, 12))),
        (BOTH, "", [4]),
        (BOTH, "q\n\n", [4]),
        (BOTH, "\ufeffN\r\nb\r\nb\r\n", [4, 7, 4]),
        (BOTH, "j 5\n\n2\nj 99\nj x\nwhat\nl\n?\n\n", [4, 5, 7, 2, 4]),
        (("-b", "mfa_prompt"), "\n", []),
    ],
)
def test_commands_move_the_walk(trace, options, typed, expected):
    result = cli("replay", trace, *options, typed=typed)
    assert (shown(result), result.returncode, result.stderr) == (expected, 0, "")


def test_the_python_prompt_sees_the_event_and_returns_to_the_walk(trace):
    typed = "p\ndata['reason'].upper()\n1/0\nexit()\n\np event.seq * 111\n"
    result = cli(trace, *BOTH, typed=typed)
    assert "'WRONG PASSWORD'" in result.stdout
    assert "ZeroDivisionError" in result.stdout
    assert "\n777\n" in result.stdout


def test_the_walk_on_a_terminal(trace):
    terminal = pexpect.spawn(COMMAND[0], [*COMMAND[1:], str(trace), *BOTH], encoding="utf-8")
    terminal.expect(r"event 4/11.*\(replay\) ")
    terminal.sendline("p")
    terminal.expect(">>> ")
    terminal.sendeof()
    terminal.expect(r"\(replay\) ")
    terminal.sendline("")
    terminal.expect(r"event 7/11.*\(replay\) ")
    terminal.sendline("q")
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == 0


def test_types_and_predicate_combine_with_or(trace):
    result = cli(trace, "--json", "-b", "click", "-p", "data.get('status') == 403")
    assert (seqs(result), result.stderr) == ([3, 6], "")


@pytest.mark.parametrize(
    ("predicate", "expected"),
    [
        ("event_type == 'step_start' and data['name'] == 'Browse'", [3, 5]),
        ("event_type == 'nav' or event_type == 'resumed'", [3, 6, 10]),
    ],
)
def test_a_predicate_that_names_a_type(trace, predicate, expected):
    assert seqs(cli(trace, "--json", "-b", "click", "-p", predicate)) == expected


def test_a_predicate_that_raises_on_some_events_is_reported_once(trace):
    result = cli(trace, "--json", "-p", "data['confidence'] > 0.5")
    assert (seqs(result), result.returncode) == ([7], 0)
    assert result.stderr.count("KeyError") == 1


def test_damage_is_reported_on_standard_error(trace):
    trace.write_bytes(trace.read_bytes()[:-9])
    result = cli(trace, "--json", *BOTH)
    assert (seqs(result), result.returncode) == ([4, 7], 0)
    assert "line 11 is cut short" in result.stderr


def test_a_mistyped_event_gets_a_suggestion(trace):
    assert "did you mean 'login_failed'" in cli(trace, "-b", "login_faild").stderr


def test_the_folder_of_side_files_stands_for_its_trace(trace):
    assert seqs(cli(f"{trace.parent / 'run'}/", "--json", *BOTH)) == [4, 7]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["replay", "{dir}/gone.jsonl"], "No such file"),
        (["{dir}"], "its newest trace is"),
        (["replay", __file__], "is not a trace"),
        (["{dir}/run.jsonl", "-p", "data["], "not an expression"),
        (["{dir}/run.jsonl", "-p", "vendor == 'x'"], "NameError"),
        (["{dir}/run.jsonl", "--json", "-p", "data.vendor"], "AttributeError"),
        (["replya", "x.jsonl"], "did you mean 'replay'"),
        (["script.py"], "run script.py"),
    ],
)
def test_bad_input_gets_one_line_and_exit_2(trace, args, message):
    result = cli(*(arg.replace("{dir}", str(trace.parent)) for arg in args))
    assert (result.returncode, result.stdout) == (2, "")
    (line,) = result.stderr.splitlines()
    assert message in line


def test_text_from_a_trace_stays_text(tmp_path):
    text = "\x1b]0;title\x07[red]\x9b2J\u202e\u2028"
    data = {text: text, "message": text, "dir": text, "event_seq": 1}
    trace = write(tmp_path / "t.jsonl", [(1, text, data), (1, "dom_dump", data)])
    walked, printed = cli(trace, typed="l\np data\n\n"), cli(trace, "--json")
    assert "[red]" in walked.stdout
    assert not re.search("[\x1b\x07\x9b\u202e]", walked.stdout + printed.stdout)
    assert [json.loads(line)["data"] for line in printed.stdout.splitlines()] == [data, data]


@pytest.mark.parametrize("options", [["--json"], []])
def test_a_closed_pipe_is_silent(trace, options):
    reading, writing = os.pipe()
    os.close(reading)
    result = subprocess.run(
        [*COMMAND, trace, *options], input=b"", stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert result.stderr == b""


def test_version_and_help():
    assert re.fullmatch(r"browser-debugger \d\S+\n", cli("--version").stdout)
    assert {"run", "replay", "demo"} <= set(re.findall(r"^  (\w+) ", cli().stdout, re.M))


def test_printing_json_loads_neither_playwright_nor_rich(trace):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], trace, "--json"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not re.search(r"\| +(playwright|rich)$", imports, re.M)
