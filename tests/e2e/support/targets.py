"""Namespaces and cgroups to choose targets in. The fixture makes it a pytest plugin."""
import os
import signal
from pathlib import Path

import pytest

from support.recording import pid_namespace, record_enough, recording
from support.stacks import has
from support.tools import run
from support.waiting import wait_until

CONTAINER = "0123456789abcdef" * 4


def values(profile, label):
    return {sample.labels.get(label) for sample in profile.samples}


def record_namespace(directory, script, *options):
    """Samples a new PID namespace from inside, while a script that starts later runs in it."""
    def once():
        with pid_namespace() as inside, recording(directory, *options, under=inside) as recorder:
            output = run(*inside, "sh", "-c", script).stdout
            profile = recorder.finish(signal.SIGINT)
        profile.stdout = output
        return profile

    return record_enough(once, 50, has("in_second"))


@pytest.fixture
def cgroup():
    """A v2 cgroup of the test's own, with a container's below it and another beside."""
    mount = Path(run("findmnt", "-nt", "cgroup2", "-o", "TARGET").stdout.split()[0])
    top = mount / f"bpfprof-test-{os.getpid()}"
    folders = [top, top / "chosen", top / "chosen" / f"docker-{CONTAINER}.scope", top / "other"]
    for folder in folders:
        folder.mkdir()
    yield top
    for folder in reversed(folders):
        wait_until(lambda: "populated 0" in (folder / "cgroup.events").read_text())
        folder.rmdir()
