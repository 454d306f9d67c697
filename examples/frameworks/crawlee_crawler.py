"""An unchanged Crawlee crawler that runs into the demo site's wall.

browser-debugger run -b antibot_detected examples/frameworks/crawlee_crawler.py
"""

import asyncio
import os
from datetime import timedelta

from crawlee.crawlers import PlaywrightCrawler
from crawlee.storage_clients import MemoryStorageClient

from browser_debugger.demo import launch_options
from browser_debugger.demo.site import serve


async def main(site):
    crawler = PlaywrightCrawler(
        browser_launch_options=launch_options() | {"chromium_sandbox": False},
        storage_client=MemoryStorageClient(),
        fingerprint_generator=None,
        request_handler_timeout=timedelta(seconds=int(os.environ.get("HANDLER_TIMEOUT", "60"))),
    )

    @crawler.router.default_handler
    async def read(context):
        print("Handling", context.request.url)
        await context.page.goto(f"{site}/catalogue?page=3")
        print("Page three is called", await context.page.title())

    await crawler.run([f"{site}/catalogue?page=1"])


with serve() as address:
    asyncio.run(main(address))
