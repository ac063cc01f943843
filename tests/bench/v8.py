"""What JavaScript costs to profile, and whether real programs read as in `node --cpu-prof`."""
import json
import os
import re
from collections import Counter

from agreement import print_agreement
from measuring import BENCH, bpf_time, in_turn, print_at_most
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


def read_peer(path):
    """Native functions have no script there. Nor have the collector and idle time."""
    profile = json.loads(path.read_text())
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
    """Both profilers watch one run."""
    profile = record(folder, "--", *under, *node_command(RELEASE), "--cpu-prof", *arguments,
                     cwd=folder, timeout=1200)
    peer, = folder.glob("CPU.*.cpuprofile")
    print_agreement(what, profile, list(read_ours(profile, int(peer.name.split(".")[3]))),
                    "`node --cpu-prof`", list(read_peer(peer)))
    peer.unlink()


def measure_agreement(folder, rounds):
    version = json.loads((ROOT / "package.json").read_text())["devDependencies"]["typescript"]
    run("npm", "install", "--ignore-scripts", "--prefix", folder, f"typescript@{version}")
    compiler = folder / "node_modules/typescript/lib/_tsc.js"
    (folder / "input.js").write_bytes(compiler.read_bytes())
    compare(folder, "the TypeScript compiler", compiler, "--allowJs", "--target", "es2015",
            "--outDir", "compiled", "input.js")
    compare(folder, "an HTTP server", BENCH / "shop.cjs", SERVER_SECONDS,
            under=("unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"))
