import pytest


@pytest.fixture(autouse=True)
def key(monkeypatch, tmp_path):
    """Keep the per-user key out of the real home folder."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.delenv("BROWSER_DEBUGGER_KEY", raising=False)
