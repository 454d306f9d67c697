"""Handle a stop in code, with no prompt: read the frozen page, then carry on.

python examples/async_on_break.py
"""

import asyncio

from playwright.async_api import async_playwright

from browser_debugger import Debugger
from browser_debugger.demo import launch_options
from browser_debugger.demo.site import EMAIL, PASSWORD, serve


async def main(site):
    async def report(event_type, data):
        print(f"{event_type} on {d.stop.js('document.title')!r}; evidence in {d.stop.dump_dir}")

    async with (
        async_playwright() as playwright,
        Debugger(task="Sign in", break_on="mfa_prompt", on_break=report) as d,
    ):
        browser = await playwright.chromium.launch(**launch_options())
        page = await d.attach(await browser.new_page())
        await page.goto(f"{site}/login")
        await page.get_by_label("Email").fill(EMAIL)
        await page.get_by_label("Password").fill(PASSWORD)
        await page.get_by_role("button", name="Sign in").click()
        await page.get_by_label("Verification code").wait_for()


with serve() as url:
    asyncio.run(main(url))
