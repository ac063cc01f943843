"""What a true profile of signal_storm.c looks like, on any machine."""
import re

from support.stacks import has, incomplete, physical

SCENES = ("same_stack", "other_stack")
# Without debug files, libc's caller of main and the trampoline have no names.
TRUTH = re.compile(r"_start __libc_start_main \S+ main \w+_stack storm send"
                   r"( (__restore_rt|__kernel_rt_sigreturn|\S+\+0x\w+)( handler)?)?")
is_torn = incomplete("signal being delivered")


def check(profile):
    def is_signalled(sample):
        return not is_torn(sample) and (
            re.search(r"\b(send|handler)\b|restore_rt|rt_sigreturn", " ".join(sample.names)))

    def is_in_storm(sample):
        return is_signalled(sample) and sample.labels["process"] == "signal_storm"

    profile.gather(5, is_torn).gather(1, has("handler"))
    profile.assert_stacks(lambda sample: TRUTH.fullmatch(" ".join(physical(sample))), is_in_storm,
                          whole=1)
    profile.assert_share(1, lambda sample: len(sample.user_names) == 1, is_torn)
    assert profile.count(is_torn) < 0.03 * profile.count(is_in_storm)
