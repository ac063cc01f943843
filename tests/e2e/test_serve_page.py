"""The home page of `bpfprof serve`, in a browser."""
import time
from urllib.parse import parse_qsl, urlsplit

import pytest

from support.made_history import write_piece
from support.made_profile import MadeProfile
from support.page import Page
from support.profiles import read_profile
from support.server import serving, serving_idly
from support.tools import compile_workload, running
from support.waiting import wait_until

CHART_LEFT = 52
MARKUP = "<b>nginx</b>"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Twenty minutes of one CPU in `serve`, and in the last five, two more in `collect`."""
    folder = tmp_path_factory.mktemp("home")
    now = int(time.time()) // 10 * 10
    for age in range(10, 1210, 10):
        samples = [(["main", "serve"], 100, {"process": MARKUP})] * 100
        if age <= 300:
            samples += [(["main", "collect"], 200, {"process": "java"})] * 100
        write_piece(folder / "history", now - age, 10, samples)
    with serving_idly(folder, "--dir", folder / "history") as server:
        yield server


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


def open_home(browser, url):
    browser.open(url)
    browser.find(":root.ready")


def at(browser, across):
    """A point low in the chart."""
    left, top, width, height = browser.box("#chart-canvas")
    return left + CHART_LEFT + across * (width - CHART_LEFT), top + 0.8 * height


def test_the_chart_shows_cpu_by_process(browser, tabs, server):
    open_home(browser, server.url)
    assert sorted(browser.texts("#legend button")) == [MARKUP, "java"]
    browser.hover(at(browser, 0.8))
    title, *lines = browser.texts("#tooltip div")
    assert title.endswith("3.00 CPUs") and lines == ["2.00  java", f"1.00  {MARKUP}"]
    browser.hover(at(browser, 0.2))
    assert browser.texts("#tooltip div")[1:] == [f"1.00  {MARKUP}"]
    browser.click("#spans button", "All")
    browser.wait(lambda: "(20 min" in browser.text("#ranges") or "(21 " in browser.text("#ranges"))


def test_a_dragged_range_opens_as_a_flame_graph(browser, tabs, server):
    open_home(browser, server.url)
    browser.drag(at(browser, 0.3), at(browser, 0.2))
    assert "(1 min" in browser.text("#ranges")
    browser.click("#open")
    page = tabs()
    assert set(page.functions) == {"main", "serve"}
    assert float(page.total.split()[0]) == pytest.approx(90, abs=2)


def test_one_process_can_be_chosen_and_downloaded(browser, tabs, server):
    open_home(browser, server.url)
    browser.click("#legend button", "java")
    browser.click("#download")
    profile = read_profile(browser.downloaded("profile"))
    assert {sample.names[0] for sample in profile.samples} == {"collect"}
    assert profile.weight() == 600e9


def test_zooming_shows_the_range(browser, tabs, server):
    open_home(browser, server.url)
    browser.drag(at(browser, 0.2), at(browser, 0.3))
    chosen = browser.find("#open").get_attribute("href")
    browser.click("#zoom")
    browser.wait(lambda: browser.texts("#legend button") == [MARKUP])
    assert browser.find("#open").get_attribute("href") == chosen


def test_two_ranges_open_as_a_diff_of_their_rates(browser, tabs, server):
    open_home(browser, server.url)
    browser.drag(at(browser, 0.75), at(browser, 0.85))
    browser.click("#compare")
    browser.drag(at(browser, 0.1), at(browser, 0.5))
    parameters = dict(parse_qsl(urlsplit(browser.find("#open").get_attribute("href")).query))
    assert parameters["base_to"] < parameters["from"] and browser.text("#open") == "Open diff"
    browser.click("#open")
    page = tabs()
    assert "base scaled from" in browser.text("#title")
    changes = {name: float(cells[1].split()[-1].rstrip("%").replace("−", "-"))
               for name, cells in page.functions.items()}
    assert changes == pytest.approx({"main": 200, "collect": 200, "serve": 0}, abs=1)


def test_recordings_start_stop_open_download_and_hide(browser, tabs, tmp_path):
    def names():
        return browser.texts("#recording-rows td:first-child")

    shapes = compile_workload("shapes.c", tmp_path / "shapes")
    with running("nice", shapes, "realigned", 600_000) as target, \
            serving(tmp_path, "-p", target.pid, "-F", 999) as server:
        open_home(browser, server.url)
        for name in MARKUP, "load test":
            browser.find("#name").send_keys(name + "\n")
            browser.find("#recording-rows .running")
            enough = server.metrics()["samples_total"] + 20
            wait_until(lambda: server.metrics()["samples_total"] > enough)
            browser.click("#recording-rows button", "Stop")
            browser.wait(lambda: not browser.all("#recording-rows .running"))
        assert names() == ["load test", MARKUP]

        browser.click("#recording-rows a", "Download")
        assert read_profile(browser.downloaded("load-test.pb.gz")).count() >= 20
        browser.click("#recording-rows button", "Hide")
        browser.wait(lambda: names() == [MARKUP])
        open_home(browser, server.url)
        assert names() == [MARKUP]
        browser.click("#toggle-hidden")
        assert names() == ["load test", MARKUP]
        browser.click("#recording-rows a", "Open")
        assert "leaf" in tabs().functions and browser.text("#title") == "load test"


def test_a_file_from_the_users_disk_opens(browser, tabs, server, tmp_path):
    open_home(browser, server.url)
    (tmp_path / "notes.txt").write_text("<html>")
    browser.find("#file").send_keys(str(tmp_path / "notes.txt"))
    browser.wait(lambda: "notes.txt: not a profile: it is an HTML page" in browser.text("#refusal"))
    assert all("422" in error for error in browser.errors())

    MadeProfile().add(["main", "from_disk"], 250).write(tmp_path / "mine.pb.gz")
    browser.find("#file").send_keys(str(tmp_path / "mine.pb.gz"))
    browser.wait(lambda: len(browser.driver.window_handles) > 1 or not browser.all("#file"))
    page = tabs() if len(browser.driver.window_handles) > 1 else Page(browser)
    assert page.total == "250 ms" and browser.text("#title") == "mine.pb.gz"
    page.pick("from_disk")
    assert "from_disk" in page.state.values()


def test_a_browser_gets_in_with_the_token_as_its_password(browser, tabs, tmp_path):
    (tmp_path / "token").write_text("secret")
    with serving_idly(tmp_path, "--token-file", tmp_path / "token") as server:
        open_home(browser, server.url.replace("//", "//me:secret@"))
        browser.click("#start button")
        assert browser.find("#recording-rows .running")


def test_another_sites_page_can_neither_read_nor_record(browser, tabs, server):
    """The same server under another name is another site."""
    browser.open(server.url.replace("127.0.0.1", "localhost") + "/healthz")
    browser.driver.execute_cdp_cmd("Page.setBypassCSP", {"enabled": True})
    browser.driver.refresh()
    outcomes = browser.script("""
        const attempt = (path, options) => fetch(arguments[0] + path, options)
            .then((answer) => answer.status, () => "failed");
        return Promise.all([attempt("/debug/pprof/profile?from=-1m"),
                            attempt("/api/recordings?action=start&name=x",
                                    {method: "POST", mode: "no-cors"})]);""", server.url)
    browser.driver.execute_cdp_cmd("Page.setBypassCSP", {"enabled": False})
    assert outcomes == ["failed", "failed"]
    assert any("CORS" in error for error in browser.errors())
    assert b'"recordings":[]' in server.get("/api/state")
