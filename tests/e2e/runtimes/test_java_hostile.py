"""Processes that pass for a JVM cost only their own frames."""
import pytest

from support.imitations import HOSTILE, record_honest, record_hostile, spins
from support.java import method_names
from support.stacks import has, starts_with
from support.tools import compile_workload

pytestmark = pytest.mark.xdist_group("java-hostile")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("impostors")
    impostor = compile_workload("java/impostor.c", folder / "impostor", "-rdynamic")
    for kind in "honest", *HOSTILE:
        (folder / kind).hardlink_to(impostor)
    return folder


@pytest.fixture(scope="module")
def profile(folder):
    return record_hostile(folder, 400)


def test_the_imitation_is_believed(folder):
    profile = record_honest(folder)
    profile.assert_stacks(
        lambda sample: method_names(sample) == 200 * ["made.Up.pretend"] and "main" in sample.names
        and sample.labels["thread"] == "a-thread-that-is-made-up", spins("honest"), 0.9, 50)


def test_an_unknown_release_gets_advice_and_native_frames(profile):
    profile.gather(50, spins("future"))
    assert profile.stderr.count("JDK 99 is not a release") == profile.runs
    assert not profile.count(lambda sample: spins("future")(sample) and method_names(sample))


def test_a_cycle_is_marked(profile):
    profile.assert_stacks(lambda sample: False, spins("cycles"), whole=0, samples=50)


def test_huge_names_are_cut(profile):
    profile.gather(1, lambda sample: spins("huge")(sample) and len(method_names(sample)) > 100)
    assert max(len(name) for sample in profile.samples for name in set(sample.names)) == 2049


def test_others_keep_their_stacks(profile):
    profile.gather(50, spins("scribbled"))
    profile.assert_stacks(starts_with("main", "deep"), has("leaf"), samples=50)
    assert profile.stats["lost"] == 0
