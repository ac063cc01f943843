"""The home page of `bpfprof serve`, in a browser."""
import json
import os
import time

import pytest
from selenium.webdriver import Keys

from support.home import (at, leaving, link_parameters, open_home, recording_names,
                          start_recording, wait_for_tooltip)
from support.made_history import write_piece
from support.made_profile import MadeProfile
from support.page import Page
from support.profiles import read_profile
from support.server import serving, serving_idly
from support.tools import compile_workload, running

MARKUP = "<b>nginx</b>"


@pytest.fixture
def server(browser, tmp_path_factory):
    """Twenty minutes of one CPU in `serve`, and in the last five, two more in `collect`."""
    folder = tmp_path_factory.mktemp("home")
    now = int(time.time()) // 10 * 10
    for age in range(10, 1210, 10):
        samples = [(["main", "serve"], 1000, {"process": MARKUP, "thread": "java"})] * 10
        if age <= 300:
            samples += [(["main", "collect"], 2000, {"process": "java"})] * 10
        write_piece(folder / "history", now - age, 10, samples)
    with serving_idly(folder, "--dir", folder / "history") as server, leaving(browser):
        yield server


@pytest.fixture
def own_server(browser, tmp_path):
    """Five minutes of history, in a zone that is not UTC."""
    write_piece(tmp_path / "history", int(time.time()) - 300, 290,
                [(["main"], 1000, {"process": "Größe"})] * 290)
    with serving_idly(tmp_path, "--dir", tmp_path / "history",
                      env={**os.environ, "TZ": "EAST-9"}) as server, leaving(browser):
        yield server


def test_the_chart_shows_cpu_by_process(browser, tabs, server):
    open_home(browser, server.url)
    assert sorted(browser.texts("#legend button")) == [MARKUP, "java"]
    wait_for_tooltip(browser, 0.8, "3.00 CPUs", "2.00  java", f"1.00  {MARKUP}")
    wait_for_tooltip(browser, 0.2, "1.00 CPUs", f"1.00  {MARKUP}")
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
    # The name has the range's start, which moves with the clock.
    profile = read_profile(browser.downloaded("java-2???????T??????Z.pb.gz"))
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
    parameters = link_parameters(browser)
    assert parameters["base_to"] < parameters["from"] and browser.text("#open") == "Open diff"
    browser.click("#open")
    page = tabs()
    assert "base scaled from" in browser.text("#title")
    changes = {name: float(cells[1].split()[-1].rstrip("%").replace("−", "-"))
               for name, cells in page.functions.items()}
    assert changes == pytest.approx({"main": 200, "collect": 200, "serve": 0}, abs=1)


def test_recordings_start_stop_open_download_and_hide(browser, tabs, tmp_path):
    shapes = compile_workload("shapes.c", tmp_path / "shapes")
    with running("nice", shapes, "realigned", 600_000) as target, \
            serving(tmp_path, "-p", target.pid, "-F", 999) as server, leaving(browser):
        open_home(browser, server.url)
        for name in MARKUP, "load test":
            start_recording(browser, name)
            server.metrics_after(samples=1)  # which may be from before the recording
            server.metrics_after(samples=20)
            browser.click("#recording-rows button", "Stop")
            browser.wait(lambda: not browser.all("#recording-rows .running"))
        assert recording_names(browser) == ["load test", MARKUP]

        browser.click("#recording-rows a", "Download")
        assert read_profile(browser.downloaded("load-test.pb.gz")).count() >= 20
        browser.click("#recording-rows button", "Hide")
        browser.wait(lambda: recording_names(browser) == [MARKUP])
        open_home(browser, server.url)
        assert recording_names(browser) == [MARKUP]
        browser.click("#toggle-hidden")
        assert recording_names(browser) == ["load test", MARKUP]
        browser.click("#recording-rows a", "Open")
        assert "leaf" in tabs().functions and browser.text("#title") == "load test"


def test_a_chosen_process_outlasts_a_zoom_and_matches_no_thread(browser, tabs, server):
    open_home(browser, server.url)
    browser.click("#legend button", "java")
    browser.drag(at(browser, 0.2), at(browser, 0.3))
    browser.click("#zoom")
    idle = "#legend button [style*=process-rest]"
    browser.find(idle)
    assert browser.texts("#legend [aria-pressed=true]") == ["java"]
    assert link_parameters(browser)["process"] == "java"
    browser.driver.back()
    browser.wait(lambda: not browser.all(idle))
    browser.wait(lambda: browser.texts("#spans [aria-pressed=true]") == ["15 min"])
    browser.drag(at(browser, 0.5), at(browser, 0.9))
    browser.click("#open")
    assert set(tabs().functions) == {"main", "collect"}


def test_a_reload_keeps_what_was_chosen(browser, tabs, server):
    open_home(browser, server.url)
    browser.click("#legend button", "java")
    browser.drag(at(browser, 0.6), at(browser, 0.7))
    browser.click("#compare")
    browser.drag(at(browser, 0.1), at(browser, 0.2))
    browser.click("#spans button", "1 h")
    chosen = link_parameters(browser)
    assert {"from", "base_from", "process"} <= set(chosen)
    browser.driver.refresh()
    browser.find(":root.ready")
    assert link_parameters(browser) == chosen
    assert browser.texts("#spans [aria-pressed=true]") == ["1 h"]
    open_home(browser, server.url + "/#span=x&range=9-1&base=1-2&type=")
    assert browser.text("#open") == "Open flame graph"


