"""Runs `bpfprof record`, and reads what it wrote."""
import contextlib
import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path

from support.profiles import everything, read_profile
from support.tools import BPFPROF, run, running
from support.waiting import wait_until

# Whole-machine runs happen here, so that they see only what the test started.
NEW_PID_NAMESPACE = ("unshare", "--pid", "--fork", "--mount-proc", "--kill-child")


def _prepare(directory, arguments, rate):
    folder = Path(tempfile.mkdtemp(prefix="record-", dir=directory))
    return folder, (BPFPROF, "record", *(("-F", rate) if rate else ()), "-o", folder / "cpu.pb.gz",
                    "--stats", folder / "stats.json", *arguments)


def read_recorded(folder):
    """Reads cpu.pb.gz with its stats.json, in which every sample must be accounted for."""
    profile = read_profile(folder / "cpu.pb.gz")
    stats = profile.stats = json.loads((folder / "stats.json").read_text())
    assert stats["taken"] == stats["samples"] + stats["lost"] + stats["filtered"], stats
    return profile


def _read(folder, stdout, stderr):
    profile = read_recorded(folder)
    profile.stdout, profile.stderr = stdout, stderr
    return profile


def record_enough(once, samples, among=everything):
    """Calls `once` for a profile, and again until they have so many such samples between them."""
    profile = once()
    if samples:
        profile.record_again = once
    return profile.gather(samples, among)


def record(directory, *arguments, samples=0, among=everything, rate=999, under=(), **options):
    """Returns the profile, with `stats`, `stdout` and `stderr` attached.

    With `samples`, it records again and again until it has so many of those that `among` picks.
    Later checks that lack samples then record more too.
    """
    def once():
        folder, command = _prepare(directory, arguments, rate)
        done = run(*under, *command, **options)
        return _read(folder, done.stdout, done.stderr)

    return record_enough(once, samples, among)


def descendants(pid):
    children = map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
    return [pid, *(descendant for child in children for descendant in descendants(child))]


def sampling_process(pid):
    """The bpfprof among a process and its descendants, once it has started to sample."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for candidate in descendants(pid):
            if any(name.read_text() in ("bpfprof-drain\n", "bpfprof-observe\n")
                   for name in Path(f"/proc/{candidate}/task").glob("*/comm")):
                return candidate
    return None


class Recording:
    def __init__(self, folder, process):
        self.folder, self.process = folder, process
        self.pid = wait_until(lambda: process.poll() is not None or sampling_process(process.pid))
        assert process.returncode is None, process.stderr.read()

    def finish(self, signal_number=None):
        """Waits for it to end by itself, or by the signal. Returns what `record` would."""
        if signal_number:
            os.kill(self.pid, signal_number)
        stdout, stderr = self.process.communicate(timeout=240)
        assert self.process.returncode == 0, stderr
        return _read(self.folder, stdout, stderr)


@contextlib.contextmanager
def recording(directory, *arguments, rate=999, under=()):
    """Sampling has begun when the block does."""
    folder, command = _prepare(directory, arguments, rate)
    with running(*under, *command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                 stderr=subprocess.PIPE, text=True, errors="replace") as process:
        try:
            yield Recording(folder, process)
        except BaseException as failure:
            if process.poll() is not None and not process.stderr.closed:
                failure.add_note(f"bpfprof gave {process.returncode}: {process.stderr.read()}")
            raise


class Waiting:
    """A workload that prints a line when it is ready, and goes on when it is sent one."""

    def __init__(self, process):
        self.process, self.pid = process, process.pid
        self.line = self.next_line()

    def next_line(self):
        line = self.process.stdout.readline()
        assert line, "the workload has ended"
        return line

    def go(self):
        self.process.stdin.write("\n")
        self.process.stdin.flush()


@contextlib.contextmanager
def waiting(*command, **options):
    with running(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                 **options) as process:
        yield Waiting(process)


def record_waiting(directory, workload, *arguments, **options):
    """Attaches to a Waiting workload, lets it go, and records until it exits."""
    with recording(directory, *(arguments or ("-p", workload.pid)), **options) as recorder:
        workload.go()
        return recorder.finish()


def record_until_done(directory, workload, *arguments, **options):
    """The same, for one that prints a line when it is done, and stays. However late the profiler
    is, the generated code is then still there to be named."""
    with recording(directory, "-p", workload.pid, *arguments, **options) as recorder:
        workload.go()
        workload.next_line()
        return recorder.finish(signal.SIGINT)


@contextlib.contextmanager
def pid_namespace():
    """Yields the words that put a command in a new PID namespace, the same one each time."""
    with waiting(*NEW_PID_NAMESPACE, "sh", "-c", "echo; read line") as holder:
        yield ("nsenter", "--pid", "--mount", "--target", descendants(holder.pid)[1])
