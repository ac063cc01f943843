"""Runs `bpfprof serve` on a free port of loopback, and asks it things."""
import contextlib
import os
import re
import socket
import subprocess
import tempfile
import urllib.error
import urllib.request
from collections import namedtuple
from pathlib import Path

from support.profiles import Profile
from support.tools import BPFPROF, running
from support.waiting import wait_until

Answer = namedtuple("Answer", "status headers body")
PROFILE = "/debug/pprof/profile"
NO_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def name_of(pid):
    """None once the process is gone."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return status_of(pid)["Name"]


class Server:
    def __init__(self, process, folder):
        self.process, self.folder = process, folder
        wait_until(lambda: "serving on" in self.log or process.poll() is not None)
        announced = re.search(r"serving on http://(.*):(\d+)/", self.log)
        assert announced, self.log
        self.port = int(announced[2])
        self.url = f"http://{'[::1]' if '[' in announced[1] else '127.0.0.1'}:{self.port}"
        self.web_pid, = (child for child in children_of(process.pid)
                         if name_of(child) == "bpfprof-web")

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def ask(self, path, headers=None, data=None, method=None):
        request = urllib.request.Request(self.url + path, data, headers or {}, method=method)
        try:
            answer = NO_PROXY.open(request, timeout=120)
        except urllib.error.HTTPError as refusal:
            answer = refusal
        with answer:
            return Answer(answer.status, answer.headers, answer.read())

    def get(self, path, headers=None):
        answer = self.ask(path, headers)
        assert answer.status == 200, answer
        return answer.body

    def profile(self, parameters, headers=None):
        with tempfile.NamedTemporaryFile(dir=self.folder, suffix=".pb.gz", delete=False) as file:
            file.write(self.get(f"{PROFILE}?{parameters}", headers))
        return Profile(file.name)

    def metrics(self):
        lines = self.get("/metrics").decode().splitlines()
        pairs = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name.removeprefix("bpfprof_"): float(value) for name, value in pairs}

    def metrics_after(self, samples):
        """Waits until so many more have been counted."""
        enough = self.metrics()["samples_total"] + samples
        return wait_until(lambda: (now := self.metrics())["samples_total"] >= enough and now)

    def send(self, request):
        """Returns the connection, for a client that is not like others."""
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        connection.sendall(request)
        return connection

    def begin(self, path):
        return self.send(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())

    def wait_for_connections(self, count):
        """Besides the one that asks."""
        wait_until(lambda: self.metrics()["http_connections"] == count + 1)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log


@contextlib.contextmanager
def serving(folder, *arguments, under=(), program=BPFPROF, listen=("--listen", "127.0.0.1:0"),
            **options):
    """`under` must exec the server. Give it targets, unless this is a PID namespace of our own."""
    folder = Path(tempfile.mkdtemp(prefix="serve-", dir=folder))
    with open(folder / "log", "w") as log, running(
            *under, program, "serve", *listen, *arguments, stderr=log,
            stdin=subprocess.DEVNULL, **options) as process:
        yield Server(process, folder)


@contextlib.contextmanager
def serving_idly(folder, *arguments, **options):
    """A server whose one target takes no samples, so it holds only the history that it is given."""
    with running("sleep", 3600) as sleeper:
        wait_until(lambda: os.readlink(f"/proc/{sleeper.pid}/exe").endswith("sleep") and
                   status_of(sleeper.pid)["State"].startswith("S"))
        with serving(folder, "-p", sleeper.pid, *arguments, **options) as server:
            yield server


def read_to_end(connection):
    with connection, connection.makefile("rb") as stream:
        return stream.read()
