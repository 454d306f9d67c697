"""Ordinary Playwright, with no debugger in it. The command line adds one:

browser-debugger run --break-on login_failed examples/unchanged_script.py
"""

from playwright.sync_api import sync_playwright

from browser_debugger.demo import launch_options
from browser_debugger.demo.site import serve

with serve() as site, sync_playwright() as playwright:
    page = playwright.chromium.launch(**launch_options()).new_page()
    page.goto(f"{site}/login")
    page.get_by_label("Email").fill("demo@example.com")
    password = "marigold-1986"
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    print(page.get_by_role("alert").inner_text())
