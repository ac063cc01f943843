"""A recording outlives signals, a kill, closed pipes, a full disk and a lack of descriptors."""
import os
import resource
import shutil
import signal
import time

import pytest
from support.crowd import make_libraries
from support.profiles import Profile, read_profile
from support.recording import record, recording, waiting
from support.reports import report
from support.stacks import has, incomplete, starts_with
from support.tools import BPFPROF, compile_workload, run, running
from support.waiting import wait_until


@pytest.mark.parametrize("name", ["QUIT", "USR1", "USR2", "ALRM", "XCPU", "STKFLT", "RTMIN"])
def test_signal_ends_the_run_in_good_order(tmp_path, shapes, name):
    with (waiting("sh", "-c", f"echo; read line; {shapes} steady 100; echo; read line") as shell,
          recording(tmp_path, "-p", shell.pid, "--children") as recorder):
        shell.go()
        shell.next_line()
        profile = recorder.finish(signal.Signals[f"SIG{name}"])
    profile.assert_stacks(starts_with("main", "steady"), has("leaf"), samples=20)


def test_standard_error_is_a_closed_pipe(tmp_path, shapes):
    reader, writer = os.pipe()
    os.close(reader)
    # The filter is remarked on before the command starts.
    with running(BPFPROF, "-F", 999, "--comm", "shapes", "--", shapes, "steady", 100, cwd=tmp_path,
                 stderr=writer) as process:
        os.close(writer)
        assert process.wait(120) == 0
    assert read_profile(tmp_path / "cpu.pb.gz").count(has("leaf")) > 20


@pytest.mark.parametrize("output", ["disk/cpu.pb.gz", "- >disk/cpu.pb.gz"])
def test_full_disk_is_said_before_the_command_starts(tmp_path, output):
    (tmp_path / "disk").mkdir()
    done = run("unshare", "--mount", "sh", "-c", f"""
        mount -t tmpfs -o size=64k tmpfs disk && head -c 64k /dev/zero >disk/filler
        {BPFPROF} -o {output} -- touch started""", cwd=tmp_path, status=1)
    assert "No space left on device" in done.stderr and not (tmp_path / "started").exists()


def test_killed_run_leaves_a_partial_profile_and_a_normal_end_none(tmp_path, lives):
    def has_saved(recorder, name):
        path = recorder.folder / "cpu.partial.pb.gz"
        return path.exists() and Profile(path).count(has(name))

    script = f"echo; read line; {lives} waiting 200; read line; ./sorter 200 tenant; read line"
    compile_workload("crowd.c", tmp_path / "sorter")
    with (waiting("sh", "-c", script, cwd=tmp_path) as shell,
          recording(tmp_path, "-p", shell.pid, "--children") as killed,
          recording(tmp_path, "-p", shell.pid, "--children") as spared):
        for name in "first_work", "compare":
            shell.go()
            shell.next_line()
            shell.go()
            wait_until(lambda: has_saved(killed, name) and has_saved(spared, name))
        killed.process.kill()
        whole = spared.finish(signal.SIGINT)
    assert sorted(os.listdir(spared.folder)) == ["cpu.pb.gz", "stats.json"]
    partial = read_profile(killed.folder / "cpu.partial.pb.gz")
    run(BPFPROF, "symbolize", partial.path, "-o", tmp_path / "with-lines.pb.gz")
    with_lines = read_profile(tmp_path / "with-lines.pb.gz")
    for *callers, name in ("main", "waiting", "first_work"), ("main", "tenant", "compare"):
        with_lines.assert_stacks(starts_with(*callers, name), has(name))
        assert all(frame.line for sample in whole.samples for frame in sample.frames
                   if frame.name == name)
        assert partial.count(has(name)) == with_lines.count(has(name))
    assert partial.count(has("first_work")) < 1.5 * whole.count(has("first_work"))
    folded = report(partial.path, "--format", "folded").stdout.splitlines()
    assert sum(int(line.rpartition(" ")[2]) for line in folded) == partial.count()


def test_times_of_a_long_recording_survive_being_packed(tmp_path, shapes):
    before = time.time_ns()
    profile = record(tmp_path, "--timestamps", "--user-only", "--", shapes, "realigned", 4500,
                     rate=20000)
    assert profile.count() == profile.stats["samples"] > 50_000
    times = [sample.labels["timestamp"] for sample in profile.samples]
    assert len(set(times)) == profile.count()
    assert before < min(times) < max(times) - 4e9 < time.time_ns()
    profile.assert_stacks(starts_with("main", "realigned", "realigned_frame"), has("leaf"))


@pytest.mark.parametrize("seconds", [1, 4])
def test_file_first_seen_while_descriptors_ran_out_is_tried_again(tmp_path, shapes, seconds):
    """Samples wait for two seconds."""
    program = shutil.copy(shapes, tmp_path)
    script = f"echo; read line; exec {program} steady 600000"
    with (waiting("sh", "-c", script) as shell,
          recording(tmp_path, "--timestamps", "-p", shell.pid, rate=199) as recorder):
        limits = resource.prlimit(recorder.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(recorder.pid, resource.RLIMIT_NOFILE, (8, limits[1]))
        shell.go()
        time.sleep(seconds)
        resource.prlimit(recorder.pid, resource.RLIMIT_NOFILE, limits)
        recovered_by = time.time_ns() + 1e9
        time.sleep(2)
        profile = recorder.finish(signal.SIGINT)
    profile.assert_stacks(starts_with("main", "steady"),
                          lambda sample: sample.labels["timestamp"] > recovered_by)
    assert not profile.count(incomplete("mapped file could not be read"))
    if seconds == 1:
        profile.assert_share(0.95, has("steady"))
    else:
        assert profile.count(incomplete("profiler had no descriptor for the file"))


@pytest.mark.parametrize("is_library, delay", [(False, 0.5), (True, 0.5), (True, 0)])
def test_touched_file_keeps_its_names(tmp_path, is_library, delay):
    """It is too large to have been copied when it was opened."""
    crowd = compile_workload("crowd.c", tmp_path / "crowd")
    make_libraries(tmp_path, 1)
    touched = tmp_path / "lib00000.so" if is_library else crowd
    touched.write_bytes(touched.read_bytes() + bytes(1 << 20))
    with (waiting(crowd, 2500, "libraries", 1, 1, cwd=tmp_path) as workload,
          recording(tmp_path, "-p", workload.pid, rate=199) as recorder):
        if delay:
            workload.go()
        time.sleep(delay or 0.1)
        touched.touch()
        if not delay:
            workload.go()
        profile = recorder.finish()
    profile.assert_share(0.9, lambda sample: sample.whole
                         and sample.calls("link_00000", "innermost"))
