"""Names and unwind records for generated code, from real runtimes and from toy ones."""
import os
import re
import shutil
from pathlib import Path

import pytest

from support import chain
from support.javascript import node_of_unknown_build
from support.recording import record
from support.reports import folded
from support.tools import compile_workload

CONTAINER = ("unshare", "--pid", "--fork", "--mount")
GOOD_MAP = "50000000 1000 planted\n"


@pytest.fixture(scope="module")
def generator(tmp_path_factory):
    return compile_workload("symbols/generator.c", tmp_path_factory.mktemp("jit") / "generator",
                            "-static")


@pytest.fixture
def root(generator, tmp_path):
    """A container's files. The generator is process 1 in it."""
    folder = tmp_path / "root"
    for place in (folder, folder / "tmp"):
        place.mkdir()
        place.chmod(0o777)
    shutil.copy(generator, folder)
    return folder


def sample_in(root, mode, *options, user="0:0", under=()):
    return record(root.parent, *options, "--", *CONTAINER, "chroot", f"--userspec={user}", root,
                  "/generator", mode, 70, under=under)


def generated_callers(profile):
    """For each phase, the generated frames that called it. All must lead on to main."""
    found = {}
    for sample in profile.samples:
        for index, name in enumerate(sample.names):
            if name.startswith("phase_"):
                assert sample.names[index + 2:index + 4] == ["enter", "main"] and sample.whole
                frame = sample.frames[index + 1]
                assert frame.mapping.file == "[jit]"
                found.setdefault(name, set()).add((frame.name, frame.file, frame.line))
    return found


def test_jitdump_follows_code_that_is_replaced_and_moved(root):
    assert generated_callers(sample_in(root, "dump")) == {
        "phase_one": {("first", "script.toy", 11)},
        "phase_two": {("second", "script.toy", 22)},
        "phase_three": {("second", "script.toy", 22)}}


@pytest.fixture(scope="module")
def described_jit(tmp_path_factory):
    return compile_workload("symbols/described_jit.c", tmp_path_factory.mktemp("jit") / "described")


@pytest.mark.parametrize("mode", ["true", "register", "late"])
def test_jitdump_unwinds_code_that_nothing_else_can(mode, described_jit, tmp_path):
    profile = record(tmp_path, "--", described_jit, mode, 150, cwd=tmp_path)
    assert generated_callers(profile) == {"phase_one": {("first", "", 0)},
                                          "phase_two": {("second", "", 0)},
                                          "phase_three": {("second", "", 0)}}


@pytest.mark.parametrize("mode", ["absent", "wrong"])
def test_jitdump_without_true_unwind_records_invents_no_caller(mode, described_jit, tmp_path):
    profile = record(tmp_path, "--", described_jit, mode, 70, cwd=tmp_path)
    in_phases = [sample for sample in profile.samples if "phase_" in "".join(sample.names)]
    assert in_phases
    for sample in in_phases:
        assert not sample.whole and sample.names[-2] in ("first", "second")


def test_perf_map_in_a_container_of_another_user(root):
    callers = generated_callers(sample_in(root, "map", user="1234:1234"))
    assert (root / "tmp/perf-1.map").stat().st_uid == 1234
    assert callers["phase_two"] == {("second", "", 0)}
    assert all(name.startswith("[jit]+0x") for name, _, _ in callers["phase_three"])


def plant_strangers_map(path):
    path.write_text(GOOD_MAP)
    os.chown(path, 4321, 4321)


def plant_old_map(path):
    path.write_text(GOOD_MAP)
    os.utime(path, (0, 0))


def plant_link(path):
    path.with_name("other").write_text(GOOD_MAP)
    path.symlink_to("other")


def plant_link_out_of_the_container(path):
    outside = path.parents[2] / path.name
    outside.write_text(GOOD_MAP)
    path.symlink_to(outside)


def plant_endless_line(path):
    with open(path, "wb") as file:
        file.truncate(1 << 40)


@pytest.mark.parametrize("plant, warning", [
    (plant_strangers_map, "its owner is neither"),
    (plant_old_map, "older than the process"),
    (plant_link, "symbolic link"),
    (plant_link_out_of_the_container, ""),
    (os.mkfifo, "not a regular file"),
    (lambda path: os.mknod(path, 0o20666, os.makedev(1, 5)), "not a regular file"),
    (plant_endless_line, "")], ids="stranger old link escape fifo device endless".split())
