"""An agent that finds the price of a seed. Make `observe`, `act` and `check` your own.

python agent_template.py
browser-debugger run -b tool_call agent_template.py
browser-debugger run -b antibot_detected agent_template.py Mandrake
"""

import argparse
import contextlib
import sys

from playwright.sync_api import Page, sync_playwright

from browser_debugger import Debugger, xray
from browser_debugger.demo import launch_options
from browser_debugger.demo.site import serve

MAX_STEPS = 10


class TemplateAgent:
    def __init__(self, page: Page, site: str, seed: str) -> None:
        self.page = page
        self.site = site
        self.seed = seed
        self.price: str | None = None

    def reset(self) -> None:
        """Forget the last attempt, and go to the start."""
        self.price = None
        self.page.goto(self.site)

    def observe(self) -> dict[str, str]:
        """What the agent decides on: here, the page's prices by name."""
        names = self.page.locator(".items b").all_inner_texts()
        prices = self.page.locator(".items span").all_inner_texts()
        return {name.lower(): price for name, price in zip(names, prices, strict=True)}

    @xray
    def act(self, prices: dict[str, str]) -> bool:
        """Take one step, and say whether to go on. A call to a model belongs here."""
        self.price = prices.get(self.seed.lower())
        more = self.page.get_by_role("link", name="Next page")
        if self.price or not more.count():
            return False
        more.click()
        self.page.wait_for_load_state()
        return True

    def check(self) -> bool:
        """Whether the task is done. Ask the page, and do not take the agent's word."""
        item = self.page.get_by_role("listitem").filter(has_text=self.seed)
        return self.price is not None and item.filter(has_text=self.price).count() == 1


def main() -> int:
    parser = argparse.ArgumentParser(description="Find the price of a seed.")
    parser.add_argument("seed", nargs="?", default="Winter squash")
    parser.add_argument("--site", help="where to start; the bundled demo site if left out")
    options = parser.parse_args()
    launch = launch_options()
    if options.site:
        del launch["args"]  # they keep the browser to this machine

    with (
        contextlib.nullcontext(options.site) if options.site else serve() as site,
        sync_playwright() as playwright,
        Debugger(task=f"Find the price of {options.seed}") as debugger,
    ):
        page = debugger.attach(playwright.chromium.launch(**launch).new_page())
        agent = TemplateAgent(page, site, options.seed)
        agent.reset()
        for number in range(1, MAX_STEPS + 1):
            debugger.step(f"Page {number}")
            if not agent.act(agent.observe()):
                break
        if done := agent.check():
            print(f"{options.seed} costs {agent.price}")
        else:
            print(f"{options.seed} was not found")
        debugger.end("success" if done else "failed")
    return 0 if done else 1


if __name__ == "__main__":
    sys.exit(main())
