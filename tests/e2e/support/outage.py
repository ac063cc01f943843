"""A pytest plugin that plays a two-minute outage of a store beside the other tests.

It takes almost no CPU, so it starts with the session, and its test runs last to check the result.
Each worker plays its own, as any of them may be given that test.
"""
import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.server import serving
from support.store import Answer, Store
from support.tools import running
from support.waiting import wait_until

QUARTER = 30


def play(folder, unwanted):
    """The store refuses connections, answers 503, and hangs up; and `serve` restarts midway."""
    with Store() as store, running("sleep", 86400) as sleeper:
        options = ("-p", sleeper.pid, "--mode", "wall", "--user-only", "--symbols", "names",
                   "--interval", "2s", "--dir", folder / "history", "--push", store.url)
        with serving(folder, *options) as first:
            wait_until(lambda: store.taken)
            store.go_down()
            unwanted.wait(QUARTER)
            store.usual = Answer(503)
            store.come_up()
            unwanted.wait(QUARTER)
            first.stop()
        with serving(folder, *options) as second:
            store.usual = None
            unwanted.wait(QUARTER)
            store.go_down()
            if unwanted.wait(QUARTER):
                return None
            during = second.metrics()
            store.usual = Answer(200)
            store.come_up()
            wait_until(lambda: second.metrics()["push_waiting_intervals"] == 0, 120)
            after = second.metrics()
            second.stop()
        return store, folder / "history", first.log + second.log, during, after


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: "long_outage" in item.fixturenames)


@pytest.fixture(scope="session", autouse=True)
def outage_under_way(request, tmp_path_factory):
    if not any("long_outage" in item.fixturenames for item in request.session.items):
        yield None
        return
    unwanted = threading.Event()
    with ThreadPoolExecutor() as pool, contextlib.ExitStack() as stack:
        stack.callback(unwanted.set)
        yield pool.submit(play, tmp_path_factory.mktemp("outage"), unwanted)


@pytest.fixture
def long_outage(outage_under_way):
    return outage_under_way.result()
