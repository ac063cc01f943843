"""`bpfprof serve` as scrapers and service managers see it."""
import os
import re
import select
import shutil
import signal
import socket
import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import pytest

from support.descriptors import open_files
from support.made_history import rfc3339
from support.profiles import read_profile
from support.server import PROFILE, children_of, read_to_end, serving, serving_idly, status_of
from support.tools import BPFPROF, ROOT, compile_workload, go_pprof, run, running
from support.waiting import wait_until

SECOND = 1_000_000_000
FOREVER = 600_000
UNIT = ROOT / "packaging" / "bpfprof.service"
ORDINARY_USER = 61234


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    return compile_workload("shapes.c", tmp_path_factory.mktemp("serve") / "shapes")


@pytest.fixture(scope="module")
def busy(shapes):
    """A server with two targets: `shapes`, and `twin`, which has no symbols."""
    twin = shapes.with_name("twin")
    run("strip", shapes, "-o", twin)
    with running("nice", shapes, "realigned", FOREVER) as first, \
            running("nice", twin, "realigned", FOREVER) as second:
        wait_until(lambda: "nice" not in (status_of(first.pid)["Name"],
                                          status_of(second.pid)["Name"]))
        with serving(shapes.parent, "-p", f"{first.pid},{second.pid}", "-F", 999) as server:
            server.pids = first.pid, second.pid
            wait_until(lambda: processes(server.profile("from=-1m")) == {"shapes", "twin"})
            yield server


def processes(profile):
    return {sample.labels["process"] for sample in profile.samples}


