"""What sampling everything costs a busy machine, and what timing waits costs their threads."""
import contextlib
import os
import re
import signal
import statistics
import subprocess
import time
from pathlib import Path

from measuring import in_turn, print_row, ratio, require_whole, spread
from support.recording import pid_namespace, recording, waiting
from support.server import children_of
from support.tools import compile_workload, run, running
from support.waiting import wait_until

WARM_UP_SECONDS = 10
WINDOW_SECONDS = 5
OFFCPUTIME_START_SECONDS = 1.5
PYTHON = "import json\nwhile True: json.dumps(sorted(range(3000), key=str))"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@contextlib.contextmanager
def redis(folder, inside=()):
    socket = folder / "redis.sock"
    socket.unlink(missing_ok=True)
    with running(*inside, "redis-server", "--port", 0, "--unixsocket", socket, "--save", "",
                 **QUIET) as server:
        wait_until(socket.exists)
        yield server.pid, ("redis-benchmark", "-s", socket, "-t", "set", "--csv")


def cpu_seconds(pid):
    """With its workers: those that run, and in clock ticks those that have ended."""
    ended = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[13:15]
    # The clock that clock_getcpuclockid(3) gives for a process.
    return (sum(time.clock_gettime(~each << 3 | 2) for each in (pid, *children_of(pid))) +
            sum(map(int, ended)) / os.sysconf("SC_CLK_TCK"))


@contextlib.contextmanager
def mixed_load(folder):
    """Yields what runs a command in its PID namespace."""
    shapes = compile_workload("shapes.c", folder / "shapes")
    with contextlib.ExitStack() as stack:
        inside = stack.enter_context(pid_namespace())
        _, client = stack.enter_context(redis(folder, inside))
        for command in ((*client, "-l"), ("/usr/bin/python3", "-c", PYTHON),
                        ("sh", "-c", "xz < /dev/urandom"), (shapes, "callback", 1e9),
                        ("sh", "-c", "while openssl speed -seconds 5 rsa2048; do :; done")):
            stack.enter_context(running(*inside, *command, **QUIET))
        yield inside


def measure_whole_machine(folder, rounds):
    with mixed_load(folder) as inside, recording(folder, "-a", rate=99, under=inside) as recorder:
        time.sleep(WARM_UP_SECONDS)
        used = []
        for _ in range(rounds):
            before = cpu_seconds(recorder.pid)
            time.sleep(WINDOW_SECONDS)
            used.append((cpu_seconds(recorder.pid) - before) / WINDOW_SECONDS)
        stats = recorder.finish(signal.SIGINT).stats
    require_whole(stats)
    in_bpf = stats["cost"]["bpf_seconds"] / stats["duration_seconds"]
    shares = [100 * (in_bpf + seconds) / os.cpu_count() for seconds in used]
    print_row("Whole machine at 99 Hz, mixed load, warm", spread(shares, "% of all CPUs"), "",
              f"{100 * in_bpf / os.cpu_count():.3f}% is BPF", "at most 0.15%",
              statistics.median(shares) <= 0.15)


def compare_waits(what, folder, rounds, target):
    """`target` yields a PID, and a function that loads it and gives its operations a second."""
    def alone():
        with target() as (_, load):
            return load()

    def ours():
        with target() as (pid, load), recording(folder, "--mode", "off-cpu", "-p", pid,
                                                rate=99) as recorder:
            speed = load()
            with contextlib.suppress(ProcessLookupError):
                os.kill(recorder.pid, signal.SIGINT)
            require_whole(recorder.finish().stats)
            return speed

    def offcputime():
        with target() as (pid, load), running("/usr/sbin/offcputime", "-p", pid, **QUIET) as peer:
            time.sleep(OFFCPUTIME_START_SECONDS)
            assert peer.poll() is None, "offcputime does not run on this kernel"
            return load()

    unwatched, watched, by_peer = in_turn(rounds, alone, ours, offcputime)
    print_row(f"{what}; alone: {spread(unwatched, 'k/s', 1000)}", spread(watched, "k/s", 1000),
              f"`offcputime`: {spread(by_peer, 'k/s', 1000)}",
              f"{1 - ratio(watched, unwatched):.0%} slower, against "
              f"{1 - ratio(by_peer, unwatched):.0%}", "no slower", ratio(watched, by_peer) >= 1)


def measure_waits(folder, rounds):
    waits = compile_workload("waits.c", folder / "waits")
    # Both sides share one CPU: waking an idle one varies by more than either profiler costs.
    cpu = min(os.sched_getaffinity(0))

    @contextlib.contextmanager
    def ping_pong():
        script = f"echo; read line; exec taskset -c {cpu} {waits} ping_pong 1500"
        with waiting("sh", "-c", script) as workload:
            yield workload.pid, lambda: workload.go() or float(workload.next_line())

    @contextlib.contextmanager
    def loaded_redis():
        with redis(folder, ("taskset", "-c", cpu)) as (pid, client):
            yield pid, lambda: float(re.search(
                r'"SET","([\d.]+)"', run("taskset", "-c", cpu, *client, "-c", 4, "-n",
                                         150_000).stdout)[1])

    compare_waits("Off-CPU: pipe round trips", folder, rounds, ping_pong)
    compare_waits("Off-CPU: redis requests", folder, 3 * rounds, loaded_redis)
