"""Each target's first inputs, made from real programs and files. SEEDS needs an entry a target."""
import gzip
import re
import struct
import tempfile
from pathlib import Path

import symbol_seeds
import v8_seeds
from support.tools import BPFPROF, WORKLOADS, compile_workload, run


def cfi(scratch):
    """Small libraries with each kind of unwind data, and with none."""
    for flags in (["-g0"], ["-g0", "-Wl,--no-eh-frame-hdr"], ["-fno-asynchronous-unwind-tables"],
                  ["-g0", "-fno-asynchronous-unwind-tables"], ["-g0", "-fexceptions", "-O0"]):
        run("gcc", *symbol_seeds.SMALL, "-D_GNU_SOURCE", *flags, WORKLOADS / "shapes.c", "-o",
            scratch / "library")
        run("strip", "--keep-section=.debug_frame", scratch / "library")
        yield (scratch / "library").read_bytes()


def expression(scratch):
    """Those of the C library and OpenSSL: DW_CFA_def_cfa_expression, a length, and a register."""
    yield bytes.fromhex("770880003f1a3b2a332422")  # the linker's, for the PLT
    found = set()
    for library in re.findall(r"/\S*lib(?:c|crypto)\.so\S*", run("ldd", "/usr/bin/openssl").stdout):
        run("objcopy", "-O", "binary", "--only-section=.eh_frame", library, scratch / "frames")
        frames = (scratch / "frames").read_bytes()
        found |= {frames[match.start(2):][:match[1][0]]
                  for match in re.finditer(rb"\x0f([\x02-\x10])([\x70-\x7f])", frames)}
    yield from sorted(found)


def replies(scratch):
    """Zeroes pass for a layout and for facts, and the last is a chunk of one rule and one row."""
    yield from (bytes(size) for size in range(0, 1024, 8))
    yield from (struct.pack("<II", 1, 1) + bytes(size) for size in range(8, 40, 4))


def maps(scratch):
    yield run("cat", "/proc/self/maps").stdout.encode()
    yield b"1000-9000 rwxp 00000000 00:00 0 \n2000-3000 r-xp 00001000 00:01 7 /memfd:a (deleted)\n"
    yield Path("/sys/devices/system/cpu/online").read_bytes()
    yield b"/system.slice/docker-" + b"0123456789abcdef" * 4 + b".scope"


def pclntab(scratch):
    """Inputs that are not ELF files patch one of the target's own small programs."""
    yield from (bytes([release, way]) for release in range(9) for way in range(8))
    (scratch / "main.go").write_text("package main\n\nfunc main() {}\n")
    run("go", "build", "-ldflags=-s -w", "-o", "program", "main.go", cwd=scratch)
    yield (scratch / "program").read_bytes()


def python_lines(scratch):
    """The tables of this file's functions, and one of each older form."""
    for function in SEEDS.values():
        yield struct.pack("<BI", 11, 1) + function.__code__.co_linetable
    yield from (struct.pack("<BI", minor, 1) + bytes.fromhex("0001ff00067f0480080202fe")
                for minor in (9, 10))


def ruby_lines(scratch):
    """One entry alone, and sequences that end in the ranks, in the first block and past it."""
    entries = b"".join(struct.pack("<III", line, 0, 0) for line in range(1, 100))
    ranks = b"".join(struct.pack("<Q", sum(word + 1 << 7 * at for at in range(9)))
                     for word in range(6))
    yield struct.pack("<IH", 9, 12) + entries[:12]
    for positions in 20, 300, 1000:
        yield (struct.pack("<IH", positions, len(entries)) + entries + ranks
               + (bytes(16) + b"\x01\x00" * 32) * 2)


def go_profile(scratch):
    """What Go's own profiler writes."""
    run("go", "build", f"-gcflags=-cpuprofile={scratch}/go.pb.gz", "go/parser", cwd=scratch)
    return scratch / "go.pb.gz"


def pprof(scratch):
    theirs, ours = go_profile(scratch), scratch / "ours.pb.gz"
    run(BPFPROF, "report", theirs, "-o", ours)
    for file in (theirs, ours):
        yield from (file.read_bytes(), gzip.decompress(file.read_bytes()))


