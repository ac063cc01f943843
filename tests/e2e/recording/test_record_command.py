"""The command line of `record`: how a run starts and ends, and what the user is told."""
import gzip
import os
import pty
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from support.profiles import read_profile
from support.recording import NEW_PID_NAMESPACE, record, recording, waiting
from support.stacks import has
from support.tools import BPFPROF, run, running
from support.waiting import wait_for_state, wait_until

NOBODY = 65534
THROUGH_SUDO = {**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY),
                "SUDO_USER": "nobody"}


@pytest.fixture
def open_folder():
    """One that every user can reach, unlike pytest's."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


def on_terminal(*arguments, cwd):
    controller, terminal = pty.openpty()
    with running(BPFPROF, *arguments, stdout=terminal, stderr=terminal, cwd=cwd) as process:
        os.close(terminal)
        shown = b""
        with open(controller, "rb", buffering=0) as screen:
            try:
                while data := screen.read(4096):
                    shown += data
            except OSError:
                pass  # the other side has closed
        return process.wait(), shown.decode()


def test_usage_help_and_version():
    assert "sudo bpfprof -p PID" in run(BPFPROF, status=2).stderr
    assert all(word in run(BPFPROF, "--help").stdout for word in ("--pid", "--stats", "report"))
    assert run(BPFPROF, "--version").stdout.startswith("bpfprof 0.")


@pytest.mark.parametrize("arguments, status, words", [
    ("-p 4194303", 1, "no process 4194303"),
    ("-t 4194303", 1, "no thread 4194303"),
    ("-p nginx", 2, "--comm"),
    ("-p 1 -d soon", 2, "30s"),
    ("-p 1 -d 0", 2, "30s"),
    ("-p 1 -F 0", 2, "-F"),
    ("-p 1 -F 100000000", 1, "perf_event_max_sample_rate"),
    ("-p 1 -o /no/such/folder/cpu.pb.gz", 1, "/no/such/folder"),
    ("-p 1 --stats /no/such/folder/stats", 1, "/no/such/folder"),
    ("-p 1 -a", 2, "only one of"),
    ("-p 1 --user-only --kernel-only", 2, "only one of"),
    ("--children", 2, "needs -p"),
    ("-C 3-1", 2, "0,2-5"),
    ("-C 8000", 1, "online"),
    ("-G /no/such/group", 1, "no v2 cgroup"),
    ("--no-such-flag", 2, "--no-such-flag"),
    ("-- /no/such/program", 1, "cannot run '/no/such/program'"),
    ("--", 2, "no command"),
    ("recrod", 2, "not a bpfprof command"),
])
def test_mistake_gets_one_line(tmp_path, arguments, status, words):
    done = run(*NEW_PID_NAMESPACE, BPFPROF, *arguments.split(), status=status, cwd=tmp_path)
    assert words in done.stderr and done.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_missing_privileges(open_folder):
    program = shutil.copy(BPFPROF, open_folder)
    done = run(program, "--", "true", status=1, cwd=open_folder, user=NOBODY, group=NOBODY)
    assert "sudo" in done.stderr and done.stderr.count("\n") == 1


def test_defaults(tmp_path, lives):
    def record_with_defaults(pid):
        stderr = run(BPFPROF, "-p", pid, "-d", "0.5s", cwd=tmp_path).stderr
        profile = read_profile(tmp_path / "cpu.pb.gz")
        profile.stderr = stderr
        return profile.count(has("first_work")) > 1 and profile

    with waiting(lives, "waiting", 60_000) as workload:
        workload.go()
        profile = wait_until(lambda: record_with_defaults(workload.pid))
    assert profile.period == 10**9 // 99 and profile.duration >= 500e6
    for words in (f"{profile.count()} samples", "0 lost", "whole stacks", "cost", "first_work",
                  "bpfprof report cpu.pb.gz"):
        assert words in profile.stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_finishes_the_profile(tmp_path, lives, ending):
    with (waiting(lives, "waiting", 100) as workload,
          waiting(lives, "waiting", 0) as idler,
          recording(tmp_path, "-p", f"{workload.pid},{idler.pid}") as recorder):
        workload.go()
        workload.process.wait()
        assert recorder.finish(ending).count(has("first_work")) > 50
        assert idler.process.poll() is None


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -SEGV $$", 139), ("true", 0)])
def test_exit_status_of_a_command_is_passed_on(tmp_path, script, status):
    run(BPFPROF, "--", "sh", "-c", script, status=status, cwd=tmp_path)
    read_profile(tmp_path / "cpu.pb.gz")


def test_duration_ends_a_command(tmp_path, shapes):
    assert record(tmp_path, "-d", "300ms", "--", shapes, "deep", 3_600_000, samples=1,
                  among=has("leaf")).duration >= 300e6


def test_a_run_without_samples_says_what_to_try(tmp_path):
    with running("sleep", 600) as sleeper:
        wait_for_state(sleeper.pid, "S")
        profile = record(tmp_path, "-p", sleeper.pid, "-d", "50ms")
    assert not profile.samples and "higher -F" in profile.stderr and "--mode wall" in profile.stderr


def test_command_starts_as_it_would_alone(tmp_path):
    script = "grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -n; ls /proc/self/fd"
    assert record(tmp_path, "--", "sh", "-c", script).stdout == run("sh", "-c", script).stdout


def test_under_sudo_the_command_and_the_files_are_the_users(open_folder):
    def identity(*options):
        return run(BPFPROF, *options, "--", "id", "-u", cwd=open_folder, env=THROUGH_SUDO).stdout

    assert identity() == f"{NOBODY}\n"
    assert identity("--as-root") == "0\n"
    assert (open_folder / "cpu.pb.gz").stat().st_uid == NOBODY


def test_standard_output_holds_only_the_profile(tmp_path, shapes):
    done = run(BPFPROF, "-q", "-o", "-", "--", shapes, "split", 100, text=False)
    assert b"three_quarters" in gzip.decompress(done.stdout)
    assert float(done.stderr) > 0  # the command's own output, and no summary


def test_terminal_gets_progress_and_never_gzip(tmp_path, shapes):
    status, shown = on_terminal("--", shapes, "deep", 600, cwd=tmp_path)
    assert status == 0 and re.search(r"Recording: \d+\.\ds, \d+ samples", shown)
    status, shown = on_terminal("-o", "-", "--", shapes, "deep", 1, cwd=tmp_path)
    assert status != 0 and "terminal" in shown
