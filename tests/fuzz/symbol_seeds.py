"""First inputs for the targets that read what names come from."""
import struct
from pathlib import Path

from support.tools import WORKLOADS, run

SOURCES = [WORKLOADS / "symbols" / name for name in ("chain.c", "leaf.c")]
SMALL = ("-O2", "-g", "-shared", "-fPIC", "-nostdlib", "-fvisibility=hidden", "-ffunction-sections",
         "-Dmain=__attribute__((visibility(\"default\"))) main",
         "-Wl,--gc-sections,-z,noseparate-code,-z,norelro",
         "-Wl,-z,max-page-size=16,-z,common-page-size=16")


def kallsyms(scratch):
    yield (b"ffffffff81000000 T _stext\nffffffff81000000 T _text\nffffffff81000010 t first.cold\n"
           b"ffffffff81000040 T __pfx_second\nffffffff81000050 W second\n"
           b"ffffffff81000100 T _etext\nffffffffc0001000 t dummy_xmit\t[dummy]\n"
           b"ffffffffc0000040 t bpf_prog_0123456789abcdef_run\t[bpf]\n"
           b"dummy 16384 0 - Live 0xffffffffc0001000 (E)\n")
    yield b"0000000000000000 T _stext\n0000000000000000 t hidden\n"


def perf_map(scratch):
    yield b"1000 40 JS:*run /app/a.js:3:9\n0x0000000000001020 0x80 int Hot.mix(int)\r\n1010 4 x"


def jitdump(scratch):
    def record(kind, time, payload):
        return struct.pack("<IIQ", kind, 16 + len(payload), time) + payload
    lines = struct.pack("<QQQII", 4096, 2, 4096, 3, 0) + b"a.js\0"
    lines += struct.pack("<QII", 4100, 4, 0) + b"\xff\0"
    load = struct.pack("<IIQQQQ", 1, 1, 4096, 4096, 16, 0) + b"run\0" + bytes(16)
    move = struct.pack("<IIQQQQQ", 1, 1, 8192, 4096, 8192, 16, 0)
    frames = struct.pack("<II", 20, 0) + bytes.fromhex("017a5200017810011b0c070890010000")
    frames += struct.pack("<IIii", 20, 28, -16 - 32, 16) + bytes.fromhex("00410e1086020000")
    unwind = struct.pack("<QQQ", len(frames) + 20, 20, 0) + frames + bytes(20)
    for padding in (0, 0xDEADBEEF):
        yield (struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, padding, 1, 1, 0) + record(2, 2, lines)
               + record(4, 3, unwind) + record(0, 3, load) + record(1, 4, move)
               + record(0, 5, load) + record(3, 6, b""))


def _with_own_package(scratch, program):
    """One file with both halves of split DWARF."""
    run("llvm-dwp", "-o", "package", *scratch.glob("*.dwo"), cwd=scratch)
    for name in "info.dwo abbrev.dwo str.dwo str_offsets.dwo rnglists.dwo cu_index".split():
        run("objcopy", f"--dump-section=.debug_{name}=part", "package", "unused", cwd=scratch)
        run("objcopy", f"--add-section=.debug_{name}=part", program, cwd=scratch)


def naming(scratch):
    program = Path(scratch, "program")
    for command in (["gcc"], ["gcc", "-gdwarf-4"], ["gcc", "-flto"], ["clang", "-gdwarf64"],
                    ["clang", "-xc++", "-w"], ["aarch64-linux-gnu-gcc"], ["gcc", "-gz"],
                    ["gcc", "-Wl,--compress-debug-sections=zstd"], ["clang", "-gsplit-dwarf"]):
        run(*command, *SMALL, *SOURCES, "-o", program, cwd=scratch)
        if "-gsplit-dwarf" in command:
            _with_own_package(scratch, program)
        yield program.read_bytes()
    run("xz", "--keep", program)
    run("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={program}.xz",
        f"--add-gnu-debuglink={program}.xz", program)
    yield program.read_bytes()


def demangle(scratch):
    yield from (b"_ZNK8geometry4GridIlE3sumEl.isra.0.cold", b"_ZNSt6vectorIiSaIiEED2Ev@plt",
                b"_ZZN1a1bIJiDpT_EEEvvENKUlvE_clEv", b"_ZN4core3fmt5write17h0123456789abcdefE",
                b"_RINvMNtCs1_5tally6ledgerINtB3_5TallymE3runFG_RL0_hEuEB5_.llvm.12")


SEEDS = (kallsyms, perf_map, jitdump, naming, demangle)
