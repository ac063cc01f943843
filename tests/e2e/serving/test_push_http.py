"""The pusher as an HTTP client: certificates, credentials, names, and stores that misbehave."""
import base64
import email.utils
import os
import sys
import threading
import time

import pytest

from support.made_profile import MadeProfile
from support.store import Answer, Store
from support.tools import BPFPROF, ROOT, run

STATIC = ROOT / "build" / "bpfprof-static"
ARM64 = ROOT / "build" / "arm64" / "bpfprof-static"
every_build = pytest.mark.parametrize("program", [
    pytest.param((BPFPROF,), id="ordinary"), pytest.param((STATIC,), id="static"),
    pytest.param(("qemu-aarch64", ARM64), id="arm64", marks=pytest.mark.skipif(
        not ARM64.exists(), reason="run 'make arm64'"))])


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return MadeProfile().add(["main"], 10).write(tmp_path_factory.mktemp("push") / "made.pb.gz")


@pytest.fixture
def push(made):
    def pushed(url, *options, status=0, program=(BPFPROF,), **settings):
        return run(*program, "report", made, "--push", url, *options, status=status,
                   **settings).stderr
    return pushed


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """A folder with an authority, and certificates with their keys that it has signed."""
    folder = tmp_path_factory.mktemp("keys")
    new_key = ("openssl", "req", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes")
    for name in ("authority", "stranger"):
        run(*new_key, "-x509", "-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", name,
            cwd=folder)
    for name, hosts, days in (("good", "DNS:localhost,IP:127.0.0.1", 2),
                              ("misnamed", "DNS:other.test,IP:127.0.0.2", 2),
                              ("expired", "DNS:localhost,IP:127.0.0.1", -1)):
        wanted = run(*new_key, "-subj", "/CN=store", "-addext", f"subjectAltName={hosts}",
                     "-keyout", name, cwd=folder).stdout
        signed = run("openssl", "x509", "-req", "-CA", "authority", "-CAkey", "authority.key",
                     "-days", days, "-copy_extensions", "copy", input=wanted, cwd=folder).stdout
        (folder / name).write_text((folder / name).read_text() + signed)
    return folder


@every_build
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_https_works_with_the_right_authority(push, keys, program, host):
    closing = Answer(503, {"Connection": "close"})
    with Store(Answer(503), closing, certificate=keys / "good") as store:
        push(f"https://{host}:{store.port}", "--push-ca-file", keys / "authority", program=program)
    assert store.series[0].stacks == {("main",): 10 ** 7}
    assert store.requests[0].headers["Host"] == f"{host}:{store.port}"
    assert len({request.client for request in store.requests}) == 2, "connections are kept"


@every_build
@pytest.mark.parametrize("certificate, host, authority, reason", [
    ("good", "localhost", None, "unable to get local issuer"),
    ("good", "localhost", "stranger", "unable to get local issuer"),
    ("misnamed", "localhost", "authority", "hostname mismatch"),
    ("misnamed", "127.0.0.1", "authority", "IP address mismatch"),
    ("expired", "localhost", "authority", "has expired")])
def test_a_bad_certificate_gets_nothing(push, keys, program, certificate, host, authority, reason):
    trust = ("--push-ca-file", keys / authority) if authority else ()
    with Store(certificate=keys / certificate) as store:
        assert reason in push(f"https://{host}:{store.port}", *trust, status=1, program=program)
    assert not store.requests


@every_build
def test_the_systems_authorities_are_trusted_by_default(push, keys, program):
    with Store(certificate=keys / "good") as store:
        push(store.url, program=program, env={**os.environ, "SSL_CERT_FILE": keys / "authority"})
    assert store.taken


def test_https_to_a_plain_port_is_explained(push):
    with Store() as store:
        assert "TLS failed" in push(f"https://127.0.0.1:{store.port}", status=1)


def test_other_commands_do_not_load_tls():
    assert "libssl" not in run("ldd", BPFPROF).stdout


def test_ipv6(push):
    with Store(address="::1") as store:
        push(store.url)
    assert store.taken[0].headers["Host"] == f"[::1]:{store.port}"


@pytest.mark.root
@pytest.mark.parametrize("program", [BPFPROF, STATIC], ids=["ordinary", "static"])
def test_names_are_looked_up_in_dns_with_the_search_list(made, program, tmp_path):
    run("unshare", "--net", "--mount", sys.executable, "-m", "support.name_server", tmp_path,
        program, made, cwd=ROOT / "tests/e2e")


@pytest.mark.parametrize("encoding, ending", [
    ("utf-8", ""), ("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_credentials_come_from_files_however_they_were_saved(push, tmp_path, encoding, ending):
    (tmp_path / "token").write_bytes(f"s3cret{ending}".encode(encoding))
    (tmp_path / "basic").write_bytes(f"1234:pä ss:word{ending}".encode(encoding))
    with Store() as store:
        push(store.url, "--push-token-file", tmp_path / "token", "--push-tenant", "team-a")
        push(store.url, "--push-basic-file", tmp_path / "basic")
    assert [(request.headers["Authorization"], request.headers["X-Scope-OrgID"])
            for request in store.requests] == [
        ("Bearer s3cret", "team-a"),
        ("Basic " + base64.b64encode("1234:pä ss:word".encode()).decode(), None)]


@pytest.mark.parametrize("option, contents, message", [
    ("--push-token-file", None, "No such file"), ("--push-token-file", "\n", "one line"),
    ("--push-token-file", "s3cret\nX-Other: 1\n", "one line"),
    ("--push-token-file", "Bearer s3cret", "token alone"),
    ("--push-basic-file", "s3cret", "USER:PASSWORD"),
    ("--push-ca-file", None, "No such file"), ("--push-ca-file", "s3cret", "PEM")])
def test_unusable_files_are_explained(push, keys, tmp_path, option, contents, message):
    if contents:
        (tmp_path / "file").write_text(contents)
    with Store(certificate=keys / "good") as store:
        said = push(store.url, option, tmp_path / "file", status=1)
    assert message in said and "s3cret" not in said and not store.connections


@pytest.mark.parametrize("option", ["--push-token-file", "--push-basic-file"])
def test_credentials_reach_neither_the_log_nor_another_host(push, tmp_path, option):
    (tmp_path / "secret").write_text("me:s3cret")
    settings = {"status": 1, "env": {**os.environ, "BPFPROF_DEBUG": "1"}}

    def quote(request):
        return Answer(401, body=f"{request.headers['Authorization']} is me:s3cret".encode())
    with Store() as elsewhere, Store(quote, Answer(307, {"Location": elsewhere.url})) as store:
        said = push(store.url, option, tmp_path / "secret", **settings)
        said += push(store.url, option, tmp_path / "secret", **settings)
    assert "401 (check the credentials" in said and "307 (a redirect" in said
    assert "s3cret" not in said
    assert store.requests[0].headers["Authorization"].split()[1] not in said
    assert len(store.requests) == 2 and not elsewhere.requests


@pytest.mark.parametrize("status", [400, 413, 422])
def test_what_is_refused_is_not_sent_again(push, status):
    with Store(Answer(status, body=b"bad \x1b[31mlabel\nsecond line")) as store:
        assert push(store.url, status=1).endswith(f"it answered {status}: bad ?[31mlabel\n")
    assert len(store.requests) == 1


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_is_honoured(push, form):
    def limit(request):
        later = email.utils.formatdate(time.time() + 3, usegmt=True)
        return Answer(429, {"Retry-After": later if form == "date" else "2"})
    with Store(limit) as store:
        push(store.url)
    assert store.requests[1].at - store.requests[0].at >= 1.9


def test_a_slow_answer_and_a_hang_up_are_tried_again(push):
    over = threading.Event()
    with Store(lambda request: over.wait(60) and None, None) as store:
        push(store.url, "--push-timeout", "2s")
        over.set()
    assert len(store.requests) >= 3 and len({request.body for request in store.requests}) == 1


def test_one_profile_is_given_up_soon(push):
    with Store(Answer(429, {"Retry-After": "600"})) as store:
        assert "429" in push(store.url, status=1)
        store.go_down()
        assert "cannot connect" in push(store.url, status=1)
