"""Stacks are whole and right for code without frame pointers, whatever their shape."""
import os
import re
import time

import pytest
from support import signal_storm
from support.recording import record
from support.stacks import (has, incomplete, leads_to_a_root, line_of, own_functions, physical,
                            starts_with)
from support.tools import WORKLOADS, compile_workload, go_pprof, run

BUILDS = {
    "clang": ("clang",),
    "musl": ("musl-gcc", "-static"),
    "no-unwind-data": ("gcc", "-fno-asynchronous-unwind-tables", "-g1"),
}


def play(directory, program, scene, milliseconds=500, *options, samples=None):
    """By default, it gathers two thirds of the samples that are due in that time."""
    return record(directory, *options, "--", program, scene, milliseconds, rate=1999,
                  samples=milliseconds * 4 // 3 if samples is None else samples)


@pytest.mark.parametrize("scene, callees", [
    ("deep", ["descend"] * 1000 + ["leaf"]),
    ("large", ["large_frame"] * 12 + ["leaf"]),
    ("realigned", ["realigned_frame", "leaf"]),
    ("signalled", ["handler", "leaf"]),
    ("last_call", ["never_returns", "leaf"]),
], ids=lambda value: value if isinstance(value, str) else "")
def test_shape_is_whole_and_finished_in_the_kernel(tmp_path, shapes, scene, callees):
    # The first run has the files read, so that a slow start decides nothing.
    profile = record(tmp_path, "--", "sh", "-c", f"{shapes} callback 100; {shapes} {scene} 1500",
                     rate=1999, samples=2000)
    profile.assert_stacks(starts_with("main", scene, *callees), has("leaf"), samples=1000)
    profile.assert_stacks(leads_to_a_root)
    assert profile.stats["finished_in_kernel_share"] >= 0.95


def is_past_huge_frame(sample):
    return starts_with("main", "huge", "huge_frame")(sample) or (
        sample.whole and sample.calls("start_thread", "huge_frame"))


def test_brief_processes_with_a_frame_larger_than_the_copy(tmp_path, shapes):
    profile = record(tmp_path, "--", "sh", "-c", f"for i in $(seq 30); do {shapes} huge 5; done")
    assert profile.stats["finished_in_user_space"] >= 30
    profile.assert_share(1, is_past_huge_frame, among=has("leaf"))


def test_the_small_ring_of_a_slow_clock_holds_the_largest_copies(tmp_path, shapes):
    command = ("--", "sh", "-c", f"for i in $(seq 30); do {shapes} huge 25; done")
    profile = record(tmp_path, *command, rate=max(64 // os.cpu_count(), 1), samples=20)
    profile.assert_share(1, is_past_huge_frame, among=has("leaf"))
    usual = record(tmp_path, "--", "true", rate=99)
    assert profile.stats["cost"]["map_bytes"] < usual.stats["cost"]["map_bytes"] - (3 << 20)


def test_callback_through_libc(tmp_path, shapes):
    profile = play(tmp_path, shapes, "callback")
    profile.assert_stacks(starts_with("main", "callback", "compare"), among=has("compare"))
    profile.assert_stacks(lambda sample: any("qsort" in name for name in sample.names),
                          among=has("compare"))


def test_signal_trampoline_is_between_the_handler_and_the_interrupted_code(tmp_path, shapes):
    profile = play(tmp_path, shapes, "signalled", 200)
    profile.assert_share(1, lambda sample: sample.calls("__restore_rt", "handler"), has("leaf"))
    profile.assert_stacks(has("raise"), among=has("leaf"))


def test_vdso(tmp_path, shapes):
    def is_in_vdso(sample):
        mapping = sample.user_frames[0].mapping if sample.user_frames else None
        return mapping is not None and mapping.file == "[vdso]"

    profile = play(tmp_path, shapes, "vdso")
    assert profile.share(is_in_vdso) > 0.5
    profile.assert_stacks(starts_with("main", "vdso"), among=is_in_vdso)


def test_kernel_frames_are_on_top_of_a_system_call(tmp_path, shapes):
    def is_reading(sample):
        """The loader reads too."""
        return "vfs_read" in sample.names and "_dl_start" not in sample.names

    profile = play(tmp_path, shapes, "system_call")
    assert profile.share(has("vfs_read")) > 0.9
    profile.assert_stacks(lambda sample: starts_with("main", "system_call")(sample)
                          and physical(sample)[-1] == "read", among=is_reading)
    for sample in profile.samples:
        in_kernel = [frame.address >= 1 << 63 for frame in sample.frames]
        assert in_kernel == sorted(in_kernel, reverse=True)


def test_user_only_and_kernel_only(tmp_path, shapes):
    user = play(tmp_path, shapes, "system_call", 200, "--user-only")
    assert all(sample.frames == sample.user_frames for sample in user.samples)
    assert user.share(lambda sample: physical(sample)[-2:] == ["system_call", "read"]) > 0.9
    kernel = play(tmp_path, shapes, "system_call", 200, "--kernel-only")
    assert not any(sample.user_frames for sample in kernel.samples)
    assert kernel.share(has("vfs_read")) > 0.9
    assert play(tmp_path, shapes, "deep", 200, "--kernel-only", samples=0).count() < 100


def test_thread_ends_at_its_own_root(tmp_path, shapes):
    profile = play(tmp_path, shapes, "threaded")
    profile.assert_stacks(lambda sample: "clone" in sample.names[-1]
                          and sample.calls("start_thread", "thread_main", "leaf"), has("leaf"))


@pytest.mark.parametrize("scene, reason", [("too_deep", "deeper than 1024 frames"),
                                           ("coroutine", "stack switch")])
def test_stack_that_cannot_be_whole_says_why(tmp_path, shapes, scene, reason):
    profile = play(tmp_path, shapes, scene, 200)
    profile.assert_share(1, incomplete(reason), among=has("leaf"))
    assert not profile.count(lambda sample: "leaf" in sample.names and "main" in sample.names)
    assert profile.stats["incomplete"][reason] == profile.count(incomplete(reason))
    assert reason in profile.stderr


@pytest.fixture(scope="module", params=BUILDS)
def other_build(request, tmp_path_factory):
    compiler, *flags = BUILDS[request.param]
    program = tmp_path_factory.mktemp("shapes") / "shapes"
    compile_workload("shapes.c", program, *flags, compiler=compiler)
    if request.param == "no-unwind-data":
        run("objcopy", "--remove-section=.debug_frame", program)
    return program


@pytest.mark.parametrize("scene, expected", [
    ("callback", ["main", "callback", "compare"]),
    ("signalled", ["main", "signalled", "handler", "leaf"]),
    ("last_call", ["main", "last_call", "never_returns", "leaf"]),
    ("threaded", ["thread_main", "leaf"]),
], ids=lambda value: value if isinstance(value, str) else "")
def test_other_compilers_and_code_without_unwind_data(tmp_path, other_build, scene, expected):
    profile = play(tmp_path, other_build, scene, 200)
    profile.assert_stacks(lambda sample: own_functions(sample)[:len(expected)] == expected,
                          among=has(expected[-1]))


def test_frame_that_cannot_be_inferred_is_missing_and_not_wrong(tmp_path, other_build):
    truth = ["main", "realigned", "realigned_frame", "leaf"]
    profile = play(tmp_path, other_build, "realigned", 100).gather(100, has("leaf"))
    for sample in filter(has("leaf"), profile.samples):
        found = own_functions(sample)
        assert found == (truth if sample.whole else truth[-len(found):])


@pytest.mark.parametrize("scene", ["in_file", "generated"])
def test_outer_frame_pointer_does_not_hide_the_frames_between(tmp_path, scene):
    profile = play(tmp_path, compile_workload("stale_frame_pointer.c", tmp_path / "stale"), scene)

    def is_in_the_code(sample):
        return any(frame.name == "count_down" or frame.mapping and frame.mapping.file == "[jit]"
                   for frame in sample.user_frames)

    profile.assert_share(0.95, is_in_the_code)
    profile.assert_stacks(starts_with("main", scene, "with_frame_pointer", "middle", "inner"),
                          is_in_the_code, whole=0)
    profile.assert_share(1, lambda sample: sample.whole or not own_functions(sample),
                         is_in_the_code)


def assert_split(profile, three_quarters, one_quarter, error, pauses):
    error += pauses.nanoseconds() / profile.weight()
    assert profile.share(has(three_quarters)) == pytest.approx(0.75, abs=error)
    assert profile.share(has(one_quarter)) == pytest.approx(0.25, abs=error)


def test_known_split_and_total(tmp_path, shapes, pauses):
    profile = play(tmp_path, shapes, "split", 2000)
    assert_split(profile, "three_quarters", "one_quarter", 0.03, pauses)
    assert profile.weight() == pauses.about(sum(map(float, profile.stdout.split())) * 1e6, rel=0.05)


def test_pprof_shows_the_function_the_line_and_the_instructions(tmp_path):
    # Debian 12's `go tool pprof` disassembles only what was loaded at its linked address.
    program = compile_workload("shapes.c", tmp_path / "shapes", "-no-pie")
    profile = play(tmp_path, program, "inlining")
    hot_line = line_of(WORKLOADS / "shapes.c", "the hot line")
    hot_call = line_of(WORKLOADS / "shapes.c", "the hot call")
    profile.assert_share(0.95, has("inlined_helper"))
    profile.assert_stacks(lambda sample: [
        (frame.name, frame.line, frame.inlined) for frame in sample.user_frames[:2]
    ] == [("inlined_helper", hot_line, True), ("inlining", hot_call, False)], has("inlined_helper"))

    top = go_pprof("-top", profile.path).splitlines()
    first = top[next(at for at, line in enumerate(top) if "flat%" in line) + 1]
    assert first.endswith("inlined_helper (inline)")
    assert re.search(rf"^\s+\d+\.?\d*ms\s+\S+\s+{hot_line}:.*the hot line",
                     go_pprof("-list", "inlined_helper", profile.path), re.MULTILINE)
    listing = go_pprof("-disasm", "inlin", profile.path)
    sampled = re.findall(r"^\s+[\d.]+m?s\s+\S+\s+[0-9a-f]+: (\w+)", listing, re.MULTILINE)
    assert {"IMULQ", "MOVQ", "ADDQ", "CMPQ", "JNE"} & set(sampled), listing


def test_profile_has_the_fields_that_go_writes(tmp_path, shapes):
    before = time.time_ns()
    profile = record(tmp_path, "--", shapes, "threaded", 300, rate=250)
    assert profile.sample_types == [("samples", "count"), ("cpu", "nanoseconds")]
    assert profile.period == 4_000_000
    assert all(sample.weight == sample.count * profile.period for sample in profile.samples)
    assert before < profile.time < profile.time + profile.duration < time.time_ns()
    assert profile.duration > 300e6
    assert profile.mappings[0].file == str(shapes)
    assert bytes.fromhex(profile.mappings[0].build_id) in shapes.read_bytes()
    assert profile.count() == profile.stats["samples"] and profile.stats["lost"] == 0

    sample = max(profile.samples, key=lambda sample: sample.count)
    assert sample.labels["process"] == sample.labels["thread"] == "shapes"
    assert sample.labels["tid"] > 0 and sample.labels["tid"] != sample.labels["pid"] > 0
    leaf = sample.frames[0]
    assert leaf.mapping.start <= leaf.address < leaf.mapping.limit
    assert leaf.file == str(WORKLOADS / "shapes.c")
    assert leaf.start_line == line_of(WORKLOADS / "shapes.c", "void leaf(")


def test_stripped_program_still_splits_into_functions(tmp_path, shapes, pauses):
    stripped = tmp_path / "stripped"
    run("strip", "-o", stripped, shapes)
    starts = {line.split()[-1]: line.split()[0] for line in run("nm", shapes).stdout.splitlines()}
    profile = play(tmp_path, stripped, "split", 600)
    names = (f"stripped+{int(starts[name], 16):#x}" for name in ("three_quarters", "one_quarter"))
    assert_split(profile, *names, 0.05, pauses)


@pytest.mark.parametrize("scene", signal_storm.SCENES)
def test_no_false_caller_while_the_kernel_enters_or_leaves_a_handler(tmp_path, scene):
    program = compile_workload("signal_storm.c", tmp_path / "signal_storm")
    signal_storm.check(record(tmp_path, "--", program, scene, 700, rate=19_997, samples=10_000))
