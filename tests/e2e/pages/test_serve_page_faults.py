"""The home page of `bpfprof serve` when things go wrong: it never looks better than they are."""
import json
import shutil
import signal
import time
from pathlib import Path

from support.home import (at, leaving, link_parameters, open_home, recording_names,
                          start_recording, wait_for_text, wait_for_tooltip)
from support.made_history import write_piece
from support.server import serving_idly
from support.waiting import wait_until

OFTEN = ("--interval", "200ms")


def write_minutes(history, ages, mode="cpu", **labels):
    """One CPU or thread, in the minutes that began so many minutes ago."""
    now = int(time.time()) // 10 * 10
    return [write_piece(history, now - 60 * age, 60,
                        [(["main", mode], 1000, {"process": "app", **labels})] * 60, mode)
            for age in ages]


def is_shown(browser, selector):
    return browser.find(selector).is_displayed()


def test_what_a_full_disk_refused_is_saved_once_there_is_room(browser, tabs, tmp_path):
    history = tmp_path / "history"
    history.mkdir()
    script = f'mount -t tmpfs -o size=1m full {history} && fallocate -l 1m {history}/filler'
    with serving_idly(tmp_path, "--dir", history, *OFTEN,
                      under=("unshare", "--mount", "sh", "-c", script + ' && exec "$@"', "sh")
                      ) as server, leaving(browser):
        inside = Path(f"/proc/{server.process.pid}/root{history}")
        open_home(browser, server.url)
        start_recording(browser, "while full")
        wait_for_text(browser, "#problem", "No space left on device")
        assert "on disk" not in browser.text("#about")
        oldest = json.loads(server.get("/api/activity"))["oldest"]

        (inside / "filler").unlink()
        browser.wait(lambda: not is_shown(browser, "#problem"))
        assert "on disk" in browser.text("#about")
        shutil.copytree(inside, tmp_path / "copy", ignore=shutil.ignore_patterns(".*"))
    with serving_idly(tmp_path, "--dir", tmp_path / "copy") as server, leaving(browser):
        open_home(browser, server.url)
        assert recording_names(browser) == ["while full"]
        assert json.loads(server.get("/api/activity"))["oldest"] == oldest


def test_a_deleted_directory_is_told_of_until_it_is_made_again(browser, tabs, tmp_path):
    history = tmp_path / "history"
    with serving_idly(tmp_path, "--dir", history, *OFTEN) as server, leaving(browser):
        open_home(browser, server.url)
        wait_until(lambda: shutil.rmtree(history, ignore_errors=True) or not history.exists())
        wait_for_text(browser, "#problem", "has been deleted; make it again")
        history.mkdir()
        browser.wait(lambda: not is_shown(browser, "#problem"))
        assert list(history.glob("*.pb.gz"))


def test_a_suspended_sampler_is_told_of(browser, tabs, tmp_path):
    with serving_idly(tmp_path) as server, leaving(browser):
        open_home(browser, server.url)
        server.process.send_signal(signal.SIGSTOP)
        try:
            wait_for_text(browser, "#problem", "The sampler has not answered")
            assert "Sampling" not in browser.text("#about")
        finally:
            server.process.send_signal(signal.SIGCONT)
        browser.wait(lambda: not is_shown(browser, "#problem"))


def test_both_pages_say_what_is_missing_from_a_range(browser, tabs, tmp_path):
    paths = write_minutes(tmp_path / "history", (10, 9, 7, 6, 5))
    paths[3].write_bytes(b"")
    with serving_idly(tmp_path, "--dir", tmp_path / "history") as server, leaving(browser):
        open_home(browser, server.url)
        assert "Damaged history files left out of the chart: 1" in browser.text("#problem")
        browser.drag(at(browser, 0.03), at(browser, 0.15))
        assert not browser.all("#ranges .missing")
        browser.drag(at(browser, 0.03), at(browser, 0.55))
        assert browser.text("#ranges .missing") == "2 min of it is missing"
        browser.click("#open")
        assert tabs().total and "missing, 1 unusable file" in browser.text("#title")
        assert paths[3].name in browser.text("#about") and "longest gap" in browser.text("#about")


def test_each_mode_is_charted_under_its_own_name(browser, tabs, tmp_path):
    with serving_idly(tmp_path, "--dir", tmp_path / "history", "--mode", "wall") as server:
        server.profile("seconds=1")
        server.stop()
    write_minutes(tmp_path / "history", (10, 9), "wall")
    write_minutes(tmp_path / "history", (5, 4), service="shop")
    with serving_idly(tmp_path, "--dir", tmp_path / "history") as server, leaving(browser):
        open_home(browser, server.url)
        wait_for_text(browser, "#chart-title", "CPU by service")
        assert browser.texts("#types button") == ["CPU", "Wall time"]
        wait_for_tooltip(browser, 0.1, "UTC", "Sampled as: Wall time")
        browser.click("#legend button", "shop")
        assert link_parameters(browser)["service"] == "shop"
        browser.click("#legend button", "shop")

        browser.click("#types button", "Wall time")
        wait_for_text(browser, "#chart-title", "Wall time by")
        wait_for_tooltip(browser, 0.12, "1.00 threads", "1.00  app")
        browser.drag(at(browser, 0.05), at(browser, 0.6))
        browser.click("#open")
        assert set(tabs().functions) == {"main", "wall"}


def test_a_download_that_fails_leaves_the_page_in_place(browser, tabs, tmp_path):
    write_minutes(tmp_path / "history", (10, 5))
    with serving_idly(tmp_path, "--dir", tmp_path / "history") as server, leaving(browser):
        open_home(browser, server.url)
        browser.drag(at(browser, 0.2), at(browser, 0.3))
        browser.click("#download")
        wait_for_text(browser, "#refusal", "Cannot download the profile: nothing was sampled")
        assert "it runs from" not in browser.text("#refusal") and is_shown(browser, "#chart")
        browser.click("#dismiss")
        browser.wait(lambda: not is_shown(browser, "#refusal"))
        browser.errors()


def test_the_page_follows_a_server_that_comes_back_changed(browser, tabs, tmp_path):
    with serving_idly(tmp_path, "--dir", tmp_path / "history") as server:
        open_home(browser, server.url)
        assert "on disk" in browser.text("#about")
        server.stop()
    browser.click("#start button")
    wait_for_text(browser, "#refusal", "does not answer")
    assert browser.text("#about") == "Not connected" and is_shown(browser, "#problem")
    with serving_idly(tmp_path, listen=("--listen", f"127.0.0.1:{server.port}")), \
            leaving(browser):
        wait_for_text(browser, "#about", "in memory only")
        browser.errors()  # of the outage
        assert not is_shown(browser, "#refusal")
        browser.wait(lambda: not is_shown(browser, "#problem"))
