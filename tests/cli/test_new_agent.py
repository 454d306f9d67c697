import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import CHROMIUM, read_events

from browser_debugger.browser.chromium import CHROMIUM_VARIABLE
from browser_debugger.cli import main


@pytest.fixture
def new_agent(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*args):
        with pytest.raises(SystemExit) as ended:
            main(["new-agent", *args])
        return (ended.value.code, *capsys.readouterr())

    return run


def python(*args):
    env = {**os.environ, CHROMIUM_VARIABLE: CHROMIUM}
    return subprocess.run(
        [sys.executable, *args], input="", capture_output=True, text=True, env=env
    )


def test_the_agent_runs_as_it_is(new_agent):
    assert new_agent("price-checker", "--output-dir", "a/b")[:2] == (0, "a/b/price_checker.py\n")
    assert "class PriceCheckerAgent:" in Path("a/b/price_checker.py").read_text()
    done = python("a/b/price_checker.py")
    assert (done.returncode, done.stdout) == (0, "Winter squash costs £3.60\n"), done.stderr
    assert len(read_events("traces", "step_start")) == 2
    assert read_events("traces")[-1]["data"]["status"] == "success"


def test_its_check_fails_at_a_wall_under_run(new_agent):
    new_agent("seeds")
    done = python("-m", "browser_debugger", "run", "-b", "antibot_detected", "seeds.py", "Mandrake")
    assert done.returncode == 1, done.stderr
    assert read_events("traces", "breakpoint_hit")
    assert read_events("traces")[-1]["data"]["failure_type"] == "antibot_blocked"


def test_only_force_overwrites(new_agent):
    Path("mine.py").write_text("kept")
    code, _, err = new_agent("mine.py")
    assert code == 2 and "--force" in err
    assert Path("mine.py").read_text() == "kept"
    assert new_agent("mine", "--force")[0] == 0
    assert "def observe" in Path("mine.py").read_text()


@pytest.mark.parametrize("name", ["", "../up", "2fast", 'a"b', "random", "playwright"])
def test_a_name_that_cannot_work_is_refused(new_agent, tmp_path, name):
    code, _, err = new_agent(name)
    assert (code, err.count("\n")) == (2, 1)
    assert list(tmp_path.iterdir()) == []
