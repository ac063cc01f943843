"""Debian's own programs, as they ship: stripped, and with no frame pointers."""
import os
import subprocess

import pytest
from support.recording import record
from support.server import serving
from support.stacks import has, leads_to_a_root
from support.tools import ROOT, WORKLOADS, running
from support.waiting import wait_until

PYTHON = """
import json, re, time
while time.process_time() < 1:
    re.sub(r"\\d+", lambda match: match[0][::-1], json.dumps(sorted(range(3000), key=str)))
"""


def profile_of(directory, *arguments, **options):
    return record(directory, *arguments, samples=500, **options)


def check(profile, *expected):
    for name in expected:
        profile.gather(1, has(name))
    profile.assert_stacks(leads_to_a_root)


def test_python(tmp_path):
    profile = profile_of(tmp_path, "--plumbing", "--", "/usr/bin/python3", "-c", PYTHON)
    check(profile, "_PyEval_EvalFrameDefault", "Py_BytesMain", "JSONEncoder.encode")


def test_xz(tmp_path):
    data = tmp_path / "data"
    data.write_bytes(os.urandom(1_500_000).hex().encode())
    check(profile_of(tmp_path, "--", "/usr/bin/xz", "-T2", "--block-size=1MiB", "--keep", "--force",
                     data, rate=1999), "start_thread")


@pytest.mark.parametrize("algorithm, function", [("rsa2048", "BN_mod_exp_mont"),
                                                 ("sha512", "EVP_Digest")])
@pytest.mark.parametrize("features", [None, "~0x0:~0xffffffff"], ids=["newest", "without-avx2"])
def test_openssl_assembly(tmp_path, algorithm, function, features):
    environment = {**os.environ, **({"OPENSSL_ia32cap": features} if features else {})}
    profile = profile_of(tmp_path, "--", "/usr/bin/openssl", "speed", "-seconds", 1, "-bytes", 8192,
                         algorithm, rate=4999, env=environment)
    check(profile, function)


def test_openssl_frame_that_rests_on_a_register_its_callee_leaves_alone(tmp_path):
    def speed(seconds):
        return ("/usr/bin/openssl", "speed", "-seconds", seconds, "-bytes", 8192, "-evp",
                "aes-256-gcm")

    def stays_in_the_kernel():
        before, after = server.metrics(), server.metrics_after(samples=500)
        return after["user_space_walks_total"] - before["user_space_walks_total"] <= 25

    check(profile_of(tmp_path, "--", *speed(1), rate=4999), "EVP_EncryptUpdate")
    # Stacks are finished in user space until a worker has converted their rules.
    with (running(*speed(600), stderr=subprocess.DEVNULL) as target,
          serving(tmp_path, "-p", target.pid, "-F", 4999) as server):
        wait_until(stays_in_the_kernel)


def test_redis_that_is_already_running(tmp_path):
    socket = tmp_path / "redis.sock"
    quiet = {"stdout": subprocess.DEVNULL, "cwd": tmp_path}
    with running("/usr/bin/redis-server", "--port", 0, "--unixsocket", socket, "--save", "",
                 **quiet) as server:
        wait_until(socket.exists)
        with running("redis-benchmark", "-s", socket, "-q", "-l", "-P", 32, "-r", 10000, "-t",
                     "set,lpush,zadd", **quiet):
            profile = profile_of(tmp_path, "-p", server.pid, "-d", "1s", rate=2999)
            check(profile, "aeMain", "processCommand", "do_syscall_64")
    assert {sample.labels["pid"] for sample in profile.samples} == {server.pid}


@pytest.mark.parametrize("compiler, function", [
    ("clang++", "clang::ParseAST(clang::Sema&, bool, bool)"), ("g++", "toplev::main(int, char**)")])
def test_compiler(tmp_path, compiler, function):
    profile = profile_of(tmp_path, "--", compiler, "-std=c++17", "-O1", "-DCOPIES=1", "-c",
                         WORKLOADS / "templates.cc", "-o", tmp_path / "templates.o")
    check(profile)
    assert any(name.startswith(function.split("(")[0]) for sample in profile.samples
               for name in sample.names)


def test_parallel_build_of_this_project(tmp_path):
    build = tmp_path / "build"
    sources = [*ROOT.glob("user/base/*.c"), *ROOT.glob("user/unwind/*.c")]
    objects = [build / source.relative_to(ROOT).with_suffix(".o") for source in sources]
    profile = record(tmp_path, "--", "make", "-C", ROOT, "-j4", f"BUILD={build}", *objects)
    profile.assert_stacks(leads_to_a_root)
    assert {"make", "cc1", "as"} <= {sample.labels["process"] for sample in profile.samples}
