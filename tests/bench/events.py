"""What -e costs beside perf, and how much --mode alloc slows its target beside memleak's method."""
import json
import shutil
import subprocess
import time

from measuring import BENCH, Metered, in_turn, print_at_most, require_whole
from support.events import breakpoints_in
from support.recording import recording, waiting
from support.tools import BPFPROF, compile_workload, run, running
from support.waiting import wait_until
from whole_run import compile_command

FAULT_ROUNDS = 500_000
ALLOCATION_ROUNDS = 20_000
PEER_SETTLING_SECONDS = 0.5


def compare_page_faults(what, folder, rounds, command):
    """The profilers attach, since the target's own time varies by more than they cost."""
    data, stats = folder / "perf.data", folder / "stats"

    def cpu_seconds_attached(*words):
        with waiting("sh", "-c", 'echo; read line; exec "$@"', "sh", *command) as target:
            profiler = Metered(folder, *words, "-p", target.pid)
            time.sleep(PEER_SETTLING_SECONDS)
            target.go()
            target.process.wait()
            return profiler.finish().cpu_seconds

    def ours():
        seconds = cpu_seconds_attached(BPFPROF, "-e", "page-faults", "-o", folder / "out.pb.gz",
                                       "--stats", stats)
        return seconds + json.loads(stats.read_text())["cost"]["bpf_seconds"]

    def perf():
        return cpu_seconds_attached(
            "perf", "record", "-N", "-e", "page-faults", "--call-graph", "dwarf", "-o", data
        ) + Metered(folder, "perf", "script", "--no-inline", "-i", data).finish().cpu_seconds

    own, peer = in_turn(rounds, ours, perf)
    print_at_most(f"CPU for `-e page-faults`, {what}", own,
                  "`perf record --call-graph dwarf` and `perf script`", peer, "s", 0.25)


def measure_page_faults(folder, rounds):
    compare_page_faults("a compiler", folder, rounds, compile_command(folder, 1).split())
    compare_page_faults("a loop of two million", folder, rounds, (
        compile_workload("events.c", folder / "events"), "page_faults", FAULT_ROUNDS))


def measure_allocations(folder, rounds):
    # bpftrace probes every process that maps a file, so the target has a C library of its own.
    library = shutil.copy(run("gcc", "-print-file-name=libc.so.6").stdout.strip(), folder)
    program = compile_workload("allocations.c", folder / "allocations", f"-Wl,-rpath,{folder}")

    def seconds(target):
        start = time.monotonic()
        target.go()
        target.next_line()
        return time.monotonic() - start

    def alone():
        with waiting(program, "busy", ALLOCATION_ROUNDS, "wait") as target:
            return seconds(target)

    def ours():
        with (waiting(program, "busy", ALLOCATION_ROUNDS, "wait") as target,
              recording(folder, "--mode", "alloc", "-p", target.pid, rate=None) as recorder):
            taken = seconds(target)
            require_whole(recorder.finish().stats)
            return taken

    def memleak():
        with (waiting(program, "busy", ALLOCATION_ROUNDS, "wait") as target,
              running("bpftrace", BENCH / "memleak.bt", library,
                      stdout=subprocess.DEVNULL) as peer):
            wait_until(lambda: peer.poll() is not None or breakpoints_in(target.pid, library) == 2)
            time.sleep(PEER_SETTLING_SECONDS)
            assert peer.poll() is None, "bpftrace does not run on this kernel"
            return seconds(target)

    base, watched, by_peer = in_turn(rounds, alone, ours, memleak)
    pairs = 12 * ALLOCATION_ROUNDS / 1e6
    print_at_most("`--mode alloc`: time added to each `malloc` and `free`",
                  [(each - least) / pairs for each, least in zip(watched, base)],
                  "memleak's method in bpftrace",
                  [(each - least) / pairs for each, least in zip(by_peer, base)], "µs", 0.5)
