"""One workload, built in each form that debug data takes, gives the same frames when sampled."""
import shutil

import pytest

from support import chain
from support.recording import record
from support.symbols import functions, sections, symbolize
from support.tools import run

NO_EH_FRAME = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
BUILDS = {
    "gcc-dwarf-2": ("gcc", "-gdwarf-2"),
    "gcc-dwarf-4": ("gcc", "-gdwarf-4"),
    "gcc-dwarf-5": ("gcc", "-gdwarf-5"),
    "gcc-dwarf-64": ("gcc", "-gdwarf64"),
    "clang-dwarf-4": ("clang", "-gdwarf-4"),
    "clang-dwarf-5": ("clang", "-gdwarf-5"),
    "zlib": ("gcc", "-gz=zlib"),
    "zdebug": ("gcc", "-gz=zlib-gnu"),
    "zstd": ("gcc", "-Wl,--compress-debug-sections=zstd"),
    "gcc-lto": ("gcc", "-flto"),
    "clang-lto": ("clang", "-flto", "-fuse-ld=lld"),
    "gold": ("gcc", "-fuse-ld=gold"),
    "lld": ("clang", "-fuse-ld=lld"),
    "mold": ("gcc", "-fuse-ld=mold"),
    "no-pie": ("gcc", "-no-pie"),
    "static": ("gcc", "-static"),
    "static-pie": ("gcc", "-static-pie"),
    "musl": ("musl-gcc",),
    "musl-static": ("musl-gcc", "-static"),
    "debug-frame": ("gcc", *NO_EH_FRAME),
    "gcc-dwo-4": ("gcc", "-gdwarf-4", "-gsplit-dwarf"),
    "gcc-dwo-5": ("gcc", "-gdwarf-5", "-gsplit-dwarf"),
    "clang-dwo-4": ("clang", "-gdwarf-4", "-gsplit-dwarf"),
    "clang-dwo-5": ("clang", "-gdwarf-5", "-gsplit-dwarf"),
}


def sample(program, *options):
    return record(program.parent, *options, "--user-only", "--", program, chain.ROUNDS, samples=30)


@pytest.mark.parametrize("form", BUILDS)
def test_form(form, tmp_path):
    compiler, *flags = BUILDS[form]
    profile = sample(chain.build(tmp_path, *flags, compiler=compiler))
    chain.assert_full_frames(profile)
    assert "warning" not in profile.stderr
    assert not any("discarded" in each.names for each in profile.samples)
    first_lines = {frame.name: frame.start_line
                   for each in profile.samples for frame in each.frames}
    assert first_lines["outer"] == chain.line_of("chain.c", "outer starts")
    assert first_lines["mix"] == chain.line_of("chain.h", "mix starts")


def test_cold_part_is_its_function(tmp_path):
    program = chain.build(tmp_path)
    cold = next(symbol for symbol in functions(program) if symbol.name == "outer.cold")
    for level in ("full", "names"):
        (frame,), = symbolize(program, [cold.address], f"--symbols={level}")
        assert (frame.name, frame.system_name) == ("outer", "outer.cold")


@pytest.mark.parametrize("compiler, version, packer", [("gcc", 4, "dwp"), ("clang", 5, "llvm-dwp")])
def test_split_dwarf_package(compiler, version, packer, tmp_path):
    program = chain.build(tmp_path, f"-gdwarf-{version}", "-gsplit-dwarf", compiler=compiler)
    run(packer, "-o", "chain.dwp", "chain.dwo", "leaf.dwo", cwd=tmp_path)
    for part in tmp_path.glob("*.dwo"):
        part.unlink()
    chain.assert_full_frames(sample(program))


def test_missing_or_foreign_dwo_leaves_functions_and_lines(tmp_path):
    program = chain.build(tmp_path, "-gsplit-dwarf")
    shutil.copy(tmp_path / "chain.dwo", tmp_path / "leaf.dwo")
    answers = symbolize(program, chain.leaf_addresses(program))
    assert {frame.name for frames in answers for frame in frames} == {"leaf"}
    assert all(frames[0].line for frames in answers)
    assert "leaf.dwo for chain: it does not match" in answers.stderr


@pytest.mark.parametrize("flags", [(), ("--dwarf-5",)], ids=["altlink", "debug-sup"])
def test_dwz(flags, tmp_path):
    program = chain.build(tmp_path)
    shutil.copy(program, tmp_path / "twin")
    run("dwz", *flags, "-m", "shared.debug", "-r", "chain", "twin", cwd=tmp_path)
    assert {".gnu_debugaltlink", ".debug_sup"} & set(sections(program))
    chain.assert_full_frames(sample(program))

    (tmp_path / "shared.debug").unlink()
    answers = symbolize(program, chain.leaf_addresses(program))
    assert {frames[-1].name for frames in answers} == {"leaf"}
    assert "shared.debug for chain: it is missing" in answers.stderr


def test_mini_debug_info(tmp_path):
    program = chain.build(tmp_path)
    symbols = chain.strip(program, tmp_path / "symbols")
    run("objcopy", "--strip-debug", symbols)
    run("xz", symbols)
    run("objcopy", f"--add-section=.gnu_debugdata={symbols}.xz", program)
    chain.assert_only_functions(sample(program))


def test_dynamic_symbols_without_section_headers(tmp_path):
    program = chain.build(tmp_path, "-rdynamic")
    addresses = chain.leaf_addresses(program)
    run("llvm-objcopy", "--strip-sections", program)
    assert {frames[0].name for frames in symbolize(program, addresses)} == {"leaf"}


def test_arm64_file_on_any_machine(tmp_path):
    program = chain.build(tmp_path, compiler="aarch64-linux-gnu-gcc")
    assert chain.has_lines(symbolize(program, chain.leaf_addresses(program)))
