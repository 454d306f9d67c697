"""Clicks on a page, for a breakpoint to stop at, and then times its screenshots."""

import statistics
import sys
import time

from common import launch, new_page, report
from playwright.sync_api import sync_playwright

path, clicks = sys.argv[1], int(sys.argv[2])
with sync_playwright() as playwright:
    browser = launch(playwright)
    with new_page(browser) as page:
        page.goto(path)
        for _ in range(clicks):
            page.wait_for_timeout(300)
            page.click("h1")
        times = []
        for _ in range(3):
            page.wait_for_timeout(100)
            began = time.perf_counter()
            page.screenshot()
            times.append(time.perf_counter() - began)
        report(screenshot=statistics.median(times))
    browser.close()
