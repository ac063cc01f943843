"""Each sample is resolved against the mappings of its own moment, and the file really mapped."""
import os
import shutil
import signal

import pytest
from support.recording import NEW_PID_NAMESPACE, record, record_waiting, recording, waiting
from support.stacks import (assert_works_in, has, incomplete, is_whole, leads_to_a_root,
                            own_functions, starts_with)
from support.tools import compile_workload
from support.waiting import wait_for_state


def is_work(sample):
    return "in_first" in sample.names or "in_second" in sample.names


def names_match_process(sample):
    return starts_with("main", "enter", "in_" + sample.labels["process"])(sample)


def is_named(sample):
    return sample.whole and not any("+0x" in name or name.startswith("[") for name in sample.names)


def test_brief_processes(tmp_path, lives, programs, pauses):
    profile = record(tmp_path, "--", lives, "spawning", 10, *programs, under=NEW_PID_NAMESPACE,
                     env={**os.environ, "COUNT": "200"})
    profile.assert_share(0.99, is_named)
    profile.assert_stacks(leads_to_a_root)
    profile.assert_stacks(names_match_process, among=is_work)
    assert profile.weight(is_work) == pauses.about(2e9, rel=0.1)
    seen = {sample.labels["pid"] for sample in profile.samples if is_work(sample)}
    assert 200 - pauses.nanoseconds() // 9e6 <= len(seen) <= 200


def test_the_loader_exec_and_exit_are_attributed(tmp_path, lives, programs):
    profile = record(tmp_path, "--", lives, "spawning", 0, *programs, rate=4999,
                     env={**os.environ, "COUNT": "1000"}, samples=1000)
    profile.assert_stacks(leads_to_a_root)
    for name in "_dl_start", "load_elf_binary", "do_exit":
        assert profile.share(has(name)) > 0.01
        profile.assert_stacks(leads_to_a_root, among=has(name), whole=0.98)


def test_fork_without_exec(tmp_path, lives):
    with waiting(lives, "forking", 300) as parent:
        profile = record_waiting(tmp_path, parent, "--children", "-p", parent.pid)
    profile.assert_stacks(starts_with("main", "forking", "first_work"), has("first_work"))
    assert len({sample.labels["pid"] for sample in profile.samples} - {parent.pid}) == 20


def test_exec_into_another_program_at_the_same_address(tmp_path, programs, pauses):
    first, second = programs
    profile = record(tmp_path, "--", *[first, 20, second, 20] * 10)
    profile.assert_share(1, names_match_process, among=is_work)
    assert profile.weight(has("in_first")) == pauses.about(profile.weight(is_work) / 2, rel=0.2)


@pytest.mark.parametrize("build_id", ["sha1", "none", "0x0123456789abcdef"])
def test_libraries_swapped_at_one_address(tmp_path, lives, build_id):
    libraries = [compile_workload("named.c", tmp_path / name, "-shared", "-fPIC",
                                  f"-DNAME=in_{name}", f"-DFRAME_SIZE={size}",
                                  f"-Wl,--build-id={build_id}")
                 for name, size in (("first", 256), ("second", 1024))]
    profile = record(tmp_path, "--", lives, "swapping", 600, *libraries, samples=400)
    for name in "first", "second":
        is_right = starts_with("main", "swapping", f"with_{name}", "enter")
        profile.assert_share(1, lambda sample: is_right(sample) or (
            incomplete("mapping changed")(sample) and own_functions(sample) == [f"in_{name}"]),
            among=has(f"in_{name}"))
        assert profile.share(has(f"in_{name}")) > 0.3
    profile.assert_stacks(leads_to_a_root)


def test_reused_pids(tmp_path, lives, programs, pauses):
    profile = record(tmp_path, "--", lives, "reusing", 50, *programs, under=NEW_PID_NAMESPACE)
    assert {sample.labels["pid"] for sample in profile.samples if is_work(sample)} == {1000}
    profile.assert_share(1, names_match_process, among=is_work)
    assert profile.weight(has("in_first")) == pauses.about(profile.weight(is_work) / 2, rel=0.2)


def test_renamed_thread(tmp_path, lives):
    profile = record(tmp_path, "--", lives, "renaming", 200, samples=100)
    for function, name in ("first_work", "a-longer-name"), ("second_work", "short"):
        profile.assert_share(1, lambda sample: sample.labels["thread"] == name, has(function))


def test_main_thread_that_has_exited(tmp_path, lives):
    with waiting(lives, "leaderless", 200) as workload:
        profile = record_waiting(tmp_path, workload)
    profile.assert_share(0.95, has("first_work"))
    profile.assert_stacks(lambda sample: sample.calls("start_thread", "outlive", "first_work"),
                          among=has("first_work"))


def test_target_that_exits_early_ends_the_run(tmp_path, lives):
    with waiting(lives, "waiting", 200) as workload:
        profile = record_waiting(tmp_path, workload, "-p", workload.pid, "-d", "1h")
    assert_works_in(profile, "main", "waiting", "first_work")


