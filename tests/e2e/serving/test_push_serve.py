"""`serve --push` and `record --push`, with real programs and a store that misbehaves."""
import os
import signal
import subprocess
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

from support.profiles import Profile
from support.server import children_of, name_of, serving, status_of
from support.store import Answer, Store, assert_store_matches_history, stacks_of
from support.targets import CONTAINER
from support.tools import BPFPROF, run, running
from support.waiting import wait_for_state, wait_until


@pytest.fixture(scope="module")
def sleeper():
    """Options for a target that has samples in every interval, and costs no CPU."""
    with running("sleep", 3600) as process:
        wait_for_state(process.pid, "S")
        yield ("-p", process.pid, "--mode", "wall", "--user-only", "--symbols", "names",
               "--interval", "200ms")


def pusher_of(process):
    pid, = (child for child in children_of(process.pid) if name_of(child) == "bpfprof-push")
    return pid


def dropped(server, cause):
    return server.metrics()[f'push_dropped_intervals_total{{cause="{cause}"}}']


@pytest.mark.parametrize("protocol", ["pyroscope", "parca", "otlp"])
def test_record_pushes_what_it_writes(programs, tmp_path, protocol):
    with Store() as store, running(programs[0], 1e6) as first, running(programs[1], 1e6) as second:
        def has_pushed_both():
            store.requests.clear()
            run(BPFPROF, "-p", f"{first.pid},{second.pid}", "-d", "300ms", "--user-only",
                "--push", store.url, "--push-format", protocol, cwd=tmp_path)
            return len(store.series) == 2
        wait_until(has_pushed_both)
    total = Counter()
    for series in store.series:
        name = series.labels.get("service_name") or series.labels["service.name"]
        assert {frame for stack in series.stacks for frame in stack
                if frame in ("in_first", "in_second")} == {f"in_{name}"}
        total.update(series.stacks)
    written = Profile(tmp_path / "cpu.pb.gz")
    assert total == stacks_of(written)
    if protocol == "otlp":
        assert {frame["BuildID"] for item in store.series for sample in item.source["Samples"]
                for frame in sample["Frames"]} >= {written.mappings[0].build_id}


