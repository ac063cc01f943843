"""The processes that read targets' files: what they may do, and what their failures cost."""
import contextlib
import os
import signal
from pathlib import Path

import pytest

from support.descriptors import bpf_ids
from support.recording import recording, waiting
from support.server import children_of, name_of, serving, status_of
from support.stacks import has, incomplete, starts_with
from support.tools import compile_workload, run
from support.waiting import wait_until

EVERYTHING = "getattr,open,read,flush"


@pytest.fixture(scope="module")
def hosting(tmp_path_factory):
    return compile_workload("hosting.c", tmp_path_factory.mktemp("hosting") / "hosting")


@pytest.fixture(scope="module")
def stalling_fs(tmp_path_factory):
    return compile_workload("stalling_fs.c", tmp_path_factory.mktemp("fuse") / "fs", "-lfuse3",
                            "-D_FILE_OFFSET_BITS=64")


@pytest.fixture
def targets(tmp_path, hosting, stalling_fs, libraries):
    """Gives two PIDs: a process in a library on a mount that has stalled, and a healthy one."""
    @contextlib.contextmanager
    def start(operations):
        # The padding keeps the library's symbols out of the page cache.
        (tmp_path / "padding").write_bytes(bytes(4 << 20))
        run("objcopy", "--add-section", f".padding={tmp_path / 'padding'}", libraries[0],
            tmp_path / "library")
        (tmp_path / "mount").mkdir()
        with (waiting("unshare", "--mount", stalling_fs, tmp_path / "library", tmp_path / "mount",
                      operations) as server,
              waiting("nsenter", "--mount", "--target", server.pid, hosting,
                      tmp_path / "mount" / "file") as stuck,
              waiting(hosting, libraries[1]) as healthy):
            os.kill(server.pid, signal.SIGUSR1)
            server.next_line()
            try:
                yield stuck.pid, healthy.pid
            finally:
                server.process.kill()
    return start


def of(pid):
    return lambda sample: sample.labels["pid"] == pid


def assert_unharmed(profile, pid):
    profile.assert_stacks(starts_with("main", "enter"), lambda sample: of(pid)(sample) and
                          has("in_second")(sample), samples=20)
    profile.assert_share(0.99, lambda sample: sample.whole, of(pid))


def wait_for_work(*pids):
    def cpu_time(pid):
        return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])

    goals = {pid: cpu_time(pid) + 200_000_000 for pid in pids}
    wait_until(lambda: all(cpu_time(pid) > goal for pid, goal in goals.items()))


@pytest.mark.parametrize("operations", [EVERYTHING, "read", "flush"])
def test_a_stalled_mount_costs_only_its_own_files_and_ctrl_c_works(tmp_path, targets, operations):
    with targets(operations) as (stuck, healthy), recording(
            tmp_path, "-p", f"{stuck},{healthy}") as recorder:
        wait_for_work(stuck, healthy)
        profile = recorder.finish(signal.SIGINT)
    assert_unharmed(profile, healthy)
    assert profile.count(of(stuck)) > 20 and profile.stats["lost"] == 0
    assert "file system does not answer" in profile.stderr
    if operations == EVERYTHING:
        profile.assert_share(0.9, incomplete("file system does not answer"), of(stuck))


def test_serve_goes_on_beside_a_stalled_mount(tmp_path, targets):
    with targets(EVERYTHING) as (stuck, healthy), serving(
            tmp_path, "-F", 999, "-p", f"{stuck},{healthy}") as server:
        profile = server.profile("seconds=3")
        server.stop()
    assert_unharmed(profile, healthy)


def workers_of(pid):
    return {name_of(child): child for child in children_of(pid)}


def test_the_workers_that_parse_have_no_privileges(tmp_path, hosting, libraries):
    with waiting(hosting, libraries[1]) as target, serving(tmp_path, "-p", target.pid) as server:
        wait_until(lambda: server.profile("seconds=1").count())
        workers = workers_of(server.process.pid)
        for name in "bpfprof-rules", "bpfprof-names":
            status = status_of(workers[name])
            assert status["Uid"].split() == status["Gid"].split() == ["65534"] * 4
            assert int(status["CapPrm"], 16) == int(status["CapBnd"], 16) == 0
            assert (status["Seccomp"], status["NoNewPrivs"]) == ("2", "1")
            assert "bpf-map" not in Path(f"/proc/{workers[name]}/maps").read_text()
        assert str(libraries[1]) not in Path(f"/proc/{server.process.pid}/maps").read_text()


def test_workers_that_are_killed_are_replaced(tmp_path, hosting, libraries):
    with waiting(hosting, libraries[1]) as target:
        os.kill(target.pid, signal.SIGSTOP)
        with recording(tmp_path, "-p", target.pid) as recorder:
            for name in "bpfprof-opener", "bpfprof-rules":
                worker = workers_of(recorder.pid)[name]
                os.kill(worker, signal.SIGKILL)
                wait_until(lambda: status_of(worker)["State"].startswith("Z"))
            os.kill(target.pid, signal.SIGCONT)
            wait_for_work(target.pid)
            assert_unharmed(recorder.finish(signal.SIGINT), target.pid)


def loaded_functions(pid):
    """Those of the BPF programs that the process holds, less what the verifier has dropped."""
    return "".join(run("bpftool", "prog", "dump", "xlated", "id", each).stdout
                   for each in bpf_ids(pid, "prog"))


def test_a_runtimes_code_is_loaded_only_for_a_target_that_has_it(tmp_path, hosting, libraries):
    (tmp_path / "main.go").write_text(
        'package main\nimport "fmt"\nfunc main() { fmt.Println(); fmt.Scanln() }\n')
    run("go", "build", "-o", "program", "main.go", cwd=tmp_path)
    for command, is_go in ((hosting, libraries[1]), False), ((tmp_path / "program",), True):
        with waiting(*command) as target, recording(tmp_path, "-p", target.pid) as recorder:
            functions = loaded_functions(recorder.pid)
        assert "walk_one_frame" in functions and "waits_" not in functions
        assert ("go_send_labels" in functions) == is_go
