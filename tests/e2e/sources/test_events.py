"""-e, on programs that say how many events they caused. tests/vm has the hardware's."""
import math
import signal
from pathlib import Path

import pytest

from support.descriptors import bpf_ids
from support.events import assert_counts, breakpoints_in, total, totals_of_all
from support.go import STRIPPED, SYSTEM, build_go
from support.recording import (NEW_PID_NAMESPACE, pid_namespace, record, record_waiting, recording,
                               waiting)
from support.reports import report
from support.stacks import has, starts_with
from support.tools import BPFPROF, compile_workload, run
from support.waiting import wait_until

WRITES = "syscalls:sys_enter_write"
# Enough samples for chance to move a split by no more than half a point.
DENSE = 16000
NOP_CALLER = """__attribute__((noinline, patchable_function_entry(5))) void patchable(void) {
    __asm__ volatile("");
}
int main(void) {
    for (int i = 0; i < 100000; i++)
        patchable();
}"""


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    return compile_workload("events.c", tmp_path_factory.mktemp("events") / "events")


@pytest.fixture(scope="module")
def go_calls(tmp_path_factory):
    program = tmp_path_factory.mktemp("go_calls") / "calls"
    build_go(SYSTEM, "calls", program, STRIPPED)
    return program


@pytest.mark.parametrize("event, scene, cause, rounds", [
    ("page-faults", "page_faults", "page_fault", 25000),
    ("major-faults", "major_faults", "major_fault", 50),
    ("context-switches", "switches", "context_switch", 300),
    ("cpu-migrations", "migrations", "migration", 50),
    (WRITES, "writes", "one_write", 100000),
    ("sched:sched_switch", "switches", "context_switch", 300),
    ("probed", "calls", "probed", 25000),
    ("libc:write", "writes", "one_write", 25000),
])
def test_totals_splits_and_stacks(events, tmp_path, event, scene, cause, rounds):
    profile = record(tmp_path, "-e", event, "--", events, scene, rounds, rate=DENSE)
    assert profile.sample_types == [("samples", "count"), (event, "count")]
    assert_counts(profile, profile.stdout, event, cause)
    profile.assert_stacks(starts_with("main", "play", "most", cause),
                          among=lambda sample: sample.calls("most", cause))
    assert f"In all: {total(profile, event)} {event}." in profile.stderr


def test_the_default_rate_bounds_the_samples_and_keeps_the_total(events, tmp_path):
    profile = record(tmp_path, "-e", WRITES, "--", events, "writes", 1000000, rate=None)
    assert total(profile, WRITES) == pytest.approx(4000000, rel=0.05)
    # On each CPU, each second has the rate, times the logarithm of how much it outgrew the last.
    most = 990 * math.log(4000000) * 2 * (profile.stats["duration_seconds"] + 1)
    assert profile.stats["samples"] < min(most, 100000)


def test_totals_hold_while_the_kernel_divides_a_storm_and_after_it(events, tmp_path):
    # At this rate, some ten thousand faults a second are a storm.
    script = f"{events} page_faults 100000; sleep 0.6; {events} all 3000"
    profile = record(tmp_path, "-e", "faults", "--", "sh", "-c", script, rate=200)
    assert total(profile, "faults", has("page_fault")) == pytest.approx(412000, rel=0.05)
    # A block that was cut for the storm may reach into what follows it.
    assert total(profile, "faults", has("all")) == pytest.approx(12000, abs=10000)


def test_a_fixed_period_does_not_fall_in_with_the_program(events, tmp_path):
    profile = record(tmp_path, "-e", WRITES, "-c", 8, "--", events, "writes", 20000, rate=None)
    assert profile.period == 8 and all(sample.weight == 8 * sample.count
                                       for sample in profile.samples)
    assert profile.count() == pytest.approx(10000, rel=0.01)
    assert_counts(profile, profile.stdout, WRITES, "one_write")


