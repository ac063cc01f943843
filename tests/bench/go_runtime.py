"""Reading a Go program from outside: how long that takes, and what it costs the program."""
import contextlib
import signal
import statistics
import time

from measuring import MEGABYTE, Metered, in_turn, print_row, ratio, spread
from support.go import NEWEST, STRIPPED, build_go
from support.go_outside import check_leaks, scene
from support.profiles import Profile
from support.recording import recording
from support.tools import BPFPROF

GOROUTINES = 100_000
HEAP_MEGABYTES = 1024
SPELLS_OF_WORK = 20


def snapshots(folder, target, rounds):
    path = folder / "goroutines.pb.gz"
    costs = [Metered(folder, BPFPROF, "--mode", "goroutine", "-p", target.pid, "-o", path).finish()
             for _ in range(rounds)]
    return Profile(path), [cost.seconds for cost in costs], [cost.peak_bytes for cost in costs]


def print_under(what, values, unit, most, scale=1):
    print_row(what, spread(values, unit, scale), "", "", f"under {most} {unit}",
              statistics.median(values) / scale < most)


def measure_slowdown(folder, target, mode, rounds):
    def work(reader):
        with reader as recorder:
            start = time.monotonic()
            for _ in range(SPELLS_OF_WORK):
                target.tell("go")
            seconds = time.monotonic() - start
            if recorder:
                recorder.finish(signal.SIGINT)
        return seconds

    # With a duration, the snapshot modes look once a second.
    read, alone = in_turn(
        rounds,
        lambda: work(recording(folder, "--mode", mode, "-p", target.pid, "-d", "1h", rate=None)),
        lambda: work(contextlib.nullcontext()))
    slowdown = ratio(read, alone) - 1
    print_row(f"A Go program with 1,000 goroutines, under --mode {mode}", spread(read, "s"),
              f"alone: {spread(alone, 's')}", f"{slowdown:+.1%}", "under 1%", slowdown < 0.01)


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
