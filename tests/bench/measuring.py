"""What the benchmark's rows share: taking turns, measuring a process, and printing a row."""
import os
import statistics
import subprocess
import time
from collections import namedtuple
from pathlib import Path

BENCH = Path(__file__).resolve().parent
MEGABYTE = 1 << 20
Cost = namedtuple("Cost", "seconds cpu_seconds peak_bytes")


class Metered:
    """A process whose CPU time and peak memory are wanted.

    GNU time reports the peak, because a child of Python would inherit Python's size.
    """

    def __init__(self, folder, *command, **options):
        self.report = folder / "peak"
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL,
                   "stderr": subprocess.DEVNULL, **options}
        self.start = time.monotonic()
        self.process = subprocess.Popen(
            ["/usr/bin/time", "-f", "%M", "-o", self.report, *map(str, command)], **options)

    def finish(self):
        _, self.process.returncode, usage = os.wait4(self.process.pid, 0)
        seconds = time.monotonic() - self.start
        assert self.process.returncode == 0, f"{self.process.args} failed"
        return Cost(seconds, usage.ru_utime + usage.ru_stime, int(self.report.read_text()) * 1024)


def in_turn(rounds, *measures):
    """Runs each measure once a round, so that all see the same noise. Returns a list for each."""
    return list(zip(*[[measure() for measure in measures] for _ in range(rounds)]))


def spread(values, unit, scale=1):
    low, middle, high = (pick(values) / scale for pick in (min, statistics.median, max))
    digits = 0 if middle >= 100 else 1 if middle >= 10 else 2 if middle >= 0.1 else 3
    return f"{middle:,.{digits}f} {unit} ({low:,.{digits}f} to {high:,.{digits}f})"


def ratio(first, second):
    return statistics.median(first) / statistics.median(second)


def print_row(what, ours, peer, result, target, is_met):
    print(f"| {what} | {ours} | {peer} | {result} | {target}: {'met' if is_met else 'MISSED'} |",
          flush=True)


def print_at_most(what, ours, peer_name, peer, unit, most, scale=1):
    times = ratio(ours, peer)
    print_row(what, spread(ours, unit, scale), f"{peer_name}: {spread(peer, unit, scale)}",
              f"{times:.2f} times", f"at most {most} times", times <= most)


def print_less(what, ours, peer_name, peer, unit, least, scale=1):
    times = ratio(peer, ours)
    print_row(what, spread(ours, unit, scale), f"{peer_name}: {spread(peer, unit, scale)}",
              f"{times:,.1f} times less", f"{least} times less" if least > 1 else "ahead",
              times >= least)


def require_whole(stats):
    assert stats["whole_share"] >= 0.99 and not stats["lost"], stats


def bpf_time(profile):
    """Of a sample, in nanoseconds."""
    return profile.stats["cost"]["bpf_seconds"] * 1e9 / profile.stats["samples"]


def memory_of(stats):
    """The maps that the profiler looks into are in both terms, so this errs on the high side."""
    return stats["cost"]["peak_resident_bytes"] + stats["cost"]["map_bytes"]
