"""What the benchmarks' scripts share. They are plain Playwright scripts, set up by environment."""

import contextlib
import json
import os


def launch(playwright):
    return playwright.chromium.launch(**json.loads(os.environ["BENCH_LAUNCH"]))


@contextlib.contextmanager
def new_page(browser):
    """A page in a new context, under Playwright's tracing if the variant asks for it."""
    context = browser.new_context(base_url=os.environ["BENCH_URL"])
    if traced := "BENCH_TRACING" in os.environ:
        context.tracing.start(snapshots=True, screenshots=True)
    yield context.new_page()
    if traced:
        context.tracing.stop(path=f"traces/{os.urandom(8).hex()}.zip")
    context.close()


def report(**figures):
    print(json.dumps(figures), flush=True)
