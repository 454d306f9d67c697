"""Handles secrets of every kind on careless pages, and prints each event that it is told of."""

import json
import os

from common import launch, new_page
from playwright.sync_api import Error, sync_playwright

from browser_debugger import Debugger

secrets = json.loads(os.environ["BENCH_SECRETS"])


def acknowledge(event):
    os.write(1, f"{event.seq} {event.event_type}\n".encode())


with Debugger() as debugger, sync_playwright() as playwright:
    debugger.on("*", acknowledge)
    browser = launch(playwright)
    with new_page(browser) as page:
        debugger.step("Sign in")
        page.goto("/login")
        page.get_by_label("Email").fill("buyer@example.com")
        page.get_by_label("Password").fill(secrets["password"])
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("link", name="Continue").click()

        debugger.step("Verify")
        page.goto("/verify")
        page.get_by_label("Code").press_sequentially(secrets["code"])
        page.get_by_role("button", name="Verify").click()

        debugger.step("Call the API")
        page.set_extra_http_headers({"Authorization": f"Bearer {secrets['header']}"})
        cookie = {"name": "session", "value": secrets["cookie"], "url": page.url}
        page.context.add_cookies([cookie])
        page.goto(f"/echo?access_token={secrets['url']}")
        page.evaluate("(key) => { document.title = key }", secrets["declared"])
        debugger.emit("large_value", text=f"{secrets['declared']} and more " * 4000)
        try:
            page.evaluate("() => { throw new Error(document.body.innerText) }")
        except Error as error:
            debugger.emit("note", text=str(error))
    browser.close()
