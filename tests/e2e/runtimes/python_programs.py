"""Real programs that run Python. They need more downloads, so scripts/test-pythons runs them."""
import collections
import os
import re
import signal
import socket
import subprocess

import pytest

from support.python import (SCENES, SOURCES, START, has_in_order, is_one_of, python, python_names,
                            under)
from support.recording import record, recording
from support.server import children_of
from support.stacks import has, is_whole
from support.tools import running
from support.waiting import wait_until

NAMES_ONLY = ("--symbols", "names")
PARTS = ("price", "render", "forecast")


def get_page(address):
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(address))
        client.sendall(b"GET / HTTP/1.0\r\n\r\n")
        assert b" 200 OK" in client.makefile("rb").read()


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """The address of Flask under gunicorn, and its worker's PID."""
    folder = tmp_path_factory.mktemp("shop")
    address = folder / "socket"
    with running("unshare", "--net", python("apps"), "-m", "gunicorn", "--bind", f"unix:{address}",
                 "--pythonpath", SOURCES, "--timeout", 0, "shop:app", cwd=folder,
                 env={**os.environ, "HOME": str(folder), "OPENBLAS_NUM_THREADS": "1"}) as server:
        try:
            wait_until(address.exists)
            get_page(address)
            yield address, *children_of(server.pid)
        finally:
            server.terminate()
            server.wait()


@pytest.fixture(scope="module")
def watched(shop, tmp_path_factory):
    """Our profile, and py-spy's count for each part of the page, of the same requests."""
    address, worker = shop
    folder = tmp_path_factory.mktemp("watched")
    counts = collections.Counter()
    with recording(folder, *NAMES_ONLY, "-p", worker) as recorder:
        while counts.total() < 3000:
            with running(python("apps").with_name("py-spy"), "record", "--pid", worker, "--rate",
                         499, "--duration", 5, "--format", "raw", "--output", folder / "spied",
                         stdout=subprocess.DEVNULL) as spy:
                while spy.poll() is None:
                    get_page(address)
            assert spy.returncode == 0
            for part, count in re.findall(r";page \(.*?;(\w+) \(shop.* (\d+)$",
                                          (folder / "spied").read_text(), re.M):
                counts[part] += int(count)
            assert counts
        return recorder.finish(signal.SIGINT), counts


def test_flask_under_gunicorn(watched):
    profile, _ = watched
    profile.assert_share(0.99, is_whole)
    profile.assert_stacks(has_in_order("_start", "Arbiter.spawn_worker", "SyncWorker.handle",
                                       "Flask.wsgi_app", "Flask.dispatch_request", "page"),
                          among=under("page"))


def test_numpy_without_the_gil(watched):
    profile, _ = watched
    sorting = ".*qsort.*|.*quicksort.*"
    profile.assert_stacks(
        lambda sample: (sample.labels["gil"] == "released"
                        and has_in_order("forecast", "sort", "PyArray_Sort", sorting)(sample)),
        among=has_in_order(sorting), samples=100)


def test_shares_agree_with_py_spy(watched):
    profile, counts = watched
    ours = {part: profile.share(under(part), among=under("page")) for part in PARTS}
    theirs = {part: counts[part] / counts.total() for part in PARTS}
    print(ours, theirs)
    assert ours == pytest.approx(theirs, abs=0.04)


def test_gdb_runs_python(tmp_path):
    script = ("python import sys; sys.argv = ['', 200, 'split']; "
              f"exec(compile(open('{SCENES}').read(), 'scenes.py', 'exec'))")
    profile = record(tmp_path, *NAMES_ONLY, "--", "gdb", "-nx", "-batch", "-ex", script,
                     samples=50, among=under("split"))
    profile.assert_stacks(is_one_of(("split", "Cart.total", "spin"), ("split", "Cart.tax", "spin"),
                                    start=("<module>", *START)), among=under("split"))


def test_a_release_that_is_too_old_gets_native_frames_and_advice(tmp_path):
    profile = record(tmp_path, *NAMES_ONLY, "--", python("3.8"), SCENES, 100, "split")
    assert not profile.count(python_names)
    assert profile.share(has("_PyEval_EvalFrameDefault")) > 0.5
    assert len(re.findall(r"is CPython 3\.8 or older, .*3\.9 to 3\.15", profile.stderr)) == 1
