"""The same programs, whose true stacks are known, on every supported kernel and processor."""
import re

import pytest

from cases import each_kernel, guest_workloads, run_cases
from guest import KERNELS, is_arm64
from support import signal_storm
from support.wait_causes import (CAUSES, check_cause, check_holder_is_shown, check_mapped_files,
                                 check_opens)

# What a whole stack of each scene reads from main on, callers first. "..." is any library's frames.
SHAPES = {
    "callback": "callback ... compare",
    "deep": "deep" + " descend" * 1000 + " leaf",
    "realigned": "realigned realigned_frame leaf",
    "signalled": "signalled ... handler leaf",
    "last_call": "last_call never_returns leaf",
    "vdso": "vdso ...",
    "system_call": "system_call read",
}
LEAVES = {
    "plain": "plain frameless",
    "interrupted": "interrupted waits_for_signal ... handler",
    "through_plt": "through_plt getpagesize@plt",
}

# Starting the profiler is slow here, so one run records every scene, each under its own name.
CASES = {
    "scenes": f"""
        cat >/tmp/scenes <<'END'
            play() {{ ln -s /bin/$1 /tmp/$2; /tmp/$2 $2 ${{3:-400}}; }}
            for scene in {' '.join(SHAPES)} threaded; do play shapes $scene; done
            for scene in plain interrupted; do play leaves $scene; done
            play leaves through_plt 2000 # the stub is one instruction in ten or more
            (export LD_BIND_NOT=1; play leaves binding)
            for round in $(seq 25); do shapes steady 15; done\nEND
        $RECORD -- sh -e /tmp/scenes""",
    "attached": """
        shapes steady 600000 & target=$!
        leaves plain 600000 & other=$!
        trap 'kill $target $other' EXIT
        echo $target >pid
        $RECORD -p $target -d 2s""",
    "whole_machine": """
        shapes steady 600000 & first=$!
        unshare -pf --mount-proc leaves plain 600000 & second=$!
        trap 'kill -9 $first $(cat /proc/$second/task/$second/children)' EXIT
        $RECORD -a -d 2s""",
    # Freeing a network namespace is a kernel thread's job. Between namespaces the machine is idle.
    "kernel_threads": """
        (while unshare -n sleep 0.1; do :; done) & churn=$!
        trap 'kill $churn' EXIT
        $RECORD -a --idle -F 997 -d 3s""",
    "off_cpu": "$RECORD --mode off-cpu -- waits two_sleeps 1200 >slept",
    "wall": """
        waits every_kind 0 >ready & target=$!
        trap 'kill $target' EXIT
        until_true test -s ready
        until_true sh -c "[ \\$(grep -l futex /proc/$target/task/*/stack | wc -l) = 2 ]"
        $RECORD --mode wall -p $target -d 2s""",
    "wakers": """
        ip link set lo up
        wait_causes >port & target=$!
        trap 'kill $target' EXIT
        until_true test -s port
        $RECORD --mode off-cpu --wakers -p $target --children -d 2s""",
    "mapped": """
        until_true test -b /dev/nvme0n1
        $RECORD --mode off-cpu -- mapped_files 500 /dev/nvme0n1""",
    "signals": """
        $RECORD -F 2999 -- sh -c 'signal_storm same_stack 700; signal_storm other_stack 700'""",
    "check": "bpfprof check",
}


@pytest.fixture(scope="module", params=each_kernel(*KERNELS))
def kernel(request):
    return request.param


@pytest.fixture(scope="module")
def cases(kernel, tmp_path_factory):
    folder = tmp_path_factory.mktemp(kernel)
    return run_cases(kernel, CASES, folder / "out", guest_workloads(kernel, folder))


@pytest.fixture(scope="module")
def scenes(cases):
    return cases["scenes"].profile(samples=100)


def physical_names(sample):
    return [frame.name for frame in reversed(sample.user_frames) if not frame.inlined]


def assert_stacks(profile, process, truth):
    """Of the samples that reached the last function of `truth`, or else its first."""
    words = truth.split()
    pattern = re.compile(r"_start __libc_start_main \S+ main "
                         + re.escape(truth).replace(r"\.\.\.", r"\S+( \S+)*") + "( |$)")

    def is_in_scene(sample):
        names = physical_names(sample)
        return sample.labels["process"] == process and (
            words[-1] in names or words[-1] == "..." and any("clock" in name for name in names))

    profile.assert_stacks(lambda sample: pattern.match(" ".join(physical_names(sample))),
                          among=is_in_scene, samples=5)


@pytest.mark.parametrize("scene", [*SHAPES, *LEAVES])
def test_stacks_are_whole_and_right(scenes, scene):
    assert_stacks(scenes, scene, (SHAPES | LEAVES)[scene])


def test_kernel_frames_are_named_and_on_top(scenes, kernel):
    entry = "__arm64_sys_read" if is_arm64(kernel) else "ksys_read"
    scenes.assert_stacks(lambda sample: entry in sample.names and "system_call" in sample.names
                         and sample.names.index(entry) < sample.names.index("read"),
                         among=lambda sample: sample.labels["process"] == "system_call"
                         and any(name.startswith("chacha") for name in sample.names)
                         and "vfs_read" in sample.names)


