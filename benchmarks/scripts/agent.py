"""An agent of 30 steps, each a call to the model and a page. It reports on reaching the last."""

import os
import time

from common import launch, new_page, report
from openai import OpenAI
from playwright.sync_api import sync_playwright

client = OpenAI(base_url=f"{os.environ['BENCH_URL']}/v1", api_key="none")
messages = [{"role": "user", "content": "Read the catalogue."}]
with sync_playwright() as playwright, new_page(launch(playwright)) as page:
    for _ in range(30):
        answer = client.chat.completions.create(model="slow", messages=messages)
        page.goto(path := answer.choices[0].message.content)
        messages += [
            {"role": "assistant", "content": path},
            {"role": "user", "content": page.inner_text("h1")},
        ]
    report(at=time.time(), last=messages[-1]["content"])
