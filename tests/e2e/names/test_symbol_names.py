"""Names that people recognise, and agreement with llvm-symbolizer on real files."""
import re
from pathlib import Path

import pytest

from support import chain
from support.symbols import (disagreements, functions, random_addresses, symbolize,
                             system_debug_file)
from support.tools import ROOT, run

LIBC = Path(run("gcc", "-print-file-name=libc.so.6").stdout.strip()).resolve()
LIBSTDCXX = LIBC.parent / "debug" / "libstdc++.so.6"
# Debian's, whatever else is on the PATH.
RUSTC = "/usr/bin/rustc"


def assert_agrees_with_llvm(binary, reference=None, count=3000):
    addresses = random_addresses(reference or binary, count)
    answers = symbolize(binary, addresses)
    assert len(addresses) > count / 2
    assert sum(len(frames) > 1 for frames in answers) > len(addresses) / 10
    different = disagreements(answers, reference or binary, addresses)
    assert len(different) <= 0.005 * len(addresses), different[:5]
    return answers


def every_address(program, part_of_name):
    return [address for symbol in functions(program) if part_of_name in symbol.name
            for address in range(symbol.address, symbol.address + symbol.size)]


def test_c_library_agrees_with_llvm():
    assert_agrees_with_llvm(LIBC, system_debug_file(LIBC))


def test_static_binary_inflates_the_same_names(monkeypatch):
    addresses = random_addresses(system_debug_file(LIBC), 1000)
    ordinary = [[frame[:5] for frame in frames] for frames in symbolize(LIBC, addresses)]
    monkeypatch.setattr("support.symbols.BPFPROF", ROOT / "build" / "bpfprof-static")
    assert [[frame[:5] for frame in frames] for frames in symbolize(LIBC, addresses)] == ordinary
    assert sum(len(frames) > 1 for frames in ordinary) > 100


def test_cxx_library_agrees_with_llvm():
    addresses = random_addresses(LIBSTDCXX, 3000)
    different = disagreements(symbolize(LIBSTDCXX, addresses), LIBSTDCXX, addresses)
    assert len(different) <= 0.005 * len(addresses), different[:5]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cxx_names(compiler, tmp_path):
    program = tmp_path / "shapes"
    run(compiler, "-O2", "-g", chain.FOLDER / "shapes.cc", "-o", program)
    assert_agrees_with_llvm(program)
    deepest = max(symbolize(program, every_address(program, "3sum")), key=len)
    twist, cell, add, total = deepest
    assert twist.name == "geometry::(anonymous namespace)::Hidden::twist"
    assert cell.name == "geometry::Grid<long>::cell"
    assert re.fullmatch(r"geometry::Grid<long.*>::sum.*::\{lambda.*\}::operator\(\).*", add.name)
    assert total.name == "geometry::Grid<long>::sum"
    assert total.system_name.startswith("_ZNK8geometry4GridIlE3sumEl")


def test_function_that_is_described_inside_another(tmp_path):
    (tmp_path / "local.cc").write_text("""static volatile int sink;
        int outer(int value) {
            struct Local {
                static inline __attribute__((always_inline)) void store(int value) { sink = value; }
                static void inner(int value) { store(value); }
            };
            Local::inner(value);
            return sink;
        }
        int main(int count, char **) { return outer(count); }""")
    run("g++", "-O0", "-g", "local.cc", "-o", "local", cwd=tmp_path)
    program = tmp_path / "local"
    deepest = max(symbolize(program, every_address(program, "5inner")), key=len)
    assert [(frame.name, frame.line) for frame in deepest] == [
        ("outer::Local::store", 4), ("outer(int)::Local::inner", 5)]


def test_cxx_library_reads_the_same_after_dwz_and_zstd(tmp_path):
    addresses = random_addresses(LIBSTDCXX, 2000)
    for name in ("library", "twin"):
        run("objcopy", "--decompress-debug-sections", LIBSTDCXX, tmp_path / name)
    run("dwz", "-m", tmp_path / "shared", "library", "twin", cwd=tmp_path)
    for name in ("library", "shared"):
        run("objcopy", "--compress-debug-sections=zstd", tmp_path / name)
    before, after = ([[frame[:5] for frame in frames] for frames in symbolize(path, addresses)]
                     for path in (LIBSTDCXX, tmp_path / "library"))
    assert after == before and all(frames[0][3] for frames in before[::100])


