"""JavaScript's frames, read from outside a Node.js that was started with no option for it."""
import os
import re
from pathlib import Path

import pytest

from support.javascript import (NEWEST, OLDEST, function_names, functions, is_true, node_command,
                                record_scenes, scenes_command, source_line, tier)
from support.javascript_scenes import CHECKS, WHOLE, calls, check_all_stacks, check_hot_line
from support.recording import record, record_enough, record_until_done, waiting
from support.stacks import both, has, incomplete
from support.tools import WORKLOADS, run
from support.waiting import wait_until

RELEASES = os.environ.get("BPFPROF_TEST_NODES", f"{OLDEST} {NEWEST}").split()


def each_release(*releases):
    return [pytest.param(release, marks=pytest.mark.xdist_group(f"node-{release}"))
            for release in releases]


@pytest.fixture(scope="module", params=each_release(*RELEASES))
def node(request):
    return node_command(request.param)


@pytest.fixture(scope="module")
def profile(node, tmp_path_factory):
    # What is freed while the profiler is held up has no name, so no one pause may weigh much.
    # In one process, two inlined copies of a loop can run at different speeds, so the split is
    # short, and takes its samples from three.
    turns = {"split": 2, "garbage": 6}
    scenes = [scene for scene in CHECKS for _ in range(turns.get(scene, 1))]
    return record_scenes(tmp_path_factory.mktemp("scenes"), node, scenes, 220, rate=3999)


@pytest.mark.parametrize("scene", CHECKS)
def test_scene(profile, scene):
    CHECKS[scene](profile)
    check_all_stacks(profile)


def test_the_kernel_walks_most_stacks(profile):
    assert profile.stats["finished_in_user_space"] < profile.stats["samples"] / 2
    assert "--perf-basic-prof" not in profile.stderr


def test_recursion_past_the_limit_keeps_its_innermost_frames(node, tmp_path):
    script = """
        function work() { for (let i = 0; i < 3e5; i++); }
        function down(depth) { return depth ? down(depth - 1) + 1 : work(); }
        console.log();
        process.stdin.once('data', () => {
            for (let i = 0; i < 100; i++) down(2000);
            console.log();
        });"""

    def once():
        with waiting(*node, "--jitless", "-e", script) as target:
            return record_until_done(tmp_path, target, "--user-only")

    is_cut = both(has("work"), incomplete("deeper than 1024 frames"))
    profile = record_enough(once, 50, is_cut)
    assert not profile.count(lambda sample: sample.whole and sample.calls("down", "work"))
    # The engine's own frames under `work` are not shown, but count.
    assert max(sample.names.count("down") for sample in filter(is_cut, profile.samples)) == 1023
    profile.assert_share(0.9, lambda sample: sample.names.count("down") >= 1022, is_cut)
    assert profile.stats["finished_in_kernel"] and not profile.stats["lost"]


def test_nodes_own_functions_that_take_turns_in_one_place_keep_their_names(node, tmp_path):
    script = """
        function work() { for (let i = 0; i < 1e5; i++); }
        function heard() { work(); }
        function tried() { work(); }
        function scoped() { work(); }
        const emitter = new events.EventEmitter().on('turn', heard);
        const resource = new async_hooks.AsyncResource('turn');
        console.log();
        process.stdin.once('data', () => {
            for (let i = 0; i < 100; i++) {
                emitter.emit('turn');
                assert.doesNotThrow(tried);
                resource.runInAsyncScope(scoped);
                if (i % 25 == 0) gc();
            }
            console.log();
        });"""

    def once():
        with waiting(*node, "--jitless", "--expose-gc", "-e", script) as target:
            return record_until_done(tmp_path, target)

    profile = record_enough(once, 1)
    for *callers, callback in (("emit", "heard"), ("doesNotThrow", "getActual", "tried"),
                               ("runInAsyncScope", "scoped")):
        profile.assert_stacks(lambda sample: [
            name.split(".")[-1] for name in function_names(sample)][-len(callers) - 3:] == [
                "(anonymous)", *callers, callback, "work"],
            both(has(callback), has("work")), WHOLE, 50)
    assert profile.stats["finished_in_kernel"]


