"""What a C library without debug data still gives away."""
import re
from collections import defaultdict
from pathlib import Path

import pytest

from support.recording import record
from support.symbols import functions, symbolize, system_debug_file
from support.tools import run

LIBC = Path(run("gcc", "-print-file-name=libc.so.6").stdout.strip()).resolve()
COPIER = """#include <pthread.h>
#include <string.h>
#include <time.h>
char from[1 << 16], to[1 << 16];
void *copy(void *unused) {
    while (clock() < CLOCKS_PER_SEC / 3)
        for (int i = 0; i < 1000; i++)
            memcpy(to, from, sizeof(to));
    return unused;
}
int main(void) {
    pthread_t thread;
    pthread_create(&thread, 0, copy, 0);
    copy(0);
    return pthread_join(thread, 0);
}"""


def without_debug_data(library, folder):
    run("llvm-objcopy", "-R", ".note.gnu.build-id", "-R", ".gnu_debuglink", library,
        folder / library.name)
    return folder / library.name


def deduced_names(library):
    """By address, for each function that has an unwind entry and no symbol."""
    frames = run("readelf", "--debug-dump=frames", library, status=None).stdout
    exports = run("nm", "-D", "--defined-only", "-S", library).stdout
    covered = {address for start, size in re.findall(r"^(\w+) (\w+) [TWi] ", exports, re.M)
               for address in range(int(start, 16), int(start, 16) + int(size, 16))}
    starts = sorted({int(start, 16) for start in re.findall(r" pc=(\w+)\.\.", frames)} - covered)
    names = (answer[-1].name for answer in symbolize(library, starts))
    return {start: name for start, name in zip(starts, names) if not re.search(r"\+0x|@plt", name)}


def test_stacks_are_named_from_root_to_leaf(tmp_path):
    libc = without_debug_data(LIBC, tmp_path)
    run("gcc", "-O1", "-fno-builtin", "-xc", "-", "-o", tmp_path / "copier",
        f"-Wl,-rpath,{tmp_path}", input=COPIER)
    profile = record(tmp_path, "--", tmp_path / "copier", samples=200)
    stacks = {tuple(sample.user_names) for sample in profile.samples}
    assert ("memcpy", "copy", "start_thread", "clone3") in stacks
    assert ("memcpy", "copy", "main", "__libc_start_call_main", "__libc_start_main",
            "_start") in stacks
    # The names did not come from a debug file. The loader has one, and may be sampled too.
    assert {frame.line for sample in profile.samples for frame in sample.user_frames
            if frame.mapping and frame.mapping.file == str(libc)} == {0}


@pytest.mark.parametrize("name, wanted", [
    ("libc.so.6", {"strlen", "memset", "start_thread", "clone3", "__libc_start_call_main"}),
    ("libm.so.6", {"sin", "atan", "expf"})])
def test_every_deduced_name_agrees_with_the_debug_file(name, wanted, tmp_path):
    library = LIBC.with_name(name)
    names = deduced_names(without_debug_data(library, tmp_path))
    assert wanted <= set(names.values())
    symbols = functions(system_debug_file(library))
    aliases = defaultdict(set)
    for symbol in symbols:
        aliases[symbol.name.split("@")[0]].add(symbol.address)
    for start, deduced in names.items():
        spellings = {symbol.name.strip("_") for symbol in symbols
                     if symbol.address in aliases[deduced]}
        truths = [symbol.name for symbol in symbols
                  if symbol.address <= start < symbol.address + symbol.size]
        assert any(re.search(rf"(^|_){re.escape(spelling)}(_|$)", truth)
                   for truth in truths for spelling in spellings), (deduced, truths)


def test_names_of_arm64s_library():
    names = list(deduced_names(Path("/usr/aarch64-linux-gnu/lib/libc.so.6")).values())
    assert names.count("start_thread") == names.count("__libc_start_call_main") == 1
    assert {"thread_start", "memcpy", "strlen"} <= set(names)
