"""Processes that pass for Node.js cost only their own frames."""
import pytest

from support.imitations import HOSTILE, record_honest, record_hostile, spins
from support.javascript import functions
from support.stacks import has, starts_with
from support.tools import compile_workload

pytestmark = pytest.mark.xdist_group("javascript-hostile")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("imitations")
    for kind in "honest", *HOSTILE:
        compile_workload("javascript/imitation.c", folder / kind, "-rdynamic",
                         *["-DMAJOR=99"] * (kind == "future"))
    return folder


@pytest.fixture(scope="module")
def profile(folder):
    return record_hostile(folder, 300)


def test_the_imitation_is_believed(folder):
    profile = record_honest(folder)
    profile.assert_stacks(
        lambda sample: "main" in sample.names and 200 * [("pretend", "made-up.js", 2)] == [
            (frame.name, frame.file, frame.line) for frame in functions(sample)],
        spins("honest"), 0.9, 50)


def test_an_unknown_release_gets_advice_and_native_frames(profile):
    profile.gather(50, spins("future"))
    assert profile.stderr.count("V8 99.2 is not that of Node.js 18") == profile.runs
    assert not profile.count(lambda sample: spins("future")(sample) and functions(sample))


def test_a_name_that_contains_itself_is_marked(profile):
    profile.assert_stacks(lambda sample: False, spins("cycles"), whole=0, samples=50)


def test_huge_names_are_cut(profile):
    profile.gather(1, lambda sample: spins("huge")(sample) and functions(sample))
    assert max(len(name) for sample in profile.samples for name in set(sample.names)) == 1024


def test_others_keep_their_stacks(profile):
    profile.gather(50, spins("scribbled"))
    profile.assert_stacks(starts_with("main", "deep"), has("leaf"), samples=50)
    assert profile.stats["lost"] == 0
    assert profile.stats["cost"]["peak_resident_bytes"] < 200 << 20
