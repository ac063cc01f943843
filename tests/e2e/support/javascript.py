"""Releases of Node.js, the scenes of tests/workloads/javascript, and what their true stacks are."""
import functools
import re
import shutil
from pathlib import Path

import pytest

from support.recording import record_enough, record_until_done, waiting
from support.stacks import leads_to_a_root
from support.tools import CACHE, WORKLOADS, run

SCENES = WORKLOADS / "javascript" / "scenes.cjs"
OLDEST, NEWEST = "debian", "26"
FUNCTION_TIERS = ("Ignition", "Sparkplug", "Maglev", "TurboFan")
MADE_CALLS = {"ofEven": ["work"], "ofOdd": ["work"], "ofUpset": ["through"],
              "through": ["upset", "scale"]}


def node_root(release):
    root = CACHE / f"node-{release}"
    if not root.is_dir():
        pytest.skip(f"Node.js is missing: run scripts/fetch-nodes {release}")
    return root


def node_command(release):
    """Of a release that scripts/fetch-nodes installs."""
    root = node_root(release)
    if release == "debian":
        # It loads some of its own modules from where its packages would have put them.
        return ("unshare", "--mount", "sh", "-ec", 'mount --bind "$0" /usr/share; exec "$@"',
                root / "usr/share", "env", f"LD_LIBRARY_PATH={root}/usr/lib/x86_64-linux-gnu",
                root / "usr/bin/node")
    return (root / "bin" / "node",)


def node_of_unknown_build(folder):
    """The newest, but that it tells debuggers that its pointers are compressed."""
    library = Path(shutil.copy(next(node_root(NEWEST).glob("lib/libnode.so.*")), folder))
    address = int(re.search(r"(\w+) D v8dbg_TaggedSize$", run("nm", "-D", library).stdout,
                            re.M)[1], 16)
    start, offset = re.search(r" \.data +PROGBITS +(\w+) (\w+)",
                              run("readelf", "-SW", library).stdout).groups()
    with library.open("r+b") as file:
        file.seek(address - int(start, 16) + int(offset, 16))
        file.write(bytes([4]))
    return ("env", f"LD_LIBRARY_PATH={node_root(NEWEST)}/lib", f"LD_PRELOAD={library}",
            *node_command(NEWEST))


def scenes_command(node, scenes, milliseconds, options=()):
    return (*node, "--expose-gc", *options, SCENES, milliseconds, *scenes)


def record_scenes(directory, node, scenes, milliseconds, options=(), rate=1999):
    """Attaches to a process that is running. Checks that lack samples record it again."""
    def once():
        with waiting(*scenes_command(node, scenes, milliseconds, options)) as process:
            return record_until_done(directory, process, rate=rate)

    return record_enough(once, 1)


def tier(frame):
    """None for a frame that is not V8's."""
    found = re.fullmatch(r"\[javascript:(\w+)\]", frame.mapping.file if frame.mapping else "")
    return found and found[1]


def functions(sample):
    """The frames of JavaScript functions, outermost first."""
    return [frame for frame in reversed(sample.frames) if tier(frame) in FUNCTION_TIERS]


def function_names(sample):
    return [frame.name for frame in functions(sample)]


def is_of_scenes(frame):
    return frame.file.endswith(SCENES.name)


@functools.cache
def _lines():
    return ["", *SCENES.read_text().splitlines()]


def source_line(frame):
    return _lines()[frame.line] if is_of_scenes(frame) else ""


def _is_true_call(caller, callee, is_in_leaf):
    if not is_of_scenes(callee) and callee.file != "made":
        return True
    if caller.file == "made":
        return callee.name.split(".")[-1] in MADE_CALLS[caller.name]
    # Node.js runs a file, and the scenes run what they have made, as a function with no name.
    if callee.name == "(anonymous)" and callee.start_line == 1:
        return not is_of_scenes(caller) or "runInThisContext" in source_line(caller)
    # Between its calls, Maglev records one line, that of the loop, for all of an innermost loop.
    if is_in_leaf and tier(caller) == "Maglev" and "for (" in source_line(caller):
        caller = caller._replace(line=caller.line + 1)
    if caller.name == "play":
        return "any scene" in source_line(caller) and f"function {callee.name}()" in _lines()[
            callee.start_line]
    name = "Kind" if callee.name == "Shape" else callee.name
    return not caller.line or f"{name}(" in source_line(caller)


def _is_in_its_function(frame):
    """A function of the scenes ends at the first line that is only a brace."""
    if not is_of_scenes(frame) or not frame.line or frame.start_line == 1:
        return True
    return frame.line >= frame.start_line and "}" not in _lines()[frame.start_line:frame.line]


def is_true(sample):
    """It starts where a thread does, and each call in a scene is on a line that makes it."""
    frames = functions(sample)
    is_in_leaf = (all(frame.inlined for frame in frames[at:]) for at in range(1, len(frames)))
    return (leads_to_a_root(sample) and all(map(_is_true_call, frames, frames[1:], is_in_leaf))
            and all(map(_is_in_its_function, frames)))
