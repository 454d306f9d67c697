"""Records the sample zip with the installed Playwright: `python record.py CHROMIUM`."""

import contextlib
import http.server
import json
import sys
import tempfile
import threading
import time
import zipfile
from importlib.metadata import version
from pathlib import Path

from playwright.sync_api import Error, expect, sync_playwright

FORM = """<!doctype html><title>Sign in</title><link rel=stylesheet href=/style.css><h1>Sign in</h1>
<p class=gone>Your account is locked.</p>{error}<form method=post action=/login>
<input id=user name=user><input id=pw name=pw type=password><button>Sign in</button></form>
<iframe src=/help></iframe>"""
APP = """<!doctype html><title>App</title><h1>Sign in</h1><input id=user><input id=pw type=password>
<button>Sign in</button><div id=note></div><div id=host></div><script>
host.attachShadow({mode: "open"}).innerHTML = "<b>In the shadow</b>";
document.querySelector("button").onclick = async () => {
  await fetch("/api/login", {method: "POST", body: JSON.stringify({password: pw.value})});
  note.textContent = "Incorrect " + "password. Try again.";
  console.error("refused " + pw.value);
};</script>"""
PAGES = {
    "/login": FORM.format(error=""),
    "/app": APP,
    "/help": "<!doctype html><a href=/faq>Help centre</a>",
    "/style.css": ".gone { display: none } h1 { color: rgb(1, 2, 3) }",
    "/home": """<!doctype html><h1>Welcome</h1><a href=/logout>Log out</a><script>
        console.error("sent by header: key-5c1e77a90b", document.cookie); missing()</script>""",
    "/wall": """<!doctype html><title>Just a moment...</title><h1>Checking your browser</h1>
        <script src=/cdn-cgi/challenge-platform/h/b/orchestrate/chl_page/v1></script>""",
}


class Site(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        walled = self.path == "/wall"
        headers = {"cf-mitigated": "challenge"} if walled else {}
        self.answer(403 if walled else 200, PAGES.get(self.path, ""), headers)

    def do_POST(self):
        sent = self.rfile.read(int(self.headers["content-length"]))
        if self.path == "/api/login":
            time.sleep(0.5)  # so that the snapshot after the click is too early
            self.answer(200, '{"ok": false}', {})
        elif b"right-pw-4418" in sent:
            self.answer(302, "", {"location": "/home", "set-cookie": "visit=s3ss10n-7d1f"})
        else:
            self.answer(200, FORM.format(error="<p class=error>Invalid username or password."), {})

    def answer(self, status, body, headers):
        self.send_response(status)
        kind = "text/css" if self.path.endswith(".css") else "text/html"
        for name, value in {"content-type": kind, **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def drive(page, url):
    page.context.tracing.group("Form")
    page.goto(f"{url}/login")
    page.fill("#user", "alice")
    page.locator("#pw").fill("wrong-pw-7731")
    page.get_by_role("button", name="Sign in").click()
    page.locator("#pw").press_sequentially("right-pw-4418")
    page.locator("#pw").press("Enter")
    expect(page.get_by_text("Welcome")).to_be_visible()
    page.context.tracing.group_end()
    page.goto(f"{url}/wall")
    with contextlib.suppress(AssertionError):
        expect(page.locator("h1")).to_have_text("Shop", timeout=200)
    page.goto(f"{url}/app")
    page.click("#user")
    page.keyboard.type("bob")
    page.keyboard.press("Tab")
    page.keyboard.type("app-pw-9052")
    page.click("button")
    expect(page.locator("#note")).not_to_be_empty()
    page.reload()
    page.fill("#pw", "last-pw-6604")
    page.click("button")
    with contextlib.suppress(Error):
        page.wait_for_url("**/home", timeout=1500)


def without_paths(source, target):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            data = old.read(name)
            if name.endswith(".stacks"):
                stacks = json.loads(data)
                data = json.dumps(stacks | {"files": [Path(f).name for f in stacks["files"]]})
            else:
                data = data.replace(str(Path(__file__).resolve()).encode(), b"record.py")
                data = data.replace(sys.prefix.encode(), b"venv")
            new.writestr(name, data)


if __name__ == "__main__":
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Site)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    local = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=sys.argv[1], args=local)
        context = browser.new_context(
            viewport={"width": 900, "height": 600},
            extra_http_headers={"x-api-key": "key-5c1e77a90b"},
        )
        context.tracing.start(snapshots=True, title="Sign in four times")
        drive(context.new_page(), f"http://127.0.0.1:{server.server_port}")
        context.tracing.stop(path=f"{folder}/trace.zip")
        name = ".".join(version("playwright").split(".")[:2])
        without_paths(f"{folder}/trace.zip", Path(__file__).with_name(f"{name}.zip"))
