"""Damaged and hostile files cost their own names and nothing more, under a cap on memory."""
import lzma
import os
import random
import shutil
import struct
import zlib
from pathlib import Path

import pytest

from support import chain
from support.recording import record
from support.symbols import functions, sections, symbolize, symbolize_file, write_unnamed_profile
from support.tools import run

MEGABYTE = 1 << 20
CAPPED = ("prlimit", f"--as={768 * MEGABYTE}", "--cpu=60")
COMPRESSED_FLAG = 0x800


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return chain.build(tmp_path_factory.mktemp("original"))


@pytest.fixture
def program(original, tmp_path):
    return Path(shutil.copy(original, tmp_path))


def ask(program, original, *options):
    return symbolize(program, chain.leaf_addresses(original), *options, under=CAPPED)


def replace_section(program, name, contents, flags=0):
    """Puts the new contents at the end of the file."""
    data = bytearray(program.read_bytes())
    old = sections(program)[name]
    table, = struct.unpack_from("<Q", data, 40)
    at = data.index(struct.pack("<QQ", old.offset, old.size), table)
    struct.pack_into("<QQQQ", data, at - 16, flags, 0, len(data), len(contents))
    program.write_bytes(data + contents)


def assert_only_symbols(answers):
    assert {(frame.name, frame.line) for frames in answers for frame in frames} == {("leaf", 0)}