def test_ranges_are_chosen_and_compared_by_keyboard(browser, tabs, server):
    def tab_to(name):
        browser.wait(lambda: browser.script("return document.activeElement.id") == name or
                     browser.press(Keys.TAB))

    open_home(browser, server.url)
    tab_to("chart-canvas")
    browser.press(Keys.END, Keys.PAGE_UP, Keys.PAGE_UP)
    browser.press(*[Keys.LEFT] * 4, Keys.RIGHT, holding=Keys.SHIFT)
    assert "(40 s)" in browser.text("#ranges")
    tab_to("compare")
    browser.press(Keys.ENTER, Keys.HOME, Keys.PAGE_DOWN)
    browser.press(Keys.RIGHT, holding=Keys.SHIFT)
    assert "(20 s)" in browser.text("#ranges").partition("against")[2]
    browser.press(Keys.ENTER)
    assert "collect" in tabs().functions and "base scaled from 20s to 40s" in browser.text("#title")


def test_a_double_click_is_one_action(browser, tabs, tmp_path):
    def double_click(selector):
        left, top, width, height = browser.box(selector)
        # Slow enough for the answer to the first click to have changed the buttons.
        browser.double_click_at((left + width - 8, top + height / 2), pause=0.25)

    with serving_idly(tmp_path) as server, leaving(browser):
        open_home(browser, server.url)
        double_click("#start button")
        browser.find("#recording-rows .running")
        double_click("#recording-rows button")
        browser.find("#recording-rows a")
        recording, = json.loads(server.get("/api/state"))["recordings"]
        assert recording["end"] and not recording["hidden"]


def test_hidden_recordings_push_out_no_visible_one(browser, tabs, tmp_path):
    def post(parameters):
        return json.loads(server.ask(f"/api/recordings?{parameters}", method="POST").body)

    with serving_idly(tmp_path) as server, leaving(browser):
        for name, action in ("visible", "stop"), *[("other", "hide")] * 120:
            started = post(f"action=start&name={name}")["recordings"][0]
            post(f"action={action}&id={started['start']}")
        open_home(browser, server.url)
        assert recording_names(browser) == ["visible"]


def test_names_are_intact_and_times_are_in_utc(browser, tabs, own_server):
    server = own_server
    name = "Größe-負荷"
    open_home(browser, server.url)
    start_recording(browser, name)
    browser.click("#recording-rows button", "Stop")
    browser.find("#recording-rows a")
    assert recording_names(browser) == [name]
    recording, = json.loads(server.get("/api/state"))["recordings"]
    assert browser.texts("#recording-rows td")[1].endswith(
        time.strftime("%H:%M:%S UTC", time.gmtime(recording["start"] // 1000)))
    browser.click("#recording-rows a", "Download")
    assert read_profile(browser.downloaded(f"{name}.pb.gz")).duration

    browser.click("#legend button", "Größe")
    browser.drag(at(browser, 0.2), at(browser, 0.3))
    clock = link_parameters(browser)["from"][11:19]
    assert clock in browser.text("#ranges") and "UTC" in browser.text("#ranges")
    browser.click("#open")
    assert "main" in tabs().functions and f"{clock} UTC" in browser.text("#when")


def test_all_fits_a_phones_width(browser, tabs, tmp_path):
    write_piece(tmp_path / "history", int(time.time()) - 120, 60, [
        (["main"], 1000, {"process": "app", "service": "a-long-name-" * 9 + str(index % 12)})
        for index in range(120)])
    with serving_idly(tmp_path, "--dir", tmp_path / "history") as server, leaving(browser):
        started = server.ask("/api/recordings?action=start&name=" + "x" * 100, method="POST")
        recording, = json.loads(started.body)["recordings"]
        server.ask(f"/api/recordings?action=stop&id={recording['start']}", method="POST")
        browser.resize(360, 700)
        try:
            open_home(browser, server.url)
            browser.click("#legend button")
            browser.drag(at(browser, 0.4), at(browser, 0.9))
            browser.find("#recording-rows tr")
            assert browser.script("""return [...document.querySelectorAll("body *")]
                .filter((node) => node.getBoundingClientRect().right > innerWidth)
                .map((node) => node.outerHTML)""") == []
            assert browser.script("return document.documentElement.scrollWidth <= innerWidth")
        finally:
            browser.resize(1400, 900)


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
    with serving_idly(tmp_path, "--token-file", tmp_path / "token") as server, leaving(browser):
        open_home(browser, server.url.replace("//", "//me:secret@"))
        browser.click("#start button")
        assert browser.find("#recording-rows .running")


@pytest.mark.parametrize("browser", ["chromium"], indirect=True)
def test_another_sites_page_can_neither_read_nor_record(browser, server):
    """The same server under another name is another site. Only Chromium can lift its policy."""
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
