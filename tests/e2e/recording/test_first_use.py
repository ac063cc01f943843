"""What a newcomer is likely to type, and the answer that it gets."""
import os
import re
import signal

import pytest
from support.made_profile import MadeProfile
from support.profiles import Profile
from support.recording import pid_namespace, record, waiting
from support.reports import report
from support.stacks import has
from support.tools import BPFPROF, run


@pytest.fixture
def postgres(tmp_path):
    return (MadeProfile()
            .add(["main", "query"], 40, process="postgres", pid=10, wait="lock")
            .add(["main", "flush"], 20, process="postgres", pid=11, wait="disk")
            .add(["main"], 1, process="sh", pid=11))


def test_a_profile_in_place_of_a_command_is_reported(tmp_path, postgres):
    path = postgres.write(tmp_path / "cpu.pb.gz")
    done = run(BPFPROF, path, "-n", "1")
    assert done.stdout == run(BPFPROF, "report", path, "-n", "1").stdout
    assert "bpfprof report" in done.stderr
    assert "bpfprof -- /bin/true" in run(BPFPROF, "/bin/true", status=2).stderr


def test_processes_of_one_program_are_not_others(tmp_path, postgres):
    assert "profile of postgres, " in report(postgres.write(tmp_path / "one")).stdout
    postgres.add(["main"], 1, process="cron", pid=12)
    assert "profile of postgres and others, " in report(postgres.write(tmp_path / "two")).stdout


def test_a_label_value_that_does_not_exist(tmp_path, postgres):
    done = report(postgres.write(tmp_path / "cpu"), "--label", "wait=locks")
    assert "none has wait=locks; the values are lock, disk" in done.stderr


def test_output_names_that_state_no_format(tmp_path, postgres):
    path = postgres.write(tmp_path / "cpu")
    assert "x.prof gets gzipped pprof" in report(path, "-o", tmp_path / "x.prof").stderr
    assert Profile(tmp_path / "x.prof").count() == 3
    assert report(path, "-o", tmp_path / "x.pb.gz").stderr == ""
    assert "the formats are" in report(path, "-o", tmp_path / "x.csv", status=2).stderr


@pytest.mark.parametrize("option", ["-g", "--call-graph=dwarf"])
def test_perfs_options_for_stacks(tmp_path, option):
    assert "stacks are always on" in run(BPFPROF, option, "--", "true", cwd=tmp_path).stderr
    assert (tmp_path / "cpu.pb.gz").exists()


def test_a_master_whose_children_do_the_work(tmp_path):
    with waiting("sh", "-c", "sh -c 'echo; read line'; true") as master:
        said = record(tmp_path, "-p", master.pid, "-d", "50ms").stderr
        assert f"Process {master.pid} has 1 child, which may do the work: add --children." in said
        said = record(tmp_path, "-p", master.pid, "--children", "-d", "50ms").stderr
        assert "--children" not in said


@pytest.mark.parametrize("option, value, hint", [
    ("--comm", "ngnix", "o process has the name 'ngnix' (did you mean 'nginx'?)"),
    ("--comm", "app.py", "o process has the name 'app.py' (--match also looks at command lines)"),
    ("--match", "ngnix", "o process matches 'ngnix'"),
    ("-u", "nobody", "o process belongs to that user"),
    ("--comm", "nginx", None), ("--match", "nginx -c", None)])
def test_a_filter_that_no_process_passes(tmp_path, option, value, hint):
    (tmp_path / "nginx").symlink_to("/bin/sh")
    with pid_namespace() as inside, waiting(*inside, tmp_path / "nginx", "-c", "echo; read line"):
        said = record(tmp_path, option, value, "-d", "50ms", under=inside).stderr
    if hint:
        assert f"n{hint}; waiting for one to start\n" in said and f"\nN{hint}.\n" in said
        assert "a higher -F" not in said
    else:
        assert "o process" not in said


def test_a_command_that_becomes_a_daemon(tmp_path, programs):
    def launch(work, *options):
        return record(tmp_path, *options, "--", "sh", "-c",
                      f"(setsid {programs[0]} {work} >/dev/null 2>&1 &)")

    finished = launch(100, "-d", "200s")
    assert finished.count(has("in_first")) > 20 and finished.stats["duration_seconds"] < 200
    assert "running" not in finished.stderr
    for options, words in ((), "to sample that, use '-p "), (("-d", "1s"), "is still running"):
        profile = launch(60_000, *options)
        os.kill(int(re.search(r"\(process (\d+)\)", profile.stderr)[1]), signal.SIGKILL)
        assert words in profile.stderr
    assert profile.stats["duration_seconds"] >= 1


def test_samples_mean_the_same_in_the_summary_and_in_the_report(tmp_path):
    busy = "import time\nfor _ in range(5000): time.sleep(1e-6)"
    profile = record(tmp_path, "--mode", "wall", "--", "/usr/bin/python3", "-c", busy, rate=99)
    count = profile.stats["samples"]
    assert f"{count} samples in " in profile.stderr
    assert f" in {count} samples" in report(profile.path).stdout
