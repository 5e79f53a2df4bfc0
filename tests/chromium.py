"""The one way that tests start a browser."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import Error, sync_playwright

from tests.needs import lacking


@contextmanager
def chromium():
    """Two may not be open at once, so hold it for a module at most."""
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        except Error:
            lacking("needs Chromium: install it, or run `playwright install chromium`")
        yield browser
        browser.close()
