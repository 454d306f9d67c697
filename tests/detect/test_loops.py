"""`agent_loop` fires on repetition that gets nowhere, and only on that."""

import itertools
import random
import time

import pytest
from playwright.sync_api import sync_playwright
from support import LAUNCH, read_events

from browser_debugger import Tracer

WORDS = ["amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "heron", "iris", "juniper"]
STATIC = "<h1>Order</h1><p>Please check the details of your order before you send it off.</p>"
BUSY = """<p>Now <span id=a></span></p><p id=b></p><div class=ad id=c></div><p id=d></p><script>
let n = 0; setInterval(() => { a.textContent = new Date().toISOString();
b.textContent = Math.random(); c.textContent = 'Buy ' + 'abcdefgh'[n % 8];
d.textContent = 'x'.repeat(++n % 9 + 1) }, 4)</script>"""
FEED = """<div id=f></div><script>let n = 0;
const more = () => f.insertAdjacentHTML('beforeend',
`<p style="height:900px">Post ${++n}</p>`); more(); more(); onwheel = more</script>"""


def reloading(line):
    count = itertools.count(1)
    return lambda _: (
        f"{STATIC}<p>{line(next(count))}</p><form method=post><button>Go</button></form>"
    )


def button(script, rest=""):
    return f'{STATIC}<p id=o>0</p><button onclick="{script}">Go</button>{rest}'


def click(page):
    page.click("button")
    page.wait_for_load_state()


def scroll(page):
    page.mouse.wheel(0, 5000)
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def there_and_back(page):
    page.click("a")
    page.go_back()


chance = random.Random(1)
LOOPS = {
    "a dead button": (button(""), click),
    "a dead button on a busy page": (button("", BUSY), click),
    "a reload with a new id and time": (
        reloading(lambda n: f"Ray {chance.getrandbits(64):x} at {time.time()}, visit {n}"),
        click,
    ),
    "a reload with a tip of the day": (reloading(lambda n: f"Tip: {WORDS[n % 10]}"), click),
    "a toggle": (button("o.hidden = !o.hidden"), click),
    "a counted failure": (button("o.textContent = `Attempt ${++this.value} failed`"), click),
    "scrolling at the bottom": (STATIC + "<div style='height:1500px'></div>", scroll),
    "opening the same address": (STATIC, lambda page: page.goto(page.url)),
    "there and back": ("<a href=/other>Details</a>", there_and_back),
}
PROGRESS = {
    "a counter": (button("o.textContent++"), click),
    "a counter on a busy page": (button("o.textContent++", BUSY), click),
    "a basket that reloads": (reloading(lambda n: f"Basket: {n} items"), click),
    "a pager in the URL": (button("history.pushState(0, '', '?page=' + ++this.value)"), click),
    "a pager in place": (button(f"o.textContent = {WORDS}[++this.value]"), click),
    "deleting rows that read alike": (
        button("l.firstChild.remove()", "<ul id=l>" + "<li>x" * 20),
        click,
    ),
    "a growing feed": (FEED, scroll),
    "tabbing through a form": (
        "<label>x<input></label>" * 20,
        lambda page: page.keyboard.press("Tab"),
    ),
    "polling": (STATIC, lambda page: page.inner_text("h1")),
}


@pytest.fixture(scope="module")
def own_browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(**LAUNCH)


@pytest.mark.parametrize("name", [*LOOPS, *PROGRESS])
def test_only_repetition_without_progress_is_a_loop(own_browser, site, tmp_path, name):
    html, move = (LOOPS | PROGRESS)[name]
    site.route("/other", "<h1>Details</h1>")
    with own_browser.new_page() as page, Tracer(trace_dir=tmp_path) as tracer:
        tracer.attach(page).goto(site.route("/", html))
        for _ in range(9):
            move(page)
    assert len(read_events(tmp_path, "agent_loop")) == (name in LOOPS)
