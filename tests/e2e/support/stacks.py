"""What the true stacks of the workloads look like."""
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


def has(name):
    return lambda sample: name in sample.names


def is_whole(sample):
    return sample.whole


def incomplete(reason):
    return lambda sample: sample.names[-1] == f"[incomplete: {reason}]"


def line_of(path, marker):
    return next(number for number, line in enumerate(path.read_text().splitlines(), 1)
                if marker in line)
