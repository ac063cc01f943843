"""Many stacks, many processes, small tables, and a profiler that is stopped or killed."""
import os
import re
import signal

import pytest
from support.descriptors import bpf_ids
from support.recording import record, recording, waiting
from support.stacks import has, incomplete, is_whole, leads_to_a_root, own_functions, starts_with
from support.tools import BPFPROF, WORKLOADS, compile_workload, run
from support.waiting import wait_for_state, wait_until


def spells_a_checked_number(bits):
    number = int(bits[:24][::-1], 2)
    return len(bits) < 32 or int(bits[24:][::-1], 2) == number % 251


def test_200000_distinct_stacks(tmp_path):
    program = compile_workload("paths.c", tmp_path / "paths")
    # All must be in one profile, so a run that falls short is followed by a longer one.
    for milliseconds in 6500, 13000, 26000:
        done = run(BPFPROF, "-F", 20000, "-o", "-", "--format", "folded", "--user-only",
                   "--symbols", "names", "--", program, milliseconds, timeout=900)
        paths = {path.replace("zero", "0").replace("one", "1").replace(";", "")
                 for path in re.findall(r";wander;([zeron;]+) ", done.stdout)}
        assert all(map(spells_a_checked_number, paths))
        if len(paths) >= 200_000:
            break
    samples = sum(int(line.rpartition(" ")[2]) for line in done.stdout.splitlines())
    assert len(paths) >= 200_000
    assert f"{samples} samples in" in done.stderr and " 0 lost; 100.0% whole" in done.stderr


def test_10000_processes_of_2000_programs(tmp_path, lives):
    original = compile_workload("bare.c", tmp_path / "bare", "-nostdlib", "-static", "-g0",
                                "-DROUNDS=1000000").read_bytes()
    names = [f"work_{number:05}" for number in range(2000)]
    for name in names:
        (tmp_path / name).write_bytes(original.replace(b"work_00000", name.encode()))
        (tmp_path / name).chmod(0o755)
    profile = record(tmp_path, "--", lives, "spawning", 0, *names, rate=2999, cwd=tmp_path,
                     env={**os.environ, "COUNT": "10000"}, under=("prlimit", "--nofile=400"))

    def is_work(sample):
        return any(name.startswith("work_") for name in sample.user_names)

    profile.assert_share(0.99, is_whole)
    profile.assert_share(1, lambda sample: sample.user_names == [sample.labels["process"],
                                                                 "_start"], among=is_work)
    assert len({sample.labels["process"] for sample in filter(is_work, profile.samples)}) > 1800
    assert profile.stats["lost"] == 0
    assert profile.stats["tables"]["files_evicted"] > 1000
    assert profile.stats["tables"]["processes_evicted"] > 1000
    assert profile.stats["cost"]["peak_resident_bytes"] < 96 << 20


def test_eviction_from_small_tables_gives_no_wrong_frames(tmp_path, shapes, lives, libraries):
    script = (f"g++ -std=c++17 -fsyntax-only {WORKLOADS / 'templates.cc'} &"
              f"{shapes} deep 700 & {shapes} callback 700 &"
              f"{lives} swapping 700 {libraries[0]} {libraries[1]}; wait")
    profile = record(tmp_path, "--small-tables", "--", "sh", "-c", script, rate=499)
    assert min(profile.stats["tables"].values()) > 0 and profile.stats["tables"][
        "chunks_evicted"] > 100
    profile.assert_stacks(leads_to_a_root)
    for leaf, truth in (("leaf", ["main", "deep", *["descend"] * 1000, "leaf"]),
                        ("compare", ["main", "callback", "compare"]),
                        ("in_first", ["main", "swapping", "with_first"])):
        profile.assert_stacks(starts_with(*truth), has(leaf), whole=0.9)


