"""A profile store on loopback that speaks all three protocols, and misbehaves when told to."""
import base64
import contextlib
import gzip
import hashlib
import http.server
import json
import re
import socket
import ssl
import tempfile
import threading
import time
from collections import Counter, namedtuple
from pathlib import Path

import pytest

from support.profiles import Profile, _Message
from support.tools import CACHE, run

ROUTES = {"pyroscope": "/push.v1.PusherService/Push", "parca": "/api/profiles/writeraw",
          "otlp": "/v1development/profiles"}
Answer = namedtuple("Answer", "status headers body", defaults=({}, b""))
# `stacks` maps names, callers first, to nanoseconds. `source` is the protocol's own profile.
Series = namedtuple("Series", "labels time duration stacks id source")


def otlp_reader():
    folder = Path(__file__).parent / "otlp_reader"
    digest = hashlib.sha256((folder / "go.mod").read_bytes() + (folder / "main.go").read_bytes())
    reader = CACHE / "bin" / f"otlp-reader-{digest.hexdigest()[:16]}"
    if not reader.exists():
        pytest.skip("run scripts/fetch-otlp-reader")
    return reader


def stacks_of(profile):
    stacks = Counter()
    for sample in profile.samples:
        stacks[tuple(sample.names[::-1])] += sample.weight
    return stacks


def _pprof_series(pairs, packed, identity):
    labels = dict(pairs)
    assert len(labels) == len(pairs), pairs
    with tempfile.NamedTemporaryFile() as file:
        file.write(packed)
        file.flush()
        profile = Profile(file.name)
    profile.plain = gzip.decompress(packed)
    return Series(labels, profile.time, profile.duration, stacks_of(profile), identity, profile)


def _read_pyroscope(request):
    assert request.headers["Content-Type"] == "application/proto"
    return [_pprof_series([(pair[1].decode(), pair[2].decode()) for pair in series.messages(1)],
                          sample[1], sample[2].decode())
            for series in _Message(request.body).messages(1) for sample in series.messages(2)]


def _read_parca(request):
    assert request.headers["Content-Type"] == "application/json"
    return [_pprof_series([(pair["name"], pair["value"]) for pair in series["labels"]["labels"]],
                          base64.b64decode(sample["rawProfile"], validate=True), None)
            for series in json.loads(request.body)["series"] for sample in series["samples"]]


def _read_otlp(request):
    assert request.headers["Content-Type"] == "application/x-protobuf"
    assert request.headers["Content-Encoding"] == "gzip"
    found = []
    for item in json.loads(run(otlp_reader(), input=gzip.decompress(request.body),
                               text=False).stdout):
        scale = item["Period"] if (item["Unit"], item["PeriodType"]) == ("count", "cpu") else 1
        stacks = Counter()
        for sample in item["Samples"]:
            value, = sample["Values"]
            stacks[tuple(frame["Name"] for frame in sample["Frames"][::-1])] += value * scale
        found.append(Series(item["Attributes"], item["Time"], item["Duration"], stacks, item["ID"],
                            item))
    return found


class Request:
    def __init__(self, handler):
        self.path, self.headers, self.client = handler.path, handler.headers, handler.client_address
        self.body = handler.rfile.read(int(self.headers["Content-Length"]))
        self.at, self.status = time.monotonic(), None

    @property
    def series(self):
        readers = {"pyroscope": _read_pyroscope, "parca": _read_parca, "otlp": _read_otlp}
        protocol, = (name for name, route in ROUTES.items() if route in self.path)
        return readers[protocol](self)


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        store, request = self.server.store, Request(self)
        if len(request.body) < int(self.headers["Content-Length"]):
            return
        store.requests.append(request)
        answer = store.script.pop(0) if store.script else store.usual
        answer = answer(request) if callable(answer) else answer
        if answer is None:
            self.close_connection = True
            return
        request.status = answer.status
        self.send_response(answer.status)
        for name, value in {"Content-Length": len(answer.body), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.body)

    def log_message(self, *arguments):
        pass


class _Server(http.server.ThreadingHTTPServer):
    def get_request(self):
        connection, address = self.socket.accept()
        self.store.connections.append(connection)
        return connection, address

    def handle_error(self, request, client_address):
        """Clients are meant to hang up, and to refuse certificates."""


class Store:
    """Answers with the items of `script`, and then with `usual`. Each is an Answer, None to hang
    up, or a function of the request that gives one of those."""

    def __init__(self, *script, certificate=None, address="127.0.0.1"):
        self.script, self.usual = list(script), Answer(200)
        self.requests, self.connections = [], []
        self.certificate, self.address, self.server = certificate, address, None
        self.family = socket.AF_INET6 if ":" in address else socket.AF_INET
        # It keeps the port ours while the store is down.
        self.reservation = socket.socket(self.family)
        self.reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.reservation.bind((address, 0))
        self.port = self.reservation.getsockname()[1]
        host = f"[{address}]" if ":" in address else address
        self.url = f"{'https' if certificate else 'http'}://{host}:{self.port}"

    def come_up(self):
        kind = type("Server", (_Server,), {"address_family": self.family, "store": self})
        self.server = kind((self.address, self.port), _Handler)
        if self.certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.certificate)
            self.server.socket = context.wrap_socket(self.server.socket, server_side=True,
                                                     do_handshake_on_connect=False)
        threading.Thread(target=self.server.serve_forever, args=(0.1,), daemon=True).start()

    def go_down(self):
        if self.server:
            self.server.shutdown()
            self.server.server_close()
        self.server = None
        while self.connections:
            # One that is being answered still gets its answer.
            with contextlib.suppress(OSError):
                socket.socket.shutdown(self.connections.pop(), socket.SHUT_RD)

    def __enter__(self):
        self.come_up()
        return self

    def __exit__(self, *exception):
        self.go_down()
        self.reservation.close()

    @property
    def taken(self):
        return [request for request in self.requests if request.status == 200]

    @property
    def series(self):
        return [series for request in self.taken for series in request.series]


def history_intervals(folder):
    """By start, the stacks of each interval that has any."""
    files = (path for path in folder.iterdir() if re.match(r"bpfprof-\d", path.name))
    return {profile.time: stacks_of(profile) for profile in map(Profile, files) if profile.samples}


def assert_store_matches_history(store, folder):
    """No interval is missing, changed or doubled. Returns their number."""
    series, pushed = store.series, {}
    keys = [(item.time, *sorted(item.labels.items())) for item in series]
    assert len(set(keys)) == len(keys), "something was pushed twice"
    for item in series:
        pushed.setdefault(item.time, Counter()).update(item.stacks)
    kept = history_intervals(folder)
    assert sorted(pushed) == sorted(kept)
    assert pushed == kept
    return len(kept)