def exactly(nanoseconds):
    return rfc3339(nanoseconds // SECOND).replace("Z", f".{nanoseconds % SECOND:09}Z")


def test_go_tool_pprof_works_as_it_is(busy, tmp_path):
    environment = {**os.environ, "PPROF_TMPDIR": str(tmp_path)}
    for source in (["-seconds=1", busy.url], [f"{busy.url}{PROFILE}?from=-1m"]):
        text = go_pprof("-top", *source, env=environment)
        assert "Type: cpu" in text and " leaf\n" in text and "twin+0x" in text
    refusal = run("go", "tool", "pprof", "-top", f"{busy.url}{PROFILE}?pid=me", status=1,
                  env=environment)
    assert "pid=me: expected numbers" in refusal.stderr


def test_curl_gets_gos_headers_and_whole_stacks(busy, tmp_path):
    headers = run("curl", "-sfD-", "-o", tmp_path / "profile",
                  f"{busy.url}{PROFILE}?seconds=1&comm=shapes").stdout
    for line in ("Content-Type: application/octet-stream", "X-Content-Type-Options: nosniff",
                 'Content-Disposition: attachment; filename="profile"'):
        assert line in headers.splitlines()
    assert "Content-Encoding" not in headers
    profile = read_profile(tmp_path / "profile")
    assert profile.sample_types == [("samples", "count"), ("cpu", "nanoseconds")]
    assert profile.duration == SECOND
    assert not any("timestamp" in sample.labels for sample in profile.samples)
    profile.assert_share(0.95, lambda sample: sample.whole and
                         sample.calls("realigned", "realigned_frame", "leaf"))


def test_other_profiles_and_bad_parameters_are_refused_in_gos_way(busy):
    for path, status, words in (("/debug/pprof/allocs", 404, "Unknown profile"),
                                (f"{PROFILE}?seconds=301", 400, "the limit is 300"),
                                (f"{PROFILE}?seconds={10 ** 30}", 400, "the limit is 300"),
                                (f"{PROFILE}?from=yesterday", 400, "such as"),
                                (f"{PROFILE}?from=-1m&to=-2m", 400, "must come before"),
                                (f"{PROFILE}?from=-2h&to=-1h", 404, "it runs from")):
        answer = busy.ask(path)
        assert answer.status == status and words in answer.body.decode()
        assert answer.headers["X-Go-Pprof"] == "1"
        assert answer.headers["Content-Type"].startswith("text/plain")
    assert busy.ask("/debug/pprof/symbol", data=b"0x1+0x2").body == b"num_symbols: 1\n"


def test_seconds_that_go_would_ignore_are_not_refused(busy):
    connections = [busy.begin(f"{PROFILE}?seconds={text}") for text in ("", "0", "-3", "1.5")]
    busy.profile("seconds=1")
    busy.wait_for_connections(len(connections))
    for connection in connections:
        connection.close()


def test_concurrent_and_back_to_back_scrapes_miss_nothing(busy):
    def scrape_thrice(client):
        return [busy.profile("seconds=1", {"User-Agent": f"client {client}"}) for _ in range(3)]

    with ThreadPoolExecutor(6) as pool:
        for series in list(pool.map(scrape_thrice, range(6))):
            ends = [profile.time + profile.duration for profile in series]
            assert [profile.time for profile in series[1:]] == ends[:-1]
            whole = busy.profile(f"from={exactly(series[0].time)}&to={exactly(ends[-1])}")
            assert sum(profile.count() for profile in series) == whole.count() > 0


def test_a_late_answer_leaves_no_gap_either(busy):
    busy.process.send_signal(signal.SIGSTOP)
    threading.Timer(3.2, busy.process.send_signal, [signal.SIGCONT]).start()
    late, following = (busy.profile("seconds=1&late=1") for _ in range(2))
    assert following.time == late.time + late.duration


def test_parameters_narrow_it(busy):
    first, second = busy.pids
    cgroup = re.search("^0::(.*)", Path("/proc/self/cgroup").read_text(), re.M)[1]
    for parameters, expected in ((f"pid={first}", {"shapes"}), ("comm=twin", {"twin"}),
                                 (f"pid={first},{second}", {"shapes", "twin"}),
                                 (f"pid={first}&comm=twin", set()),
                                 (f"cgroup={quote(cgroup)}", {"shapes", "twin"}),
                                 ("cgroup=/no/such/group", set())):
        assert processes(busy.profile(f"from=-1m&{parameters}")) == expected


def test_metrics_pass_promtool_and_count_what_was_sampled(busy):
    assert busy.get("/healthz") == b"ok\n"
    run("promtool", "check", "metrics", input=busy.get("/metrics").decode())
    sampled = busy.profile("from=0s").count()
    metrics = busy.metrics()
    assert 0 < sampled <= metrics["samples_total"]
    assert metrics["samples_total"] == metrics["whole_stacks_total"] + sum(
        value for name, value in metrics.items() if name.startswith("incomplete_stacks_total"))
    assert metrics["whole_stack_ratio"] > 0.95
    assert metrics['lost_samples_total{cause="ring_full"}'] == 0
    assert "skipped_ticks_total" in metrics
    for part in "bpf", "sampler", "web", "workers":
        assert metrics[f'cpu_seconds_total{{part="{part}"}}'] > 0
    resident = int(status_of(busy.web_pid)["VmRSS"].split()[0]) * 1024
    assert metrics['resident_memory_bytes{part="web"}'] == pytest.approx(resident, rel=0.25)


def test_a_busy_sampler_holds_up_neither_health_nor_metrics(busy):
    busy.process.send_signal(signal.SIGSTOP)
    try:
        assert busy.get("/healthz") == b"ok\n" and busy.metrics()["samples_total"] > 0
    finally:
        busy.process.send_signal(signal.SIGCONT)


def test_vanishing_clients_leave_nothing_behind(busy):
    busy.wait_for_connections(0)
    descriptors = Path(f"/proc/{busy.web_pid}/fd")
    wait_until(lambda: not children_of(busy.web_pid))
    before = len(os.listdir(descriptors))
    waiting = [busy.begin(f"{PROFILE}?seconds=300") for _ in range(32)]
    busy.wait_for_connections(32)
    refusal = busy.ask(f"{PROFILE}?seconds=1")
    assert refusal.status == 503 and b"too many" in refusal.body and refusal.headers["Retry-After"]
    for index, connection in enumerate(waiting):
        resets = struct.pack("ii", index % 2, 0)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, resets)
        connection.close()
    for path in 10 * ["/view", "/", "/metrics", "/api/activity"]:
        busy.begin(path).close()
    busy.wait_for_connections(0)
    wait_until(lambda: len(os.listdir(descriptors)) <= before and not children_of(busy.web_pid))
    assert busy.profile("seconds=1").count() > 0


def test_wall_time_is_cut_at_the_windows_edges(tmp_path):
    with serving_idly(tmp_path, "--mode", "wall", "--interval", "300ms") as server:
        profile = server.profile("seconds=1")
    assert profile.sample_types[-1] == ("wall", "nanoseconds")
    assert profile.weight() == pytest.approx(SECOND, rel=0.02)


