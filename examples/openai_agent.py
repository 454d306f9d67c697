"""An agent with the openai SDK, three tools and a real page. Its model misspells an argument.

    browser-debugger run -b tool_call:find_price examples/openai_agent.py

At the stop, press `e`, then type `seed = "Foxglove"`, `/rerun`, `/preview` and `c`.
The model is a scripted one on the demo site, so no key is needed.
"""

import json

from openai import OpenAI
from playwright.sync_api import sync_playwright

from browser_debugger import xray
from browser_debugger.demo import launch_options
from browser_debugger.demo.site import serve


@xray
def open_catalogue(page_number: int) -> str:
    page.goto(f"{site}/catalogue?page={page_number}")
    return page.title()


@xray
def find_price(seed: str) -> str:
    row = page.locator(".items li", has_text=seed)
    return row.locator("span").inner_text() if row.count() else f"No seed is called {seed}."


@xray
def add_to_order(price: str) -> str:
    return f"Added one packet at {price}."


TOOLS = {tool.__name__: tool for tool in (open_catalogue, find_price, add_to_order)}
SCHEMAS = [{"type": "function", "function": {"name": name}} for name in TOOLS]

with serve() as site, sync_playwright() as playwright:
    page = playwright.chromium.launch(**launch_options()).new_page()
    client = OpenAI(base_url=f"{site}/v1", api_key="not-needed")
    messages = [{"role": "user", "content": "Order a packet of foxglove."}]
    while True:
        answer = client.chat.completions.create(model="demo", messages=messages, tools=SCHEMAS)
        messages.append(message := answer.choices[0].message)
        if not message.tool_calls:
            break
        for asked in message.tool_calls:
            output = TOOLS[asked.function.name](**json.loads(asked.function.arguments))
            messages.append({"role": "tool", "tool_call_id": asked.id, "content": output})
    print(message.content)
