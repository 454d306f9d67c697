"""An unchanged Selenium script, watched through its browser's CDP port. It needs chromedriver.

browser-debugger run --cdp 9222 -b login_failed examples/frameworks/selenium_login.py 9222
"""

import shutil
import sys
import time

from selenium import webdriver

from browser_debugger.demo import launch_options
from browser_debugger.demo.site import serve

options, ours = webdriver.ChromeOptions(), launch_options()
options.binary_location = ours["executable_path"]
for flag in (*ours["args"], "--headless", "--no-sandbox", f"--remote-debugging-port={sys.argv[1]}"):
    options.add_argument(flag)
service = webdriver.ChromeService(shutil.which("chromedriver"))

with serve() as site, webdriver.Chrome(options, service) as driver:
    driver.get(f"{site}/login")
    driver.find_element("name", "email").send_keys("demo@example.com")
    driver.find_element("name", "password").send_keys("marigold-1986\n")
    time.sleep(10)  # waiting for an account page that never comes
    print("Now at", driver.title)
