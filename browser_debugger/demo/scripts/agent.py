"""An agent whose scripted model misspells an argument. At the stop, try: seed = "Foxglove"."""

import json
import sys
from typing import Any

from playwright.sync_api import Page, sync_playwright

from browser_debugger import Debugger, xray
from browser_debugger.demo import launch_options, model


class Shop:
    def __init__(self, page: Page, site: str) -> None:
        self.page, self.site = page, site

    @xray
    def open_catalogue(self, page_number: int) -> str:
        self.page.goto(f"{self.site}/catalogue?page={page_number}")
        return self.page.title()

    @xray
    def find_price(self, seed: str) -> str:
        row = self.page.locator(".items li", has_text=seed)
        return row.locator("span").inner_text() if row.count() else f"No seed is called {seed}."

    @xray
    def add_to_order(self, price: str) -> str:
        return f"Added one packet at {price}."


def main(site: str) -> None:
    task = "Order a packet of foxglove."
    with sync_playwright() as playwright, Debugger(task, model="scripted-demo") as d:
        shop = Shop(d.attach(playwright.chromium.launch(**launch_options()).new_page()), site)
        messages: list[Any] = [{"role": "user", "content": task}]
        while True:
            answer = model.answer({"messages": d.begin_llm_query_breakpoint(messages)})
            message = d.end_llm_query_breakpoint(answer["choices"][0]["message"])
            messages.append(message)
            if "tool_calls" not in message:
                break
            asked = message["tool_calls"][0]["function"]
            output = getattr(shop, asked["name"])(**json.loads(asked["arguments"]))
            messages.append({"role": "tool", "content": output})
        print(message["content"])


if __name__ == "__main__":
    main(sys.argv[1])
