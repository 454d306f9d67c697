"""Opens one page, and reports when."""

import time

from common import launch, new_page, report
from playwright.sync_api import sync_playwright

with sync_playwright() as playwright:
    browser = launch(playwright)
    with new_page(browser) as page:
        report(ready=time.time())
    browser.close()
