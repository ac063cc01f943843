"""--hide-idle tells the threads that wait for work from those that are stuck, in any language."""
import pytest
from support import java, javascript
from support.made_profile import MadeProfile
from support.profiles import read_profile
from support.python import SYSTEM, python
from support.recording import record, waiting
from support.reports import report
from support.stacks import is_whole
from support.tools import WORKLOADS, compile_rust
from support.waiting import wait_until

SECOND = 10**9
OFF_CPU = (("waits", "count"), ("off_cpu", "nanoseconds"))
STUCK = {"stuck-1", "stuck-2", "stuck-3"}
COMMANDS = {
    "java": lambda _: ("java", WORKLOADS / "java/Stuck.java"),
    "python": lambda _: (python(SYSTEM), WORKLOADS / "python/stuck.py"),
    "python-3.15": lambda _: (python("3.15"), WORKLOADS / "python/stuck.py"),
    "ruby": lambda _: ("ruby", WORKLOADS / "ruby/stuck.rb"),
    # As Cargo builds a release: without the DWARF that names the library's inlined functions.
    "rust": lambda folder: (compile_rust("stuck.rs", folder / "stuck", "-Cstrip=debuginfo"),),
}


def samples_not_idle(profile):
    busy = profile.path.with_name("busy.pb.gz")
    report(profile.path, "--hide-idle", "-o", busy)
    return read_profile(busy).samples


def threads_not_idle(profile):
    return {sample.labels["thread"] for sample in samples_not_idle(profile)}


@pytest.mark.parametrize("language", COMMANDS)
def test_a_deadlock_stays_in_view(language, tmp_path):
    def has_settled():
        profile = record(tmp_path, "--mode", "off-cpu", "-p", target.pid, "-d", "200ms", samples=1)
        threads = threads_not_idle(profile)
        assert threads >= STUCK
        return "idle" not in threads and profile

    with waiting(*COMMANDS[language](tmp_path)) as target:
        profile = wait_until(has_settled)
    profile.assert_share(1, is_whole, lambda sample: sample.labels["thread"] == "idle")


@pytest.mark.parametrize(("stack", "is_idle"), [
    (["runtime.stopm", "runtime.notesleep", "runtime.futex"], True),
    (["work", "parking_lot::condvar::Condvar::wait_until_internal", "syscall"], True),
    (["work", "parking_lot::raw_mutex::RawMutex::lock_slow",
      "parking_lot_core::thread_parker::imp::ThreadParker::futex_wait", "syscall"], False),
    (["work", "<std::thread::thread::Thread>::park", "syscall"], True),
    (["work", "g_async_queue_pop", "g_cond_wait", "syscall"], True),
    (["work", "absl::CondVar::WaitCommon", "AbslInternalPerThreadSemWait", "syscall"], True),
    (["work", "absl::Mutex::LockSlow", "AbslInternalPerThreadSemWait", "syscall"], False),
    (["work", "pthread_mutex_lock", "futex_wait"], False),
])
def test_a_futex_is_judged_by_the_library_above_it(stack, is_idle, tmp_path):
    made = MadeProfile(OFF_CPU, duration=SECOND)
    made.add_values(stack, [1, SECOND], thread="judged", tid=1, state="sleeping", wait="lock")
    made.add_values(["fsync"], [1, SECOND], thread="busy", tid=2, state="blocked", wait="disk")
    profile = read_profile(made.write(tmp_path / "made.pb.gz"))
    assert threads_not_idle(profile) == ({"busy"} if is_idle else {"busy", "judged"})


@pytest.mark.parametrize(("command", "function"), [
    (lambda: (*javascript.node_command(javascript.NEWEST), "-e", "setTimeout(() => {}, 2000)"),
     "DelayedTaskScheduler"),
    (lambda: (java.java_of(java.NEWEST), WORKLOADS / "java/Nap.java"), "signal_thread_entry")],
    ids=("node", "java"))
def test_a_runtimes_own_thread_is_idle_though_it_is_woken_to_end(command, function, tmp_path):
    def is_in_it(sample):
        return any(function in name for name in sample.names)

    # On a crowded machine, waiting for a CPU can take over a hundredth of so short a life.
    def is_hidden():
        profile = record(tmp_path, "--mode", "wall", "--symbols", "names", "--", *command())
        assert any(is_in_it(sample) and "waker" in sample.labels for sample in profile.samples)
        return not any(map(is_in_it, samples_not_idle(profile)))

    assert wait_until(is_hidden)


def test_only_the_runtimes_own_threads_may_have_been_woken(tmp_path):
    made = MadeProfile(OFF_CPU, duration=SECOND)
    woken = {"state": "sleeping", "wait": "lock", "waker": "shop"}
    for tid, thread in enumerate(("runtime.stopm", "runtime.stoplockedm"), 1):
        made.add_values([thread, "runtime.notesleep"], [1, SECOND], thread=thread, tid=tid, **woken)
    profile = read_profile(made.write(tmp_path / "made.pb.gz"))
    assert threads_not_idle(profile) == {"runtime.stoplockedm"}


def test_a_thread_that_slept_for_part_of_the_run(tmp_path):
    """One that a timer woke may have run for the rest; one that never woke may have begun late."""
    made = MadeProfile(OFF_CPU, duration=10 * SECOND)
    sleep = {"state": "sleeping", "wait": "sleep"}
    made.add_values(["nanosleep"], [1, SECOND], thread="woken", tid=1, **sleep,
                    waker="timer interrupt")
    made.add_values(["nanosleep"], [1, SECOND], thread="late", tid=2, **sleep)
    assert threads_not_idle(read_profile(made.write(tmp_path / "made.pb.gz"))) == {"woken"}


def test_the_end_of_a_process_is_no_waker(tmp_path):
    script = """
import os, threading, time
time.sleep(0.2)
threading.Thread(target=threading.Event().wait, name="idle").start()
time.sleep(0.5)
os._exit(0)"""
    profile = record(tmp_path, "--mode", "off-cpu", "--", python(SYSTEM), "-c", script, samples=1)
    last = max((sample for sample in profile.samples if sample.labels.get("wait") == "lock"),
               key=lambda sample: sample.weight)
    assert last.labels["tid"] != last.labels["pid"] and "waker" not in last.labels
