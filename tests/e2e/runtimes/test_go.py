"""Go programs whose true stacks are known, built by several releases and in every way Go ships."""
from pathlib import Path

import pytest

from support import go_scenes
from support.go import NEWEST, SOURCES, STRIPPED, SYSTEM, build_go, go_line, toolchain
from support.go_scenes import MAIN, assert_all, has, leaf_is, path, program_labels, starts
from support.recording import record, waiting
from support.tools import compile_workload, go_pprof, run
from support.waiting import wait_until

# Three formats of the function table, both forms of labels, and three of the stack switches.
VERSIONS = ["1.16.10", SYSTEM, "1.22.12", NEWEST]
RATE = 3989


def names_of(check):
    return check.__name__.removeprefix("check_")


def profile_stripped(folder, version, name, *arguments):
    build_go(version, name, folder / name, *([STRIPPED] if name == "stacks" else []))
    if name == "cgo":
        # The C functions keep their names, and nothing else helps.
        run("strip", "--strip-debug", folder / name)
    profile = record(folder, "--", folder / name, *arguments, rate=RATE, samples=1000)
    profile.program, profile.release = folder / name, toolchain(version).release
    return profile


@pytest.fixture(scope="module", params=VERSIONS)
def stacks(request, tmp_path_factory):
    return profile_stripped(tmp_path_factory.mktemp("go"), request.param, "stacks", 150)


@pytest.fixture(scope="module", params=VERSIONS)
def cgo(request, tmp_path_factory):
    return profile_stripped(tmp_path_factory.mktemp("cgo"), request.param, "cgo", 400)


@pytest.mark.parametrize("check", go_scenes.STACKS_CHECKS, ids=names_of)
def test_stacks_of_a_stripped_binary(stacks, check):
    check(stacks)


@pytest.mark.parametrize("check", go_scenes.CGO_CHECKS, ids=names_of)
def test_stacks_across_cgo(cgo, check):
    check(cgo)


def test_a_storm_of_signals(stacks, tmp_path):
    go_scenes.check_signal_storm(record(tmp_path, "--", stacks.program, 300, "signal", rate=19_997,
                                        samples=4000))


def test_nearly_all_stacks_are_finished_in_the_kernel(cgo):
    assert cgo.stats["finished_in_kernel"] >= 0.9 * cgo.stats["samples"]


def check_inlined_frames(profile, has_first_lines):
    source = "stacks/frames.go"
    expected = [("main.innerInlined", "the hot line", "func innerInlined", True),
                ("main.outerInlined", "calls inner", "func outerInlined", True),
                ("main.inlinedScene", "calls outer", "func inlinedScene", False)]
    expected = [(name, str(SOURCES / source), go_line(source, call),
                 go_line(source, start) if has_first_lines else 0, is_inlined)
                for name, call, start, is_inlined in expected]
    assert_all(profile, leaf_is("main.innerInlined"), lambda sample: expected == [
        (frame.name, frame.file, frame.line, frame.start_line, frame.inlined)
        for frame in sample.user_frames[:3]])


def test_inlined_frames_have_files_and_lines(stacks):
    check_inlined_frames(stacks, has_first_lines=stacks.release >= 20)


def test_a_fault_is_on_its_own_line(stacks):
    stacks.gather(1, has("runtime.sigpanic"))
    lines = {frame.line for sample in stacks.samples if "runtime.sigpanic" in sample.names
             for frame in sample.frames if frame.name == "main.load"}
    assert lines == {go_line("stacks/switches.go", "// faults")}


def test_generic_functions_are_named_as_go_names_them(stacks):
    names = {name for sample in stacks.samples for name in sample.names if "generic[" in name}
    assert names == (set() if stacks.release < 18 else
                     {"main.generic[...]" if stacks.release < 21 else "main.generic[go.shape.int]"})


def test_labels(stacks):
    go_scenes.check_labels(stacks)


def test_labels_beyond_the_limit_are_left_out(stacks):
    def has_sixteen_true_labels(sample):
        labels = program_labels(sample)
        return len(labels) == 16 and all(key[3:] == value[5:] for key, value in labels.items())

    assert_all(stacks, has("main.withTooMany"), has_sixteen_true_labels)


def test_awkward_labels_are_cut_and_leave_ours_alone(stacks):
    expected = {"go_thread": "mine", "go_pid": "none", "long": "v" * 128, "k" * 64: "long",
                "bytes": "a\ufffdb"}
    assert_all(stacks, has("main.withAwkward"), lambda sample: program_labels(sample) == expected
               and sample.labels["thread"] == "stacks" and sample.labels["pid"] > 0)


def test_go_pprof_filters_by_a_label(stacks):
    top = go_pprof("-top", "-tagfocus=tenant=blue", stacks.path)
    assert "main.withOne" in top and "main.withNone" not in top


def strip(program):
    run("strip", program)


def drop_section_headers(program):
    run("llvm-objcopy", "--strip-sections", program)


