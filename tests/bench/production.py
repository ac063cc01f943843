"""`serve` and the OpenTelemetry eBPF profiler, side by side on a production-like host.

BPFPROF_BENCH_OTEL is the path of the peer: a collector with the `profiling` receiver and the
`otlp_http` exporter. Its settings keep it to the host's PID namespace, and turn its telemetry off.
"""
import contextlib
import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

sys.path.insert(1, str(Path(__file__).resolve().parents[1] / "e2e"))

from footprint import CpuMeter, memory_bytes, timing_bpf_programs  # noqa: E402
from measuring import MEGABYTE, print_less, print_row, spread  # noqa: E402
from production_host import NAMESPACES, production_host  # noqa: E402
from support.store import Store, otlp_reader  # noqa: E402
from support.tools import BPFPROF, run, running  # noqa: E402

RATE = 19
WARM_UP_SECONDS = 120
WINDOW_SECONDS = 20
PEER = "the OpenTelemetry profiler"
# By what either side calls the process.
LANGUAGES = {"C, in containers": "tenant", "Java": "java|Orders", "JavaScript": r"node|orders\.js",
             "Python": r"python|\.py", "Go": "orders-go", "PostgreSQL": "postgres|pgbench",
             "Brief commands": r"\b(ls|sort|gzip|grep|sh|dash|date|id)\b"}


def peer_command(folder, url):
    run("mount", "-t", "tracefs", "none", "/sys/kernel/tracing")  # only in our mount namespace
    settings = folder / "otel.yaml"
    settings.write_text(json.dumps({
        "receivers": {"profiling": {"samples_per_second": RATE, "send_error_frames": True,
                                    "pid_namespace_translation_mode": "exact"}},
        "exporters": {"otlp_http": {"endpoint": url}},
        "service": {"telemetry": {"metrics": {"level": "none"}, "logs": {"level": "warn"}},
                    "pipelines": {"profiles": {"receivers": ["profiling"],
                                               "exporters": ["otlp_http"]}}}}))
    return (os.environ["BPFPROF_BENCH_OTEL"], "--feature-gates=service.profilesSupport",
            f"--config={settings}")


def our_command(folder, url):
    return BPFPROF, "serve", "-F", RATE, "--push", url, "--push-format", "otlp"


def judge(frames):
    """Whether the stack is whole, and the share of its frames that have names."""
    is_whole = not any(frame["Name"].startswith("[incomplete") or "error" in frame["Kind"] or
                       frame["Kind"] == "abort-marker" for frame in frames)
    named = sum(bool(frame["Name"]) and "+0x" not in frame["Name"] for frame in frames)
    return is_whole, named / max(len(frames), 1)


def count_stacks(requests):
    counts = defaultdict(Counter)
    for request in requests:
        decoded = run(otlp_reader(), input=gzip.decompress(request.body), text=False).stdout
        for profile in json.loads(decoded):
            attributes = profile["Attributes"]
            name = attributes.get("process.executable.name") or attributes.get("service.name", "")
            language = next((key for key in LANGUAGES if re.search(LANGUAGES[key], name)), None)
            for sample in profile["Samples"]:
                weight = sum(sample["Values"] or ()) or sample["Times"]
                is_whole, named = judge(sample["Frames"])
                counts[language].update(all=weight, whole=weight * is_whole, frames=weight * named,
                                        named=weight * (is_whole and named == 1))
    return counts


def sleep_while_running(profilers, seconds):
    for _ in range(seconds):
        time.sleep(1)
        for profiler in profilers:
            if profiler.poll() is not None:
                raise SystemExit(f"{profiler.args[0]} ended with {profiler.returncode}")


def observe(folder, rounds, commands):
    """For each command: its costs in each window, and its stacks by language."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(production_host(folder))
        stack.enter_context(timing_bpf_programs())
        stores = [stack.enter_context(Store()) for _ in commands]
        profilers = [stack.enter_context(running(*command(folder, store.url)))
                     for command, store in zip(commands, stores)]
        meters = [CpuMeter(profiler.pid) for profiler in profilers]
        sleep_while_running(profilers, WARM_UP_SECONDS)
        start = time.monotonic()
        readings = [[(*meter.read(), 0) for meter in meters]]
        for _ in range(rounds):
            sleep_while_running(profilers, WINDOW_SECONDS)
            readings.append([(*meter.read(), memory_bytes(meter.pid)) for meter in meters])
    sides = []
    for series, store in zip(zip(*readings), stores):
        percent = 100 / WINDOW_SECONDS / os.cpu_count()
        steps = list(zip(series, series[1:]))
        sides.append({"start": [sum(series[0])],
                      "bpf": [(new[0] - old[0]) * percent for old, new in steps],
                      "cpu": [(sum(new[:2]) - sum(old[:2])) * percent for old, new in steps],
                      "memory": [new[2] for _, new in steps],
                      "stacks": count_stacks(each for each in store.taken if each.at > start)})
    return sides


def describe(counts):
    total = max(counts["all"], 1)
    return (f"{counts['named'] / total:.0%} ({counts['whole'] / total:.1%} whole, "
            f"{counts['frames'] / total:.0%} of frames named)")


def print_rows(ours, peer):
    print_less(f"A production-like host at {RATE} Hz: all CPU", ours["cpu"], PEER, peer["cpu"],
               "% of all CPUs", 3)
    print_less("Of that, in BPF", ours["bpf"], "the same", peer["bpf"], "%", 1)
    print_less(f"CPU in the first {WARM_UP_SECONDS} s", ours["start"], "the same", peer["start"],
               "s", 1)
    print_less("Memory, maps included", ours["memory"], "the same", peer["memory"], "MB", 4,
               scale=MEGABYTE)
    for language in LANGUAGES:
        mine, theirs = ours["stacks"][language], peer["stacks"][language]
        print_row(f"Whole and named: {language}", describe(mine), f"the same: {describe(theirs)}",
                  "", "more", mine["named"] / max(mine["all"], 1) >
                  theirs["named"] / max(theirs["all"], 1))


def measure_here(folder, rounds):
    if "BPFPROF_BENCH_OTEL" in os.environ:
        return print_rows(*observe(folder, rounds, (our_command, peer_command)))
    ours, = observe(folder, rounds, (our_command,))
    print(f"| A production-like host at {RATE} Hz | {spread(ours['cpu'], '% of all CPUs')}, "
          f"{spread(ours['memory'], 'MB', MEGABYTE)} | {PEER} was not run: set BPFPROF_BENCH_OTEL "
          "| | |")


def measure(folder, rounds):
    subprocess.run((*NAMESPACES, sys.executable, __file__, str(rounds)), check=True)


if __name__ == "__main__":
    assert os.getpid() == 1, "run this through run.py"
    with tempfile.TemporaryDirectory(prefix="production-") as scratch:
        measure_here(Path(scratch), int(sys.argv[1]))
