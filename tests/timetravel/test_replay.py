"""Record, replay, go live and diverge, in a real browser."""

import itertools
import json
import shutil
import threading
from pathlib import Path

import pytest
from models import add_model, clients_for
from scripts import LOGIN, PASSWORD
from support import Reply, files_holding, read_events
from websockets.sync.server import serve

SIGN_IN = LOGIN.replace(PASSWORD, "right-pw-4418") + 'await page.wait_for_url("**/home")'
FETCH = "print(await page.evaluate('u => fetch(u).then(r => r.text(), e => e.name)', {}))"


def paths(site):
    return [request.path for request in site.requests if request.path != "/favicon.ico"]


def counter(site, path="/count"):
    numbers = itertools.count(1)
    site.route(path, lambda _: Reply(str(next(numbers)), headers={"cache-control": "no-store"}))


def test_a_whole_run_replays_offline_with_the_same_results(runner, site):
    counter(site)
    tries = itertools.count()
    site.route("/flaky", lambda _: "fine" if next(tries) else 1 / 0)  # first, it hangs up
    site.route(
        "/worker.js",
        Reply(
            "fetch('/count').then(r => r.text()).then(postMessage)", content_type="text/javascript"
        ),
    )
    site.route(
        "/frame",
        "<script>fetch('/count').then(r => r.text()).then(t => document.write(t))</script>",
    )
    site.route("/upload", "stored")
    runner.write(
        "page = await (await browser.new_context()).new_page()",
        SIGN_IN,
        *[FETCH.format("f'/count?_={time.time_ns()}'")] * 3,
        *[FETCH.format("'/flaky'")] * 2,
        """
        import random
        print(random.random(), await page.evaluate("[Math.random(), crypto.randomUUID()]"))
        print(await page.evaluate(
            "new Promise(r => new Worker('/worker.js').onmessage = e => r(e.data))"))
        await page.evaluate("u => document.body.innerHTML = `<iframe src=${u}/frame>`", CROSS_SITE)
        await expect(page.frame_locator("iframe").locator("body")).to_have_text("5")
        print(await page.evaluate(
            "body = new FormData(), body.set('a', 1),"
            "fetch('/upload', {method: 'POST', body}).then(r => r.text())"))
        print([cookie["value"] for cookie in await page.context.cookies()])
        """,
    )
    first = runner.record()
    again = runner.run("--replay", first.trace).ok()
    assert again.out == first.out and first.out.startswith("1\n2\n3\nTypeError\nfine\n")
    assert paths(site) == [] and "login_success" in again.types
    assert again.data("session_start")[0]["parent"] == Path(first.trace).stem
    assert files_holding(first.traces, "right-pw") == files_holding(first.traces, "s3ss10n") == []


def test_seven_steps_replay_and_the_mended_eighth_is_live(runner, site):
    site.route("/item", lambda r: f"<title>{r.path} {r.headers.get('cookie')}</title>")
    steps = """
        d = Debugger()
        for number in range(1, 11):
            d.step(f"Item {number}")
            await page.goto(f"{URL}/item?id={%s}")
        print(await page.title(), abs(await page.evaluate("Date.now()") / 1000 - time.time()) < 1)
    """
    first = runner.write(SIGN_IN, steps % "number if number != 8 else 'oops'").record()
    before = Path(first.trace).read_bytes()
    runner.write(SIGN_IN, steps % "number")
    second = runner.run(
        "--replay", first.trace, "--to", "step:8", "--record", typed="page.url"
    ).ok()
    assert paths(site) == ["/item?id=8", "/item?id=9", "/item?id=10"]
    assert "Stopped at went_live" in second.out and "id=7'" in second.out
    assert second.out.endswith("/item?id=10 sid=s3ss10n-7d1f True\n")
    assert Path(first.trace).read_bytes() == before

    child = shutil.move(runner.traces, runner.folder / "child")
    site.requests.clear()
    runner.run("--replay", next(Path(child).glob("*.jsonl"))).ok()
    assert paths(site) == []


def test_the_pages_clock_is_the_recorded_one_until_live(sync_runner, site):
    ask = "print(await page.evaluate('Date.now() - performance.timeOrigin < -500'))"
    first = sync_runner.write(
        'await page.goto(URL + "/home")', ask, "await page.click('h1')", ask
    ).record()
    again = sync_runner.run("--replay", first.trace, "--to", "click").ok()
    assert (first.out, again.out) == ("False\nFalse\n", "True\nFalse\n")


def test_another_resource_is_a_divergence_never_the_wrong_answer(runner, site):
    site.route("/item", lambda request: request.path)
    first = runner.write('await page.goto(URL + "/home")', FETCH.format("'/item?id=1'")).record()
    runner.write('await page.goto(URL + "/home")', FETCH.format("'/item?id=2'"))
    done = runner.run("--replay", first.trace)
    (parted,) = done.data("divergence")
    assert (done.code, done.out, paths(site)) == (3, "", [])
    assert parted["expected"].endswith("id=1") and parted["actual"].endswith("id=2")

    shutil.rmtree(runner.traces)
    done = runner.run("--replay", first.trace, typed="c").ok()
    assert done.out.endswith("/item?id=2\n") and "went_live" in done.types


