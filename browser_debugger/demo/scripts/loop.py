"""Keep pressing a button that leads nowhere."""

import sys

from playwright.sync_api import sync_playwright

from browser_debugger.demo import launch_options


def main(site: str) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(**launch_options()).new_page()
        for _ in range(6):  # the account page sends a stranger back to the login
            page.goto(f"{site}/account")
            if page.url.endswith("/account"):
                break
        print("Still at:", page.title())


if __name__ == "__main__":
    main(sys.argv[1])
