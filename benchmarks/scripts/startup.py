"""Opens one page, and reports when, less the time that the driver and the browser took to start."""

import time

from common import launch, new_page, report
from playwright.sync_api import sync_playwright

imported = time.time()
with sync_playwright() as playwright:
    browser = launch(playwright)
    # A browser goes on starting after `launch` returns, for a time that varies widely.
    time.sleep(0.5)
    launching = time.time() - imported
    with new_page(browser) as page:
        report(ready=time.time() - launching)
    browser.close()
