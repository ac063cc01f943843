"""Go's heap, goroutines, leaks, waits and collector, beside what the program says of itself.

BPFPROF_TEST_GO names other releases in the cache to test, as in "1.22.12 1.27.0".
"""
import json
import os
import re
import signal
from types import SimpleNamespace

import pytest

from support import go_outside
from support.go import NEWEST, STRIPPED, SYSTEM, build_go
from support.go_outside import is_leak, scene
from support.go_scenes import has
from support.recording import pid_namespace, record, recording, waiting
from support.tools import BPFPROF, go_pprof, run
from support.waiting import wait_until

pytestmark = pytest.mark.xdist_group("test_go")

VERSIONS = os.environ.get("BPFPROF_TEST_GO", "").split() or [SYSTEM, NEWEST]
ROUNDS, BYTES_IN_ROUND = 3500, 1024000
FEW_COLLECTIONS = {**os.environ, "GOGC": "1000"}
PROBE_NOTE = "a probe is placed"


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go-outside")

    def built(version, source, *flags, cgo=False):
        program = folder / re.sub(r"\W", "", "".join((version, *flags))) / source
        if not program.exists():
            build_go(version, source, program, STRIPPED, *flags, cgo=cgo)
        return program
    return built


@pytest.fixture(scope="module", params=VERSIONS)
def version(request):
    return request.param


@pytest.fixture
def observed(build, version):
    return build(version, "observed")


@pytest.fixture
def newest(build):
    return build(VERSIONS[-1], "observed")


def assert_is_base_of(own, ours):
    assert "Showing nodes" in go_pprof("-symbolize=none", "-top", "-base", ours.path, own.path)


def test_heap_records_are_gos_own(observed, tmp_path):
    with scene(observed, tmp_path, "heap") as target:
        ours, own = target.read("heap"), target.own("heap")
    go_outside.check_heap(ours, own)
    assert_is_base_of(own, ours)
    assert "Type: inuse_space" in go_pprof("-top", ours.path)


def test_a_heap_over_time_is_its_change(newest, tmp_path):
    with scene(newest, tmp_path, "heap") as target, recording(
            tmp_path, "--mode", "heap", "-p", target.pid, "-d", "10m", rate=None) as recorder:
        target.tell("go")
        change = recorder.finish(signal.SIGINT)
    assert change.weight(has("main.keepLater")) == pytest.approx(64 << 20, rel=0.02)
    assert not change.count(has("main.deep"))


def test_goroutines_are_gos_own(observed, tmp_path):
    with scene(observed, tmp_path, "goroutines") as target:
        ours, own = target.read("goroutine"), target.own("goroutine")
        target.tell("go")
        busy = target.read("goroutine")
    go_outside.check_goroutines(ours, own)
    assert_is_base_of(own, ours)
    assert not ours.count(is_leak)
    assert busy.count(lambda sample: sample.calls("main.spinner", "main.spin")) == 1


def test_a_position_independent_program_that_links_c(build, tmp_path):
    program = build(SYSTEM, "observed", "-buildmode=pie", f"{STRIPPED} -linkmode=external",
                    cgo=True)
    with scene(program, tmp_path, "heap") as target:
        go_outside.check_heap(target.read("heap"), target.own("heap"))
    with scene(program, tmp_path, "leaks", 100) as target:
        go_outside.check_leaks(target.read("goroutine"), 1000)


def test_leaks_are_found_and_open_the_report(observed, tmp_path):
    with scene(observed, tmp_path, "leaks", 100) as target:
        profile = target.read("goroutine")
    go_outside.check_leaks(profile, 1000)
    opening = run(BPFPROF, "report", profile.path).stdout.partition("Own")[0]
    assert f"nothing can wake any more: {profile.count(is_leak)}" in opening
    assert re.search(r"chan send in main.leakSender.func1 +leaks.go:\d+\n"
                     r" +started by main.leakSender +leaks.go:\d+", opening)