def test_mapping_events_lost_while_the_profiler_is_stopped(tmp_path, lives, libraries):
    with (waiting(lives, "flooding", 900, *libraries) as workload,
          recording(tmp_path, "-p", workload.pid) as recorder):
        os.kill(recorder.pid, signal.SIGSTOP)
        wait_for_state(recorder.pid, "T")
        workload.go()
        workload.next_line()
        os.kill(recorder.pid, signal.SIGCONT)
        wait_for_state(recorder.pid, "S")
        workload.go()
        profile = recorder.finish()
    assert profile.stats["mapping_events"]["gaps"] > 0 and profile.stats["mapping_events"]["lost"]
    assert "Mapping events were lost" in profile.stderr and profile.comments
    assert profile.count(incomplete("mappings unknown")) > 200

    def is_afterwards(sample):
        return sample.labels["thread"] == "afterwards"

    profile.assert_share(0.95, has("in_second"), is_afterwards)
    profile.assert_stacks(starts_with("main", "flooding", "enter", "in_second"),
                          lambda sample: is_afterwards(sample) and "enter" in sample.names)
    for sample in profile.samples:
        assert {"with_first", "in_second"} - {*own_functions(sample)}
        assert {"with_second", "in_first"} - {*own_functions(sample)}


def test_samples_lost_while_the_profiler_is_stopped_are_counted(tmp_path, lives, pauses):
    with (waiting(lives, "waiting", 2500) as workload,
          recording(tmp_path, "--small-tables", "-p", workload.pid, rate=4999) as recorder):
        os.kill(recorder.pid, signal.SIGSTOP)
        wait_for_state(recorder.pid, "T")
        workload.go()
        wait_for_state(workload.pid, "Z")
        os.kill(recorder.pid, signal.SIGCONT)
        profile = recorder.finish()
    assert profile.stats["lost_by_cause"]["ring_full"] > 0 and "samples were lost" in profile.stderr
    assert (profile.count() + profile.stats["lost"]) * profile.period == pauses.about(2.5e9, 0.1)
    assert profile.count(incomplete("no room to copy the stack"))
    profile.assert_share(1, starts_with("main", "waiting", "first_work"),
                         among=lambda sample: sample.whole and "first_work" in sample.names)


def test_two_runs_at_once(tmp_path, lives, pauses):
    with (waiting(lives, "waiting", 500) as workload,
          recording(tmp_path, "-p", workload.pid, rate=997) as one,
          recording(tmp_path, "-p", workload.pid, rate=1499) as other):
        workload.go()
        profiles = one.finish(), other.finish()
    for profile in profiles:
        profile.assert_stacks(starts_with("main", "waiting", "first_work"), has("first_work"))
        assert profile.weight() == pauses.about(500e6, rel=0.15)


def test_sigkill_leaves_nothing_behind(tmp_path, lives):
    with (waiting(lives, "waiting", 200) as workload,
          recording(tmp_path, "-p", workload.pid) as recorder):
        objects = {(kind, each) for kind in ("prog", "map") for each in bpf_ids(recorder.pid, kind)}
        assert len(objects) > 5
        recorder.process.kill()
        for kind, number in objects:
            wait_until(lambda: run("/usr/sbin/bpftool", kind, "show", "id", number,
                                   status=None).returncode)
        workload.go()
        assert workload.process.wait() == 0
    assert not list(recorder.folder.iterdir())


@pytest.mark.parametrize("scene", ["standing_still", "endless_expression", "costly"])
def test_bad_unwind_data_costs_only_its_own_stacks(tmp_path, shapes, scene):
    hostile = compile_workload("bad_unwind.c", tmp_path / "hostile")
    profile = record(tmp_path, "--", "sh", "-c", f"{hostile} {scene} 600 & {shapes} deep 600; wait",
                     under=("prlimit", "--as=1500000000", "--cpu=20"), samples=400,
                     among=has(scene))
    assert profile.stats["lost"] == 0
    profile.assert_stacks(starts_with("main", "deep"), among=has("leaf"))
    profile.assert_stacks(lambda sample: sample.calls("play_scene", scene), has(scene), whole=0)
    assert scene == "costly" or profile.share(incomplete("unusable unwind rule"), has(scene)) > 0.99
