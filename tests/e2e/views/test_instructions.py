"""--disasm against objdump and real recordings, and --format llvm-sample against clang."""
import re
import shutil

import pytest
from support.made_profile import Code, MadeProfile
from support.reports import instruction_rows, report
from support.tools import BPFPROF, CACHE, WORKLOADS, compile_workload, run

SOURCE = WORKLOADS / "branches.c"
CLANG_FLAGS = "-O2", "-gline-tables-only", "-fdebug-info-for-profiling"


def line_of(text):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
                if text in line)


def build_id_of(binary):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", binary).stdout)[1]


def objdump(binary, *arguments):
    """From each address to its instruction."""
    text = run("llvm-objdump", "--no-show-raw-insn", *arguments, binary).stdout
    return {int(address, 16): " ".join(instruction.split())
            for address, instruction in re.findall(r"^ *([0-9a-f]+): +\t(.*)", text, re.M)}


def record_branches(program):
    path = program.with_suffix(".pb.gz")
    run(BPFPROF, "-F", 1999, "-o", path, "--", program)
    return path


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    program = tmp_path_factory.mktemp("branches") / "branches"
    run("clang", *CLANG_FLAGS, "-fPIE", "-pie", SOURCE, "-o", program)
    return program, record_branches(program)


def test_the_cost_is_on_the_instructions_of_the_hot_line(recorded):
    program, path = recorded
    listing = report(path, "--disasm", "^mix$", "--sample-type", "samples").stdout
    assert list(instruction_rows(listing)) == list(objdump(program, "--disassemble-symbols=churn"))
    own = int(re.search(r"^churn: own (\d+)", listing, re.M)[1])
    assert sum(int(row[0] or 0) for row in instruction_rows(listing).values()) == own > 100
    place = f"; branches.c:{line_of('lopsided line')} > mix branches.c:{line_of('hot line')}  "
    inlined = listing.split(place + "return value * value")[1].split("; branches.c")[0]
    assert sum(int(row[0] or 0) for row in instruction_rows(inlined).values()) > own / 2
    assert re.search(r"call +0x\w+ <rand@plt>", listing)


def test_diff_lists_instructions_too(recorded):
    path = recorded[1]
    listing = run(BPFPROF, "diff", path, path, "--disasm", "^mix$").stdout
    assert re.search(r"^churn: own 0", listing, re.M) and "<rand@plt>" in listing


def test_a_call_through_a_pointer_names_what_it_called(recorded):
    rows = instruction_rows(report(recorded[1], "--disasm", "^main$").stdout).values()
    ((_, total, _, text),) = (row for row in rows if "mostly" in row[3])
    assert re.fullmatch(r"call +\S.* ; mostly churn", text) and total.endswith("ms")
    assert "matches no function" in report(recorded[1], "--disasm", "nope", status=1).stderr


def follow_arrow(rows, start):
    """The address at the other end of the line that leaves a jump."""
    addresses = list(rows)
    ends = set()
    for corner in re.finditer("[,`]", rows[start][2]):
        at, step = addresses.index(start), 1 if corner[0] == "," else -1
        while rows[addresses[at + step]][2][corner.start()] == "|":
            at += step
        ends.add(addresses[at + step])
    return ends


def first_instruction(binary, name, build_id=None):
    """Linkers put a PIE's code at the address that equals its offset in the file."""
    address = min(objdump(binary, f"--disassemble-symbols={name}"))
    return Code(name, address, binary, build_id_of(binary) if build_id is None else build_id)


@pytest.mark.parametrize("compiler", ["gcc", "aarch64-linux-gnu-gcc"])
def test_instructions_targets_and_arrows_agree_with_objdump(tmp_path, compiler):
    program = compile_workload("branches.c", tmp_path / "branches", compiler=compiler)
    path = MadeProfile().add([first_instruction(program, "churn")], 1).write(tmp_path / "p")
    listing = report(path, "--disasm", "churn").stdout
    ours = instruction_rows(listing)
    intel = ["--x86-asm-syntax=intel"] * (compiler == "gcc")
    theirs = objdump(program, "--disassemble-symbols=churn", *intel)
    assert {address: row[3].split()[0].replace("movz", "mov") for address, row in ours.items()} == {
        address: text.split()[0] for address, text in theirs.items()}
    jumps = {address: int(found[1], 16) for address, text in theirs.items()
             if (found := re.search(r"0x(\w+) <churn\+", text)) and "adrp" not in text}
    assert len(jumps) >= 3
    for address, target in jumps.items():
        assert target in follow_arrow(ours, address) and ours[target][2].endswith(">")
    assert "<rand@plt>" in listing and "> mix branches.c" in listing


def test_what_capstone_does_not_know_garbles_nothing(tmp_path):
    (tmp_path / "wide.s").write_text("""
        .globl wide; .type wide, @function
        wide: vpcmpeqb 0x40(%rdi,%rax), %ymm16, %k0; kmovd %k0, %eax; vptestnmb %zmm17, %zmm17, %k1
        vpternlogd $0xfe, 0x1234(%rip), %ymm18, %ymm19; kortestq %k0, %k1; vzeroupper
        vpshufd $1, 8(,%rax,4), %zmm1; vpcmpub $4, 0x12345(%rsp), %zmm1, %k2{%k1}
        vaddph %zmm1, %zmm2, %zmm3; vgf2p8affineqb $1, %ymm1, %ymm2, %ymm3; tzcnt %eax, %eax; ret
        .size wide, . - wide\n""")
    library = tmp_path / "wide.so"
    run("gcc", "-shared", "-nostdlib", tmp_path / "wide.s", "-o", library)
    path = MadeProfile().add([first_instruction(library, "wide")], 1).write(tmp_path / "p")
    ours = instruction_rows(report(path, "--disasm", "wide").stdout)
    assert list(ours) == list(objdump(library, "-d")) and ours[max(ours)][3] == "ret"


