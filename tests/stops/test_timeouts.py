"""A stop changes nothing: no timeout fires because of it, and no action runs twice or is lost."""

import time

import pytest
from scripts import joined
from support import Reply

# Longer than the timeouts below, which are long enough for a loaded machine.
HOLD = """
d = Debugger(break_on=["console_error", "here"], on_break=lambda *_: time.sleep(4))
await d.attach(page)
"""
NOISY_BUTTON = """<button onclick="console.error('x'); fetch('/clicked');
setTimeout(() => this.after('Done'), 300)">Go</button>"""


def held(runner, *body):
    done = runner.write(HOLD, *body).run(bare=True)
    assert "breakpoint_hit" in done.types
    return done


def test_waits_outlast_a_stop_and_durations_leave_it_out(runner, site):
    later = "setTimeout(() => { console.error('x'); setTimeout(() => %s, 500) }, 200)"
    site.route("/", "<title>Start</title>")
    done = held(
        runner,
        f"""
        await page.goto(URL)
        await page.evaluate("{later % "document.body.append('One')"}")
        await expect(page.get_by_text("One")).to_be_visible(timeout=3000)
        await page.evaluate("{later % "location.assign('/home')"}")
        await page.wait_for_url("**/home", timeout=3000)
        await page.evaluate("{later % "document.body.innerHTML = '<button>Late</button>'"}")
        await page.click("button", timeout=3000)
        """,
    ).ok()
    assert done.types.count("resumed") == 3 and "error" not in done.types
    assert max(end["duration_ms"] for end in done.data("action_end")) < 4000


def test_a_click_that_is_frozen_in_its_own_handler_is_sent_once(runner, site):
    site.route(
        "/",
        """<form><input id=u><input id=p type=password><button type=button
        onclick="fetch('/clicked'); e.textContent = 'Invalid username or password';
        setTimeout(() => e.textContent = '')">Sign in</button><p id=e role=alert></p></form>""",
    )
    done = (
        runner.write("""
        d = Debugger(break_on="login_failed", on_break=lambda *_: time.sleep(4))
        await d.attach(page)
        await page.goto(URL)
        await page.fill("#p", "marker-pw-1")
        async with page.expect_response("**/clicked", timeout=3000):
            await page.click("button", timeout=3000)
    """)
        .run(bare=True)
        .ok()
    )
    assert len(site.hits("/clicked")) == 1
    assert "Invalid username" in (done.dumps[0] / "dom.html").read_text()


def test_a_navigation_is_not_requested_again(runner, site):
    site.route("/slow.js", lambda _: time.sleep(1) or Reply("", content_type="text/javascript"))
    site.route("/", "<script>console.error('x')</script><script src=/slow.js></script>")
    done = held(runner, "print((await page.goto(URL, timeout=3500)).status)").ok()
    assert done.out == "200\n" and len(site.hits("/")) == 1


def test_typing_loses_no_key(runner, site):
    site.route("/", "<input oninput=\"value == 'abc' && console.error('x')\">")
    done = held(
        runner,
        """
        await page.goto(URL)
        await page.locator("input").press_sequentially("abcdefghij", delay=30)
        print(await page.input_value("input"))
        """,
    ).ok()
    assert done.out == "abcdefghij\n"


def test_a_real_timeout_still_fires_with_playwrights_own_error(runner):
    done = held(
        runner,
        """
        await page.evaluate("setTimeout(() => console.error('x'), 100)")
        try:
            await page.click("#never", timeout=1500)
        except TimeoutError as error:
            print(error.message.splitlines()[0])
        """,
    ).ok()
    assert done.out == "Page.click: Timeout 1500ms exceeded.\n"
    assert 1400 < done.data("error")[0]["duration_ms"] < 4000


@pytest.mark.parametrize("stop", ["d.emit('here')", "await asyncio.to_thread(d.emit, 'here')"])
def test_asyncio_timeouts_leave_the_stop_out(async_runner, stop):
    done = held(
        async_runner,
        f"""
        async with asyncio.timeout(3):
            {stop}
            await asyncio.sleep(0.1)
            await page.title()
        try:
            await asyncio.wait_for(asyncio.sleep(60), 0.1)
        except asyncio.TimeoutError:
            print("timers still work")
        """,
    ).ok()
    assert done.out == "timers still work\n"
    assert done.data("breakpoint_hit")[0]["frozen"]


def test_a_stop_in_a_worker_thread_holds_the_loop_that_waits_for_it(async_runner):
    body = "print(await asyncio.wait_for(asyncio.to_thread(xray(lambda: 7)), 2))"
    done = async_runner.write(body, browser=False).run("-b", "tool_call", typed="time.sleep(3)")
    assert done.ok().out.endswith("7\n")


def stops_never_overlap(done):
    inside = False
    for kind in done.types:
        assert not (inside and kind in ("breakpoint_hit", "action", "click")), done.types
        inside = (inside or kind == "breakpoint_hit") and kind != "resumed"


def test_tasks_take_turns_at_the_prompt(async_runner):
    async_runner.write("""
        async def work(name):
            mine = await browser.new_page()
            await mine.goto(URL + "/home")
            await mine.evaluate("n => console[n == 'c' ? 'log' : 'error'](n)", name)
            await mine.title()

        await asyncio.gather(*(asyncio.create_task(work(n), name="job-" + n) for n in "abc"))
    """)
    done = async_runner.run("-b", "console_error", typed="name * 3\nc\nname * 3\nc").ok()
    assert all(text in done.out for text in ("'aaa'", "'bbb'", "task job-a", "task job-b"))
    stops_never_overlap(done)


def test_threads_take_turns_at_the_prompt(sync_runner):
    sync_runner.write("""
        def work(name):
            with sync_playwright() as own:
                mine = own.chromium.launch(**LAUNCH).new_page()
                mine.goto(URL + "/home")
                together.wait()
                mine.click("h1") if name != "c" else mine.title()

        together = threading.Barrier(3)
        threads = [threading.Thread(target=work, args=[n], name="job-" + n) for n in "abc"]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
    """)
    done = sync_runner.run("-b", "click", typed=joined(*["name * 3\npage.title()\nc"] * 2)).ok()
    assert all(text in done.out for text in ("'aaa'", "'bbb'", "thread job-a", "thread job-b"))
    assert done.out.count("'Home'") == 2


def test_two_debuggers_on_one_page_each_get_a_trace(runner, site):
    site.route("/", NOISY_BUTTON)
    done = (
        runner.write("""
        note = lambda event_type, _: print(event_type)
        async with Debugger(trace_dir="other", break_on="click", on_break=note) as one:
            async with Debugger(break_on="console_error", on_break=note) as two:
                await one.attach(page)
                await two.attach(page)
                await page.goto(URL)
                await page.click("button")
                await page.get_by_text("Done").wait_for()
    """)
        .run(bare=True)
        .ok()
    )
    assert done.out == "click\nconsole_error\n" and done.types.count("click") == 1
    assert len(site.hits("/clicked")) == 1
