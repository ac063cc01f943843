"""The chain workload: building it, taking its debug data away, and the frames that it must give."""
from pathlib import Path

from support.symbols import build_id, functions
from support.tools import WORKLOADS, run

FOLDER = WORKLOADS / "symbols"
ROUNDS = 24


def line_of(file, comment):
    lines = (FOLDER / file).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {comment} */" in line)


def _frame(name, file, comment):
    return name, file, line_of(file, comment)


MAIN = _frame("main", "chain.c", "main calls outer")
HOT = [_frame("mix", "chain.h", "mix works"), _frame("leaf", "leaf.c", "leaf calls mix"),
       _frame("middle", "chain.c", "middle calls leaf"),
       _frame("outer", "chain.c", "outer calls middle"), MAIN]
COLD_CALLERS = [_frame("outer", "chain.c", "outer calls rarely"), MAIN]


def build(folder, *flags, compiler="gcc", name="chain"):
    """In two steps, because compilers disagree on where a one-step build puts .dwo files."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    command = (compiler, "-O2", "-g", "-fomit-frame-pointer", "-ffunction-sections", "-w", *flags)
    run(*command, "-c", FOLDER / "chain.c", FOLDER / "leaf.c", cwd=folder)
    run(*command, "-Wl,--gc-sections,--build-id", *flags, "chain.o", "leaf.o", "-o", name,
        cwd=folder)
    for part in ("chain.o", "leaf.o"):
        (folder / part).unlink()
    return folder / name


def strip(program, debug_file, link=False):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", program, debug_file)
    run("objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug_file}"] * link, program)
    return debug_file


def by_build_id(directory, program):
    identity = build_id(program)
    return Path(directory, ".build-id", identity[:2], identity[2:] + ".debug")


def leaf_addresses(program):
    leaf = next(symbol for symbol in functions(program) if symbol.name == "leaf")
    return list(range(leaf.address, leaf.address + leaf.size))


def places(frames):
    return [(frame.name, Path(frame.file).name, frame.line) for frame in frames]


def assert_full_frames(profile):
    def in_leaf(sample):
        return "leaf" in sample.user_names[:2]

    profile.gather(1, lambda sample: sample.user_names[:1] == ["rarely"])
    assert profile.share(in_leaf) > 0.25, profile.describe()
    profile.assert_share(1, lambda sample: sample.calls("main", "outer", "middle", "leaf"), in_leaf)
    profile.assert_stacks(lambda sample: places(sample.user_frames)[
        sample.user_names.index("leaf") + 1:][:3] == HOT[2:], in_leaf)
    # The rest is on the other lines of those two functions.
    profile.assert_share(0.25, lambda sample: places(sample.user_frames[:5]) == HOT, in_leaf)
    profile.assert_share(1, lambda sample: places(sample.user_frames[1:3]) == COLD_CALLERS,
                         lambda sample: sample.user_names[:1] == ["rarely"])


def assert_only_functions(profile):
    def in_leaf(sample):
        return sample.user_names[:1] == ["leaf"]

    assert profile.share(in_leaf) > 0.25, profile.describe()
    profile.assert_share(1, lambda sample: places(sample.user_frames[:3]) == [
        ("leaf", "", 0), ("outer", "", 0), ("main", "", 0)], in_leaf)


def has_lines(answers):
    """For what `symbolize` says of leaf_addresses."""
    return HOT[:2] in map(places, answers)