@pytest.mark.parametrize("change", ["replaced", "deleted", "replaced during the run"])
def test_program_whose_file_has_changed(tmp_path, lives, programs, change):
    path = tmp_path / "a prögram, 程序"
    shutil.copy(lives, path)
    with waiting(path, "waiting", 200) as workload:
        if change != "replaced during the run":
            path.unlink()
        if change == "replaced":
            shutil.copy(programs[0], path)
        with recording(tmp_path, "-p", workload.pid) as recorder:
            if change == "replaced during the run":
                os.replace(shutil.copy(programs[0], tmp_path / "new"), path)
            workload.go()
            profile = recorder.finish()
    assert_works_in(profile, "main", "waiting", "first_work")
    assert profile.mappings[0].file == str(path)


def test_program_overwritten_in_place_between_runs(tmp_path, programs):
    script = 'for round in 1 2 3; do for source; do cat "$source" > same; ./same 40; done; done'
    shutil.copy(programs[0], tmp_path / "same")
    profile = record(tmp_path, "--timestamps", "--", "sh", "-c", script, "sh", *programs,
                     cwd=tmp_path)
    names = {}
    for sample in sorted(filter(is_work, profile.samples), key=lambda s: s.labels["timestamp"]):
        names.setdefault(sample.labels["pid"], set()).add(own_functions(sample)[2])
    assert list(names.values()) == [{"in_first"}, {"in_second"}] * 3


def test_program_in_a_memfd(tmp_path, lives, programs):
    profile = record(tmp_path, "--", lives, "from_memory", 200, programs[0], samples=150)
    assert_works_in(profile, "main", "enter", "in_first")


def test_code_moved_onto_anonymous_memory(tmp_path, lives):
    with waiting(lives, "remapping", 200) as workload:
        profile = record_waiting(tmp_path, workload)
    assert_works_in(profile, "main", "remapping", "first_work")


CONTAINERS = {
    "mount namespace": "mount -t tmpfs none place; cp $1 place/first; set place/first",
    "overlayfs": "mkdir -p low top; cp $1 low/first; mount -t tmpfs none top;"
                 "mkdir top/up top/work;"
                 "mount -t overlay none -o lowerdir=low,upperdir=top/up,workdir=top/work place;"
                 "set place/first",
    # Nothing leads to this root once the process has gone, so the file must have been seen before.
    "chroot": "cp $1 place/first; set chroot place /first; $@ 200",
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_brief_programs_in_a_container(tmp_path, programs, container):
    program = compile_workload("named.c", tmp_path / "static", "-static", "-DNAME=in_first")
    (tmp_path / "place").mkdir()
    if container != "chroot":
        shutil.copy(programs[1], tmp_path / "place" / "first")  # what the path leads to outside
    script = f'set -e; {CONTAINERS[container]}; for round in $(seq 30); do "$@" 10; done'
    profile = record(tmp_path, "--", "unshare", "--mount", "sh", "-c", script, "sh", program,
                     cwd=tmp_path, samples=200, among=is_work)
    profile.assert_share(0.99, is_whole, among=lambda sample: sample.labels["process"] == "first")
    profile.assert_share(1, names_match_process, among=is_work)


def test_program_is_never_taken_from_another_container(tmp_path, programs):
    """Both have the same path and inode number, and the second is gone before it can be opened."""
    (tmp_path / "place").mkdir()
    (tmp_path / "layers").mkdir()
    enter = ("unshare", "--mount", "sh", "-ec",
             "cd $0; mount -t tmpfs none layers; cd layers; mkdir low up work; cp $1 low/app;"
             "mount -t overlay none -o lowerdir=low,upperdir=up,workdir=work ../place;"
             "echo; read line; ../place/app 100; echo; read line", tmp_path)
    with (waiting(*enter, programs[0]) as first, waiting(*enter, programs[1]) as second,
          recording(tmp_path, "--children", "-p", f"{first.pid},{second.pid}") as recorder):
        first.go()
        first.next_line()
        os.kill(recorder.pid, signal.SIGSTOP)
        wait_for_state(recorder.pid, "T")
        second.go()
        second.next_line()
        second.go()
        second.process.wait()
        os.kill(recorder.pid, signal.SIGCONT)
        profile = recorder.finish(signal.SIGINT)
    assert len({sample.labels["pid"] for sample in filter(has("in_first"), profile.samples)}) == 1
    assert profile.count(incomplete("mapped file could not be read")) > 50


@pytest.mark.parametrize("offset", [100000, -10])
def test_in_a_time_namespace(tmp_path, programs, offset):
    profile = record(tmp_path, "--mode", "wall", "--", programs[0], 200,
                     under=("unshare", "--time", f"--monotonic={offset}", "--fork"),
                     samples=150, among=is_work)
    profile.assert_stacks(names_match_process, among=is_work)


def test_32_bit_process_keeps_its_leaf(tmp_path):
    program = compile_workload("bare.c", tmp_path / "bare", "-m32", "-nostdlib", "-static",
                               "-DROUNDS=500000000")
    profile = record(tmp_path, "--", program, samples=100)
    profile.assert_share(0.95, has("work_00000"))
    profile.assert_share(1, lambda sample: sample.user_names == [
        "work_00000", "[incomplete: 32-bit process]"], among=has("work_00000"))