@pytest.mark.parametrize("case", ["scenes", "off_cpu", "wall", "wakers"])
def test_few_kernel_stacks_are_taken_for_cut(cases, case):
    cases[case].profile().assert_share(
        0.98, lambda sample: "[kernel frames missing]" not in sample.names,
        among=lambda sample: sample.frames[0].address >> 63)


def test_a_thread_is_unwound_to_its_start(scenes):
    scenes.assert_stacks(lambda sample: physical_names(sample)[2:4] == ["thread_main", "leaf"],
                         among=lambda sample: sample.labels["process"] == "threaded"
                         and "leaf" in sample.names)


def test_lazy_binding_has_its_caller_once(scenes):
    scenes.assert_stacks(
        lambda sample: sample.names.count("binding") == 1,
        among=lambda sample: "binding" in sample.names
        and "ld-linux" in sample.user_frames[0].mapping.file)


def test_brief_processes_are_whole_from_their_first_instruction(scenes):
    assert_stacks(scenes, "shapes", "steady" + " descend" * 26 + " leaf")
    assert len({sample.labels["pid"] for sample in scenes.samples
                if sample.labels["process"] == "shapes"}) >= 20
    scenes.assert_share(0.97, lambda sample: sample.whole,
                        among=lambda sample: sample.labels["process"] == "shapes"
                        and not any("busybox" in name for name in sample.names))


def test_a_script_is_its_service(scenes):
    assert {"scenes", "shapes"} <= {sample.labels["service"] for sample in scenes.samples}
    assert {sample.labels["user"] for sample in scenes.samples} <= {"root", "0"}


def test_no_false_caller_while_the_kernel_enters_or_leaves_a_handler(cases):
    signal_storm.check(cases["signals"].profile(samples=2000))


def test_a_running_process_is_unwound_in_the_kernel(cases):
    profile = cases["attached"].profile()
    pid = int((cases["attached"].folder / "pid").read_text())
    assert {sample.labels["pid"] for sample in profile.samples} == {pid}
    assert_stacks(profile, "shapes", "steady" + " descend" * 26 + " leaf")
    assert profile.stats["finished_in_kernel_share"] > 0.5 and profile.stats["lost"] == 0


def test_the_whole_machine_includes_other_namespaces(cases):
    profile = cases["whole_machine"].profile(samples=10)
    assert_stacks(profile, "shapes", "steady" + " descend" * 26 + " leaf")
    assert_stacks(profile, "leaves", LEAVES["plain"])


def test_kernel_threads_and_idle_time_go_by_their_names(cases):
    profile = cases["kernel_threads"].profile(1, lambda sample: "worker_thread" in sample.names)
    profile.assert_share(
        1, lambda sample: sample.labels["process"].startswith("kworker") and sample.whole
        and not sample.user_frames, among=lambda sample: "worker_thread" in sample.names)
    profile.assert_share(1, lambda sample: re.search("swapper|idle", sample.labels["process"])
                         and sample.whole, among=lambda sample: "do_idle" in sample.names)


def test_waits_weigh_what_they_lasted(cases):
    profile = cases["off_cpu"].profile()
    first, second, *_ = map(float, (cases["off_cpu"].folder / "slept").read_text().split())
    for place, milliseconds in ("first_place", first), ("second_place", second):
        def is_there(sample):
            return place in sample.names
        assert profile.weight(is_there) / 1e6 == pytest.approx(milliseconds, rel=0.15)
        profile.assert_stacks(lambda sample: "main" in sample.names
                              and sample.calls("alternate", place), among=is_there)


@pytest.mark.parametrize("thread, function, wait", [
    ("left", "left_then_right", "lock"), ("right", "right_then_left", "lock"),
    ("socket", "read_from", "network"), ("poll", "poll_for", "event"),
    ("half-busy", "half_busy", "sleep")])
def test_wall_time_covers_threads_asleep_and_awake(cases, thread, function, wait):
    profile = cases["wall"].profile()

    def is_thread(sample):
        return sample.labels["thread"] == thread

    assert profile.weight(is_thread) == pytest.approx(profile.duration, rel=0.15)
    profile.assert_stacks(lambda sample: function in sample.names, is_thread)
    profile.assert_share(
        0.99, lambda sample: sample.labels["wait"] == wait,
        lambda sample: is_thread(sample) and sample.labels.get("state") == "sleeping")


@pytest.mark.parametrize("cause", CAUSES, ids=lambda cause: cause[0])
def test_a_wait_names_its_object_and_its_waker(cases, cause):
    port = int((cases["wakers"].folder / "port").read_text())
    check_cause(cases["wakers"].profile(), port, *cause)


def test_an_open_names_its_file(cases):
    check_opens(cases["wakers"].profile(), "/out/wakers")


def test_a_page_fault_and_an_msync_name_their_file(cases):
    check_mapped_files(cases["mapped"].profile(), "/dev/nvme0n1")


def test_a_locks_wait_shows_the_code_that_held_it(cases):
    check_holder_is_shown(cases["wakers"].profile())


def test_check_finds_nothing_to_mend(cases):
    assert cases["check"].status == 0 and "fix:" not in cases["check"].output
