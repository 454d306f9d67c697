"""Collect a catalogue page by page, until the pages run out."""

import sys

from playwright.sync_api import sync_playwright

from browser_debugger.demo import launch_options


def main(site: str) -> None:
    seeds: list[str] = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(**launch_options()).new_page()
        for number in range(1, 4):
            page.goto(f"{site}/catalogue?page={number}")
            seeds += page.locator(".items b").all_inner_texts()
    print(f"Collected {len(seeds)} seeds from 3 pages.")


if __name__ == "__main__":
    main(sys.argv[1])
