"""The checks that the sampling tests rest on fail when they should."""
import pytest

from support.made_profile import MadeProfile
from support.profiles import Profile
from support.stacks import has

RIGHT, WRONG, CUT = ["main", "leaf"], ["other", "leaf"], ["[incomplete: a reason]", "leaf"]


@pytest.fixture
def made(tmp_path):
    def profile_of(*stacks):
        profile = MadeProfile()
        for stack in stacks:
            profile.add(stack, 1)
        return Profile(profile.write(tmp_path / "made.pb.gz"))
    return profile_of


def test_allowance_is_for_incomplete_stacks_only(made):
    made(*[RIGHT] * 9, CUT).assert_stacks(has("main"), whole=0.9)
    with pytest.raises(AssertionError, match="only 80"):
        made(*[RIGHT] * 8, CUT, CUT).assert_stacks(has("main"), whole=0.9)
    with pytest.raises(AssertionError, match="whole, but wrong"):
        made(*[RIGHT] * 999, WRONG).assert_stacks(has("main"), whole=0.9)


def test_an_empty_set_fails_even_when_more_can_be_recorded(made):
    profile = made(RIGHT)
    for profile.record_again in None, lambda: made(RIGHT):
        with pytest.raises(AssertionError, match="0 such samples"):
            profile.assert_stacks(has("main"), among=has("absent"), whole=0)


def test_gathering_keeps_every_run(made):
    profile = made(WRONG)
    profile.record_again = lambda: made(RIGHT, RIGHT)
    assert profile.gather(6).count() == 7
    with pytest.raises(AssertionError, match="whole, but wrong"):
        profile.assert_stacks(has("main"))


def test_a_share_that_few_samples_miss_is_decided_by_more(made):
    def check(later_run):
        profile = made(*[RIGHT] * 8, CUT, CUT)
        profile.record_again = lambda: made(*later_run)
        profile.assert_stacks(has("main"), whole=0.9)

    check([RIGHT] * 10)
    with pytest.raises(AssertionError, match="only 80"):
        check([*[RIGHT] * 8, CUT, CUT])
    with pytest.raises(AssertionError, match="whole, but wrong"):
        check([*[RIGHT] * 9, WRONG])
