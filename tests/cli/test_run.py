"""`browser-debugger run`: flags, exit codes, and a script that has a Debugger of its own."""

import subprocess
import sys

import pytest
from scripts import LOGIN
from support import files_holding


def command(folder, *args):
    full = [sys.executable, "-m", "browser_debugger", "run", *args]
    return subprocess.run(full, cwd=folder, input="", capture_output=True, text=True)


@pytest.mark.parametrize(
    "source",
    [
        "import sys; print(sys.argv, __name__, __file__, sys.path[0]); sys.exit(7)",
        "import sys; sys.exit('a message')",
        "def f():\n    raise ValueError('boom')\nf()",
        "print('unfinished'",
        "\ufeffimport pickle\r\nclass A: ...\r\nprint(len(pickle.dumps(A())))\r\n",
        "import threading, time\nthreading.Timer(0.1, print, ['late']).start()",
        "raise KeyboardInterrupt",
    ],
)
def test_a_script_behaves_as_under_python(sync_runner, source):
    sync_runner.script.write_text(source, newline="")
    args = ["-b", "--help", "--", "x"]
    bare, ours = sync_runner.run(bare=True, args=args), sync_runner.run(args=args)
    theirs = [line for line in ours.err.splitlines() if not line.startswith("browser-debugger:")]
    assert (ours.code, ours.out, theirs) == (bare.code, bare.out, bare.err.splitlines())
    assert "no browser was hooked" in ours.err
    assert ours.types[-1] == "session_end"


def test_a_module_runs_with_its_arguments(tmp_path):
    (tmp_path / "pkg").mkdir()
    (tmp_path / "pkg" / "__main__.py").write_text("import sys; print(__package__, sys.argv[1:])")
    assert command(tmp_path, "-m", "pkg", "-x", "1").stdout == "pkg ['-x', '1']\n"


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["absent.py"], "cannot read absent.py"),
        (["-m", "absent"], "no module named 'absent'"),
        (["-p", "data[", "ok.py"], "is not an expression"),
        (["--secret-env", "NOT_SET_ANYWHERE", "ok.py"], "is not set"),
        (["--recipe", "absent", "ok.py"], "absent"),
        (["--trace-dir", "ok.py", "ok.py"], "is a file"),
    ],
)
def test_wrong_usage_is_one_line_and_exit_2(tmp_path, args, cause):
    (tmp_path / "ok.py").write_text("")
    done = command(tmp_path, *args)
    assert done.returncode == 2 and cause in done.stderr and done.stderr.count("\n") == 1
    assert not (tmp_path / "traces").exists()


def test_with_no_terminal_a_stop_dumps_and_carries_on(runner):
    done = runner.write(LOGIN, "print('went on')").run("-b", "login_failed").ok()
    assert done.out == "went on\n" and str(done.dumps[0]) in done.err


def test_abort_dumps_and_exits_3(runner):
    runner.write(LOGIN, "await page.wait_for_url('**/home')", "print('went on')")
    done = runner.run("-b", "login_failed", "--on-break", "abort")
    assert (done.code, done.out) == (3, "") and done.dumps and "Traceback" not in done.err


def test_the_scripts_own_debugger_joins_the_run(runner):
    runner.env["SHOP_TOKEN"] = "marker-token"
    done = runner.write("""
        async with Debugger(task="Mine", break_on="custom", on_break=lambda t, _: print(t)) as d:
            await d.attach(page)
            await page.goto(URL + "/home")
            d.emit("custom", note=os.environ["SHOP_TOKEN"])
        await page.goto(URL + "/login")
    """).run("-b", "nav", "--secret-env", "SHOP_TOKEN").ok()  # fmt: skip
    assert done.out == "nav\ncustom\n"
    assert [hit["event"] for hit in done.data("breakpoint_hit")] == ["nav", "custom", "nav"]
    assert done.types.count("action") == 2 and done.types.count("session_end") == 1
    assert done.data("session_start")[0]["task"] == "Mine"
    assert files_holding(runner.traces, "marker-token") == []


def test_quit_from_a_library_debugger_exits_3(runner):
    runner.write("""
        async with Debugger(break_on="login_failed") as d:
            await d.attach(page)
            await page.goto(URL + "/login")
            d.login_failed("locked")
    """)
    child = runner.spawn(bare=True)
    child.prompt()
    done = child.finish("q")
    assert done.code == 3 and "Traceback" not in done.out
    assert done.types[-2:] == ["resumed", "session_end"]
