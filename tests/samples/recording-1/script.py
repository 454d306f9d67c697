"""The script of the recording beside it, which is sealed with the key `sample`."""

import json
import os

from playwright.sync_api import sync_playwright

from browser_debugger import xray
from browser_debugger.demo import launch_options


@xray
def where():
    return os.environ.get("WHERE", "live")


with sync_playwright() as playwright:
    page = playwright.chromium.launch(**launch_options()).new_page()
    page.goto("http://127.0.0.1:18765/login")
    print(json.dumps([page.title(), where()]))
