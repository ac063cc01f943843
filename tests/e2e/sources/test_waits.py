"""--mode off-cpu and --mode wall."""
import os
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest
from support.recording import pid_namespace, record, record_enough, recording, waiting
from support.stacks import (has, incomplete, is_unplaced, leads_to_a_root, own_functions,
                            starts_with)
from support.tools import compile_workload, run
from support.waiting import wait_for_state, wait_until


@pytest.fixture(scope="module")
def waits(tmp_path_factory):
    return compile_workload("waits.c", tmp_path_factory.mktemp("waits") / "waits")


def labelled(**labels):
    return lambda sample: all(sample.labels.get(key) == value for key, value in labels.items())


def nearest(truth, placed, unplaced):
    """A kernel may not tell of a thread's return to a CPU. That wait's time then has no stack."""
    return min(max(truth, placed), placed + unplaced)


def thread_status(pid):
    return {(task / "comm").read_text().strip(): (task / "status").read_text()
            for task in Path(f"/proc/{pid}/task").iterdir()}


def wait_for_deadlock(pid):
    wait_until(lambda: all("(sleeping)" in thread_status(pid)[name] and "futex" in Path(
        f"/proc/{thread_status(pid)[name].split('Pid:')[1].split()[0]}/wchan").read_text()
        for name in ("left", "right")))


@pytest.mark.parametrize("scene", ["two_sleeps", "many_short"])
def test_waits_weigh_what_they_lasted(tmp_path, waits, pauses, scene):
    profile = record(tmp_path, "--mode", "off-cpu", "--", waits, scene, 1600, rate=99)
    first, second, sleeps, used = map(float, profile.stdout.split())
    paused = pauses.nanoseconds() / 1e6
    assert profile.sample_types == [("waits", "count"), ("off_cpu", "nanoseconds")]
    assert profile.share(is_unplaced) < 0.1
    in_first, in_second = (
        nearest(truth * 1e6, profile.weight(has(place)), profile.weight(is_unplaced))
        for place, truth in (("first_place", first), ("second_place", second)))
    # The scheduler charges a thread for waking an idle CPU, so some of `used` is waiting too.
    assert 0.95 * first - paused < in_first / 1e6 < 1.05 * (first + used)
    assert in_second == pauses.about(second * 1e6, rel=0.03)
    assert profile.weight(has(scene)) / 1e6 < 1.05 * (first + second + used)
    profile.assert_stacks(starts_with("main", scene), among=has("first_place"))
    assert profile.count(labelled(wait="sleep")) == pytest.approx(sleeps, rel=0.15)
    assert not profile.count(labelled(state="running"))


def test_wait_lengths(tmp_path, waits):
    profile = record(tmp_path, "--mode", "off-cpu", "--", waits, "two_sleeps", 400, samples=10)
    for place, least in ("first_place", 1 << 24), ("second_place", 1 << 23):
        # A busy machine makes some waits longer, and none shorter.
        profile.gather(1, lambda sample: has(place)(sample) and labelled(wait_length=least)(sample))
        lengths = {sample.labels["wait_length"] for sample in profile.samples
                   if place in sample.names and sample.labels.get("wait") == "sleep"}
        assert min(lengths) == least


def test_deadlock_from_before_the_run_is_seen_and_not_disturbed(tmp_path, waits):
    with waiting(waits, "deadlock", 0) as workload:
        wait_for_deadlock(workload.pid)
        before = thread_status(workload.pid)
        profile = record(tmp_path, "--mode", "off-cpu", "-p", workload.pid, "-d", "500ms")
        for name in "left", "right":
            assert thread_status(workload.pid)[name].split("\nvoluntary")[1] == before[
                name].split("\nvoluntary")[1]
    for thread, function in ("left", "left_then_right"), ("right", "right_then_left"):
        assert profile.weight(labelled(thread=thread)) == pytest.approx(profile.duration, rel=0.01)
        profile.assert_share(1, lambda sample: (
            sample.whole and own_functions(sample) == [function]
            and any("pthread_mutex_lock" in name for name in sample.user_names)
            and any("futex" in frame.name for frame in sample.frames if frame.address >> 63)
            and labelled(state="sleeping", wait="lock")(sample)), among=labelled(thread=thread))