@pytest.mark.parametrize("scheme, prefix, name", [
    ((), "_ZN", "tally::ledger::Tally<T>::{}"),
    (("-Csymbol-mangling-version=v0",), "_R", "<tally::ledger::Tally<u32>>::{}")],
    ids=["legacy", "v0"])
def test_rust_names(scheme, prefix, name, tmp_path):
    program = tmp_path / "tally"
    run(RUSTC, "-O", "-g", *scheme, chain.FOLDER / "tally.rs", "-o", program)
    assert_agrees_with_llvm(program)
    frames = [frame for frames in symbolize(program, every_address(program, "6ledger"))
              for frame in frames]
    assert {name.format("run"), name.format("step")} <= {frame.name for frame in frames}
    assert all(frame.system_name.startswith(prefix) for frame in frames if "Tally" in frame.name)


@pytest.mark.parametrize("level", ["names", "full"])
def test_aliases_get_the_name_that_programs_use(level):
    wanted = ["malloc", "free", "calloc", "read", "write", "fopen", "printf", "pthread_mutex_lock"]
    starts = {row[2].split("@")[0]: int(row[0], 16) for row in map(
        str.split, run("nm", "-D", "--defined-only", LIBC).stdout.splitlines()) if "@@" in row[2]}
    answers = symbolize(LIBC, [starts[name] for name in wanted], f"--symbols={level}")
    assert [frames[-1].name for frames in answers] == wanted


PLT_SOURCE = """#include <stdio.h>
#include <stdlib.h>
#include <string.h>
void *volatile taken;
int main(int count, char **words) {
    taken = puts;
    memcpy(words[0], words[1], atoi(words[2]));
    return puts(words[0]) + strlen(words[1]);
}"""
ARM64 = "aarch64-linux-gnu-"


@pytest.mark.parametrize("prefix, flags", [
    ("", ()), ("", ("-fcf-protection", "-Wl,-z,ibtplt")), ("", ("-fuse-ld=gold",)),
    ("", ("-fuse-ld=lld",)), ("", ("-fuse-ld=lld", "-Wl,-z,force-ibt")), ("", ("-fuse-ld=mold",)),
    ("", ("-static",)), ("", ("-static-pie",)), (ARM64, ()), (ARM64, ("-static",)),
    (ARM64, ("-no-pie", "-Wl,-z,force-bti,-z,pac-plt"))], ids=lambda value: "".join(value))
def test_plt_stubs(prefix, flags, tmp_path):
    program = tmp_path / "calls"
    run(f"{prefix}gcc", "-O1", "-fno-builtin", "-xc", "-", *flags, "-o", program, input=PLT_SOURCE)
    code = run(f"{prefix}objdump", "--disassemble=main", program).stdout
    targets = [int(target, 16) for target in re.findall(r"\t(?:call|bl)\s+([0-9a-f]+) <", code)]
    _, memcpy, puts, strlen = targets
    answers = symbolize(program, [memcpy, memcpy + 4, strlen, strlen + 4, puts])
    is_static = any(flag.startswith("-static") for flag in flags)
    assert [frames[0].name for frames in answers] == [
        *["memcpy@plt"] * 2, *["strlen@plt"] * 2, "puts" if is_static else "puts@plt"]


ASSEMBLY = """.text
.globl main; .type main, @function
main: nop; ret
.size main, 2
after_main: nop; ret; nop
sizeless: .cfi_startproc; nop; nop; ret; .cfi_endproc
.cfi_startproc; nop; nop; ret; .cfi_endproc
.section .note.GNU-stack, "", @progbits
"""


def test_no_address_takes_a_neighbours_name(tmp_path):
    program = tmp_path / "gaps"
    run("gcc", "-xassembler", "-", "-o", program, input=ASSEMBLY)
    main = next(symbol.address for symbol in functions(program) if symbol.name == "main")
    answers = symbolize(program, [main + offset for offset in (1, 3, 4, 7, 8, 10)])
    assert [frames[0].name for frames in answers] == [
        "main", "after_main", f"gaps+{main + 4:#x}", "sizeless", *[f"gaps+{main + 8:#x}"] * 2]
