"""--hide-idle tells the threads that wait for work from those that are stuck, in any language."""
import pytest
from support.profiles import read_profile
from support.python import SYSTEM, python
from support.recording import record, waiting
from support.reports import report
from support.stacks import is_whole
from support.tools import WORKLOADS
from support.waiting import wait_until

STUCK = {"stuck-1", "stuck-2", "stuck-3"}
COMMANDS = {
    "java": lambda: ("java", WORKLOADS / "java/Stuck.java"),
    "python": lambda: (python(SYSTEM), WORKLOADS / "python/stuck.py"),
    "python-3.15": lambda: (python("3.15"), WORKLOADS / "python/stuck.py"),
    "ruby": lambda: ("ruby", WORKLOADS / "ruby/stuck.rb"),
}


def threads_not_idle(profile):
    busy = profile.path.with_name("busy.pb.gz")
    report(profile.path, "--hide-idle", "-o", busy)
    return {sample.labels["thread"] for sample in read_profile(busy).samples}


@pytest.mark.parametrize("language", COMMANDS)
def test_a_deadlock_stays_in_view(language, tmp_path):
    def has_settled():
        profile = record(tmp_path, "--mode", "off-cpu", "-p", target.pid, "-d", "200ms", samples=1)
        threads = threads_not_idle(profile)
        assert threads >= STUCK
        return "idle" not in threads and profile

    with waiting(*COMMANDS[language]()) as target:
        profile = wait_until(has_settled)
    profile.assert_share(1, is_whole, lambda sample: sample.labels["thread"] == "idle")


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