def test_wall_gives_each_thread_the_whole_window(tmp_path, waits, pauses):
    with waiting(waits, "every_kind", 0, cwd=tmp_path) as workload:
        wait_for_deadlock(workload.pid)
        profile = record(tmp_path, "--mode", "wall", "-p", workload.pid, "-d", "2s", rate=199,
                         samples=10, among=labelled(thread="half-busy", state="running"))
        profile.gather(1, labelled(thread="sync", state="uninterruptible"))
    assert profile.sample_types == [("samples", "count"), ("wall", "nanoseconds")]
    totals = Counter()
    for sample in profile.samples:
        totals[sample.labels["thread"]] += sample.weight
    assert len(totals) == 8
    assert totals == dict.fromkeys(totals, pauses.about(profile.duration, rel=0.05))
    for thread, wait in {"left": "lock", "socket": "network", "poll": "event", "pipe": "other",
                         "half-busy": "sleep", "waits": "other"}.items():
        profile.assert_share(1, labelled(wait=wait), labelled(thread=thread, state="sleeping"))
    profile.assert_share(0.95, labelled(wait="disk"),
                         among=labelled(thread="sync", state="uninterruptible"))
    profile.assert_stacks(leads_to_a_root)


def test_totals_hold_for_each_of_many_threads(tmp_path, waits, pauses):
    with waiting(waits, "multitude", 0) as workload:
        profile = record(tmp_path, "--mode", "wall", "-p", workload.pid, "-d", "2s", rate=99)
    totals = Counter()
    for sample in profile.samples:
        totals[sample.labels["tid"]] += sample.weight
    assert len(totals) == 501
    assert totals == dict.fromkeys(totals, pauses.about(profile.duration, rel=0.05))


def test_short_bursts_get_their_share_of_running_time(tmp_path, waits):
    def is_in_burst(sample):
        return labelled(state="running")(sample) and "spin" in sample.names

    profile = record(tmp_path, "--mode", "wall", "--", waits, "bursts", 1250, rate=3989,
                     samples=7000, among=is_in_burst)
    assert profile.share(has("short_burst"), is_in_burst) == pytest.approx(0.2, abs=0.035)


def test_kernel_only_leaves_out_user_time(tmp_path, waits, pauses):
    profile = record(tmp_path, "--mode", "wall", "--kernel-only", "--", waits, "bursts", 500)
    assert profile.count(labelled(wait="sleep"))
    assert profile.weight(labelled(state="running")) < 200e6 + pauses.nanoseconds()


def test_kinds_of_wait_outlast_a_stop(tmp_path, waits):
    with waiting(waits, "timed", 0) as workload:
        for number, state in (0, "S"), (signal.SIGSTOP, "T"), (signal.SIGCONT, "S"):
            os.kill(workload.pid, number)
            wait_for_state(workload.pid, state)
        profile = record(tmp_path, "--mode", "off-cpu", "-p", workload.pid, "-d", "100ms")
    for kind in "lock", "event", "sleep":
        profile.assert_share(1, labelled(wait=kind), among=labelled(thread=kind))


def test_deleted_program_that_is_killed_while_stuck(tmp_path, waits):
    def once():
        with waiting(shutil.copy(waits, tmp_path / "gone"), "deadlock", 0) as workload:
            wait_for_deadlock(workload.pid)
            (tmp_path / "gone").unlink()
            with recording(tmp_path, "--mode", "off-cpu", "-p", workload.pid) as recorder:
                os.kill(recorder.pid, signal.SIGSTOP)
                wait_for_state(recorder.pid, "T")
                workload.process.kill()
                workload.process.wait()
                return recorder.finish(signal.SIGCONT)

    is_stuck = labelled(thread="left", wait="lock")
    record_enough(once, 1, is_stuck).assert_share(1, has("left_then_right"), among=is_stuck)


def test_crowded_cpu_shows_as_waiting_for_it(tmp_path, waits, pauses):
    with waiting(waits, "crowded", 0) as workload:
        profile = record(tmp_path, "--mode", "wall", "-p", workload.pid, "-d", "1500ms", rate=99,
                         samples=10, among=labelled(thread="busy", state="running"))
    busy = labelled(thread="busy")
    # Whatever else runs on that CPU only adds to the waiting.
    assert 0.72 < profile.share(labelled(state="runnable"), among=busy) < 1
    assert profile.weight(busy) == pauses.about(4 * profile.duration, rel=0.05)
    profile.assert_stacks(lambda sample: sample.calls("start_thread", "always_busy"), busy, 0.95)


def test_fast_switching_is_unwound_within_a_budget(tmp_path, waits, pauses):
    profile = record(tmp_path, "--mode", "wall", "--", waits, "rally", 200_000, rate=99)
    lasted = float(profile.stdout) * 1e6
    assert profile.stats["samples"] < min(200_000, 10_000 * max(1, lasted / 1e9))
    in_rally = has("return_each_byte")
    assert 0.9 * lasted - pauses.nanoseconds() < profile.weight(in_rally) < 1.1 * profile.duration
    profile.assert_stacks(lambda sample: sample.calls("start_thread", "return_each_byte"), in_rally)
    profile.assert_stacks(leads_to_a_root, labelled(thread="pong"), whole=0.98)


