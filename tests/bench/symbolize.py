"""Names, lines and inlined frames for 5,000 addresses of libjvm, beside llvm-symbolizer.

Needs openjdk-17-dbg and llvm. Run it on its own, or call measure().
"""
import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import namedtuple
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from support import symbols  # noqa: E402
from support.profiles import Profile  # noqa: E402
from support.server import children_of, status_of  # noqa: E402
from support.tools import BPFPROF  # noqa: E402

ADDRESS_COUNT = 5000
Cost = namedtuple("Cost", "seconds cpu_seconds peak_bytes")


def find_libjvm():
    for library in sorted(Path("/usr/lib/jvm").glob("java-17-*/lib/server/libjvm.so")):
        if symbols.system_debug_file(library).exists():
            return library
    raise SystemExit("libjvm's debug file is missing: install openjdk-17-dbg")


def note_peaks(pid, peaks):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError, KeyError):
        peaks[pid] = int(status_of(pid)["VmHWM"].split()[0]) * 1024
        for child in children_of(pid):
            note_peaks(child, peaks)


def cost_of(command, text, folder):
    """Memory is the sum of the peaks of the process and its workers."""
    (folder / "input").write_text(text)
    peaks = {}
    start = time.monotonic()
    with open(folder / "input") as source:
        process = subprocess.Popen(command, stdin=source, stdout=subprocess.DEVNULL,
                                   env={"PATH": os.environ["PATH"]})
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        note_peaks(process.pid, peaks)
        time.sleep(0.005)
    seconds = time.monotonic() - start
    _, process.returncode, usage = ended
    assert process.returncode == 0, command
    return Cost(seconds, usage.ru_utime + usage.ru_stime, sum(peaks.values()))


def measure(rounds=3):
    """Runs the two in turn. Returns {"bpfprof": [Cost, ...], "llvm-symbolizer": [Cost, ...]}."""
    library = find_libjvm()
    debug_file = symbols.system_debug_file(library)
    addresses = symbols.random_addresses(debug_file, ADDRESS_COUNT)
    costs = {"bpfprof": [], "llvm-symbolizer": []}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source = symbols.write_unnamed_profile(folder / "in.pb.gz", library, addresses)
        for _ in range(rounds):
            costs["bpfprof"].append(cost_of(
                [BPFPROF, "symbolize", "-q", source, "-o", folder / "out.pb.gz"], "", folder))
            costs["llvm-symbolizer"].append(cost_of(
                ["llvm-symbolizer", "--inlines", f"--obj={debug_file}"],
                "\n".join(map(hex, addresses)), folder))
        with_lines = Profile(folder / "out.pb.gz").share(lambda sample: sample.frames[-1].line)
    assert with_lines > 0.99, f"only {with_lines:.1%} of the addresses got a line"
    return costs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    costs = measure(parser.parse_args().rounds)
    for field, unit, scale in (("seconds", "s", 1), ("cpu_seconds", "s of CPU", 1),
                               ("peak_bytes", "MB", 1e6)):
        medians = []
        for tool, runs in costs.items():
            values = [getattr(cost, field) / scale for cost in runs]
            medians.append(statistics.median(values))
            print(f"{tool:16} {medians[-1]:8.2f} {unit} ({min(values):.2f} to {max(values):.2f})")
        print(f"{'ratio':16} {medians[1] / medians[0]:8.2f}\n")


if __name__ == "__main__":
    main()
