"""Fixtures for tests of pages: one browser for the whole run, and a quiet console in each test."""
import pytest

from support.browser import chromium
from support.page import Page, write_page


@pytest.fixture(scope="session")
def shared_browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def browser(shared_browser):
    shared_browser.prefer_theme("light")
    shared_browser.errors()
    yield shared_browser
    assert shared_browser.errors() == []


@pytest.fixture
def show(browser, tmp_path):
    """Opens a MadeProfile as a page."""
    def opened(profile, *options, base=None, fragment=""):
        return Page(browser, write_page(tmp_path, profile, *options, base=base), fragment)
    return opened
