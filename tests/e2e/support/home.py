"""Drives the home page of `bpfprof serve`."""
from urllib.parse import parse_qsl, urlsplit

CHART_LEFT = 52


def open_home(browser, url):
    browser.open(url)
    browser.find(":root.ready")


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
