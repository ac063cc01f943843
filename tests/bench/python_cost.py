"""What Python's frames cost, beside a native stack and beside py-spy."""
import statistics
import subprocess

from measuring import Metered, in_turn, print_at_most, print_less, require_whole
from per_sample import MILLISECONDS, RATE, TURNS_PER_ROUND
from support.python import SOURCES, python
from support.recording import record, record_waiting, sampling_process, waiting
from support.tools import BPFPROF, ROOT, compile_workload, run
from support.waiting import wait_until

SECONDS = 5
USUAL_RATE = 99


def target(seconds):
    return waiting(python("apps"), SOURCES / "paused.py", seconds)


def measure_bpf_time(folder, rounds):
    steady = compile_workload("shapes.c", folder / "steady")

    def per_sample(profile):
        require_whole(profile.stats)
        return profile.stats["cost"]["bpf_seconds"] * 1e9 / profile.stats["samples"]

    def interpreted():
        with target(MILLISECONDS / 1000) as program:
            return per_sample(record_waiting(folder, program, rate=RATE))

    def native():
        return per_sample(record(folder, "--", steady, "steady", MILLISECONDS, rate=RATE))

    ours, least = in_turn(rounds * TURNS_PER_ROUND, interpreted, native)
    print_at_most("BPF time a sample, 32 Python frames", ours, "32 native frames", least, "µs", 2,
                  scale=1000)


def measure_beside_py_spy(folder, rounds):
    """Each profiled run gives the share of time that the target lost, and the profiler's CPU."""
    def finish(program):
        program.go()
        lost = float(program.next_line())
        program.process.wait()
        return lost

    def alone():
        with target(SECONDS) as program:
            return finish(program)

    def ours():
        with target(SECONDS) as program:
            profiler = Metered(folder, BPFPROF, "-F", USUAL_RATE, "-p", program.pid, "-o",
                               folder / "cpu.pb.gz")
            wait_until(lambda: sampling_process(profiler.process.pid))
            return finish(program), profiler.finish().cpu_seconds

    def py_spy():
        with target(SECONDS) as program:
            profiler = Metered(folder, python("apps").with_name("py-spy"), "record", "--native",
                               "--rate", USUAL_RATE, "--pid", program.pid, "--format", "raw",
                               "--output", folder / "spied", stdout=subprocess.PIPE)
            # It says when it has begun.
            any(b"Sampling" in line for line in profiler.process.stdout)
            return finish(program), profiler.finish().cpu_seconds

    anyway, *runs = in_turn(rounds, alone, ours, py_spy)
    (lost, cpu), (spy_lost, spy_cpu) = (zip(*each) for each in runs)
    added, spy_added = ([100 * (share - statistics.median(anyway)) for share in shares]
                        for shares in (lost, spy_lost))
    peer = "`py-spy record --native`"
    print_at_most("Time taken from a Python target at 99 Hz", added, peer, spy_added, "%", 0.2)
    print_less(f"Profiler's CPU for {SECONDS} s of that", cpu, "the same", spy_cpu, "s", 3)


def measure(folder, rounds):
    run(ROOT / "scripts" / "fetch-python", "apps")
    measure_bpf_time(folder, rounds)
    measure_beside_py_spy(folder, rounds)
