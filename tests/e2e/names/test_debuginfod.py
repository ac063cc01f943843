"""Debug files from a real debuginfod server on loopback, and servers that are down or slow."""
import os
import signal
import socket
import subprocess
import time

import pytest

from support import chain
from support.profiles import read_profile
from support.recording import record
from support.symbols import build_id, symbolize, symbolize_file, write_unnamed_profile
from support.tools import BPFPROF, ROOT, run, running


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("debuginfod")
    program = chain.build(folder / "bin")
    program.with_name("addresses").write_text(" ".join(map(str, chain.leaf_addresses(program))))
    chain.strip(program, folder / "served" / "chain.debug")
    return program


def addresses_of(program):
    return list(map(int, program.with_name("addresses").read_text().split()))


def environment(folder, port):
    return {"PATH": os.environ["PATH"], "DEBUGINFOD_CACHE_PATH": str(folder / "cache"),
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{port}" if port else ""}


@pytest.fixture
def listener():
    """Accepts connections, and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server


def wait_until_served(server, program, inside):
    request = ("import sys, urllib.request as r; "
               "r.build_opener(r.ProxyHandler({})).open(sys.argv[1]).read()")
    url = f"http://127.0.0.1:8002/buildid/{build_id(program)}/debuginfo"
    deadline = time.monotonic() + 120
    while run(*inside, "/usr/bin/python3", "-c", request, url, status=None).returncode:
        assert server.poll() is None and time.monotonic() < deadline
        time.sleep(0.1)


@pytest.fixture(scope="module")
def with_server(built):
    """The words that run a command beside the server. It listens everywhere, so it gets a network
    of its own that has only loopback."""
    script = 'ip link set lo up && echo up && exec debuginfod -p 8002 -d :memory: -c 1 -F "$0"'
    with running("unshare", "--net", "sh", "-c", script, built.parents[1] / "served",
                 env={"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}, stdout=subprocess.PIPE,
                 stderr=subprocess.DEVNULL) as server:
        assert server.stdout.readline() == b"up\n"
        inside = ("nsenter", f"--net=/proc/{server.pid}/ns/net")
        wait_until_served(server, built, inside)
        yield inside


def test_record_downloads_the_debug_file(built, with_server, tmp_path):
    profile = record(tmp_path, "--debuginfod", "--", built, chain.ROUNDS, under=with_server,
                     env=environment(tmp_path, 8002))
    chain.assert_full_frames(profile)
    assert "warning" not in profile.stderr


def test_download_waits_until_after_a_partial_profile(built, with_server, tmp_path):
    script = f"""{built} {chain.ROUNDS}
        until set -- {tmp_path}/*/cpu.partial.pb.gz; test -e "$1"; do sleep 1; done
        test -e {tmp_path}/cache/{build_id(built)} || echo not yet"""
    profile = record(tmp_path, "--debuginfod", "--", "sh", "-c", script, under=with_server,
                     env=environment(tmp_path, 8002))
    assert "not yet" in profile.stdout
    chain.assert_full_frames(profile)


def test_symbolize_without_the_binary(built, with_server, tmp_path):
    source = write_unnamed_profile(tmp_path / "in.pb.gz", built, addresses_of(built),
                                   path="/gone/chain")
    assert chain.has_lines(symbolize_file(source, "--debuginfod", under=with_server,
                                          env=environment(tmp_path, 8002)))


def test_no_server_is_asked_unless_the_user_says_so(built, listener, tmp_path):
    symbolize(built, addresses_of(built), env=environment(tmp_path, listener.getsockname()[1]))
    listener.setblocking(False)
    with pytest.raises(BlockingIOError):
        listener.accept()


def test_slow_server_does_not_cost_the_profile(built, listener, tmp_path):
    profile = record(tmp_path, "--debuginfod", "--debuginfod-timeout=300ms", "--", built,
                     chain.ROUNDS, env=environment(tmp_path, listener.getsockname()[1]), timeout=60)
    profile.assert_share(0.7, lambda sample: sample.names[0].startswith("chain+0x"))
    assert profile.stderr.count("debuginfod used up its 0.3 s") == 1


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_cancelled_download_is_tried_next_time(built, with_server, listener, tmp_path,
                                               is_interrupted):
    limit = "600s" if is_interrupted else "300ms"
    listener.settimeout(120)
    with (running(BPFPROF, "-F", 999, "--debuginfod", "--debuginfod-timeout", limit, "--", built,
                  chain.ROUNDS, env=environment(tmp_path, listener.getsockname()[1]), cwd=tmp_path,
                  stderr=subprocess.PIPE, text=True) as process, listener.accept()[0]):
        # On a slow host, the first only ends the recording.
        while is_interrupted and process.poll() is None:
            process.send_signal(signal.SIGINT)
            time.sleep(0.2)
        assert ("naming was interrupted" in process.stderr.read()) == is_interrupted
    assert read_profile(tmp_path / "cpu.pb.gz").count()
    chain.assert_full_frames(record(tmp_path, "--debuginfod", "--", built, chain.ROUNDS,
                                    under=with_server, env=environment(tmp_path, 8002)))


def test_progress_shows_on_a_terminal(built, listener, tmp_path):
    source = write_unnamed_profile(tmp_path / "in.pb.gz", built, addresses_of(built))
    command = f"{BPFPROF} symbolize {source} -o out.pb.gz --debuginfod --debuginfod-timeout=1.5s"
    shown = run("script", "-qec", command, "/dev/null", cwd=tmp_path,
                env=environment(tmp_path, listener.getsockname()[1])).stdout
    assert "downloading debug data for chain" in shown


def test_server_that_is_down_or_not_named(built, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for port, warning in ((closed.getsockname()[1], "Connection refused"),
                              (None, "set DEBUGINFOD_URLS")):
            answers = symbolize(built, addresses_of(built), "--debuginfod",
                                env=environment(tmp_path, port))
            assert answers[0][0].name.startswith("chain+0x") and warning in answers.stderr


def test_static_build_says_that_it_cannot(built, listener, tmp_path):
    source = write_unnamed_profile(tmp_path / "in.pb.gz", built, addresses_of(built))
    done = run(ROOT / "build/bpfprof-static", "symbolize", source, "-o", tmp_path / "out.pb.gz",
               "--debuginfod", env=environment(tmp_path, listener.getsockname()[1]))
    assert "the static build has no debuginfod" in done.stderr
