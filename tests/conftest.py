"""Fixtures: a local site, real Chromium, and one way to drive both Playwright APIs."""

import pytest
from support import Site


@pytest.fixture
def site():
    """A server on loopback whose routes the test sets."""
    with Site() as server:
        yield server
