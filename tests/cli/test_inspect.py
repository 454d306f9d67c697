"""`inspect`: a run's dump, offline, at the prompt."""

import json
import os
import subprocess
import sys

import pytest
from scripts import FORM, LOGIN

from browser_debugger.cli import main
from browser_debugger.cli.inspect import _choose


def inspect(folder, *args, typed):
    """What each typed line printed."""
    env = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY")}
    command = [sys.executable, "-m", "browser_debugger", "inspect", "--headless", *args]
    done = subprocess.run(
        command, input="\n".join(typed), capture_output=True, text=True, cwd=folder, env=env
    )
    assert (done.returncode, done.stderr) == (0, "")
    return [answer.strip() for answer in done.stdout.split("(Pdb) ")[1 : len(typed) + 1]]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def trace(tmp_path):
    """Events 1, 3 and 5 have dumps, of which the last holds no page."""
    events = []
    for kind in ("login_failed", "login_failed", "dialog"):
        seq = len(events) + 1
        events += [(kind, {}), ("dom_dump", {"dir": f"run/{seq}", "event_seq": seq})]
        (tmp_path / "run" / str(seq)).mkdir(parents=True)
    for seq in (1, 3):
        (tmp_path / f"run/{seq}/dom.html").write_text(f"<h1>{seq}</h1>")
    (tmp_path / "run/5/state.json").write_text('{"missing": ["dom.html: a dialog is open"]}')
    events += [("nav", {}), ("error", {}), ("dom_dump", {"dir": "..", "event_seq": 8})]
    events.append(("session_end", {"dump": "run/1"}))
    lines = (json.dumps({"event_type": kind, "data": data}) for kind, data in events)
    (path := tmp_path / "run.jsonl").write_text("\n".join(lines) + "\n")
    return path


def test_locators_answer_on_the_page_of_the_cause(sync_runner, site):
    rejected = (
        f"<p class=error>Invalid password.</p><iframe src={site.cross_site_url}/help></iframe>"
    )
    site.route("/login", lambda request: FORM.format(error=rejected * (request.method == "POST")))
    site.route("/help", "<a href=/faq>Help centre</a>")
    resize = "await page.set_viewport_size({'width': 700, 'height': 500})"
    wait = "await page.frame_locator('iframe').locator('a').click(trial=True)"
    sync_runner.write(resize, LOGIN, wait, "assert False").run("-b", "error")
    site.requests.clear()
    before = contents(sync_runner.folder)
    asked = {
        "event.event_type": "'error'",
        "page.get_by_role('button', name='Sign in').click()": "",
        "page.frame_locator('iframe').get_by_role('link').inner_text()": "'Help centre'",
        "page.url, page.evaluate('innerWidth')": repr((f"{site.url}/login", 700)),
        "/dom .error": '<p class="error">Invalid password.</p>',
    }
    *answers, missed = inspect(sync_runner.folder, "latest", typed=[*asked, "page.click('#no')"])
    assert answers == list(asked.values())
    assert "Timeout 1000ms exceeded" in missed
    assert site.requests == []
    assert contents(sync_runner.folder) == before


def test_a_dump_from_elsewhere_runs_nothing(trace, site):
    (trace.parent / "run/1/dom.html").write_text(
        f"<title>still</title><script>document.title = 'ran'</script><img src={site.url}/image>"
        f"<meta http-equiv=refresh content='0;{site.url}/away'>"
    )
    assert inspect(trace.parent, trace, typed=["event.seq, page.title()"]) == ["(1, 'still')"]
    assert site.requests == []


@pytest.mark.parametrize(("wanted", "seq"), [(None, 1), ("Login_Failed", 3), ("1", 1), ("4", 3)])
def test_which_event_is_meant(trace, wanted, seq):
    assert _choose(trace, wanted).event.seq == seq


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ("7", "no dump for event 7; these have one: 1 login_failed, 3 login_failed, 5 dialog"),
        ("5", "no readable dom.html (dom.html: a dialog is open)"),
        ("error", "the dump .. is not beside"),
    ],
)
def test_an_event_with_no_page_is_explained(trace, event, message, capsys):
    with pytest.raises(SystemExit) as ended:
        main(["inspect", str(trace), event])
    assert ended.value.code == 2
    assert message in capsys.readouterr().err