def test_untrustworthy_map_costs_only_its_names(plant, warning, root):
    plant(root / "tmp/perf-1.map")
    profile = sample_in(root, "none", user="1234:1234", under=("prlimit", f"--data={512 << 20}"))
    callers = generated_callers(profile)
    assert len(callers) == 3
    assert all(name.startswith("[jit]+0x") for each in callers.values() for name, _, _ in each)
    assert warning in profile.stderr
    assert "generated code: have its runtime write a perf map" in profile.stderr


@pytest.mark.parametrize("program, fix", [
    ("deno", "--v8-flags=--perf-basic-prof"), ("julia", "ENABLE_JITPROFILING=1"),
    ("mono-sgen", "--jitmap")])
def test_a_runtime_without_a_map_is_told_its_own_flag(generator, tmp_path, program, fix):
    profile = record(tmp_path, "--", shutil.copy(generator, tmp_path / program), "none", 70)
    assert f"generated: run it with {fix}" in profile.stderr


def test_map_that_root_wrote_is_used(root):
    (root / "tmp/perf-1.map").write_text(GOOD_MAP)
    os.utime(root / "tmp/perf-1.map", (2 ** 31 - 1,) * 2)
    assert generated_callers(sample_in(root, "none", user="1234:1234"))["phase_one"] == {
        ("planted", "", 0)}


@pytest.fixture(scope="module")
def unknown_node(tmp_path_factory):
    return node_of_unknown_build(tmp_path_factory.mktemp("node"))


def sample_node(node, folder, *flags, script="hot.js"):
    profile = record(folder, "--", *node, "--no-turbo-inlining", "--no-maglev", *flags,
                     chain.FOLDER / script, cwd=folder)
    Path(f"/tmp/perf-{profile.samples[0].labels['pid']}.map").unlink(missing_ok=True)
    return profile


def in_inner_loop(sample):
    return "innerLoop" in "".join(sample.user_names[:1])


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(flag, unknown_node, tmp_path):
    profile = sample_node(unknown_node, tmp_path, flag, "--interpreted-frames-native-stack")
    assert profile.share(in_inner_loop) > 0.4, profile.describe()
    profile.assert_stacks(lambda sample: "outerLoop" in sample.user_names[1]
                          and "node::Start" in sample.names, in_inner_loop, whole=0.95)
    if flag == "--perf-prof":
        lines = (chain.FOLDER / "hot.js").read_text().splitlines()
        hot = next(number for number, line in enumerate(lines, 1) if "the hot line" in line)
        profile.assert_share(0.9, lambda sample: sample.user_frames[0].file.endswith("hot.js")
                             and sample.user_frames[0].line in (hot - 1, hot), in_inner_loop)


def test_a_function_with_lines_of_two_files_is_shown_as_one(unknown_node, tmp_path):
    profile = sample_node(unknown_node, tmp_path, "--perf-prof", "--turbo-inlining",
                          script="inlining.cjs")
    frames = [frame for sample in profile.samples for frame in sample.frames
              if "mixedLoop" in frame.name]
    assert {Path(frame.file).name for frame in frames} >= {"inlining.cjs", "borrowed.js"}
    shown = {name for stack in folded(profile.path) for name in stack.split(";")}
    assert {name for name in shown if "mixedLoop" in name} == {
        f"{frame.name}_[j]" for frame in frames}


@pytest.mark.parametrize("tier", ["--no-sparkplug", "--sparkplug"])
def test_code_without_a_frame_does_not_hide_its_caller(unknown_node, tier, tmp_path):
    """V8 runs many instructions before it has a frame and after, and builtins that have none."""
    def is_called_by_loop(sample):
        return (re.search("innerCall|Builtins_(BitwiseXor|Inc)", "".join(sample.user_names[:1]))
                and (not sample.whole or any("calls.js" in name for name in sample.names)))

    profile = sample_node(unknown_node, tmp_path, "--perf-basic-prof", "--no-opt", tier,
                          "--interpreted-frames-native-stack", script="calls.js")
    profile.assert_stacks(lambda sample: "outerLoop" in sample.user_names[1], is_called_by_loop,
                          whole=0.8, samples=30)
    if tier == "--sparkplug":
        # This builtin builds the frame of the function that called it.
        callers = [sample.names[1] for sample in profile.samples for _ in range(sample.count)
                   if "OutOfLinePrologue" in sample.names[0]]
        # Of every 20,001 frames that it builds, one is truly outerLoop's.
        assert len(callers) >= 10 and sum("outerLoop" in name for name in callers) <= 1


def test_node_without_a_map_is_told_which_flag(unknown_node, tmp_path):
    stderr = sample_node(unknown_node, tmp_path).stderr
    assert stderr.count("its V8 compresses pointers") == 1
    assert "code that Node generated: run it with --perf-basic-prof" in stderr
