"""What a busy host sends to a store, with `serve`'s defaults."""
import contextlib
import os
import random
import subprocess
import time

from history import busy_samples
from machine import mixed_load
from measuring import MEGABYTE, print_row, spread
from support.made_history import write_piece
from support.store import ROUTES, Store
from support.tools import BPFPROF, run, running
from support.waiting import wait_until

INTERVAL_SECONDS = 10
WARM_UP_INTERVALS = 2
PER_HOUR = 3600 / INTERVAL_SECONDS
MOST_MEGABYTES_PER_CORE = 10


def bytes_in_an_hour(request):
    return (len(request.body) + len(str(request.headers))) * PER_HOUR


def measure_made_host(folder):
    """The manual's sums for a fleet rest on these rows."""
    interval = write_piece(folder / "made", int(time.time()) - 60, INTERVAL_SECONDS,
                           list(busy_samples(random.Random(1))))
    for protocol in ROUTES:
        with Store() as store:
            run(BPFPROF, "report", interval, "--push", store.url, "--push-format", protocol)
        size = sum(map(bytes_in_an_hour, store.taken))
        series = store.series
        result = f"{len({str(item.labels) for item in series})} series"
        if protocol == "pyroscope":
            plain = sum(len(item.source.plain) for item in series) * PER_HOUR
            result += f"; uncompressed, {plain / MEGABYTE:.0f} MB"
        print_row(f"Pushed in an hour as `{protocol}`, 64 busy CPUs whose stacks seldom repeat",
                  f"{size / MEGABYTE:.0f} MB", "", result,
                  f"at most {MOST_MEGABYTES_PER_CORE} MB a core",
                  size <= MOST_MEGABYTES_PER_CORE * MEGABYTE * 64)


def measure_mixed_load(folder, rounds):
    with contextlib.ExitStack() as stack:
        inside = stack.enter_context(mixed_load(folder))
        stores = {protocol: stack.enter_context(Store()) for protocol in ROUTES}
        for protocol, store in stores.items():
            stack.enter_context(running(
                *inside, BPFPROF, "serve", "--listen", "none", "--push", store.url,
                "--push-format", protocol, stderr=subprocess.DEVNULL))
        time.sleep((WARM_UP_INTERVALS + rounds - 1) * INTERVAL_SECONDS)
        wait_until(lambda: all(len(store.taken) >= WARM_UP_INTERVALS + rounds
                               for store in stores.values()))
    for protocol, store in stores.items():
        requests = store.taken[WARM_UP_INTERVALS:][:rounds]
        series = [request.series for request in requests]
        assert all(len({item.time for item in items}) == 1 for items in series)
        sizes = list(map(bytes_in_an_hour, requests))
        result = f"{max(map(len, series))} series"
        if protocol == "pyroscope":
            plain = [sum(len(item.source.plain) for item in items) * PER_HOUR for items in series]
            result += f"; uncompressed, {spread(plain, 'MB', MEGABYTE)}"
        print_row(f"Pushed in an hour as `{protocol}`, mixed load on {os.cpu_count()} cores",
                  spread(sizes, "MB", MEGABYTE), "", result,
                  f"at most {MOST_MEGABYTES_PER_CORE} MB a core",
                  max(sizes) <= MOST_MEGABYTES_PER_CORE * MEGABYTE * os.cpu_count())


def measure(folder, rounds):
    measure_made_host(folder)
    measure_mixed_load(folder, rounds)
