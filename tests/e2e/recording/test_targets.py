"""Choosing what to sample, and the labels that tell samples apart."""
import contextlib
import os
import signal

import pytest
from support.recording import pid_namespace, record, record_waiting, recording, waiting
from support.stacks import assert_works_in, has, starts_with
from support.targets import CONTAINER, record_namespace, values
from support.tools import run
from support.waiting import wait_until


def test_whole_machine_in_a_namespace_is_that_namespace(tmp_path, lives, programs):
    first, second = programs
    script = f"{first} 400 & echo $!; unshare --pid --fork {second} 400; wait"
    with waiting(lives, "waiting", 60_000) as outsider:
        outsider.go()
        profile = record_namespace(tmp_path, script, "-a")
    assert "lives" not in values(profile, "process")
    assert max(values(profile, "pid")) < 50
    for name in "first", "second":
        profile.assert_stacks(starts_with("main", "enter", f"in_{name}"), has(f"in_{name}"))
        profile.assert_share(0.95, has(f"in_{name}"),
                             among=lambda sample: sample.labels["process"] == name)
    profile.assert_share(1, lambda sample: str(sample.labels["pid"]) in profile.stdout.split(),
                         among=has("in_first"))


def test_by_name(tmp_path, programs):
    first, second = programs
    profile = record_namespace(tmp_path, f"{first} 100; {second} 100", "--comm", "second")
    assert values(profile, "process") == {"second"}


def test_by_cpu(tmp_path, programs):
    first, second = programs
    one, other = sorted(os.sched_getaffinity(0))[:2]
    script = f"taskset -c {one} {first} 100; taskset -c {other} {second} 100"
    profile = record_namespace(tmp_path, script, "-C", other)
    assert not profile.count(has("in_first"))


@pytest.mark.parametrize("spelling", ["as in /proc", "as a directory"])
def test_by_cgroup_with_descendants(tmp_path, programs, cgroup, spelling):
    first, second = programs
    inner = f"chosen/docker-{CONTAINER}.scope"
    script = (f"echo 0 > {cgroup}/other/cgroup.procs; {first} 100;"
              f"echo 0 > {cgroup}/{inner}/cgroup.procs; {second} 100")
    chosen = f"/{cgroup.name}/chosen" if spelling == "as in /proc" else cgroup / "chosen"
    profile = record_namespace(tmp_path, script, "-G", chosen)
    assert not profile.count(has("in_first"))
    assert values(profile, "cgroup") == {f"/{cgroup.name}/{inner}"}
    assert values(profile, "container") == {CONTAINER}


def test_by_thread(tmp_path, lives):
    with waiting(lives, "two_threads", 200) as workload:
        tid = int(workload.line.split()[0])
        profile = record_waiting(tmp_path, workload, "-t", tid)
    assert values(profile, "tid") == {tid} and values(profile, "pid") == {workload.pid}
    assert values(profile, "thread") == {"second"} and values(profile, "process") == {"lives"}
    profile.assert_share(0.95, has("second_work"))
    profile.assert_stacks(lambda sample: sample.calls("start_thread", "second_thread",
                                                      "second_work"), has("second_work"))


@pytest.mark.parametrize("nesting", [(), ("unshare", "--pid", "--fork")], ids=["same", "inner"])
def test_threads_have_the_numbers_of_the_profilers_namespace(tmp_path, lives, nesting):
    with (pid_namespace() as inside,
          waiting(*inside, *nesting, lives, "two_threads", 200) as workload):
        path = wait_until(lambda: run(*inside, "sh", "-c", "grep -lx second /proc/*/task/*/comm",
                                      status=None).stdout)
        pid, tid = map(int, path.split("/")[2:5:2])
        with recording(tmp_path, "-t", tid, under=inside) as recorder:
            workload.go()
            profile = recorder.finish()
    assert values(profile, "tid") == {tid} and values(profile, "pid") == {pid}
    assert values(profile, "thread") == {"second"} and values(profile, "process") == {"lives"}


def test_several_processes_and_no_others(tmp_path, lives):
    with contextlib.ExitStack() as stack:
        workloads = [stack.enter_context(waiting(lives, "forking" if number else "waiting", 200))
                     for number in range(3)]
        chosen = [workloads[0].pid, workloads[1].pid]
        with recording(tmp_path, "-p", ",".join(map(str, chosen))) as recorder:
            for workload in workloads:
                workload.go()
            profile = recorder.finish()
    assert workloads[0].pid in values(profile, "pid") <= set(chosen)


def test_children_that_exist_already(tmp_path, lives):
    with waiting("sh", "-c", f"sh -c '{lives} waiting 200; true'; true") as shell:
        profile = record_waiting(tmp_path, shell, "--children", "-p", shell.pid)
    assert_works_in(profile, "main", "waiting", "first_work", share=0.9)


def test_reused_pid_of_a_target_is_not_a_target(tmp_path, lives, programs):
    """PID 1000 is a shell that waits, then `second`. PID 1 keeps the run going."""
    gate = tmp_path / "gate"
    gate.write_text(f"#!/bin/sh\nrm $0; echo; read line; exec {programs[0]} $1\n")
    gate.chmod(0o755)
    with (pid_namespace() as inside,
          waiting(*inside, lives, "reusing", 50, gate, programs[1]) as workload,
          recording(tmp_path, "-p", "1,1000", under=inside) as recorder):
        workload.go()
        workload.process.wait()
        profile = recorder.finish(signal.SIGINT)
    assert profile.count(has("in_first")) > 20 and not profile.count(has("in_second"))


def test_group_by_and_folded_output(tmp_path, programs):
    first, second = programs
    folded = tmp_path / "cpu.folded"
    record(tmp_path, "-o", folded, "--", "sh", "-c", f"{first} 50; {second} 50")
    assert any(line.startswith("second;_start;") for line in folded.read_text().splitlines())
    profile = record(tmp_path, "--group-by", "process,thread,cgroup", "--", first, 50, samples=20)
    profile.assert_share(1, lambda sample: sample.names[-4:] == [
        "_start", sample.labels["cgroup"], "first", "first"], among=has("in_first"))
