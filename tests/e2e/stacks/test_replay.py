"""Capture from recorded input: a tape gives the same profile as the run that wrote it did."""
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from support.profiles import read_profile
from support.stacks import assert_works_in, has
from support.tools import AS_NOBODY, ROOT, compile_workload, run, running

HARNESS = ROOT / "build" / "sanitized" / "tests" / "replay"


@pytest.fixture
def folder():
    """One that any user can read, with the player in it."""
    if not (HARNESS / "replay").exists():
        pytest.skip("the harness is missing: run make replay")
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        shutil.copy(HARNESS / "replay", name)
        yield Path(name)


def record_and_replay(folder, *arguments):
    run("env", f"BPFPROF_TAPE={folder / 'tape'}", HARNESS / "bpfprof", "-F", 499, "-o",
        folder / "live.pb.gz", *arguments)
    (folder / "tape").chmod(0o644)
    played = run(*AS_NOBODY, folder / "replay", folder / "tape", text=False)
    (folder / "replayed.pb").write_bytes(played.stdout)
    return read_profile(folder / "live.pb.gz"), read_profile(folder / "replayed.pb")


def whole_stacks(profile):
    """Without privileges, kernel frames show only as being there."""
    stacks = Counter()
    for sample in profile.samples:
        if sample.whole:
            is_in_kernel = sample.frames != sample.user_frames
            frames = ((frame.name, frame.address) for frame in sample.user_frames)
            stacks[sample.labels["tid"], is_in_kernel, *frames] += sample.count
    return stacks


def assert_alike(live, replayed):
    """A replay never runs out of time for a file, so it can have more whole stacks."""
    assert replayed.count() == live.count()
    assert not whole_stacks(live) - whole_stacks(replayed)


@pytest.mark.parametrize("scene", ["deep", "callback", "signalled"])
def test_a_command(folder, scene):
    shapes = compile_workload("shapes.c", folder / "shapes")
    live, replayed = record_and_replay(folder, "--", shapes, scene, 400)
    assert_alike(live, replayed)
    replayed.assert_stacks(lambda sample: sample.names[-1] == "_start", among=has("main"))


def test_a_shell_with_its_children(folder):
    shapes = compile_workload("shapes.c", folder / "shapes")
    live, replayed = record_and_replay(
        folder, "--", "sh", "-c", f"{shapes} deep 200 & {shapes} deep 200; wait")
    assert_alike(live, replayed)
    assert_works_in(replayed, "main", "deep", share=0.5)
    assert len({sample.labels["pid"] for sample in replayed.samples if has("deep")(sample)}) == 2


def test_a_thread_that_stays_asleep(folder):
    with running("/bin/sh", "-c", "echo; read line", stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE) as sleeper:
        sleeper.stdout.readline()
        live, replayed = record_and_replay(folder, "--mode", "wall", "-p", sleeper.pid, "-d", "1s")
    assert whole_stacks(live).keys() <= whole_stacks(replayed).keys()
    replayed.assert_stacks(has("__libc_start_main"))
    assert replayed.weight() == pytest.approx(live.weight(), rel=0.01)