def test_each_tier_has_its_lines(node, tmp_path):
    has_maglev = int(run(*node, "-p", "parseInt(process.versions.node)").stdout) >= 24
    unoptimized = ["--no-opt", *["--no-maglev"] * has_maglev]
    tiers = {"Ignition": [*unoptimized, "--no-sparkplug"],
             "Sparkplug": [*unoptimized, "--always-sparkplug"]}
    if has_maglev:
        tiers["Maglev"] = ["--no-turbofan"]
    for name, options in tiers.items():
        profile = record_scenes(tmp_path, node, ["split", "inlined", "calls"], 150, options)
        check_hot_line(profile)
        profile.gather(50, lambda sample: has("inner")(sample)
                       and tier(functions(sample)[-1]) == name)
        check_all_stacks(profile)


def test_the_interpreter_is_on_the_line_of_the_bytecode_that_it_handles(node, tmp_path):
    script = WORKLOADS / "javascript" / "bytecodes.cjs"
    lines = {kind: number for number, text in enumerate(script.read_text().splitlines(), 1)
             for kind in text.partition("; // ")[2].split()}

    def true_line(sample):
        callee = sample.names[sample.names.index("interpreted") - 1]
        return lines.get(re.sub("(Wide)?Handler$", "", callee))

    def is_known(sample):
        return "interpreted" in sample.names[1:] and true_line(sample)

    def line(sample):
        return sample.frames[sample.names.index("interpreted")].line

    def once():
        with waiting(*node, "--allow-natives-syntax", "--no-sparkplug", script) as target:
            return record_until_done(tmp_path, target, "--plumbing", rate=3999)

    profile = record_enough(once, 1)
    profile.assert_stacks(lambda sample: line(sample) in (0, true_line(sample)), is_known, WHOLE,
                          500)
    profile.assert_share(0.98, line, is_known)


def test_worker_threads(node, tmp_path):
    def is_in_worker(sample):
        return sample.labels["tid"] != sample.labels["pid"] and "work" in sample.names

    profile = record_scenes(tmp_path, node, ["worker", "worker"], 400)
    profile.assert_stacks(lambda sample: is_true(sample) and sample.calls("play", "split"),
                          is_in_worker, WHOLE, 200)
    assert len({sample.labels["tid"] for sample in filter(is_in_worker, profile.samples)}) >= 2


def test_a_thread_that_was_already_asleep(node, tmp_path):
    with waiting(*scenes_command(node, ["asleep"], 1)) as process:
        process.go()
        wait_until(lambda: "futex" in Path(f"/proc/{process.pid}/wchan").read_text())
        profile = record(tmp_path, "--mode", "wall", "-p", process.pid, "-d", "300ms", rate=None,
                         samples=1, among=has("asleep"))
    profile.assert_stacks(lambda sample: is_true(sample) and function_names(sample)[-3:] == [
        "main", "play", "asleep"] and "Atomics.wait" in source_line(functions(sample)[-1]),
        has("asleep"), whole=1)


def test_a_command_in_a_folder_with_an_awkward_name(tmp_path):
    module = tmp_path / "my prøject 100%" / "main.mjs"
    module.parent.mkdir()
    module.write_bytes("// \N{SNOWMAN}\r\n\r\nfunction spin() {\r\n"
                       "while (process.cpuUsage().user < 3e5) for (let i = 0; i < 1e6; i++);\r\n"
                       "}\r\nspin();\r\n".encode())
    profile = record(tmp_path, "--", *node_command(NEWEST), module, samples=100, among=has("spin"))
    assert {(frame.file, frame.start_line) for sample in profile.samples for frame in sample.frames
            if frame.name == "spin"} == {(str(module), 3)}
    profile.assert_share(0.9, lambda sample: sample.frames[sample.names.index("spin")].line == 4,
                         has("spin"))


def test_plumbing_is_kept_on_request(tmp_path):
    def once():
        with waiting(*scenes_command(node_command(OLDEST), ["split"], 150)) as process:
            return record_until_done(tmp_path, process, "--plumbing")

    profile = record_enough(once, 50, has("split"))
    profile.assert_stacks(calls("JSEntry", "JSEntryTrampoline"), has("split"), WHOLE)
