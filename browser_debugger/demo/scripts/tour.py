"""Sign in at the second try, enter a code, then read the catalogue."""

import sys

from playwright.sync_api import Page, sync_playwright

from browser_debugger.demo import launch_options
from browser_debugger.demo.site import CODE, EMAIL, PASSWORD


def sign_in(page: Page, email: str, password: str) -> None:
    page.get_by_label("Email").fill(email)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_load_state()


def main(site: str) -> None:
    seeds: list[str] = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(**launch_options()).new_page()
        page.goto(f"{site}/login")
        sign_in(page, EMAIL, "marigold-1986")
        print("The site says:", page.get_by_role("alert").inner_text())

        sign_in(page, EMAIL, PASSWORD)
        page.get_by_label("Verification code").fill(CODE)
        page.get_by_role("button", name="Verify").click()
        print(page.get_by_text("Signed in as").inner_text())

        for number in range(1, 4):
            page.goto(f"{site}/catalogue?page={number}")
            seeds += page.locator(".items b").all_inner_texts()
    print(f"Collected {len(seeds)} seeds from 3 pages.")


if __name__ == "__main__":
    main(sys.argv[1])
