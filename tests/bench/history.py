"""How quickly `bpfprof serve` answers: for ranges of a busy day, and at the end of a scrape.

HISTORY_HOURS in the environment shortens the day.
"""
import os
import random
import statistics
import time

from measuring import MEGABYTE, Metered, print_row, spread
from support.made_history import piece_name, rfc3339, summary_of, write_piece
from support.made_profile import Call
from support.server import PROFILE, serving, serving_idly
from support.tools import BPFPROF, compile_workload, running
from support.waiting import wait_until

HOUR = 3600
SECONDS = round(float(os.environ.get("HISTORY_HOURS", 24)) * HOUR)
SAMPLES = 64 * 19 * 10
DISTINCT_INTERVALS = 12
MOST_SECONDS = 2
MOST_MEMORY = 256 * MEGABYTE


def busy_samples(chance):
    """64 CPUs for 10 s, in 200 processes of 20 programs. Few stacks are seen twice."""
    for _ in range(SAMPLES):
        pid = chance.randrange(200)
        program, function, stack = pid % 20, 0, []
        for _ in range(chance.randrange(10, 40)):
            function = (function * 7 + min(int(chance.expovariate(1.5)), 5) + 1) % 1000
            stack.append(Call(f"program{program}::function{function}", f"file{function // 10}.c",
                              function, f"/bin/program{program}"))
        yield stack, 52, {"process": f"program{program}", "pid": 1000 + pid, "tid": 1000 + pid,
                          "thread": f"worker{pid % 3}", "cgroup": f"/services/{program}"}


def write_busy_day(folder, start):
    chance = random.Random(1)
    models = [write_piece(folder / "models", start + 10 * index, 10, list(busy_samples(chance)))
              for index in range(DISTINCT_INTERVALS)]
    (folder / "history").mkdir()
    for index in range(SECONDS // 10):
        os.link(models[index % len(models)],
                folder / "history" / piece_name(start + 10 * index, 10))
    return folder / "history"


def seconds_to_get(server, path):
    began = time.monotonic()
    server.get(path)
    return time.monotonic() - began


def print_seconds(what, seconds):
    print_row(what, spread(seconds, "s"), "", "", f"within {MOST_SECONDS} s",
              statistics.median(seconds) <= MOST_SECONDS)


def measure_ranges(folder, rounds):
    start = (int(time.time()) // (24 * HOUR) - 2) * 24 * HOUR
    history = write_busy_day(folder, start)
    # This one needs the most files: nearly a full set of every length at both ends.
    first, last = rfc3339(start + 5), rfc3339(start + SECONDS - 5)
    day = f"from={first}&to={last}"
    with serving_idly(folder, "--dir", history, "--retain", "7d", "--max-size", "1TB") as server:
        wait_until(summary_of(history, start, SECONDS).exists, timeout=2 * HOUR)
        wait_until(lambda: server.metrics()["history_summaries"] >= len(
            list(history.glob("summaries/*.pb.gz"))))
        share = 100 * server.metrics()['cpu_seconds_total{part="summaries"}'] / SECONDS
        size = sum(path.stat().st_size for path in history.glob("summaries/*"))
        print_row("Summarising a day of 64 busy CPUs", f"{share:.2f}% of one CPU", "",
                  f"{size / MEGABYTE:.0f} MB", "under 2%", share < 2)
        for what, path in (
                ("as pprof", f"{PROFILE}?{day}"),
                ("as a page", f"/view?{day}"),
                ("one process of 200", f"{PROFILE}?{day}&pid=1007"),
                ("its chart", f"/api/activity?{day}")):
            print_seconds(f"The worst range of that day, {what}",
                          [seconds_to_get(server, path) for _ in range(rounds)])
        for minutes in 1, 2, 10:
            path = f"{PROFILE}?from={first}&to={rfc3339(start + 5 + 60 * minutes)}"
            print_seconds(f"{minutes} min of that day",
                          [seconds_to_get(server, path) for _ in range(rounds)])
    costs = [Metered(folder, BPFPROF, "report", history, "--from", first, "--to", last,
                     "-o", folder / "day.pb.gz").finish() for _ in range(rounds)]
    print_seconds("`report` of that range", [cost.seconds for cost in costs])
    peaks = [cost.peak_bytes for cost in costs]
    print_row("`report` of that range: memory", spread(peaks, "MB", MEGABYTE), "", "",
              "within 256 MB", max(peaks) <= MOST_MEMORY)


def measure_scrape_delay(folder, rounds):
    shapes = compile_workload("shapes.c", folder / "shapes")
    with running(shapes, "split", 600_000) as target, \
            serving(folder, "-p", target.pid, "--dir", folder / "scraped") as server:
        delays = [1000 * (seconds_to_get(server, f"{PROFILE}?seconds=1") - 1)
                  for _ in range(4 * rounds)]
    print_row("From a scrape window's end to its answer", spread(delays, "ms"), "", "",
              "within 250 ms", max(delays) <= 250)


def measure(folder, rounds):
    measure_ranges(folder, rounds)
    measure_scrape_delay(folder, rounds)
