"""An unchanged Patchright script with a wrong password.

browser-debugger run -b login_failed examples/frameworks/patchright_login.py
"""

from patchright.sync_api import expect, sync_playwright

from browser_debugger.demo import launch_options
from browser_debugger.demo.site import serve

with serve() as site, sync_playwright() as playwright:
    page = playwright.chromium.launch(**launch_options()).new_page()
    page.goto(f"{site}/login")
    page.get_by_label("Email").fill("demo@example.com")
    page.get_by_label("Password").fill("marigold-1986")
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("alert")).to_be_visible()