def test_each_event_is_a_sample_type(events, tmp_path):
    names = ["page-faults", WRITES, "probed", "libc:write", "__write"]
    with waiting(events, "all", 100, "wait") as target:
        profile = record_waiting(tmp_path, target, "-e", ",".join(names[:3]), "-e", names[3],
                                 "-e", names[4], "-c", 1, "-p", target.pid, rate=None)
    assert [name for name, _ in profile.sample_types] == ["samples", *names]
    assert totals_of_all(profile, names) == [300] * len(names)
    assert run(BPFPROF, "report", profile.path).stdout.startswith("page-faults profile of events")


def test_a_probe_sees_threads_that_start_later(events, tmp_path):
    with waiting(events, "threaded_calls", 50, "wait") as target:
        profile = record_waiting(tmp_path, target, "-e", "probed", "-p", target.pid)
    assert total(profile, "probed") == profile.stats["probes"]["hits"] == 200


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_probes_on_nops_are_not_said_to_cost_more_than_the_run_took(tmp_path, compiler):
    """gcc leaves room with one-byte nops, and clang with a long one."""
    run(compiler, "-O2", "-xc", "-", "-o", tmp_path / "nops", input=NOP_CALLER)
    stats = record(tmp_path, "-e", "patchable", "--", tmp_path / "nops", rate=None).stats
    assert stats["probes"]["hits"] == 100000
    assert 0 < stats["probes"]["seconds"] < 2 * stats["duration_seconds"]


def test_a_function_of_a_program_under_a_wrapper(events, tmp_path):
    profile = record(tmp_path, "-e", "probed", "-c", 1, "--", "env", "A=1", "nice", events,
                     "calls", 50, rate=None)
    assert total(profile, "probed") == 200
    assert profile.stats["probes"]["placed_late"] == 0


def test_a_child_that_ends_before_it_is_probed_is_reported(events, tmp_path):
    # The command stops bpfprof, and its child is gone by the time that it goes on.
    script = ("kill -STOP $PPID; until read -r _ _ state _ </proc/$PPID/stat && [ $state = T ];"
              f"do :; done; {events} calls 50; kill -CONT $PPID")
    profile = record(tmp_path, "-e", f"{events}:probed", "--", "sh", "-c", script, rate=None)
    assert total(profile, f"{events}:probed") == 0
    assert "first calls may be missing" in profile.stderr


def test_the_summary_and_the_report_say_who_calls_a_function(events, tmp_path):
    profile = record(tmp_path, "-e", "probed", "-c", 1, "--", events, "calls", 50, rate=None)
    for text in profile.stderr, report(profile.path).stdout:
        rows = text.partition("Callers of probed\n")[2].partition("\n\n")[0].splitlines()
        assert [row.split()[:3] for row in rows] == [["150", "75.0%", "most"],
                                                     ["50", "25.0%", "least"]]


def test_a_function_of_a_stripped_go_program(go_calls, tmp_path):
    profile = record(tmp_path, "-e", "main.probed", "-c", 1, "--", go_calls, rate=None)
    assert total(profile, "main.probed") == int(profile.stdout) == 10000


@pytest.mark.parametrize("by_path", [False, True])
def test_a_function_of_a_library_that_is_opened_later(tmp_path, by_path):
    library = compile_workload("plugin.cc", tmp_path / "plugin.so", "-DLIBRARY", "-shared", "-fPIC")
    event = f"{library if by_path else library.name}:plugin::step"
    with (waiting(compile_workload("plugin.cc", tmp_path / "host"), library) as target,
          recording(tmp_path, "-e", event, "-c", 1, "-p", target.pid, rate=None) as recorder):
        target.go()
        target.next_line()
        wait_until(lambda: breakpoints_in(target.pid, library.name))
        target.go()
        profile = recorder.finish()
    assert total(profile, event, has("plugin::step")) == 1000
    assert ("first calls may be missing" in profile.stderr) == (not by_path)