def assert_powerless(pid):
    status = status_of(pid)
    assert "0" not in (*status["Uid"].split(), *status["Gid"].split(), *status["Groups"].split())
    assert [int(status[f"Cap{kind}"], 16) for kind in ("Inh", "Prm", "Eff", "Amb")] == [0] * 4
    assert status["NoNewPrivs"] == "1"


def sockets_of(pid):
    return {link[len("socket:["):-1] for link in open_files(pid) if link.startswith("socket:")}


def test_only_a_powerless_process_speaks_http_and_it_dies_with_the_sampler(tmp_path):
    with serving_idly(tmp_path, "--dir", tmp_path / "history") as server:
        assert server.metrics()["sampling_frequency_hertz"] == 19
        assert_powerless(server.web_pid)
        tcp = {line.split()[9] for line in Path("/proc/net/tcp").read_text().splitlines()}
        assert sockets_of(server.web_pid) & tcp and not sockets_of(server.process.pid) & tcp
        web = os.pidfd_open(server.web_pid)
        os.kill(server.web_pid, signal.SIGSTOP)
        server.process.kill()
        assert select.select([web], [], [], 60)[0]
        os.close(web)


def test_it_fails_if_the_web_process_dies(tmp_path):
    with serving_idly(tmp_path, "--dir", tmp_path / "history") as server:
        os.kill(server.web_pid, signal.SIGKILL)
        assert server.process.wait(60) == 1 and "web process has died" in server.log
    assert list((tmp_path / "history").glob("*.pb.gz"))


def test_a_signal_ends_it_and_waiting_clients_are_told(tmp_path):
    with serving_idly(tmp_path) as server:
        waiting = server.begin(f"{PROFILE}?seconds=300")
        server.wait_for_connections(1)
        os.kill(server.web_pid, signal.SIGTERM)
        server.stop()
        answer = read_to_end(waiting)
    assert answer.startswith(b"HTTP/1.1 503") and b"is stopping" in answer


def unit_setting(name):
    return re.search(f"^{name}=(.*)", UNIT.read_text(), re.M)[1]


def test_the_unit_is_valid_and_hardened(tmp_path):
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("/usr/bin/bpfprof", str(BPFPROF)))
    assert run("systemd-analyze", "verify", "--man=no", unit).stderr == ""
    run("systemd-analyze", "security", "--offline=true", "--threshold=50", unit)


def with_the_units_capabilities(user):
    """Without CAP_SYS_ADMIN, which only some kernels' settings call for."""
    available = re.search("bounding set: (.*)", run("setpriv", "--dump").stdout)[1].split(",")
    wanted = unit_setting("CapabilityBoundingSet").lower().replace("cap_", "").split()
    granted = ",".join(["-all", *(f"+{name}" for name in {*wanted} & {*available} - {"sys_admin"})])
    kinds = ("inh-caps", "ambient-caps", "bounding-set") if user else ("bounding-set",)
    return ("setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups", "--no-new-privs",
            *(f"--{kind}={granted}" for kind in kinds))


@pytest.mark.parametrize("user", [0, ORDINARY_USER])
def test_the_units_capabilities_are_enough(tmp_path, shapes, user):
    under = with_the_units_capabilities(user)
    history = tmp_path / "history"
    history.mkdir(0o700)
    os.chown(history, user, user)
    program = shutil.copy(shapes, tmp_path / "deleted")
    with running("nice", program, "system_call", FOREVER) as target:
        wait_until(lambda: status_of(target.pid)["Name"] == "deleted")
        os.unlink(program)
        with serving(tmp_path, "-p", target.pid, "-F", 999, "--dir", history, "--interval", "200ms",
                     under=under) as server:
            assert_powerless(server.web_pid)
            wait_until(lambda: server.metrics()["samples_total"] > 50)
            server.stop()
            assert "warning" not in server.log
    with serving_idly(tmp_path, "--dir", history, under=under) as server:
        profile = server.profile("from=-1h")
    profile.assert_share(0.9, lambda sample: sample.whole and "system_call" in sample.names)
    assert profile.count(lambda sample: "vfs_read" in sample.names)
