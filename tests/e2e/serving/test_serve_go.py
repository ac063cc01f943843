"""Go's profiles through `bpfprof serve`: its routes, and its home page."""
import json
from types import SimpleNamespace

import pytest

from support import go_outside
from support.go import STRIPPED, SYSTEM, build_go
from support.go_outside import scene
from support.home import leaving, open_home
from support.profiles import read_profile
from support.recording import waiting
from support.server import serving
from support.tools import go_pprof
from support.waiting import wait_until

pytestmark = pytest.mark.xdist_group("test_go")


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve-go")
    for name in "observed", "unprepared":
        build_go(SYSTEM, name, folder / name, STRIPPED)
    with scene(folder / "observed", folder, "heap") as heap, \
            scene(folder / "observed", folder, "leaks", 100) as leaks, \
            scene(folder / "observed", folder, "leaks", 1) as outsider, \
            waiting(folder / "unprepared", 1) as unprepared, \
            waiting("sh", "-c", "echo; read line") as shell, \
            serving(folder, "-p", f"{heap.pid},{leaks.pid},{unprepared.pid},{shell.pid}") as server:
        yield SimpleNamespace(**locals())


def fetch(host, path):
    (host.folder / "fetched").write_bytes(host.server.get(path))
    return read_profile(host.folder / "fetched")


def test_each_of_gos_routes(host):
    heap, allocs = (fetch(host, f"/debug/pprof/{name}?pid={host.heap.pid}")
                    for name in ("heap", "allocs"))
    own = host.heap.own("heap")
    go_outside.check_heap(heap, own)
    go_outside.check_heap(allocs, own)
    assert "Type: alloc_space" in go_pprof("-top", allocs.path)
    go_outside.check_leaks(fetch(host, f"/debug/pprof/goroutine?pid={host.leaks.pid}"), 1000)
    block, mutex = (fetch(host, f"/debug/pprof/{name}?pid={host.leaks.pid}&seconds=1")
                    for name in ("block", "mutex"))
    assert {sample.labels["wait"] for sample in block.samples} >= {"channel", "select", "lock"}
    assert {sample.labels["wait"] for sample in mutex.samples} == {"lock"}
    assert mutex.count(lambda sample: "main.leakLocker.func1" in sample.names) == 100


def test_what_cannot_be_given_is_refused_with_the_cause(host):
    for path, status, words in (
            ("heap", 404, "give ?pid="),
            (f"goroutine?pid={host.outsider.pid}", 404, "among this server's targets"),
            (f"goroutine?pid={host.shell.pid}", 422, "is not a Go program"),
            (f"allocs?pid={host.unprepared.pid}&seconds=1", 422, "heap sampling off"),
            (f"goroutine?pid={host.heap.pid}&seconds=5", 400, "is a snapshot"),
            (f"goroutine?pid={host.heap.pid}&debug=2", 400, "no text form"),
            (f"heap?pid={host.heap.pid}&from=-5m", 400, "no history"),
            (f"heap?pid={host.heap.pid},{host.leaks.pid}", 400, "give one pid"),
            (f"threadcreate?pid={host.heap.pid}", 404, "Unknown profile")):
        answer = host.server.ask(f"/debug/pprof/{path}")
        assert answer.status == status and words in answer.body.decode(), (path, answer)
    assert host.server.ask("/go/view?id=1").status == 404


def test_a_client_that_leaves_gives_up_its_place(host):
    heap = f"/debug/pprof/heap?pid={host.heap.pid}"
    clients = [host.server.begin(f"{heap}&seconds=300") for _ in range(4)]
    host.server.wait_for_connections(4)
    assert host.server.ask(heap).status == 503
    assert len(json.loads(host.server.get("/api/go/processes"))["processes"]) == 3
    for client in clients:
        client.close()
    wait_until(lambda: host.server.ask(heap).status == 200)


def test_the_home_page_takes_a_profile_and_keeps_it(host, browser, tabs):
    with leaving(browser):
        open_home(browser, host.server.url)
        browser.find("#go-rows tr")
        assert browser.texts("#go-rows td:first-child") == [
            f"observed {host.heap.pid}", f"observed {host.leaks.pid}",
            f"unprepared {host.unprepared.pid}"]
        assert browser.texts("#go-rows button:disabled") == ["Heap", "Allocations"]
        browser.click("#go-rows tr:nth-child(2) button", "Goroutines")
        assert browser.find("#go-profile-rows a") == browser.driver.switch_to.active_element
        open_home(browser, host.server.url)
        browser.find("#go-profile-rows tr")
        assert browser.texts("#go-profile-rows td")[:2] == [f"observed {host.leaks.pid}",
                                                            "Goroutines"]
        download = browser.all("#go-profile-rows a")[1].get_attribute("href")
        go_outside.check_leaks(fetch(host, download.removeprefix(host.server.url)), 1000)
        browser.click("#go-profile-rows a", "Open")
        assert tabs().total == "1,002"


def test_the_list_of_processes_fits_a_phone(host, browser):
    browser.resize(360, 700)
    try:
        with leaving(browser):
            open_home(browser, host.server.url)
            browser.find("#go-rows tr")
            assert browser.script("return document.documentElement.scrollWidth <= innerWidth")
    finally:
        browser.resize(1400, 900)
