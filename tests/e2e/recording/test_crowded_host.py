"""Many copies of one file, many files, and many mappings."""
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest
from support.crowd import copy_with_libc, make_libraries, tenants
from support.recording import record, record_waiting, recording, waiting
from support.stacks import has, physical, starts_with
from support.tools import compile_workload, run
from support.waiting import wait_until

MEMORY_LIMIT = 128 << 20


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    return compile_workload("crowd.c", tmp_path_factory.mktemp("crowd") / "crowd")


@pytest.fixture(scope="module")
def many_libraries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libraries")
    make_libraries(folder, 1000)
    return folder


def passes_through(depth, count):
    def is_right(sample):
        names = [name for name in physical(sample) if name.startswith("link_")]
        first = int(names[0].removeprefix("link_"))
        return (names == [f"link_{(first + step) % count:05}" for step in range(depth)]
                and starts_with("main")(sample))
    return is_right


def test_copies_of_a_program_and_of_libc_share_their_work(tmp_path, crowd):
    with (tenants(crowd, tmp_path, 200, 8) as (pids, start),
          recording(tmp_path, "-p", ",".join(map(str, pids))) as recorder):
        start()
        profile = recorder.finish()
    in_compare = has("compare")
    profile.assert_stacks(lambda sample: starts_with("main", "tenant", "compare")(sample)
                          and not any("+0x" in name for name in sample.user_names), in_compare)
    profile.assert_share(0.99, lambda sample: sample.whole)
    sampled = {sample.labels["pid"]: sample for sample in filter(in_compare, profile.samples)}
    assert len({sample.user_frames[0].mapping.file for sample in sampled.values()}) == len(sampled)
    assert profile.stats["identical_files"] >= 2 * (len(sampled) - 1) > 300
    assert profile.stats["tables"]["chunks_filled"] < 50
    assert profile.stats["cost"]["peak_resident_bytes"] < MEMORY_LIMIT


def policy_of_drain(pid):
    return next(os.sched_getscheduler(int(name.parent.name)) & ~os.SCHED_RESET_ON_FORK
                for name in Path(f"/proc/{pid}/task").glob("*/comm")
                if name.read_text() == "bpfprof-drain\n")


@pytest.mark.parametrize("under, usual, overloaded", [
    ((), os.SCHED_OTHER, os.SCHED_RR), (("nice",), os.SCHED_OTHER, os.SCHED_OTHER),
    (("chrt", "--rr", "2"), os.SCHED_RR, os.SCHED_RR)])
def test_priority_follows_the_load_unless_the_user_chose_one(tmp_path, crowd, under, usual,
                                                             overloaded):
    count = 30 * os.cpu_count()
    with (waiting(crowd, 1, "tenant") as idle,
          recording(tmp_path, "-p", idle.pid, under=under) as recorder):
        with tenants(crowd, tmp_path, count, 60_000) as (_, start):
            start()
            time.sleep(0.3)
            wait_until(lambda: policy_of_drain(recorder.pid) == overloaded)
        time.sleep(0.3)
        wait_until(lambda: policy_of_drain(recorder.pid) == usual)
        recorder.finish(signal.SIGINT)


@pytest.mark.parametrize("descriptors", [None, 300])
def test_stacks_through_hundreds_of_libraries(tmp_path, crowd, many_libraries, descriptors):
    under = ("prlimit", f"--nofile={descriptors}") if descriptors else ()
    with waiting(crowd, 1500, "libraries", 1000, 300, cwd=many_libraries) as workload:
        profile = record_waiting(tmp_path, workload, under=under, rate=199)
    profile.assert_stacks(passes_through(300, 1000), among=has("innermost"), samples=100)
    assert profile.stats["finished_in_kernel"] and not profile.stats["identical_files"]
    assert profile.stats["tables"]["chunks_filled"] < 1050
    assert profile.stats["cost"]["peak_resident_bytes"] < MEMORY_LIMIT
    if descriptors:
        assert "opened again" in profile.stderr and profile.stats["past_limits"]["files_closed"]


@pytest.mark.parametrize("is_launched", [True, False])
def test_library_loaded_after_20000_separate_pages(tmp_path, crowd, many_libraries, is_launched):
    command = crowd, 300, "pages", 20000
    if is_launched:
        profile = record(tmp_path, "--", *command, cwd=many_libraries, samples=100,
                         among=has("innermost"))
    else:
        with waiting(*command, cwd=many_libraries) as workload:
            profile = record_waiting(tmp_path, workload)
    profile.assert_stacks(passes_through(1, 1), among=has("innermost"))


def test_files_that_differ_only_in_the_middle_keep_their_own_names(tmp_path):
    original = compile_workload("named.c", tmp_path / "original", "-DNAME=in_0", "-g0", "-static")
    contents = original.read_bytes()
    assert 16384 < contents.index(b"\0in_0\0") < len(contents) - 16384
    for name in "a0", "a1", "a2", "b0", "b1", "b2":
        (tmp_path / name).write_bytes(contents.replace(b"\0in_0\0", f"\0in_{name[1]}\0".encode()))
        (tmp_path / name).chmod(0o755)
    profile = record(tmp_path, "--", "sh", "-c", "for each in [ab]?; do ./$each 80; done",
                     cwd=tmp_path)
    profile.assert_stacks(lambda sample: f"in_{sample.labels['process'][1]}" in sample.names,
                          among=has("enter"), samples=100)
    assert profile.stats["identical_files"] == 3


def test_copies_keep_their_own_file_names_and_debug_files(tmp_path, programs):
    for home in "one", "two", "three":
        (tmp_path / home).mkdir()
    run("objcopy", "--only-keep-debug", programs[0], "three/app.dbg", cwd=tmp_path)
    run("objcopy", "--strip-all", "--add-gnu-debuglink=three/app.dbg", programs[0], "one/one",
        cwd=tmp_path)
    for home in "two", "three":
        shutil.copy(tmp_path / "one" / "one", tmp_path / home / home)
    profile = record(tmp_path, "--", "sh", "-c", "one/one 100; two/two 100; three/three 100",
                     cwd=tmp_path)
    for process, name in ("one", r"one\+0x\w+"), ("two", r"two\+0x\w+"), ("three", "main"):
        profile.assert_stacks(lambda sample: re.fullmatch(name, physical(sample)[3]), among=(
            lambda sample: sample.labels["process"] == process and len(physical(sample)) > 4
            and not {"exit", "call_init", "_dl_fini"} & set(sample.names)
            and sample.frames[-1].mapping and sample.frames[-1].mapping.file.endswith(process)))
    assert profile.stats["identical_files"] == 1


def test_copies_outlive_an_original_that_is_overwritten(tmp_path, crowd):
    first, second = (copy_with_libc(crowd, tmp_path / home) for home in ("first", "second"))
    script = "".join(f"LD_LIBRARY_PATH={program.parent} {program} 200 tenant </dev/null >&2; "
                     for program in (first, second))
    with (waiting("sh", "-c", f"echo; read line; {script} echo; read line") as shell,
          recording(tmp_path, "-p", shell.pid, "--children") as recorder):
        shell.go()
        shell.next_line()
        os.truncate(first.parent / "libc.so.6", 100)
        profile = recorder.finish(signal.SIGINT)
    profile.assert_stacks(has("__libc_start_main"), among=lambda sample: (
        "compare" in sample.names and sample.frames[-1].mapping
        and sample.frames[-1].mapping.file == str(second)))