def test_a_busy_healthy_server_has_no_leaks(observed, tmp_path):
    path = tmp_path / "goroutines.pb.gz"
    with scene(observed, tmp_path, "healthy") as target:
        for _ in range(int(os.environ.get("BPFPROF_TEST_SNAPSHOTS", 10))):
            said = run(BPFPROF, "-q", "--mode", "goroutine", "-p", target.pid, "-o", path).stderr
            profile = go_outside.Profile(path)
            assert profile.count() > 250 and not profile.describe(is_leak) and not said


def test_time_blocked_is_gos_own(observed, tmp_path):
    with scene(observed, tmp_path, "block", 15) as target:
        with recording(tmp_path, "--mode", "block", "-p", target.pid, rate=499) as recorder:
            target.tell("go")
            ours = recorder.finish(signal.SIGINT)
        own = target.own("block")
    assert_is_base_of(own, ours)
    for function in "main.waitForLock", "main.waitForChannel", "main.waitInSelect":
        assert ours.weight(has(function)) == pytest.approx(own.weight(has(function)), rel=0.1)
        assert ours.count(has(function)) == own.count(has(function)) == 15
    kinds = {(sample.names[-1], sample.labels["wait"]) for sample in ours.samples}
    assert kinds >= {("main.waitForLock", "lock"), ("main.waitForChannel", "channel"),
                     ("main.waitInSelect", "select"), ("main.waitForNetwork", "network"),
                     ("runtime.main", "sleep")}


def record_allocations(program, folder):
    with waiting(program, ROUNDS, env=FEW_COLLECTIONS) as target, recording(
            folder, "--mode", "alloc", "-p", target.pid, rate=None) as recorder:
        target.go()
        target.next_line()
        return recorder.finish(signal.SIGINT)


def test_allocations_come_from_the_heap_profile(build, version, tmp_path):
    profile = record_allocations(build(version, "unprepared", "-tags=sampled"), tmp_path)
    go_outside.check_allocation_shares(profile, ROUNDS * BYTES_IN_ROUND)
    assert PROBE_NOTE not in profile.stderr
    assert "Type: alloc_space" in go_pprof("-top", profile.path)


def test_without_heap_sampling_a_probe_is_placed(build, version, tmp_path):
    program = build(version, "unprepared")
    with waiting(program, 1) as target:
        refusal = run(BPFPROF, "--mode", "heap", "-p", target.pid, status=1, cwd=tmp_path).stderr
    assert "linker turned heap sampling off" in refusal and "--mode alloc" in refusal
    profile = record_allocations(program, tmp_path)
    go_outside.check_allocation_shares(profile, ROUNDS * BYTES_IN_ROUND)
    assert PROBE_NOTE in profile.stderr


def test_a_command_and_its_children(build, tmp_path):
    sampled, unsampled = (build(VERSIONS[-1], "unprepared", *flags)
                          for flags in (["-tags=sampled"], []))
    for program in sampled, unsampled:
        for command in [program, 1000], ["sh", "-c", f"{program} 1000; :"]:
            profile = record(tmp_path, "--mode", "alloc", "--", *command, rate=None, samples=1,
                             among=has("main.small"), env=FEW_COLLECTIONS)
            assert (PROBE_NOTE in profile.stderr) == (program == unsampled), command


def test_several_targets_and_the_whole_machine(newest, tmp_path):
    with pid_namespace() as inside, waiting(*inside, newest, "leaks", 1), \
            waiting(*inside, newest, "leaks", 2):
        profile = record(tmp_path, "--mode", "goroutine", "-a", under=inside, rate=None)
        pids = sorted({sample.labels["pid"] for sample in profile.samples})
        named = record(tmp_path, "--mode", "goroutine", "-p", f"1,{pids[0]},{pids[1]}",
                       under=inside, rate=None)
        allocations = record(tmp_path, "--mode", "alloc", "-a", "-d", "100ms", under=inside,
                             rate=None)
    assert len(pids) == 2 and profile.count(has("main.leakSender.func1")) == 3
    assert named.count() == profile.count() and "process 1 (sh) is not a Go" in named.stderr
    assert "the whole machine gets no probes" in allocations.stderr


@pytest.mark.parametrize("mode, instead", [("heap", "alloc"), ("goroutine", "wall"),
                                           ("block", "off-cpu")])
