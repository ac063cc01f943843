"""Who `bpfprof serve` answers, and its limits on slow, greedy and malformed clients."""
import contextlib
import os
import select
import socket

import pytest

from support.made_profile import MadeProfile
from support.server import PROFILE, read_to_end, serving_idly
from support.tools import BPFPROF, run
from support.waiting import wait_until

TOKEN = "correct-horse"
OUTSIDE = "192.0.2.1"
# A network of the test's own, in which an address that is not loopback leads nowhere else.
PRIVATE_NETWORK = ("unshare", "--net", "sh", "-c",
                   f'ip link set lo up && ip address add {OUTSIDE}/32 dev lo && exec "$@"', "sh")
UPLOAD = b"POST /open HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving_idly(tmp_path_factory.mktemp("safety"), "--allow-host", "profiles.test") as server:
        yield server
        server.stop()


def refusal(*arguments, status=2):
    return run(*PRIVATE_NETWORK, BPFPROF, "serve", "-p", os.getpid(), *arguments,
               status=status).stderr


def status_inside(server, url, *options):
    return int(run("nsenter", "--net", "--target", server.process.pid, "curl", "-s", "--noproxy",
                   "*", "-o", os.devnull, "-w", "%{http_code}", *options, url, status=None).stdout)


def test_other_addresses_need_a_token_or_a_waiver(tmp_path):
    for address in f"{OUTSIDE}:6060", "0.0.0.0:6060", ":6060", "[::]:6060":
        assert "give --token-file or --no-auth" in refusal("--listen", address)
    with serving_idly(tmp_path, "--listen", ":0", "--no-auth", under=PRIVATE_NETWORK) as server:
        for host in OUTSIDE, "[::1]":
            assert status_inside(server, f"http://{host}:{server.port}/metrics") == 200


def test_the_default_is_loopback_only(tmp_path):
    with serving_idly(tmp_path, under=PRIVATE_NETWORK, listen=()) as server:
        assert status_inside(server, "http://127.0.0.1:6060/metrics") == 200
        assert status_inside(server, f"http://{OUTSIDE}:6060/metrics") == 0


