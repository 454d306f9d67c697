"""Sign in with last year's password."""

import sys

from playwright.sync_api import sync_playwright

from browser_debugger.demo import launch_options


def main(site: str) -> None:
    email, password = "demo@example.com", "marigold-1986"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(**launch_options()).new_page()
        page.goto(f"{site}/login")
        page.get_by_label("Email").fill(email)
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Sign in").click()
        print("The site says:", page.get_by_role("alert").inner_text())


if __name__ == "__main__":
    main(sys.argv[1])