def test_whole_namespace_with_a_process_that_starts_later(tmp_path, waits, pauses):
    with (pid_namespace() as inside,
          recording(tmp_path, "--mode", "off-cpu", "--timestamps", under=inside) as recorder):
        first, second, *_ = map(float, run(*inside, waits, "two_sleeps", 300).stdout.split())
        profile = recorder.finish(signal.SIGINT)
    # A wait that ends in a gap in the mapping events keeps its time, and loses its stack.
    in_gaps = profile.weight(lambda sample: labelled(process="waits")(sample)
                             and incomplete("mappings unknown")(sample))
    assert not in_gaps or profile.stats["mapping_events"]["gaps"]
    unplaced = in_gaps + profile.weight(
        lambda sample: labelled(process="waits")(sample) and is_unplaced(sample))
    for place, milliseconds in ("first_place", first), ("second_place", second):
        placed, slept = profile.weight(has(place)), milliseconds * 1e6
        assert nearest(slept, placed, unplaced) == pauses.about(slept, rel=0.05)
        profile.assert_stacks(starts_with("main", "two_sleeps"), among=has(place))
    assert profile.weight(labelled(pid=1)) == pytest.approx(profile.duration, rel=0.01)
    spans = sorted((sample.labels["timestamp"], sample.weight) for sample in profile.samples
                   if labelled(process="waits", wait="sleep")(sample))
    assert len(spans) > 1
    assert all(start + length <= later for (start, length), (later, _) in zip(spans, spans[1:]))


def test_time_of_lost_samples_goes_to_no_other_stack(tmp_path, waits, pauses):
    """The ring fills while the profiler is stopped, so the long sleep's sample is lost."""
    with (waiting(waits, "one_lost", 0) as workload,
          recording(tmp_path, "--mode", "wall", "-p", workload.pid, rate=4999) as recorder):
        os.kill(recorder.pid, signal.SIGSTOP)
        wait_for_state(recorder.pid, "T")
        workload.go()
        slept = float(workload.next_line()) * 1e6
        os.kill(recorder.pid, signal.SIGCONT)
        workload.go()
        lasted, napped = (float(figure) * 1e6 for figure in workload.next_line().split())
        profile = recorder.finish(signal.SIGINT)
    assert profile.stats["lost"]
    main = labelled(tid=workload.pid)
    assert profile.weight(lambda sample: main(sample) and is_unplaced(sample)) > 0.99 * slept
    asleep, runnable = (
        profile.weight(lambda sample: has("second_place")(sample) and labelled(state=state)(sample))
        for state in ("sleeping", "runnable"))
    # The scheduler charges a thread from when it is woken, so `napped` lacks some runnable time.
    assert 0 < asleep < 1.05 * napped + pauses.nanoseconds()
    assert asleep + runnable < 1.05 * lasted
    assert profile.weight(main) == pauses.about(profile.duration, rel=0.03)
    assert profile.stats["unplaced_seconds"] == pytest.approx(profile.weight(is_unplaced) / 1e9,
                                                              1e-3)
    assert "has no sample" in profile.stderr


def test_no_thread_of_a_host_of_them_comes_out_short(tmp_path, waits, pauses):
    with waiting(waits, "host_of_threads", 3000) as workload:
        profile = record(tmp_path, "--mode", "off-cpu", "-p", workload.pid, "-d", "600ms", rate=19)
    totals = Counter()
    for sample in profile.samples:
        totals[sample.labels["tid"]] += sample.weight
    assert len(totals) == 3001
    assert totals == dict.fromkeys(totals, pauses.about(profile.duration, rel=0.05))


def test_time_of_waits_that_were_passed_over_goes_to_no_other_stack(tmp_path, waits):
    dozed = shown = 0
    for _ in range(3):
        profile = record(tmp_path, "--mode", "wall", "--", waits, "herd", 0, rate=99, samples=1)
        dozed += int(profile.stdout) * 1000
        shown += profile.weight(has("first_place"))
    assert 0 < shown < 2 * dozed


def test_long_waits_that_end_together_are_placed(tmp_path, waits):
    profile = record(tmp_path, "--mode", "wall", "--", waits, "herd", 0, rate=99)
    assert profile.weight(has("second_place")) > 0.95 * 100 * 2 * 30e6