EXTERNAL = "-ldflags=-linkmode=external"
WAYS = {
    "with symbols": ([], None),
    "strip": ([], strip),
    "no section headers": ([], drop_section_headers),
    "pie": (["-buildmode=pie"], strip),
    "external": ([EXTERNAL], strip),
    "external pie": (["-buildmode=pie", EXTERNAL], strip),
    "external pie by lld": (["-buildmode=pie", f"{EXTERNAL} -extldflags=-fuse-ld=lld"], strip),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("version", [SYSTEM, NEWEST])
def test_every_way_to_ship(tmp_path, version, way):
    flags, finish = WAYS[way]
    program = tmp_path / "stacks"
    build_go(version, "stacks", program, *flags, cgo="external" in way)
    if finish:
        finish(program)
    profile = record(tmp_path, "--", program, 80, "leaf", "inlined", "system", "labels", rate=RATE,
                     samples=500)
    go_scenes.check_leaf(profile)
    go_scenes.check_system_stack(profile)
    go_scenes.check_labels(profile)
    check_inlined_frames(profile, has_first_lines=toolchain(version).release >= 20)


def test_a_build_without_inlining_has_lines(tmp_path):
    build_go(SYSTEM, "stacks", tmp_path / "stacks", "-gcflags=all=-N -l", STRIPPED)
    profile = record(tmp_path, "--", tmp_path / "stacks", 80, "inlined", rate=RATE, samples=100)
    assert "warning" not in profile.stderr
    start, hot, *calls = (go_line("stacks/frames.go", marker) for marker in (
        "func innerInlined", "the hot line", "calls inner", "calls outer"))
    assert_all(profile, leaf_is("main.innerInlined"), lambda sample: [
        frame.line for frame in sample.user_frames[:3]] in ([hot, *calls], [start, *calls]))
    assert not any(frame.inlined for sample in profile.samples for frame in sample.user_frames
                   if frame.name.startswith("main."))


@pytest.mark.parametrize("version", [SYSTEM, NEWEST])
def test_go_as_a_library_in_a_c_program(tmp_path, version):
    library = tmp_path / "libgo.so"
    build_go(version, "cgo", library, "-buildmode=c-shared", "-ldflags=-w")
    host = compile_workload("go/host.c", tmp_path / "host")
    profile = record(tmp_path, "--", host, 300, library, rate=RATE, samples=500)
    go_scenes.check_library(profile)


@pytest.mark.parametrize("version", [SYSTEM, NEWEST])
def test_threads_that_were_asleep_before_the_run(tmp_path, version):
    build_go(version, "asleep", tmp_path / "asleep", STRIPPED, cgo=True)
    with waiting(tmp_path / "asleep") as workload:
        wait_until(lambda: any("pipe" in place.read_text() for place in
                               Path(f"/proc/{workload.pid}/task").glob("*/wchan")))
        profile = record(tmp_path, "--mode", "wall", "-p", workload.pid, "-d", "300ms", rate=99)
    go_scenes.check_sleepers(profile)


def test_waits_in_a_running_program(tmp_path):
    build_go(SYSTEM, "stacks", tmp_path / "stacks", STRIPPED)
    profile = record(tmp_path, "--mode", "wall", "--", tmp_path / "stacks", 150, "collector",
                     "scheduler", "labels", samples=1,
                     among=has("runtime.sysmon", "runtime.usleep"))
    go_scenes.check_roots(profile)
    go_scenes.check_labels(profile)


def test_a_table_that_starts_with_c_functions(tmp_path):
    """Go's own linker puts the race detector's there."""
    build_go(SYSTEM, "oldest", tmp_path / "oldest", "-race", STRIPPED, cgo=True)
    profile = record(tmp_path, "--", tmp_path / "oldest", samples=100)
    assert_all(profile, leaf_is("main.leaf"), starts(*MAIN[:2], "main.middle", "main.leaf"))


def test_a_program_that_also_has_an_interpreter(tmp_path):
    """Both runtimes then have rules of their own for the one file."""
    run("gcc", "-shared", "-xc", "/dev/null", "-o", tmp_path / "libpython3.so")
    flags = f"-Wl,--no-as-needed,-rpath,{tmp_path} -L{tmp_path} -lpython3"
    build_go(SYSTEM, "oldest", tmp_path / "oldest",
             f"-ldflags=-s -w -linkmode=external -extldflags '{flags}'", cgo=True)
    assert "libpython3" in run("readelf", "-d", tmp_path / "oldest").stdout
    profile = record(tmp_path, "--", tmp_path / "oldest", samples=100)
    assert_all(profile, leaf_is("main.leaf"), starts(*MAIN[:2], "main.middle", "main.leaf"))


@pytest.mark.parametrize("version", ["1.8.7", "1.15.11"])
def test_old_releases_have_names_and_lines(tmp_path, version):
    build_go(version, "oldest", tmp_path / "oldest", STRIPPED)
    profile = record(tmp_path, "--", tmp_path / "oldest", samples=100)
    start, loop, end, call = (go_line("oldest/main.go", marker)
                              for marker in ("leaf starts", "the loop", "leaf ends", "calls leaf"))
    profile.assert_share(0.9, lambda sample: (
        leaf_is("main.leaf")(sample) and sample.user_frames[0].line in (loop, loop + 1)))
    assert_all(profile, leaf_is("main.leaf"), lambda sample: (
        path(sample) == (*MAIN[:2], "main.middle", "main.leaf")
        and start <= sample.user_frames[0].line <= end and sample.user_frames[1].line == call))
