"""CPython releases, and the true stacks of tests/workloads/python/scenes.py."""
import os
import re

import pytest

from support.stacks import has, line_of
from support.tools import CACHE, WORKLOADS

SOURCES = WORKLOADS / "python"
SCENES = SOURCES / "scenes.py"
SYSTEM = "system"
ASKED_FOR = os.environ.get("BPFPROF_TEST_PYTHONS", "").split()
START = ("<module>", "main", "repeat")
# Those that the interpreter must not show, in a build with symbols or without.
PLUMBING = re.compile(
    r"_PyEval_|Vectorcall|_PyObject_MakeTpCall|cfunction_|python[\d.]*\+0x|_PyJIT_Entry|\[jit\]")


def releases(*usual):
    """scripts/test-pythons asks for all of them."""
    return ASKED_FOR or list(usual)


def python(release):
    if release == SYSTEM:
        return "/usr/bin/python3"
    if not (program := CACHE / f"python-{release}" / "bin" / "python").exists():
        pytest.skip(f"Python {release} is missing: run scripts/fetch-python {release}")
    return program


def command(release):
    """Of one such as "3.15" or "3.15+jit"."""
    number, _, jit = release.partition("+")
    return (*(["env", "PYTHON_JIT=1"] if jit else []), python(number))


def python_frames(sample):
    """Outermost first."""
    return [frame for frame in reversed(sample.frames)
            if frame.mapping and frame.mapping.file == "[python]"]


def python_names(sample):
    return tuple(frame.name for frame in python_frames(sample))


def under(name):
    """In a function of the workloads. The standard library has some of the same names."""
    return lambda sample: any(frame.name == name and frame.file.endswith(("scenes.py", "shop.py"))
                              for frame in python_frames(sample))


def is_one_of(*paths, start=START):
    """Its Python frames are those of one of the paths, as far as they go."""
    def check(sample):
        names = python_names(sample)
        return (any(names == (*start, *path)[:len(names)] for path in paths)
                and not any(PLUMBING.search(name) for name in sample.user_names))
    return check


def has_in_order(*patterns):
    def check(sample):
        names = iter(reversed(sample.names))
        return all(any(re.fullmatch(pattern, name) for name in names) for pattern in patterns)
    return check


def check_split(profile, samples=100):
    profile.assert_stacks(is_one_of(("split", "Cart.total", "spin"), ("split", "Cart.tax", "spin")),
                          among=under("split"), samples=samples)


def check_lines(profile, has_jit=False):
    """In the JIT's code the innermost frame has no line."""
    hot = 0 if has_jit else line_of(SCENES, "the hot line")
    profile.assert_share(0.99, lambda sample: python_frames(sample)[-1].line == hot,
                         among=lambda sample: python_names(sample)[-2:] == ("Cart.total", "spin"))
    callers = {(frame.name, frame.file.rpartition("/")[2], frame.start_line, frame.line)
               for sample in profile.samples if python_names(sample)[-2:] == ("Cart.total", "spin")
               for frame in python_frames(sample)[-3:-1]}
    assert callers == {
        ("split", "scenes.py", line_of(SCENES, "def split"), line_of(SCENES, "split calls total")),
        ("Cart.total", "scenes.py", line_of(SCENES, "def total"), line_of(SCENES, "total calls"))}


def check_callback(profile):
    profile.assert_stacks(is_one_of(("callback", "rank", "spin")), among=under("callback"),
                          samples=20)
    profile.assert_stacks(
        has_in_order("callback", "sorted|builtin_sorted.*|list_sort.*", "rank", "spin"),
        among=lambda sample: python_names(sample)[-2:] == ("rank", "spin"))


def check_compress(profile):
    profile.assert_stacks(
        lambda sample: (has_in_order("compress", "zlib.compress.*", "deflate")(sample)
                        and sample.labels.get("gil") in ("released", None)
                        and python_names(sample)[-2:] == ("repeat", "compress")),
        among=has("deflate"), samples=10)


def check_sleeper(profile):
    def is_right(sample):
        return (python_names(sample) == ("Thread._bootstrap", "Thread._bootstrap_inner",
                                         "Thread.run", "nap", "doze")
                and has_in_order("nap", "sorted|builtin_sorted.*|list_sort.*", "doze",
                                 "time.sleep.*")(sample)
                and python_frames(sample)[-1].line == line_of(SCENES, "# asleep"))
    profile.assert_stacks(is_right, among=lambda sample: sample.labels["thread"] == "napper",
                          whole=1)
