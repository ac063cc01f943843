"""Debian's etcd and Prometheus from outside, beside the profiles that they serve themselves."""
import os
import subprocess
from types import SimpleNamespace

import pytest

from support.go_outside import by_stack, is_leak
from support.profiles import Profile
from support.recording import record
from support.tools import CACHE, run, running
from support.waiting import wait_until

ADDRESS = "127.0.0.1:2379"
PRIVATE_NETWORK = ("unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")
SERVERS = {
    "etcd": (["--enable-pprof"], "health"),
    "prometheus": (["--config.file=/dev/null", "--storage.tsdb.path=data",
                    f"--web.listen-address={ADDRESS}"], "-/ready"),
}


@pytest.fixture(scope="module", params=SERVERS)
def server(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    program, (options, readiness) = CACHE / "bin" / request.param, SERVERS[request.param]
    if not program.exists():
        pytest.skip(f"{program.name} is missing: run scripts/fetch-go-servers")

    def get(path, status=0):
        return run("nsenter", "--net", "--target", process.pid, "curl", "--silent", "--fail",
                   "--noproxy", "*", "--output", folder / "answer", f"http://{ADDRESS}/{path}",
                   status=status)

    def own(kind):
        get(f"debug/pprof/{kind}")
        return Profile(folder / "answer")

    def read(mode, *more):
        return record(folder, "--mode", mode, "-p", process.pid, *more, rate=None)

    # The heap profile changes only with a collection.
    with running(*PRIVATE_NETWORK, program, *options, cwd=folder, stderr=subprocess.DEVNULL,
                 env={**os.environ, "GOGC": "off"}) as process:
        wait_until(lambda: os.readlink(f"/proc/{process.pid}/exe") == str(program.resolve()))
        wait_until(lambda: get(readiness, status=None).returncode == 0)
        yield SimpleNamespace(own=own, read=read)


def test_heap_records_are_the_servers_own(server):
    own = server.own("heap?gc=1")
    assert by_stack(server.read("heap"), bool, "bytes") == by_stack(own, bool, "bytes") != {}


def test_goroutines_are_the_servers_own_and_none_has_leaked(server):
    def at_rest(sample):
        return not any(name.startswith("net/http.(*conn") for name in sample.names)

    def agree():
        ours, own = server.read("goroutine"), server.own("goroutine")
        assert ours.count() > 15 and not ours.describe(is_leak)
        return by_stack(ours, at_rest) == by_stack(own, at_rest)

    # A goroutine may be awake in either.
    wait_until(agree)


def test_blocking_has_the_kinds_of_wait(server):
    profile = server.read("block", "-d", "300ms")
    assert {sample.labels["wait"] for sample in profile.samples} >= {"channel", "select", "network"}
