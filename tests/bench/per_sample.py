"""What one sample costs, in BPF and to the program that it interrupts."""
import statistics

from measuring import BENCH, in_turn, print_at_most, print_row, ratio, require_whole, spread
from support.recording import record, recording, waiting
from support.tools import ROOT, compile_workload, run

RATE = 1999
MILLISECONDS = 400
# A virtual machine's interrupts change cost from second to second, so turns are short and many.
TURNS_PER_ROUND = 5


def measure(folder, rounds):
    bare = compile_workload(BENCH / "pauses.c", folder / "bare")
    framed = compile_workload(BENCH / "pauses.c", folder / "framed", "-fno-omit-frame-pointer")
    loader = compile_workload(BENCH / "baseline.c", folder / "baseline", "-lbpf")
    architecture = "arm64" if run("uname", "-m").stdout.startswith("aarch64") else "x86"
    run("clang", "-target", "bpf", "-O2", "-g", f"-D__TARGET_ARCH_{architecture}", "-I",
        ROOT / "vmlinux", "-c", BENCH / "baseline.bpf.c", "-o", folder / "baseline.o")
    # libc has no frame pointers, so the walks are compared on a loop that never calls it.
    steady = compile_workload("shapes.c", folder / "steady")
    steady_framed = compile_workload("shapes.c", folder / "steady-framed",
                                     "-fno-omit-frame-pointer")

    def our_bpf_time():
        stats = record(folder, "--", steady, "steady", MILLISECONDS, rate=RATE).stats
        require_whole(stats)
        return stats["cost"]["bpf_seconds"] * 1e9 / stats["samples"]

    def least_bpf_time():
        return float(run(loader, RATE, folder / "baseline.o", steady_framed, "steady",
                         MILLISECONDS).stdout)

    def our_pause():
        profile = record(folder, "--", bare, MILLISECONDS, rate=RATE)
        require_whole(profile.stats)
        return float(profile.stdout)

    def perf_pause():
        return float(run("perf", "record", "-q", "-N", "-g", "-e", "cpu-clock", "-F", RATE, "-o",
                         folder / "perf.data", framed, MILLISECONDS).stdout)

    def bystander_pause():
        with (waiting("sh", "-c", "echo; read line") as target,
              recording(folder, "-p", target.pid, rate=RATE)):
            return float(run(bare, MILLISECONDS).stdout)

    def timer_pause():
        return float(run(loader, RATE, "none", bare, MILLISECONDS).stdout)

    ours, least = in_turn(rounds * TURNS_PER_ROUND, our_bpf_time, least_bpf_time)
    print_at_most("BPF time a sample, 32 frames", ours, "two `bpf_get_stackid`", least, "µs", 1.0,
                  scale=1000)
    ours, perf, bystander, timer = in_turn(rounds * TURNS_PER_ROUND, our_pause, perf_pause,
                                           bystander_pause, timer_pause)
    print_at_most("Time taken from the target a sample", ours, "`perf record -g`", perf, "µs", 1.2,
                  scale=1000)
    added = statistics.median(bystander) - statistics.median(timer)
    print_row("Time taken from a busy non-target a tick", spread(bystander, "µs", 1000),
              f"the bare timer: {spread(timer, 'µs', 1000)}",
              f"{ratio(bystander, timer):.2f} times; {added * 99 / 1e7:+.4f}% of a CPU at 99 Hz",
              "within the timer's quartiles",
              statistics.median(bystander) <= statistics.quantiles(timer)[-1])
