"""Fixtures for tests of pages: each browser starts once, and its console must stay quiet."""
import pytest

from support.browser import chromium, firefox
from support.page import Page, write_page

IN_BOTH = ("test_page_", "test_serve_page")


def pytest_generate_tests(metafunc):
    """People open the pages in whichever browser they have."""
    has_chosen = any(mark.args[0] == "browser"
                     for mark in metafunc.definition.iter_markers("parametrize"))
    if ("browser" in metafunc.fixturenames and not has_chosen
            and metafunc.module.__name__.startswith(IN_BOTH)):
        # One worker takes all of Firefox's tests, since starting it costs as much as ten of them.
        in_firefox = pytest.param("firefox", marks=pytest.mark.xdist_group("firefox"))
        metafunc.parametrize("browser", ["chromium", in_firefox], indirect=True)


@pytest.fixture(scope="session")
def shared_chromium():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def shared_firefox():
    with firefox() as browser:
        yield browser


@pytest.fixture
def browser(request):
    shared = request.getfixturevalue("shared_" + getattr(request, "param", "chromium"))
    shared.prefer_theme("light")
    shared.errors()
    yield shared
    assert shared.errors() == []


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
    assert [error for error in browser.errors() if "ERR_CONNECTION" not in error] == []
