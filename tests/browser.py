"""Real Chromium, for the tests of anything that people open in a browser."""

import shutil
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Page, sync_playwright

DESKTOP = {"width": 1280, "height": 900}
PHONE = {"width": 360, "height": 740}


@dataclass
class Tab:
    """A page, with what it and the pages that it opened did wrong. Outside requests are stopped."""

    page: Page
    console_errors: list[str] = field(default_factory=list)
    outside_requests: list[str] = field(default_factory=list)

    def open(self, target):
        """Go to a URL or a file."""
        self.page.goto(target if isinstance(target, str) else target.as_uri())
        return self.page

    def assert_clean(self):
        assert self.console_errors == []
        assert self.outside_requests == []


def is_outside(url):
    parts = urlsplit(url)
    return parts.scheme not in ("file", "data", "blob") and parts.hostname != "127.0.0.1"


@pytest.fixture(scope="module")
def chromium():
    """Per module, since Playwright keeps an event loop running in the thread that starts it."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "These tests need Chromium on the PATH."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


@pytest.fixture
def tab(chromium):
    context = chromium.new_context(viewport=DESKTOP)
    opened = Tab(context.new_page())

    def stop(route):
        opened.outside_requests.append(route.request.url)
        route.abort()

    def note(message):
        if message.type == "error":
            opened.console_errors.append(message.text)

    context.route(is_outside, stop)
    context.on("console", note)
    context.on("weberror", lambda error: opened.console_errors.append(str(error.error)))
    yield opened
    context.close()
