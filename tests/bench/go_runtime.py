"""Reading a Go program from outside: how long that takes, and what it costs the program."""
import math
import os
import signal
import statistics
import time

from measuring import MEGABYTE, Metered, print_row, spread
from support.go import NEWEST, STRIPPED, build_go
from support.go_outside import check_leaks, scene
from support.profiles import Profile
from support.recording import recording
from support.tools import BPFPROF

GOROUTINES = 100_000
HEAP_MEGABYTES = 1024
PAIRS_PER_ROUND = 200


def snapshots(folder, target, rounds):
    path = folder / "goroutines.pb.gz"
    costs = [Metered(folder, BPFPROF, "--mode", "goroutine", "-p", target.pid, "-o", path).finish()
             for _ in range(rounds)]
    return Profile(path), [cost.seconds for cost in costs], [cost.peak_bytes for cost in costs]


def print_under(what, values, unit, most, scale=1):
    print_row(what, spread(values, unit, scale), "", "", f"under {most} {unit}",
              statistics.median(values) / scale < most)


def measure_slowdown(folder, target, mode, rounds):
    """The machine's speed drifts by far more than 1%, so brief spells are compared in pairs."""
    def spell(recorder, is_read):
        os.kill(recorder.pid, signal.SIGCONT if is_read else signal.SIGSTOP)
        start = time.monotonic()
        target.tell("go")
        return time.monotonic() - start

    # With a duration, the snapshot modes look once a second.
    with recording(folder, "--mode", mode, "-p", target.pid, "-d", "1h", rate=None) as recorder:
        pairs = [{is_read: spell(recorder, is_read) for is_read in (turn % 2 == 0, turn % 2 == 1)}
                 for turn in range(rounds * PAIRS_PER_ROUND)]
        os.kill(recorder.pid, signal.SIGCONT)
        recorder.finish(signal.SIGINT)
    slowdowns = [100 * math.log(pair[True] / pair[False]) for pair in pairs]
    mean, error = statistics.mean(slowdowns), statistics.stdev(slowdowns) / len(pairs) ** 0.5
    print_row(f"A Go program with 1,000 goroutines is slowed by `--mode {mode}`",
              f"{mean:+.2f}% (standard error {error:.2f})", "", "", "under 1%", mean < 1)


def measure(folder, rounds):
    program = folder / "observed"
    build_go(NEWEST, "observed", program, STRIPPED)
    with scene(program, folder, "crowd", GOROUTINES) as target:
        profile, seconds, _ = snapshots(folder, target, rounds)
    assert profile.count() > GOROUTINES
    print_under(f"A snapshot of {GOROUTINES:,} goroutines", seconds, "s", 1)
    with scene(program, folder, "large", HEAP_MEGABYTES) as target:
        profile, seconds, peaks = snapshots(folder, target, rounds)
    check_leaks(profile, 1000)
    print_under("A search for leaks in a heap of 1 GB", seconds, "s", 10)
    print_under("The same, its memory", peaks, "MB", 256, MEGABYTE)
    with scene(program, folder, "crowd", 1000) as target:
        for mode in "heap", "alloc", "goroutine", "block":
            measure_slowdown(folder, target, mode, rounds)
