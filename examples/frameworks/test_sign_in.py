"""A pytest-playwright test that fails because its password is rejected.

pytest --break-on error examples/frameworks/test_sign_in.py
"""

import pytest
from playwright.sync_api import expect

from browser_debugger.demo import launch_options
from browser_debugger.demo.site import serve


@pytest.fixture(scope="session")
def browser_type_launch_args():
    return launch_options()


@pytest.fixture(scope="session")
def shop():
    with serve() as url:
        yield url


def test_sign_in(page, shop):
    page.goto(f"{shop}/login")
    page.get_by_label("Email").fill("demo@example.com")
    page.get_by_label("Password").fill("marigold-1986")
    page.get_by_role("button", name="Sign in").click()
    expect(page).to_have_url(f"{shop}/verify", timeout=1000)