def zlib_section(head, size, padding=0):
    """`head`, then zeroes. Padding after the stream hides how much it inflates."""
    packer = zlib.compressobj(1)
    start = packer.compress(head) + packer.flush(zlib.Z_FULL_FLUSH)
    zeroes = packer.compress(bytes(MEGABYTE)) + packer.flush(zlib.Z_FULL_FLUSH)
    return (struct.pack("<IIQQ", 1, 0, size, 1) + start + zeroes * min(size // MEGABYTE, 4096)
            + bytes(padding))


def zstd_section(head, size, padding=0):
    zeroes = (128 << 13 | 2).to_bytes(3, "little") + b"\0"
    return (struct.pack("<IIQQ", 2, 0, size, 1) + b"\x28\xb5\x2f\xfd\0\x38"
            + (len(head) << 3).to_bytes(3, "little") + head + zeroes * (size >> 17)
            + bytes(padding))


@pytest.mark.parametrize("pack", [zlib_section, zstd_section])
@pytest.mark.parametrize("size, padding", [(1 << 36, 0), (4 << 30, 30 * MEGABYTE),
                                           (400 * MEGABYTE, 3 * MEGABYTE),
                                           (100 * MEGABYTE, MEGABYTE)])
def test_decompression_bomb(pack, size, padding, program, original):
    unit = struct.pack("<IHBBI", min(size - 4, 0xFFFF_FF00), 5, 1, 8, 0)
    replace_section(program, ".debug_info", pack(unit, size, padding), COMPRESSED_FLAG)
    assert_only_symbols(ask(program, original))


def test_mini_debug_info_bomb(program, original, tmp_path):
    (tmp_path / "bomb").write_bytes(lzma.compress(bytes(140 * MEGABYTE), preset=0))
    run("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={tmp_path}/bomb", program)
    answers = ask(program, original)
    assert answers[0][0].name.startswith("chain+0x") and "MiniDebugInfo" in answers.stderr


def write_dwarf(program, entries, ranges=b"\0"):
    """One unit over all the code. Entry 2 is a function with a range list, and entry 3 one with
    an address, a size and an origin."""
    text = sections(program)[".text"]
    shapes = bytes([1, 0x11, 1, 0x11, 1, 0x12, 7, 0, 0, 2, 0x2E, 0, 0x55, 0x17, 0, 0,
                    3, 0x2E, 0, 0x11, 1, 0x12, 7, 0x31, 0x13, 0, 0, 0])
    body = struct.pack("<HBBIBQQ", 5, 1, 8, 0, 1, text.address, text.size) + entries + b"\0"
    replace_section(program, ".debug_info", struct.pack("<I", len(body)) + body)
    replace_section(program, ".debug_abbrev", shapes)
    replace_section(program, ".debug_rnglists", ranges)
    replace_section(program, ".debug_aranges", b"\0")


def test_entry_that_is_its_own_origin(program, original):
    text = sections(program)[".text"]
    write_dwarf(program, struct.pack("<BQQI", 3, text.address, text.size, 29))
    assert_only_symbols(ask(program, original))


def test_billions_of_ranges_from_a_small_file(program, original):
    write_dwarf(program, struct.pack("<BI", 2, 0) * 100_000, bytes([4, 0, 100]) * 100_000 + b"\0")
    answers = ask(program, original)
    assert_only_symbols(answers)
    assert "giving up on the DWARF" in answers.stderr


def test_truncated_and_corrupt_debug_files(program, original, tmp_path):
    debug_file = chain.strip(program, chain.by_build_id(tmp_path / "debug", program))
    whole = debug_file.read_bytes()
    source = write_unnamed_profile(tmp_path / "in.pb.gz", program, chain.leaf_addresses(original))
    generator = random.Random(1)
    for attempt in range(60):
        data = bytearray(whole[:len(whole) * attempt // 10])
        for _ in range(30 if attempt > 10 else 0):
            data[generator.randrange(len(data))] = generator.randrange(256)
        debug_file.write_bytes(data)
        answers = symbolize_file(source, "--debug-dir", tmp_path / "debug", under=CAPPED)
        assert all(frame.name for frames in answers for frame in frames)


@pytest.mark.parametrize("section",
                         [".debug_info", ".debug_abbrev", ".debug_line", ".debug_aranges"])
def test_what_is_left_is_used(section, program, original):
    replace_section(program, section, b"\xff" * 200)
    answers = ask(program, original)
    assert {frames[-1].name for frames in answers} == {"leaf"}
    assert any(frames[0].name == "mix" for frames in answers) == (
        section in (".debug_line", ".debug_aranges"))
    assert chain.has_lines(answers) == (section == ".debug_aranges")


@pytest.mark.parametrize("plant",
                         [os.mkfifo, lambda path: path.symlink_to("/dev/zero"), Path.mkdir],
                         ids=["fifo", "device", "directory"])
def test_debug_link_that_is_no_file(plant, program, original, tmp_path):
    debug_file = chain.strip(program, tmp_path / "chain.debug", link=True)
    debug_file.unlink()
    plant(debug_file)
    answers = ask(program, original, "--debug-dir", tmp_path)
    assert answers[0][0].name.startswith("chain+0x") and "not a regular file" in answers.stderr


def test_debug_link_to_a_file_of_holes_is_refused_even_with_its_checksum(
        program, original, tmp_path):
    debug_file = chain.strip(program, tmp_path / "chain.debug")
    os.truncate(debug_file, 96 * MEGABYTE)
    run("objcopy", f"--add-gnu-debuglink={debug_file}", program)
    answers = ask(program, original)
    assert answers[0][0].name.startswith("chain+0x") and "not using" in answers.stderr


def test_debug_file_of_two_gigabytes_is_used(program, original, tmp_path):
    debug_file = chain.strip(program, chain.by_build_id(tmp_path / "debug", program))
    os.truncate(debug_file, 2 << 30)
    assert chain.has_lines(symbolize(
        program, chain.leaf_addresses(original), "--debug-dir", tmp_path / "debug",
        under=("prlimit", f"--data={64 * MEGABYTE}")))


def substitution(number):
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    return f"S{digits[number // 36] * (number >= 36)}{digits[number % 36]}_"


def test_names_that_explode_or_hang_the_demangler(program):
    """Each type is a pair of the one before, so the last stands for 2^60 of them."""
    doubling = "".join(f"S0_I{substitution(level) * 2}E" for level in range(1, 60))
    names = {"leaf": f"_Z1fI1PIiiE{doubling}Evv",
             "outer": "_RMC0" + "FG" + "Z" * 10 + "_Eu",
             "rarely": "_RNvC1a1bINvC1a1cFG" + "Z" * 10 + "_EuE"}
    addresses = {symbol.name: symbol.address for symbol in functions(program)}
    run("objcopy", "--strip-debug", *(f"--redefine-sym={old}={new}" for old, new in names.items()),
        program)
    answers = symbolize(program, [addresses[name] for name in (*names, "main")], under=CAPPED)
    assert [frames[0].system_name for frames in answers] == [*names.values(), "main"]
    assert answers[0][0].name.startswith("f<P<int, int>") and answers[0][0].name.endswith("...")
    assert all(0 < len(frames[0].name) <= 4096 for frames in answers)
    assert answers[2][0].name == names["rarely"]


@pytest.mark.root
def test_shrinking_library_leaves_other_processes_their_names(original, tmp_path):
    run("gcc", "-O2", "-g", "-shared", "-fPIC", chain.FOLDER / "leaf.c", "-o", "libleaf.so",
        "-Wl,-z,max-page-size=0x40000", cwd=tmp_path)
    run("gcc", "-O2", chain.FOLDER / "chain.c", "-o", "victim", tmp_path / "libleaf.so",
        cwd=tmp_path)
    script = f"./victim {chain.ROUNDS}; {original} {chain.ROUNDS}; truncate -s 100 libleaf.so"
    profile = record(tmp_path, "--", "sh", "-c", script, cwd=tmp_path)
    assert profile.share(lambda sample: sample.names[0].startswith("libleaf.so+0x"),
                         lambda sample: sample.labels["process"] == "victim") > 0.2
    assert "libleaf.so, which was overwritten" in profile.stderr
    profile.samples = [each for each in profile.samples if each.labels["process"] == "chain"]
    chain.assert_full_frames(profile)
