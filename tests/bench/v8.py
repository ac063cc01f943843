"""What JavaScript costs to profile, and whether real programs read as in `node --cpu-prof`."""
import json
import os
import re
from collections import Counter

from agreement import print_agreement
from measuring import BENCH, bpf_time, in_turn, print_at_most, print_row
from per_sample import RATE, TURNS_PER_ROUND
from support.javascript import NEWEST, functions, node_command, scenes_command
from support.recording import record, record_until_done, waiting
from support.tools import ROOT, compile_workload, run

RELEASE = os.environ.get("BPFPROF_BENCH_NODE", NEWEST)
MILLISECONDS = 1000
SERVER_SECONDS = 30


def measure(folder, rounds):
    shapes = compile_workload("shapes.c", folder / "shapes")

    def javascript():
        with waiting(*scenes_command(node_command(RELEASE), ["steady"], MILLISECONDS)) as node:
            profile = record_until_done(folder, node, rate=RATE)
        profile.assert_share(0.9, lambda sample: sample.whole and len(functions(sample)) >= 32)
        return bpf_time(profile)

    ours, native = in_turn(rounds * TURNS_PER_ROUND, javascript, lambda: bpf_time(
        record(folder, "--", shapes, "steady", MILLISECONDS, rate=RATE)))
    print_at_most("BPF time a sample, 32 frames of JavaScript", ours, "native", native, "µs", 2.5,
                  scale=1000)


def describe(name, file, line):
    return f"{name or '(anonymous)'} ({os.path.basename(file)}:{line})"


def read_peer(profile):
    """Native functions have no script there. Nor have the collector and idle time."""
    counts, stacks = Counter(profile["samples"]), {}
    for node in profile["nodes"]:
        frame, stack = node["callFrame"], stacks.get(node["id"], [])
        if frame["url"]:
            stack = [*stack, describe(frame["functionName"], frame["url"], frame["lineNumber"] + 1)]
        stacks.update(dict.fromkeys(node.get("children", ()), stack))
        if stack:
            yield stack, counts[node["id"]]


def read_ours(profile, pid):
    """The peer watches only the first thread, gives the collector no callers, and has stopped by
    the time that it writes its profile."""
    for sample in profile.samples:
        stack = [describe(frame.name, frame.file, frame.start_line) for frame in functions(sample)]
        is_unseen = re.search("CollectGarbage|disableCPUProfiler", " ".join(sample.names))
        if stack and sample.labels["tid"] == pid and not is_unseen:
            yield stack, sample.count


def compare(folder, what, *arguments, under=()):
    """Both profilers watch one run. Returns our profile, the PID, and the peer's."""
    profile = record(folder, "--", *under, *node_command(RELEASE), "--cpu-prof", *arguments,
                     cwd=folder, timeout=1200)
    path, = folder.glob("CPU.*.cpuprofile")
    pid, peer = int(path.name.split(".")[3]), json.loads(path.read_text())
    path.unlink()
    print_agreement(what, profile, list(read_ours(profile, pid)), "`node --cpu-prof`",
                    list(read_peer(peer)))
    return profile, pid, peer


def compare_with_own_clock(profile, pid, peer):
    """Says which profiler is right."""
    def in_end(stacks):
        return sum(count for stack, count in stacks
                   if any(name.startswith("end (node:_http_outgoing") for name in stack))

    milliseconds, busy = map(float, profile.stdout.split())
    truth = milliseconds / busy
    ours = in_end(read_ours(profile, pid)) / profile.count(lambda each: each.labels["tid"] == pid)
    idle, = (node["id"] for node in peer["nodes"] if node["callFrame"]["functionName"] == "(idle)")
    theirs = in_end(read_peer(peer)) / sum(node != idle for node in peer["samples"])
    print_row(f"That server's time in `response.end`, which it measures as {truth:.1%}",
              f"{ours:.1%}", f"the same: {theirs:.1%}", f"{100 * abs(ours - truth):.1f} points off",
              "within 3", abs(ours - truth) <= 0.03)


def measure_agreement(folder, rounds):
    version = json.loads((ROOT / "package.json").read_text())["devDependencies"]["typescript"]
    run("npm", "install", "--ignore-scripts", "--prefix", folder, f"typescript@{version}")
    compiler = folder / "node_modules/typescript/lib/_tsc.js"
    (folder / "input.js").write_bytes(compiler.read_bytes())
    compare(folder, "the TypeScript compiler", compiler, "--allowJs", "--target", "es2015",
            "--outDir", "compiled", "input.js")
    compare_with_own_clock(*compare(
        folder, "an HTTP server", BENCH / "shop.cjs", SERVER_SECONDS,
        under=("unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")))
