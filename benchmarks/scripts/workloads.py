"""Runs each workload that standard input names, in a new context, and reports its time."""

import sys
import time

from common import launch, new_page, report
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
    for _ in range(25):
        page.goto(url)
        assert page.title().startswith("Aisle")
        assert len(page.locator(".price").all_inner_texts()) == 36
        url = page.locator("a[rel=next]").get_attribute("href")


with sync_playwright() as playwright:
    browser = launch(playwright)
    for line in sys.stdin:
        workload = {"form": form, "table": table, "crawl": crawl}[line.strip()]
        began = time.perf_counter()
        with new_page(browser) as page:
            workload(page)
        report(seconds=time.perf_counter() - began)
    browser.close()
