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


@pytest.fixture
def tabs(browser):
    """Gives a function that goes to the tab that has just opened, and closes it at the end."""
    driver = browser.driver
    home = driver.current_window_handle

    def newest():
        browser.wait(lambda: len(driver.window_handles) > 1)
        driver.switch_to.window(next(tab for tab in driver.window_handles if tab != home))
        return Page(browser)

    yield newest
    for tab in set(driver.window_handles) - {home}:
        driver.switch_to.window(tab)
        driver.close()
    driver.switch_to.window(home)
    browser.open("about:blank")
    # A server that stopped first may have been missed.
    assert all("ERR_CONNECTION" in error for error in browser.errors())
