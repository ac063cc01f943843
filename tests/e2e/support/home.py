"""Drives the home page of `bpfprof serve`."""
import contextlib
from urllib.parse import parse_qsl, urlsplit

from selenium.webdriver import Keys

CHART_LEFT = 52


def open_home(browser, url):
    browser.open(url)
    browser.find(":root.ready")


@contextlib.contextmanager
def leaving(browser):
    """Leaves the page before its server ends, which would fail the requests that are under way."""
    home = browser.driver.current_window_handle
    yield
    browser.driver.switch_to.window(home)
    browser.driver.get("about:blank")


def start_recording(browser, name):
    browser.find("#name").send_keys(name + Keys.ENTER)
    browser.find("#recording-rows .running")


def wait_for_tooltip(browser, across, first_ending, *others):
    """Firefox tells a page of the pointer only with the next frame."""
    def is_shown():
        first, *rest = browser.texts("#tooltip div") or [""]
        return first.endswith(first_ending) and rest == list(others)
    browser.hover(at(browser, across))
    browser.wait(is_shown)


def at(browser, across):
    """A point low in the chart."""
    left, top, width, height = browser.box("#chart-canvas")
    return left + CHART_LEFT + across * (width - CHART_LEFT), top + 0.8 * height


def link_parameters(browser, link="#open"):
    return dict(parse_qsl(urlsplit(browser.find(link).get_attribute("href")).query))


def recording_names(browser):
    return browser.texts("#recording-rows td:first-child")


def wait_for_text(browser, selector, text):
    browser.wait(lambda: text in browser.text(selector))
