import pytest
from support import CHROMIUM

from browser_debugger.browser.chromium import CHROMIUM_VARIABLE
from browser_debugger.cli import doctor, main


@pytest.fixture
def examine(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(browser, *args):
        monkeypatch.setenv(CHROMIUM_VARIABLE, str(browser))
        with pytest.raises(SystemExit) as ended:
            main(["doctor", *args])
        out = capsys.readouterr().out
        faults = [line.split()[1] for line in out.splitlines() if line.startswith("FAULT")]
        return ended.value.code, faults, out

    return run


def test_a_missing_display_or_extra_is_no_fault(examine, tmp_path, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setitem(doctor.EXTRAS, "otel", ("not-installed",))
    code, faults, out = examine(CHROMIUM)
    assert (code, faults) == (0, []), out
    assert "froze a page" in out and "otel]" in out
    assert list(tmp_path.iterdir()) == []


def test_each_fault_has_its_mend(examine, tmp_path):
    (tmp_path / "file").touch()
    code, faults, out = examine(tmp_path / "absent", "--trace-dir", "file/traces")
    assert (code, faults) == (1, ["Browser", "Traces"])
    assert f"mend: set {CHROMIUM_VARIABLE}" in out and "mend: pass --trace-dir" in out


def test_a_browser_that_does_not_start(examine, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text("#!/bin/sh\nexit 1\n")
    browser.chmod(0o700)
    code, faults, out = examine(browser)
    assert (code, faults) == (1, ["Freeze"])
    assert "did not start" in out and "playwright install" in out


def test_an_old_playwright(examine, monkeypatch):
    monkeypatch.setattr(doctor, "OLDEST_PLAYWRIGHT", (99, 0))
    code, faults, out = examine(CHROMIUM)
    assert (code, faults) == (1, ["Playwright"])
    assert "playwright>=99.0" in out
