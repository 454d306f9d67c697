"""The `detect` and `recipes` commands."""

import json
import subprocess
import sys

from support import Reply

PAYWALL = (
    '\ufeffbreak_on = "paywall"\r\n[[rule]]\r\nevent = "paywall"\r\ntext = "subscribe to read"\r\n'
)


def command(*args):
    full = [sys.executable, "-m", "browser_debugger", *map(str, args)]
    return subprocess.run(full, capture_output=True, text=True)


def test_a_file_is_judged_with_no_network(tmp_path, site):
    (tmp_path / "paywall.toml").write_text(PAYWALL, newline="")
    (tmp_path / "page.html").write_text(
        f"<p>Subscribe to read on</p><img src={site.url}/pixel>"
        f"<script>new WebSocket('{site.url.replace('http', 'ws')}/socket')</script>"
    )
    done = command("detect", tmp_path / "page.html", "--recipe", tmp_path / "paywall.toml")
    assert done.stdout.startswith("paywall") and '"subscribe to read"' in done.stdout
    assert site.requests == []


def test_an_address_is_visited(site):
    wall = Reply("<title>Just a moment...</title>", 403, {"cf-mitigated": "challenge"})
    (line,) = command("detect", site.route("/", wall), "--json").stdout.splitlines()
    assert json.loads(line)["data"]["vendor"].startswith("cloudflare")


def test_a_missing_file_is_one_line():
    done = command("detect", "absent.html")
    assert done.returncode == 2 and done.stderr.count("\n") == 1


def test_recipes_are_listed_shown_and_checked(tmp_path):
    assert {"agent:", "antibot:", "login:"} <= set(command("recipes").stdout.split())
    assert "[[rule]]" in command("recipes", "antibot").stdout
    (tmp_path / "bad.toml").write_text('[[rule]]\nevent = "paywall"\ntxt = "x"\n')
    done = command("recipes", tmp_path / "bad.toml")
    assert (
        done.returncode == 2 and "bad.toml" in done.stderr and "did you mean 'text'" in done.stderr
    )
