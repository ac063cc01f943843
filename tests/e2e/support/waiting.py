"""Waiting for something to be so, however slow the machine."""
import time
from pathlib import Path


def wait_until(condition, timeout=60):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {condition}"
        time.sleep(0.01)
    return value


def wait_for_state(pid, state):
    """Of every thread of the process, as `ps` shows it."""
    wait_until(lambda: all(stat.read_text().split()[2] == state
                           for stat in Path(f"/proc/{pid}/task").glob("*/stat")))
