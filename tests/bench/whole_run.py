"""What a whole run costs the profiler: a compiler's profile, and starting and stopping."""
import json
import statistics
import time

from measuring import (MEGABYTE, Metered, in_turn, memory_of, print_less, print_row, require_whole,
                       spread)
from support.recording import sampling_process, waiting
from support.tools import BPFPROF, WORKLOADS, compile_workload, run
from support.waiting import wait_until

COMPILE_SECONDS = 3
PERF_START_SECONDS = 1
SMALL_RUN_MILLISECONDS = 200


def compile_command(folder, copies):
    return (f"clang++ -std=c++17 -O2 -DCOPIES={copies} -c {WORKLOADS / 'templates.cc'} "
            f"-o {folder / 'templates.o'}")


def choose_copies(folder):
    """As many as take about three seconds on this machine."""
    few, many = (Metered(folder, *compile_command(folder, copies).split()).finish().cpu_seconds
                 for copies in (1, 9))
    return max(1, round(1 + (COMPILE_SECONDS - few) / (many - few) * 8))


def measure_compiler(folder, rounds):
    script = f"echo; read line; exec {compile_command(folder, choose_copies(folder))}"

    def ours():
        with waiting("sh", "-c", script) as compiler:
            profiler = Metered(folder, BPFPROF, "-F", 999, "-p", compiler.pid, "-o",
                               folder / "cpu.pb.gz", "--stats", folder / "stats")
            wait_until(lambda: sampling_process(profiler.process.pid))
            compiler.go()
            cost = profiler.finish()
        stats = json.loads((folder / "stats").read_text())
        require_whole(stats)
        return (cost.cpu_seconds, memory_of(stats),
                (folder / "cpu.pb.gz").stat().st_size)

    def perf():
        data = folder / "perf.data"
        with waiting("sh", "-c", script) as compiler:
            profiler = Metered(folder, "perf", "record", "-N", "-e", "cpu-clock", "-F", 999,
                               "--call-graph", "dwarf,65528", "-o", data, "-p", compiler.pid)
            time.sleep(PERF_START_SECONDS)
            compiler.go()
            compiler.process.wait()
            recorded = profiler.finish()
        named = Metered(folder, "perf", "script", "--no-inline", "-i", data).finish()
        size = data.stat().st_size
        data.unlink()
        return (recorded.cpu_seconds + named.cpu_seconds,
                max(recorded.peak_bytes, named.peak_bytes), size)

    (cpu, memory, size), (perf_cpu, perf_memory, perf_size) = (
        zip(*runs) for runs in in_turn(rounds, ours, perf))
    peer = "`perf record --call-graph dwarf` and `perf script`"
    print_less("Profiler's CPU, one run of `clang++` at 999 Hz", cpu, peer, perf_cpu, "s", 10)
    print_row("Peak memory for that run, maps included", spread(memory, "MB", MEGABYTE),
              f"the same: {spread(perf_memory, 'MB', MEGABYTE)}", "", "at most 48 MB",
              statistics.median(memory) <= 48 * MEGABYTE)
    print_less("Bytes written for that run", size, "the same", perf_size, "KB", 500, scale=1024)


def measure_start_and_stop(folder, rounds):
    program = compile_workload("shapes.c", folder / "small", "-fno-omit-frame-pointer")
    small = (program, "steady", SMALL_RUN_MILLISECONDS)

    def beyond_the_program(*commands):
        start = time.monotonic()
        for command in commands:
            run(*command)
        return time.monotonic() - start - SMALL_RUN_MILLISECONDS / 1000

    data = folder / "perf.data"
    ours, bpftrace, perf = in_turn(
        rounds,
        lambda: beyond_the_program((BPFPROF, "-o", folder / "cpu.pb.gz", "--", *small)),
        lambda: beyond_the_program(("bpftrace", "-c", " ".join(map(str, small)), "-e",
                                    "profile:hz:99 /pid == cpid/ { @[kstack, ustack] = count() }")),
        lambda: beyond_the_program(
            ("perf", "record", "-N", "-g", "-e", "cpu-clock", "-F", 99, "-o", data, *small),
            ("perf", "script", "-i", data)))
    print_less("Start and stop, a small program", ours, "bpftrace", bpftrace, "ms", 1, scale=1e-3)
    print_less("The same", ours, "`perf record` and `perf script`", perf, "ms", 15, scale=1e-3)