def test_a_target_that_is_not_go_is_told_what_applies(tmp_path, mode, instead):
    with waiting("sh", "-c", "echo; read line") as target:
        refusal = run(BPFPROF, "--mode", mode, "-p", target.pid, status=1, cwd=tmp_path).stderr
    assert "is not a Go program" in refusal and f"'--mode {instead}'" in refusal


def test_a_release_that_is_too_old_is_named(build, tmp_path):
    with waiting(build("1.16.10", "unprepared"), 1) as target:
        refusal = run(BPFPROF, "--mode", "goroutine", "-p", target.pid, status=1, cwd=tmp_path)
    assert "Go 1.16" in refusal.stderr and "Go 1.19 or later" in refusal.stderr


@pytest.fixture(scope="module")
def collected(build, version, tmp_path_factory):
    """Forty collections, with the number and the pauses in milliseconds that Go logged of each."""
    folder = tmp_path_factory.mktemp("collector")
    with open(folder / "log", "w") as log, scene(
            build(version, "observed"), folder, "collector", 40, stderr=log,
            env={**os.environ, "GODEBUG": "gctrace=1"}) as target, recording(
                folder, "--timestamps", "-p", target.pid) as recorder:
        wait_until(lambda: "bpfprof-observe" in run("ps", "-Lo", "comm", recorder.pid).stdout)
        target.tell("go")
        profile = recorder.finish(signal.SIGINT)
    logged = re.findall(r"gc (\d+) @.*: ([\d.]+)\+[\d.]+\+([\d.]+) ms clock.*->(\d+) MB",
                        (folder / "log").read_text())
    return SimpleNamespace(profile=profile, cycles={
        int(number): SimpleNamespace(pause=float(first) + float(last), live=int(live))
        for number, first, last, live in logged})


def test_collections_in_the_trace_are_those_of_gctrace(collected, tmp_path):
    run(BPFPROF, "report", collected.profile.path, "--timestamps", "-o", tmp_path / "again.pb.gz")
    run(BPFPROF, "report", tmp_path / "again.pb.gz", "-o", tmp_path / "go.trace.json")
    events = json.loads((tmp_path / "go.trace.json").read_text())["traceEvents"]
    pauses = {}
    for event in (event for event in events if event.get("cat") == "collector"):
        if event["name"].startswith("GC "):
            number = int(event["name"][3:])
        else:
            pauses[number] = pauses.get(number, 0) + event["dur"] / 1000
    # The log cuts each of two pauses to two digits or a microsecond, and keeps whole megabytes.
    assert len(pauses) >= 40 and pauses == {
        number: pytest.approx(cycle.pause, abs=0.1 * cycle.pause + 0.003)
        for number, cycle in collected.cycles.items()}
    heap, goroutines = ([event["args"] for event in events if event["name"] == name]
                        for name in ("Go heap", "Goroutines"))
    assert {point["live"] >> 20 for point in heap} - {0} <= {
        cycle.live for cycle in collected.cycles.values()}
    assert max(point["live"] for point in heap) > 5 << 20
    assert all(point["goal"] >= point["live"] for point in heap if point["goal"])
    assert max(point["count"] for point in goroutines) == 26


def test_the_report_has_the_collectors_cost(collected):
    report = " ".join(run(BPFPROF, "report", collected.profile.path).stdout.split())
    assert f"{len(collected.cycles)} collections stopped the world" in report
    background = re.search(r"([\d.]+)% in the background, .* in assists, .* in pauses", report)
    assert float(background[1]) == pytest.approx(100 * collected.profile.share(
        lambda sample: {"runtime.gcBgMarkWorker", "runtime.bgsweep", "runtime.bgscavenge"} &
        set(sample.names) and "runtime.gcMarkDone" not in sample.names), abs=0.1)
    assert "go-collector" not in report


def test_a_processs_first_samples_have_labels(observed, tmp_path):
    with scene(observed, tmp_path, "labelled") as target:
        profile = record(tmp_path, "-p", target.pid, "-d", "100ms", rate=3989, samples=20,
                         among=has("main.spin"))
    assert profile.stats["finished_in_user_space"]
    profile.assert_share(1, lambda sample: sample.labels.get("tenant") == "blue", has("main.spin"))
