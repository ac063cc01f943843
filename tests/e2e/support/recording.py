"""Runs `bpfprof record`, and reads what it wrote."""
import json
import tempfile
from pathlib import Path

from support.profiles import read_profile
from support.tools import BPFPROF, run

# Whole-machine runs happen here, so that they see only what the test started.
NEW_PID_NAMESPACE = ("unshare", "--pid", "--fork", "--mount-proc", "--kill-child")


def record(directory, *arguments, rate=999, under=(), **options):
    """Returns the profile, with `stats`, `stdout` and `stderr` attached."""
    folder = Path(tempfile.mkdtemp(prefix="record-", dir=directory))
    done = run(*under, BPFPROF, "record", "-F", rate, "-o", folder / "cpu.pb.gz",
               "--stats", folder / "stats.json", *arguments, **options)
    profile = read_profile(folder / "cpu.pb.gz")
    profile.stats = json.loads((folder / "stats.json").read_text())
    profile.stdout, profile.stderr = done.stdout, done.stderr
    return profile
