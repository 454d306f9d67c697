"""Runs each workload that standard input names, and reports its time."""

import sys
import time

from common import launch, new_context, report, tracing
from playwright.sync_api import expect, sync_playwright


def form(page):
    """Sign in, then place orders."""
    page.goto("/login")
    page.get_by_label("Email").fill("buyer@example.com")
    page.get_by_label("Password").fill("correct horse 42")
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("heading")).to_have_text("New order")
    for order in range(8):
        for field in ("Name", "Company", "Street", "City", "Phone", "Notes"):
            page.get_by_label(field).fill(f"{field} {order}")
        page.get_by_label("Shipping").select_option("Courier")
        page.get_by_label("Gift wrap").check()
        page.get_by_role("button", name="Place order").click()
        expect(page.get_by_role("status")).to_have_text(f"Ordered for Name {order}")


def table(page):
    """Pick rows of a table of 20,000 elements, in which 200 cells change every second."""
    page.goto("/table")
    for row in range(0, 2400, 400):
        page.locator(f"#row-{row} button").click()
        expect(page.locator("output")).to_have_text(f"row-{row}")
        page.locator("#note").fill(page.locator(f"#row-{row} a").inner_text())


def crawl(page):
    """Follow a catalogue's pages, and read each one's prices."""
    url = "/catalogue/1"
    for _ in range(20):
        page.goto(url)
        assert page.title().startswith("Aisle")
        assert len(page.locator(".price").all_inner_texts()) == 36
        url = page.locator("a[rel=next]").get_attribute("href")


with sync_playwright() as playwright:
    browser = launch(playwright)
    # One page for all rounds: the time to open a window would only dilute the ratio.
    page = new_context(browser).new_page()
    for line in sys.stdin:
        workload = {"form": form, "table": table, "crawl": crawl}[line.strip()]
        page.context.clear_cookies()
        began = time.perf_counter()
        with tracing(page.context):
            workload(page)
            page.goto("about:blank")  # or the page would go on working in the others' rounds
        report(seconds=time.perf_counter() - began)
    browser.close()
