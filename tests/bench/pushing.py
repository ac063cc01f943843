"""What a busy host sends to a store, with `serve`'s defaults."""
import contextlib
import os
import subprocess
import time

from machine import mixed_load
from measuring import MEGABYTE, print_row, spread
from support.store import ROUTES, Store
from support.tools import BPFPROF, running
from support.waiting import wait_until

INTERVAL_SECONDS = 10
WARM_UP_INTERVALS = 2
PER_HOUR = 3600 / INTERVAL_SECONDS
MOST_MEGABYTES_PER_CORE = 10


def measure(folder, rounds):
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
        sizes = [(len(request.body) + len(str(request.headers))) * PER_HOUR for request in requests]
        result = f"{max(map(len, series))} series"
        if protocol == "pyroscope":
            plain = [sum(len(item.source.plain) for item in items) * PER_HOUR for items in series]
            result += f"; uncompressed, {spread(plain, 'MB', MEGABYTE)}"
        print_row(f"Pushed in an hour as `{protocol}`, mixed load on {os.cpu_count()} cores",
                  spread(sizes, "MB", MEGABYTE), "", result,
                  f"at most {MOST_MEGABYTES_PER_CORE} MB a core",
                  max(sizes) <= MOST_MEGABYTES_PER_CORE * MEGABYTE * os.cpu_count())