def test_a_stripped_program_is_cut_up_by_its_unwind_data(tmp_path):
    program = compile_workload("branches.c", tmp_path / "branches")
    expected = list(objdump(program, "--disassemble-symbols=churn"))
    run("strip", program)
    listing = report(record_branches(program), "--disasm", f"branches+0x{expected[0]:x}").stdout
    assert list(instruction_rows(listing)) == expected


def test_stripped_go_is_cut_up_by_its_own_table(tmp_path):
    (tmp_path / "main.go").write_text("""package main
        var sink int
        func main() { for i := 1; i < 1e8; i++ { sink += 1e9 / i } }""")
    run("go", "build", "-ldflags=-s -w", "-o", "spin", "main.go", cwd=tmp_path)
    listing = run(BPFPROF, "-F", 999, "--disasm", "main.main", "--format", "text", "-o", "-", "--",
                  tmp_path / "spin").stdout
    assert "; main.go:3  func main()" in listing and re.search(r" idiv +r", listing)
    assert any(own for own, *_ in instruction_rows(listing).values())


def test_only_the_profiled_build_is_shown_and_only_where_allowed(tmp_path):
    program = compile_workload("branches.c", tmp_path / "branches")
    code = first_instruction(program, "churn")

    def shown(code, *arguments):
        path = MadeProfile().add([code], 1).write(tmp_path / "p")
        listing = report(path, "--disasm", ".", *arguments).stdout
        return bool(instruction_rows(listing)) or re.search("cannot be shown: (.*)", listing)[1]

    allowed = "--source-path", tmp_path
    assert shown(code) is True
    assert "another build" in shown(code._replace(build_id="00" * 20), *allowed)
    assert "no build ID" in shown(code._replace(build_id=""))
    assert shown(code._replace(build_id=""), *allowed) is True
    assert "another build" in shown(code._replace(build_id="", name="renamed"), *allowed)
    assert "not on this machine" in shown(code._replace(binary="/elsewhere/branches"))
    assert shown(code._replace(binary="/elsewhere/branches"), *allowed) is True
    assert "names no file" in shown(code._replace(binary="[kernel.kallsyms]_text"))


def test_a_recent_pprof_disassembles_a_position_independent_program(recorded):
    (go,) = CACHE.glob("go-1.22.*/bin/go")
    listing = run(go, "tool", "pprof", "-disasm", "churn", recorded[1]).stdout
    assert re.search(r"^ +[\d.]+ms +\S+ +[0-9a-f]+: [A-Z]+", listing, re.M)


def test_clang_uses_the_sample_profile(recorded, tmp_path):
    sample_profile = tmp_path / "branches.llvm"
    assert not report(recorded[1], "--format", "llvm-sample", "-o", sample_profile).stderr
    run("llvm-profdata", "merge", "--sample", sample_profile, "-o", tmp_path / "binary")
    offset = line_of("lopsided line") - line_of("void churn")
    site, count = re.search(rf"^ ({offset}\.\d+): mix:\d+\n(?:  .*\n)*?  2: (\d+)$",
                            sample_profile.read_text(), re.M).groups()
    remarks = run("clang", *CLANG_FLAGS, f"-fprofile-sample-use={sample_profile}", "-c", SOURCE,
                  "-Rpass=sample-profile|icall", "-Rpass-analysis=sample-profile",
                  "-o", tmp_path / "branches.o").stderr
    assert re.search(rf"branches.c:{line_of('hot line')}:\d+: remark: Applied {count} samples",
                     remarks)
    assert re.search(rf"'mix' inlined into 'churn' to match profiling context.*"
                     rf"churn:{offset}:\d+\.{site.split('.')[1]};", remarks)
    assert "Promote indirect call to churn" in remarks


def test_an_unrolled_loop_counts_for_its_copies_under_its_own_discriminator(tmp_path):
    (tmp_path / "loop.c").write_text("""volatile long sink;
        int main(void) {
            _Pragma("clang loop unroll_count(4)")
            for (long i = 0; i < 1L << 24; i++) sink = 1000000007 / (sink | 1) / (i | 1);
        }""")
    run("clang", *CLANG_FLAGS, tmp_path / "loop.c", "-o", tmp_path / "loop")
    path = record_branches(tmp_path / "loop")
    hottest = max(int(row[0] or 0) for row in instruction_rows(
        report(path, "--disasm", "^main$", "--sample-type", "samples").stdout).values())
    report(path, "--format", "llvm-sample", "-o", tmp_path / "loop.llvm")
    remarks = run("clang", *CLANG_FLAGS, f"-fprofile-sample-use={tmp_path}/loop.llvm", "-c",
                  "-Rpass-analysis=sample-profile", tmp_path / "loop.c", cwd=tmp_path).stderr
    assert re.search(rf"Applied {4 * hottest} samples from profile \(offset: 2\.\d", remarks)


def test_a_sample_profile_says_what_it_lacks(recorded, tmp_path):
    program = shutil.copy(recorded[0], tmp_path / "gone")
    path = record_branches(program)
    program.unlink()
    done = report(path, "--format", "llvm-sample")
    assert "lacks some discriminators" in done.stderr and ": mix:" in done.stdout
    bare = MadeProfile().add(["main"], 1).write(tmp_path / "bare")
    assert "-gline-tables-only" in report(bare, "--format", "llvm-sample", status=1).stderr
