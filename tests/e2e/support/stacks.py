"""What the true stacks of the workloads look like."""
import re

from support.tools import ROOT


def physical(sample):
    """The user functions that have frames of their own, outermost first."""
    return [frame.name for frame in reversed(sample.user_frames) if not frame.inlined]


def own_functions(sample):
    """The same, but only those of the workload itself."""
    return [frame.name for frame in reversed(sample.user_frames) if not frame.inlined
            and frame.file.startswith(str(ROOT / "tests" / "workloads"))]


def starts_with(*expected):
    """A whole stack, from _start, whose first functions in the workload are these."""
    return lambda sample: (sample.whole and sample.names[-1] == "_start"
                           and own_functions(sample)[:len(expected)] == list(expected))


def both(first, second):
    return lambda sample: first(sample) and second(sample)


def has(name):
    return lambda sample: name in sample.names


def is_whole(sample):
    return sample.whole


def incomplete(reason):
    return lambda sample: sample.names[-1] == f"[incomplete: {reason}]"


is_unplaced = incomplete("time that could not be placed")


def assert_works_in(profile, *path, share=0.95):
    """That much of the time is under the last of these functions, which the others call."""
    profile.assert_stacks(starts_with(*path), among=has(path[-1]))
    profile.assert_share(share, has(path[-1]))


def leads_to_a_root(sample):
    """For a C program of any shape: it starts where libc or the loader starts a thread."""
    names = sample.user_names
    if len(names) < 2:
        return all(re.search(r"^_start|^_dl_start_user|clone|\+0x", name) for name in names)
    return any(name in ("__libc_start_main", "start_thread", "__spawni_child", "_dl_start",
                        "_dl_init") for name in names[-3:])


def line_of(path, marker):
    return next(number for number, line in enumerate(path.read_text().splitlines(), 1)
                if marker in line)


def check_too_deep(profile, script_names, is_too_deep):
    """While the kernel moves a page to compact memory, a stack ends early for another reason."""
    is_cut = incomplete("deeper than 1024 frames")
    profile.gather(20, is_too_deep)
    profile.assert_share(0.95, is_cut, is_too_deep)
    assert not profile.count(both(is_too_deep, is_whole))
    assert {len(script_names(sample))
            for sample in filter(both(is_too_deep, is_cut), profile.samples)} == {1024}
