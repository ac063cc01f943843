"""JavaScript's frames on the oldest kernel, and on arm64."""
import os
import re

import pytest

from cases import each_kernel, require_kernel, run_cases
from guest import is_arm64
from support.javascript import SCENES, is_of_scenes, is_true, node_root, source_line, tier
from support.javascript_scenes import CHECKS, WHOLE
from support.tools import run

PLAYED = os.environ.get("BPFPROF_TEST_GUEST_SCENES", "calls callbacks patterns").split()
PLAYED = ["split"] * 6 + list(CHECKS) if PLAYED == ["all"] else PLAYED
MODULES = ("cjs-module-lexer/lexer.js", "cjs-module-lexer/dist/lexer.js", "undici/undici-fetch.js",
           "acorn/dist/acorn.js", "acorn-walk/dist/walk.js")


def needed_libraries(root, file):
    """Those that were unpacked with it. The guest has the C library's."""
    found = {}
    for name in re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", file).stdout):
        for library in root.glob(f"**/*-linux-gnu/{name}"):
            found |= {f"/lib/{name}": library, **needed_libraries(root, library)}
    return found


def node_files(kernel):
    root = node_root("debian-arm64" if is_arm64(kernel) else "debian")
    node = root / "usr/bin/node"
    modules = {f"/usr/share/nodejs/{name}": root / "usr/share/nodejs" / name for name in MODULES}
    return {"/bin/node": node, f"/{SCENES.name}": SCENES, **modules, **needed_libraries(root, node)}


def is_of_a_helper(sample):
    """The loader, or a thread that runs no JavaScript. A guest has no names for their roots."""
    return (not any(map(tier, sample.frames))
            and re.match(r"(libc\.so|ld-linux).*\+0x", sample.names[-1]))


def is_setting_up(sample):
    """The lines that define the scenes do not name what they call."""
    outermost = next(filter(is_of_scenes, reversed(sample.frames)), None)
    return outermost and outermost.start_line == 1 and "main(" not in source_line(outermost)


@pytest.mark.parametrize("kernel", each_kernel("5.10", "6.1-arm64"))
def test_scenes(kernel, tmp_path):
    require_kernel(kernel)
    script = f"$RECORD -F 999 -- node --expose-gc /{SCENES.name} 700 {' '.join(PLAYED)} </dev/null"
    profile = run_cases(kernel, {"node": script}, tmp_path, node_files(kernel))["node"].profile(1)
    for scene in PLAYED:
        CHECKS[scene](profile)
    profile.assert_stacks(lambda sample: is_true(sample) or is_of_a_helper(sample),
                          lambda sample: not is_setting_up(sample), WHOLE)
    assert profile.stats["finished_in_kernel"] > 500
