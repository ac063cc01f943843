"""What a newcomer is likely to type, and the answer that it gets."""
import pytest
from support.made_profile import MadeProfile
from support.profiles import Profile
from support.reports import report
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
