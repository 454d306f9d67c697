"""Set the breakpoints in code, and name the steps. pdb opens when the crawl meets the wall.

python examples/debugger_in_code.py
"""

from playwright.sync_api import sync_playwright

from browser_debugger import Debugger
from browser_debugger.demo import launch_options
from browser_debugger.demo.site import serve

with (
    serve() as site,
    sync_playwright() as playwright,
    Debugger(task="Read the catalogue", break_on="antibot_detected") as d,
):
    page = d.attach(playwright.chromium.launch(**launch_options()).new_page())
    for number in range(1, 4):
        d.step(f"Page {number}")
        page.goto(f"{site}/catalogue?page={number}")
        print(page.locator(".items b").all_inner_texts())

print("Trace:", d.path)