def test_a_series_has_the_service_user_and_pod_that_sampling_found(tmp_path, cgroup):
    (tmp_path / "billing.pl").write_text("$| = 1; print qq(\\n); sleep 600")
    logs = tmp_path / "log/containers"
    logs.mkdir(parents=True)
    (logs / f"billing-5d9f_shop_app-{CONTAINER}.log").touch()
    node = ("unshare", "--mount", "sh", "-ec", f'mount --bind {logs.parent} /var/log; exec "$@"',
            "sh")
    script = (f"echo 0 > {cgroup}/chosen/docker-{CONTAINER}.scope/cgroup.procs;"
              f"exec perl {tmp_path}/billing.pl")
    expected = {"service_name": "billing.pl", "user": "root", "container": "app",
                "pod": "billing-5d9f", "namespace": "shop"}
    with Store() as store, running("sh", "-c", script, stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        with serving(tmp_path, "-p", target.pid, "--mode", "wall", "--user-only", "--symbols",
                     "names", "--interval", "200ms", "--push", store.url, under=node):
            wait_until(lambda: store.taken and
                       expected.items() <= store.taken[-1].series[0].labels.items())


def test_record_keeps_its_file_when_the_store_refuses(sleeper, tmp_path):
    with Store(Answer(400)) as store:
        run(BPFPROF, *sleeper[:-2], "-d", "200ms", "--push", store.url, cwd=tmp_path, status=1)
    assert Profile(tmp_path / "cpu.pb.gz").samples


def test_a_short_outage_is_caught_up_within_30_seconds(sleeper, tmp_path):
    with Store() as store, serving(tmp_path, *sleeper, "--dir", tmp_path / "history",
                                   "--push", store.url) as server:
        wait_until(lambda: store.taken)
        server.profile("seconds=1")  # which cuts intervals into pieces
        store.go_down()
        wait_until(lambda: server.metrics()["push_failures_total"] >= 3)
        store.come_up()
        ended = time.time()
        wait_until(lambda: server.metrics()["push_newest_time_seconds"] > ended, 30)
        run("promtool", "check", "metrics", input=server.get("/metrics").decode())
        server.stop()
    assert assert_store_matches_history(store, tmp_path / "history") > 3
    assert server.log.count("cannot push") == server.log.count("works again") == 1


def test_a_stalled_store_stalls_nothing_and_a_killed_serve_catches_up(sleeper, tmp_path):
    over, history = threading.Event(), tmp_path / "history"
    with Store(lambda request: over.wait(120) and None) as store:
        options = (*sleeper, "--dir", history, "--push", store.url, "--push-timeout", "10m")
        with serving(tmp_path, *options) as server:
            wait_until(lambda: server.metrics()["push_waiting_intervals"] > 4)
            assert server.profile("seconds=1").samples and len(store.requests) == 1
            pusher = pusher_of(server.process)
        wait_until(lambda: not name_of(pusher) or status_of(pusher)["State"].startswith("Z"))
        over.set()
        with serving(tmp_path, *options) as server:
            wait_until(lambda: server.metrics()["push_intervals_total"] > 8)
            server.stop()
    assert assert_store_matches_history(store, history) > 8


def test_a_restart_does_not_repeat_the_series_that_were_taken(tmp_path):
    def limit_one(request):
        if len(request.series) < 2:
            store.script.append(limit_one)
            return Answer(200)
        return Answer(429, {"Retry-After": "600"},
                      f"push series with index 0 and id {request.series[0].id} failed".encode())
    (tmp_path / "nap").symlink_to("/bin/sleep")
    with Store(limit_one) as store, running("sleep", 600) as one, running(
            tmp_path / "nap", 600) as other:
        wait_for_state(one.pid, "S")
        wait_for_state(other.pid, "S")
        options = ("-p", f"{one.pid},{other.pid}", "--mode", "wall", "--user-only", "--interval",
                   "500ms", "--dir", tmp_path / "history", "--push", store.url)
        with serving(tmp_path, *options) as server:
            wait_until(lambda: server.metrics()["push_failures_total"])
            server.stop()
        limited = store.requests[-1].series[0]
        store.requests.clear()
        with serving(tmp_path, *options):
            wait_until(lambda: store.taken)
    assert [(item.labels, item.time) for item in store.requests[0].series] == [
        (limited.labels, limited.time)]


def test_what_is_dropped_is_counted_and_said(sleeper, tmp_path):
    with Store(Answer(400, body=b"no such label")) as store, serving(
            tmp_path, *sleeper, "--push", store.url, "--push-max-age", "3s") as server:
        wait_until(lambda: store.taken)
        assert dropped(server, "refused") == 1
        assert [request.body for request in store.requests].count(store.requests[0].body) == 1
        store.usual = Answer(503)
        wait_until(lambda: dropped(server, "too_old"))
        wait_until(lambda: "older than --push-max-age" in server.log)
    assert "1 interval(s) will not reach" in server.log and "no such label" in server.log


def test_without_a_directory_the_backlog_is_bounded(sleeper, tmp_path):
    with Store() as store:
        store.usual = Answer(503)
        with serving(tmp_path, *sleeper, "--push", store.url, "--max-size", "4KB") as server:
            wait_until(lambda: dropped(server, "backlog_full"))
            wait_until(lambda: "--dir would keep it" in server.log)
            server.stop()
    assert "were not pushed" in server.log


def test_the_pusher_has_no_privileges_and_alone_holds_the_token(sleeper, tmp_path):
    (tmp_path / "token").write_text("t0ken-of-the-store")

    def holds_token(pid):
        with open(f"/proc/{pid}/mem", "rb") as memory:
            # A heap that grows after a fork may be listed in parts.
            heaps = [[int(word, 16) for word in line.split()[0].split("-")]
                     for line in Path(f"/proc/{pid}/maps").read_text().splitlines()
                     if line.endswith("[heap]")]
            start, end = heaps[0][0], heaps[-1][1]
            return b"t0ken-of-the-store" in os.pread(memory.fileno(), end - start, start)
    with Store() as store, serving(tmp_path, *sleeper, "--push", store.url, "--push-token-file",
                                   tmp_path / "token") as server:
        wait_until(lambda: store.taken)
        pusher = pusher_of(server.process)
        status = status_of(pusher)
        assert set(status["Uid"].split()) == {"65534"} and status["NoNewPrivs"] == "1"
        assert int(status["CapPrm"], 16) == int(status["CapBnd"], 16) == 0
        assert [holds_token(pid) for pid in (pusher, server.process.pid, server.web_pid)] == [
            True, False, False]
        os.kill(pusher, signal.SIGKILL)
        assert server.process.wait(60) == 1 and "the pusher has died" in server.log


def test_it_needs_neither_a_listener_nor_a_directory(sleeper):
    assert "--dir or --push" in run(BPFPROF, "serve", *sleeper, "--listen", "none", status=2).stderr
    with Store() as store, running(BPFPROF, "serve", *sleeper, "--listen", "none", "--push",
                                   store.url, stderr=subprocess.PIPE) as process:
        wait_until(lambda: len(store.taken) >= 3)
        assert set(map(name_of, children_of(process.pid))) & {
            "bpfprof-push", "bpfprof-web", "bpfprof-summary"} == {"bpfprof-push"}
        stopped = time.time_ns()
        process.terminate()
        assert process.wait(60) == 0
    times = sorted({(item.time, item.time + item.duration) for item in store.series})
    assert all(earlier[1] == later[0] for earlier, later in zip(times, times[1:]))
    assert times[-1][1] >= stopped - 10 ** 7, "the last interval is pushed too"