def folded(scratch):
    lines = run(BPFPROF, "report", go_profile(scratch), "--format", "folded").stdout.encode()
    yield from (lines, lines.partition(b"\n")[0], b"app;main;js_[j];inlined_[i];read_[k] 12\n")
    yield b"a;b 0.25 1.125\na 2 0.0000015\n"


def legacy(scratch):
    """What gperftools writes, and Go for ?debug=1."""
    run(compile_workload("hoard.cc", scratch / "hoard", "-ltcmalloc_and_profiler"), cwd=scratch,
        env={"CPUPROFILE": "cpu.prof", "TCMALLOC_SAMPLE_PARAMETER": "65536"})
    run("go", "run", WORKLOADS / "go_profiles" / "main.go", scratch)
    yield from (path.read_bytes()[:8192].rpartition(b"\n")[0]
                for path in (*scratch.glob("*.prof"), *scratch.glob("*.txt")))
    yield b"--- Thread 7f01 (name: main/7) stack: ---\n  0x401 0x502\n--- Memory map: ---\n"
    for title in b"heapz", b"contentionz":
        yield (b"--- %s 1 ---\nformat = java\nresolution = bytes\n 70 2 @ 0x3 0x4 0x5\n"
               b" 0x3 a.B.c (B.java:7)\n 0x4 f(int) (/lib/a.so)\n 0x5 GC\n" % title)


def perf_script(scratch):
    run("perf", "record", "-N", "--no-bpf-event", "-g", "-e", "cpu-clock,page-faults", "-o",
        scratch / "perf.data", "true")
    for fields in ("+pid", "+srcline", "-time"):
        text = run("perf", "script", "-F", fields, "--max-stack", "3", "-i", scratch / "perf.data")
        yield text.stdout.encode()[:2048].rpartition(b"\n")[0]
    yield b"a b 7/8 [1] 1.5: 9 cycles:u: \n\t10 f+0x1 (inlined)\n\t10 g(int) (/tmp/perf-7.map)\n"


def machine_code(scratch):
    """Three jumps, each with one frame; and the start of a program's code."""
    yield b"\x10" + b"".join(bytes((at, 2, 1, 36 - at)) + b"jmp\0\0\x01f\0f\0a.c\0\x03\x01\0"
                             for at in (16, 18, 20))
    run("objcopy", "-O", "binary", "-j", ".text", BPFPROF, scratch / "text")
    yield (scratch / "text").read_bytes()[:512]


def probes(scratch):
    """Small libraries that have an allocator's names."""
    for level in ("-O0", "-O2"):
        run("gcc", *symbol_seeds.SMALL, "-g0", level, "-fno-builtin", "-x", "c", "-o",
            scratch / "library", "-", input="""
            void *memset(void *, int, long); char *next;
            void *malloc(long size) { return size > 99 ? 0 : (next += size); }
            void *calloc(long a, long b) { return memset(malloc(a * b), 0, a * b); }
            void *realloc(void *old, long size) { return old ? old : malloc(size); }
            void free(void *block) { if (block) next = block; }""")
        yield (scratch / "library").read_bytes()


def command_line(scratch):
    yield from (b"python3.11\0-X\0dev\0-um\0a.b\0", b"node\0-r\0x\0/a/dist/index.js\0",
                b"java\0@f\0-cp\0a\0--module=m/a.B\0-jar\0", b"postgres: 1/a: u d [local] idle\0",
                b"[puma: cluster worker process 0 [app]\0")


def hotspot(scratch):
    """One changed byte in each word of the made-up JVM, short of the tables that describe it."""
    yield from (struct.pack("<HBB", place, 1, 21) for place in range(0, 5632, 8))


def times(scratch):
    yield from (b"500ms", b"0.5s", b"1m30s", b"2h", b"7d", b"30", b"-10m", b"now", "9µs".encode(),
                b"2026-03-01T14:05:00.25Z", b"2026-03-01 14:05+02:00", b"2024-02-29")


SEEDS = {generate.__name__: generate for generate in (
    cfi, expression, maps, pclntab, pprof, folded, legacy, perf_script, times, machine_code,
    command_line, replies, probes, python_lines, ruby_lines, hotspot,
    v8_seeds.v8_heap, v8_seeds.v8_tables,
    *symbol_seeds.SEEDS)}


def write_seeds(target, folder):
    with tempfile.TemporaryDirectory() as scratch:
        for index, seed in enumerate(SEEDS[target](Path(scratch))):
            (folder / str(index)).write_bytes(seed)