@pytest.mark.parametrize("chosen", [("--comm", "events"), ("--match", "calls 50")])
def test_a_filter_probes_the_processes_that_come_to_match_it(events, tmp_path, chosen):
    bystander = tmp_path / "bystander"
    bystander.symlink_to(events)
    with (pid_namespace() as inside,
          recording(tmp_path, "-e", "probed", *chosen, under=inside) as recorder,
          waiting(*inside, bystander, "calls", 1, "wait") as other,
          waiting(*inside, events, "calls", 50, "wait") as target):
        pids = [int(Path(f"/proc/{each.pid}/task/{each.pid}/children").read_text())
                for each in (target, other)]
        wait_until(lambda: breakpoints_in(pids[0], "/events"))
        assert breakpoints_in(pids[1], "/events") == 0
        target.go()
        target.next_line()
        assert total(recorder.finish(signal.SIGINT), "probed") == 200


def test_totals_survive_another_load_of_the_programs(events, go_calls, tmp_path):
    names = ["page-faults", WRITES, "probed"]
    with (waiting(events, "all", 1 << 40, "wait") as target,
          waiting("sh", "-c", f"echo; read line; exec {go_calls}") as other,
          recording(tmp_path, "-e", ",".join(names), "-c", 32, "-p", f"{target.pid},{other.pid}",
                    rate=None) as recorder):
        first_load = bpf_ids(recorder.pid, "prog")
        target.go()
        other.go()
        wait_until(lambda: not first_load & bpf_ids(recorder.pid, "prog"))
        target.process.send_signal(signal.SIGUSR1)
        count = sum(map(int, target.next_line().split()))
        profile = recorder.finish(signal.SIGINT)
    # A block on each CPU is unfinished, and the other process's page faults share a few blocks.
    for name in names:
        assert total(profile, name, has("all")) == pytest.approx(count, abs=500), name


@pytest.mark.parametrize("arguments, status, words", [
    ("-e page-fault", 1, "there is no event 'page-fault'"),
    ("-e sched:no_such", 1, "has no tracepoint sched:no_such"),
    ("-e no_such_function", 1, "no function of the targets"),
    ("-e libc:no_such_function", 1, "libc has no function no_such_function"),
    ("-e strlen", 1, "IFUNC"),
    ("-e cycles:ppp", 1, "modifiers"),
    ("-e a,b,c,d,e,f,g,h,i", 1, "at most 8"),
    ("-e write --kernel-only", 1, "no kernel frames"),
    ("-e ,", 2, "expected an event"),
    ("-e faults --mode wall", 2, "only one of --mode and -e"),
    ("--mode wall -e faults", 2, "only one of --mode and -e"),
    ("-e faults -c 5 -F 9", 2, "only one of -c and -F"),
    ("-c 5", 2, "-c is only for"),
])
def test_refusals(tmp_path, arguments, status, words):
    refusal = run(BPFPROF, *arguments.split(), "--", "touch", "ran", status=status, cwd=tmp_path)
    assert words in refusal.stderr and refusal.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_a_function_is_not_for_the_whole_machine(tmp_path):
    refusal = run(*NEW_PID_NAMESPACE, BPFPROF, "-e", "write", "-a", status=1, cwd=tmp_path).stderr
    assert "not for the whole machine" in refusal


def test_check_lists_what_record_accepts(tmp_path):
    listed = run(BPFPROF, "check", "--events").stdout.split()
    assert {"page-faults", "cpu-migrations", WRITES, "sched:sched_switch"} <= set(listed)
    printed = run(BPFPROF, "check").stdout
    assert "-e page-faults, " in printed and "tracepoints" in printed
    done = run(BPFPROF, "-e", "cycles", "--", "true", status=None, cwd=tmp_path)
    assert (done.returncode == 0) == ("cycles" in listed) == ("-e cycles" in printed)
    assert done.returncode == 0 or "cannot sample cycles: this machine" in done.stderr
