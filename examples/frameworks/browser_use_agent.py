"""An unchanged browser-use agent, whose model claims success after a wrong password.

    browser-debugger run -b login_failed examples/frameworks/browser_use_agent.py [LOGIN_URL]

The model is scripted, so no key is needed. With no URL it signs in to the demo site.
"""

import asyncio
import os
import re
import sys

os.environ.update(ANONYMIZED_TELEMETRY="false", BROWSER_USE_CLOUD_SYNC="false")
os.environ.update(BROWSER_USE_VERSION_CHECK="false", BROWSER_USE_CALCULATE_COST="false")

from browser_use import Agent, Browser
from browser_use.llm.views import ChatInvokeCompletion

from browser_debugger.demo import launch_options
from browser_debugger.demo.site import serve


class ScriptedModel:
    model = name = model_name = provider = "scripted"

    def __init__(self, url):
        self.url, self.turn = url, 0

    async def ainvoke(self, messages, output_format=None, **_):
        self.turn += 1
        actions = [{"done": {"text": "Signed in.", "success": True}}]
        if self.turn == 1:
            actions = [{"navigate": {"url": self.url}}]
        elif self.turn == 2:
            controls = re.findall(r"\[(\d+)\]<(?:input|button)", messages[-1].text)
            name, password, button = map(int, controls[:3])
            actions = [
                {"input": {"index": name, "text": "alice@example.com"}},
                {"input": {"index": password, "text": "<secret>password</secret>"}},
                {"click": {"index": button}},
            ]
        answer = output_format.model_validate({"memory": f"Turn {self.turn}", "action": actions})
        return ChatInvokeCompletion(completion=answer, usage=None)


async def main(url):
    browser = Browser(
        **launch_options(), headless=True, chromium_sandbox=False, enable_default_extensions=False
    )
    agent = Agent(
        task="Sign in",
        llm=ScriptedModel(url),
        browser=browser,
        sensitive_data={"password": "marigold-1986"},
        step_timeout=int(os.environ.get("STEP_TIMEOUT", "60")),
        use_judge=False,
    )
    history = await agent.run(max_steps=5)
    print("The agent says:", history.final_result(), "Errors:", any(history.errors()))


with serve() as site:
    asyncio.run(main(sys.argv[1] if len(sys.argv) > 1 else f"{site}/login"))