def test_the_token_is_a_bearer_or_a_password(tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\n")
    with serving_idly(tmp_path, "--listen", f"{OUTSIDE}:0", "--token-file", tmp_path / "token",
                      under=PRIVATE_NETWORK) as server:
        def status(path, *options):
            return status_inside(server, f"http://{OUTSIDE}:{server.port}{path}", *options)

        assert status("/", "--oauth2-bearer", TOKEN) == 200
        assert status("/", "--anyauth", "--user", f"anyone:{TOKEN}") == 200
        for wrong in TOKEN[:-1], TOKEN + TOKEN, TOKEN.upper(), "":
            assert status("/", "-H", f"Authorization: Bearer {wrong}") == 401
            assert status("/", "--user", f"{TOKEN}:{wrong}") == 401
        for path in PROFILE, "/metrics", "/view", "/api/state", "/api/activity", "/other":
            assert status(path) == 401
        assert status("/api/recordings?action=start&name=x", "-XPOST") == 401
        assert status("/healthz") == 200


def test_bad_options_name_their_cause(tmp_path, server):
    (tmp_path / "empty").write_text("\n")
    assert "one word" in refusal("--token-file", tmp_path / "empty", status=1)
    assert "No such file" in refusal("--token-file", tmp_path / "missing", status=1)
    assert "only one of" in refusal("--token-file", "token", "--no-auth")
    for address in "6060", "example.test:80", "127.0.0.1:70000", "::1:80", "127.0.0.1:", "[:80":
        assert "expected an IP address and a port" in refusal("--listen", address)
    for size in "big", "1", "-5MB", "nan", "5XB":
        assert "expected a size" in refusal("--max-size", size)
    assert "--interval" in refusal("--interval", "1ms")
    assert "--retain" in refusal("--retain", "1s")
    assert "already in use" in run(BPFPROF, "serve", "-p", os.getpid(), "--listen",
                                   f"127.0.0.1:{server.port}", status=1).stderr


def test_only_its_own_names_are_answered(server):
    for host in "localhost:1", "LOCALHOST", "[::1]:6060", "profiles.test", socket.gethostname():
        assert server.ask("/", {"Host": host}).status == 200
    for host in "rebound.test", "localhost.rebound.test", "127.0.0.1.rebound.test:6060", "":
        answer = server.ask(f"{PROFILE}?from=-1m", {"Host": host})
        assert answer.status == 403 and b"--allow-host" in answer.body


def test_other_sites_can_link_to_it_and_no_more(server):
    start = "/api/recordings?action=start&name=x"
    for origin in "http://other.test", "null", f"http://127.0.0.1:{server.port + 1}":
        assert server.ask(start, {"Origin": origin}, method="POST").status == 403
        assert server.ask(f"{PROFILE}?from=-1m", {"Origin": origin}).status == 403
    for use, status in ("script", 403), ("iframe", 403), ("empty", 403), ("document", 200):
        headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": use}
        assert server.ask("/view", headers).status == status
    assert server.ask(start).status == 405
    assert b'"recordings":[]' in server.get("/api/state")
    answer = server.ask(start, {"Origin": server.url}, method="POST")
    assert answer.status == 200 and "Access-Control-Allow-Origin" not in answer.headers


@pytest.mark.parametrize("request_bytes, status", [
    (b"\x16\x03\x01\x02\x00\x01\r\n\r\n", 400),
    (b"GET /\r\n\r\n", 400),
    (b"GET / HTTP/1.1\r\nno colon\r\n\r\n", 400),
    (b"GET / HTTP/1.0\r\n\r\n", 403),
    (b"BREW / HTTP/1.1\r\nHost: localhost\r\n\r\n", 501),
    (b"GET /view?%%%&& HTTP/1.1\r\nHost: localhost\r\n\r\n", 400),
    (b"GET /../../etc/passwd HTTP/1.1\r\nHost: localhost\r\n\r\n", 404),
    (b"GET / HTTP/1.1\r\nHost: localhost\r\nX: " + b"x" * 17_000 + b"\r\n\r\n", 400),
    (b"POST /open HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n", 413),
    (UPLOAD % -5, 400),
    (UPLOAD % (17 << 20), 413),
    (UPLOAD % 0, 422),
    (UPLOAD % 4 + b"\x1f\x8b\x08\x00", 422),
    (b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n" * 3, 200),
], ids=lambda value: repr(value)[:30])
def test_malformed_requests_are_refused(server, request_bytes, status):
    with server.send(request_bytes) as connection:
        assert int(connection.recv(4096).split()[1]) == status
    assert server.get("/healthz") == b"ok\n"


def test_one_large_upload_at_a_time(server, tmp_path):
    profile = MadeProfile().add([os.urandom(100_000).hex()], 1).write(tmp_path / "large.pb.gz")
    contents = profile.read_bytes()
    uploads = [server.send(UPLOAD % len(contents) + contents[:-1]) for _ in range(2)]
    refused, = select.select(uploads, [], [], 60)[0]
    with refused:
        assert b"503 Another upload" in refused.recv(4096)
    uploads.remove(refused)
    uploads[0].sendall(contents[-1:])
    assert read_to_end(uploads[0]).startswith(b"HTTP/1.1 200")


def test_a_client_without_the_token_cannot_hold_the_place_for_an_upload(tmp_path):
    (tmp_path / "token").write_text(TOKEN)
    profile = MadeProfile().add([os.urandom(100_000).hex()], 1).write(tmp_path / "large.pb.gz")
    contents = profile.read_bytes()
    with serving_idly(tmp_path, "--token-file", tmp_path / "token") as server:
        for header in b"", b"\r\nAuthorization: Bearer wrong":
            head = (UPLOAD % len(contents)).replace(b"localhost", b"localhost" + header)
            with server.send(head + contents[:70_000]) as stranger:
                answer = stranger.recv(4096)
                assert answer.startswith(b"HTTP/1.1 401") and b"WWW-Authenticate" in answer
                assert server.ask("/open", {"authorization": f"Bearer {TOKEN}"},
                                  contents).status == 200


def test_idle_and_slow_clients_lock_nobody_out_and_are_dropped(server):
    idlers = [server.send(b"") for _ in range(100)]
    assert b"503 Too many connections" in read_to_end(idlers[0])
    assert server.metrics()["http_connections"] <= 64
    assert server.profile("seconds=1").duration

    def is_dropped_after_another_byte():
        with contextlib.suppress(ConnectionError):
            dripping.send(b"x")
        return select.select([dripping], [], [], 0.2)[0]

    with server.send(b"GET / HTTP/1.1\r\nX: ") as dripping:
        wait_until(is_dropped_after_another_byte)
        assert b"408 The request took too long" in dripping.recv(4096)
    assert b"408" in read_to_end(idlers[-1])
    server.wait_for_connections(0)
    for idler in idlers:
        idler.close()