def test_another_action_stops_before_it_runs(sync_runner, site):
    first = sync_runner.write(SIGN_IN).record()
    done = sync_runner.write(SIGN_IN.replace("alice", "bob")).run("--replay", first.trace, typed="")
    assert done.code == 3 and "alice" in done.data("divergence")[0]["expected"]
    assert done.data("session_end")[0]["reason"] == "divergence" and paths(site) == []


def test_a_divergence_shows_no_password_of_either_run(sync_runner):
    first = sync_runner.write(SIGN_IN).record()
    changed = SIGN_IN.replace("right-pw", "newer-pw").replace('"#pw"', '"#pw2"')
    done = sync_runner.write(changed).run("--replay", "latest", "--trace-dir", first.traces)
    assert done.code == 3 and "#pw2" in done.err
    assert "-pw-" not in done.err and files_holding(first.traces, "-pw-") == []
    assert sync_runner.run("--replay", "latest", "--trace-dir", first.traces).code == 3


def test_a_websocket_is_replayed_and_then_connected(runner):
    heard = []

    def echo(socket):
        for message in socket:
            heard.append(message)
            socket.send(f"{message} #{len(heard)}")

    with serve(echo, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"ws://127.0.0.1:{server.socket.getsockname()[1]}/"
        say = (
            "print(await page.evaluate("
            "'new Promise(r => {{ ws.onmessage = e => r(e.data); ws.send(`{}`) }})'))"
        )
        first = runner.write(
            'await page.goto(URL + "/home")',
            f"await page.evaluate('new Promise(r => (ws = new WebSocket(`{url}`)).onopen = r)')",
            say.format("one"),
            "await page.click('h1')",
            say.format("two"),
        ).record()
        again = runner.run("--replay", first.trace, "--to", "click").ok()
    assert (first.out, again.out) == ("one #1\ntwo #2\n", "one #1\ntwo #3\n")


AGENT = """
import dataclasses, datetime

@dataclasses.dataclass
class Mail:
    to: tuple

@xray
async def send_mail(to):
    print("really sending")
    return Mail((to,))

@xray
async def read_page(page):
    await page.goto(URL + "/home")
    return await page.title()
"""
TURNS = """
messages = [{"role": "user", "content": f"At {datetime.datetime.now()}: %s"}]
stream = await gpt.chat.completions.create(model="m", messages=messages, stream=True)
print([c.choices[0].delta.content async for c in stream if c.choices])
print(await send_mail("ann"), await read_page(page))
answer = await gpt.chat.completions.create(model="m", messages=HELLO)
print(answer.choices[0].message.tool_calls[0].function.arguments)
"""


@pytest.fixture
def agent(sync_runner, site):
    add_model(site, lambda body: "thinking" if body.get("stream") else ("buy", {"n": 2}))
    return lambda task: sync_runner.write(TURNS % task, top=clients_for(TURNS) + AGENT)


def test_the_model_and_tools_answer_from_the_recording(agent, site):
    first = agent("go").record()
    again = agent("go").run("--replay", first.trace).ok()
    assert again.out == first.out.replace("really sending\n", "") and paths(site) == []
    assert [result.get("replayed") for result in again.data("tool_result")] == [True, None]

    assert agent("go").run("--replay", first.trace, "--run-tool", "send_mail").out == first.out
    changed = agent("stop").run("--replay", first.trace)
    assert changed.code == 3 and "~: stop" in changed.err and paths(site) == []


def test_a_live_network_needs_no_recording(agent, site):
    runner = agent("go")
    first = runner.run().ok()
    trace, _ = first.trace, site.requests.clear()
    again = runner.run("--replay", trace, "--network", "live").ok()
    assert "writes will be repeated" in again.err.splitlines()[0]
    assert paths(site) == ["/home"] and again.out.splitlines()[1:] == first.out.splitlines()[1:]


def test_bad_recordings_and_targets_get_one_clear_line(sync_runner):
    runner = sync_runner.write("for n in range(9): xray(lambda n: n)(n)", browser=False)
    trace = runner.record().trace
    sealed = Path(trace).with_suffix("") / "recording.sealed"

    def refusal(*flags):
        done = runner.run("--replay", trace, *flags)
        assert done.code == 2 and done.err.count("\n") == 1 and not runner.traces.exists()
        return done.err

    assert "past the end" in refusal("--to", "999")
    runner.env["BROWSER_DEBUGGER_KEY"] = "another"
    assert "wrong key" in refusal()
    del runner.env["BROWSER_DEBUGGER_KEY"]
    sealed.write_bytes(sealed.read_bytes()[:700])
    assert "cut short" in refusal("--to", str(len(read_events(trace))))
    sealed.unlink()
    assert "no recording" in refusal()


def test_a_stored_recording_of_format_1_still_plays(sync_runner):
    samples = Path(__file__).parents[1] / "samples" / "recording-1"
    sync_runner.env["BROWSER_DEBUGGER_KEY"] = "sample"
    shutil.copy(samples / "script.py", sync_runner.script)
    done = sync_runner.run("--replay", next(samples.glob("*.jsonl"))).ok()
    assert json.loads(done.out) == ["Sign in · Example Seeds", "recorded"]
