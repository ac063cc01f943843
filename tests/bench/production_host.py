"""A host that looks like production. Run it in PID, mount and network namespaces of its own."""
import contextlib
import http.client
import itertools
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

from support.crowd import copy_with_libc
from support.go import NEWEST, STRIPPED, build_go
from support.recording import NEW_PID_NAMESPACE
from support.server import NO_PROXY
from support.tools import AS_NOBODY, WORKLOADS, compile_workload, run, running
from support.waiting import wait_until

NAMESPACES = (*NEW_PID_NAMESPACE, "--net")
TENANTS = 200
REQUESTS_PER_SECOND = 40
TRANSACTIONS_PER_SECOND = 200
COMMANDS_PER_SECOND = 10
FIRST_PORT = 8001
SOURCES = WORKLOADS / "production"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
COMMANDS = (("ls", "-lR", "/usr/include/linux"), ("sort", "/usr/include/elf.h"),
            ("gzip", "-c", "/usr/include/elf.h"), ("grep", "-rc", "void", "/usr/include/net"),
            ("sh", "-c", "date; id"))


def start_tenants(folder, stack):
    """As containers have, each has its own copy of its program and of libc."""
    program = compile_workload("production/tenant.c", folder / "tenant")
    for number in range(TENANTS):
        copy = copy_with_libc(program, folder / f"tenant{number}")
        stack.enter_context(running(copy, env={"LD_LIBRARY_PATH": str(copy.parent)}))


def start_postgres(folder, stack):
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    data = folder / "postgres"
    data.mkdir()
    folder.chmod(0o755)
    shutil.chown(data, "nobody")
    run(*AS_NOBODY, programs / "initdb", "--no-sync", "-U", "bench", data, cwd=data)
    stack.enter_context(running(*AS_NOBODY, programs / "postgres", "-D", data, "-k", data, "-F",
                                cwd=data, **QUIET))
    client = (programs / "pgbench", "-h", "127.0.0.1", "-U", "bench", "postgres")
    wait_until(lambda: run(*client, "-i", status=None).returncode == 0)
    stack.enter_context(running(*client, "-c", 4, "-R", TRANSACTIONS_PER_SECOND, "-T", 1 << 20,
                                **QUIET))


def service_commands(folder):
    build_go(NEWEST, "orders", folder / "orders-go", STRIPPED)
    run("javac", "-d", folder, SOURCES / "Orders.java")
    return (("java", "-cp", folder, "Orders"), ("/usr/bin/node", SOURCES / "orders.js"),
            (sys.executable, SOURCES / "orders.py"), (folder / "orders-go",))


def request(port):
    with contextlib.suppress(OSError, http.client.HTTPException), \
            NO_PROXY.open(f"http://127.0.0.1:{port}/") as answer:
        return answer.read()


def keep_pace(per_second, action, stack):
    is_over = threading.Event()

    def repeat():
        due = time.monotonic()
        while not is_over.wait((due := max(due + 1 / per_second, time.monotonic())) -
                               time.monotonic()):
            action()

    threading.Thread(target=repeat, daemon=True).start()
    stack.callback(is_over.set)


@contextlib.contextmanager
def production_host(folder):
    run("ip", "link", "set", "lo", "up")
    # Other rows need debug packages, which a production host does not have.
    run("mount", "-t", "tmpfs", "none", "/usr/lib/debug")
    with contextlib.ExitStack() as stack:
        commands = service_commands(folder)
        start_postgres(folder, stack)
        for port, command in enumerate(commands, FIRST_PORT):
            stack.enter_context(running(*command, port, **QUIET))
            wait_until(lambda: request(port))
            keep_pace(REQUESTS_PER_SECOND, lambda port=port: request(port), stack)
        start_tenants(folder, stack)
        brief = itertools.cycle(COMMANDS)
        keep_pace(COMMANDS_PER_SECOND, lambda: subprocess.run(next(brief), **QUIET), stack)
        yield
