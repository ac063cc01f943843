"""Names for the kernel and the vDSO, debug files in containers, and advice on missing names."""
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from support import chain
from support.profiles import Profile
from support.recording import record, record_waiting, recording, waiting
from support.symbols import build_id, symbolize_file
from support.tools import compile_workload, run, running
from support.waiting import wait_until

SYSTEM_CALLS = ("dd", "if=/dev/zero", "of=/dev/null", "bs=256k", "count=20000")
SMALL_SYSTEM_CALLS = ("dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=2000000")
KERNEL_GAP = "[kernel frames missing]"
THREAD_MAKER = """#include <pthread.h>
static void *end(void *nothing) { return nothing; }
int main(void) {
    pthread_t thread;
    for (int i = 0; i < 30000; i++)
        pthread_create(&thread, NULL, end, NULL), pthread_join(thread, NULL);
}"""
CLOCK_READER = """#include <time.h>
int main(void) {
    struct timespec now;
    for (int i = 0; i < 4000000; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}"""


@pytest.fixture(scope="module")
def spinner(tmp_path_factory):
    return compile_workload("symbols/bpf_spinner.c", tmp_path_factory.mktemp("bpf") / "spinner")


def assert_spinner_is_named(profile):
    profile.assert_share(0.6, lambda sample: re.fullmatch(r"bpf_prog_\w+_spinner", sample.names[0])
                         and sample.frames[0].mapping.file == "[bpf]")


def test_bpf_program_that_comes_and_goes_during_the_run(spinner, tmp_path):
    assert_spinner_is_named(record(tmp_path, "--", spinner, samples=100))


def test_bpf_program_that_has_gone_is_named_in_a_partial_profile(spinner, tmp_path):
    with (waiting("sh", "-c", f"echo; read line; {spinner}; read line") as shell,
          recording(tmp_path, "-p", shell.pid, "--children") as recorder):
        shell.go()
        partial = recorder.folder / "cpu.partial.pb.gz"
        wait_until(partial.exists)
        assert_spinner_is_named(Profile(partial))


def leaves_by_thread(profile):
    names = {}
    for sample in profile.samples:
        name = re.sub(r"^bpf_prog_[0-9a-f]+_", "", sample.names[0])
        names.setdefault(sample.labels["thread"], set()).add(name)
    return names


def assert_turns_keep_their_names(profile):
    names = leaves_by_thread(profile)
    turns = {thread for thread in names if thread.startswith("turn")}
    assert len(turns) >= 2
    for thread in turns:
        assert names[thread] & turns == {thread}
        assert "[bpf: several programs]" not in names[thread]


def test_bpf_programs_that_take_turns_at_an_address_keep_their_names(spinner, tmp_path):
    assert_turns_keep_their_names(record(tmp_path, "--", spinner, "turns", samples=100))


def test_bpf_programs_keep_their_names_for_each_of_two_profilers(spinner, tmp_path):
    with (waiting("sh", "-c", f"echo; read line; exec {spinner} turns") as shell,
          recording(tmp_path, "-p", shell.pid) as first,
          recording(tmp_path, "-p", shell.pid) as second):
        shell.go()
        for recorder in first, second:
            assert_turns_keep_their_names(recorder.finish())


def test_bpf_program_from_before_the_run_does_not_take_its_successors_name(spinner, tmp_path):
    with waiting(spinner, "replaced") as workload:
        names = leaves_by_thread(record_waiting(tmp_path, workload))
    assert "turn1" in names["turn1"]
    assert not any(name.startswith("turn") for name in names["spinner"])


def test_bpf_program_loaded_before_the_run(spinner, tmp_path):
    with running(spinner, "forever", stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        assert_spinner_is_named(record(tmp_path, "-p", process.pid, "-d", "400ms", samples=100))


def test_bpfprofs_own_programs_are_named_though_they_are_gone(tmp_path):
    def is_in_own_program(sample):
        return any(re.fullmatch("bpf_prog_[0-9a-f]{16}_on_fork", name) for name in sample.names)

    run("gcc", "-xc", "-", "-o", tmp_path / "threads", input=THREAD_MAKER)
    profile = record(tmp_path, "--", tmp_path / "threads", rate=9999, samples=5,
                     among=is_in_own_program)
    profile.assert_stacks(lambda sample: "main" in sample.names, is_in_own_program, whole=0.5)


def kernel_symbols():
    rows = map(str.split, Path("/proc/kallsyms").read_text().splitlines())
    return [(int(address, 16), kind, name) for address, kind, name, *_ in rows]


def kernel_addresses():
    return {name: address for address, _, name in kernel_symbols()}


def kernel_functions():
    """The names at each address, without those of the padding before a function."""
    functions = {}
    for address, kind, name in kernel_symbols():
        if kind in "tTwW" and not name.startswith("__pfx_"):
            functions.setdefault(address, set()).add(name)
    return functions


def test_kernel_function_that_is_interrupted_at_its_first_instruction(tmp_path):
    functions = kernel_functions()

    def interrupted(sample):
        return [caller for callee, caller in zip(sample.frames, sample.frames[1:])
                if re.match("asm_sysvec_|el1h_64_irq$", callee.name) and caller.address >> 63 and
                (caller.address in functions or caller.address + 1 in functions)]

    # The clock's own interrupts are what the tracepoint sees.
    profile = record(tmp_path, "-e", "cpu-clock", "-e", "timer:hrtimer_expire_entry", "--",
                     *SMALL_SYSTEM_CALLS, samples=5, among=interrupted)
    for frame in (frame for sample in profile.samples for frame in interrupted(sample)):
        assert frame.name in {name.split(".")[0] for name in functions.get(frame.address, ())}


def test_kernel_stack_reaches_the_entry_code_or_says_that_it_does_not(tmp_path):
    def is_in_kernel(sample):
        return sample.user_frames and sample.frames[0].address >> 63

    def outermost(sample):
        return sample.frames[-len(sample.user_frames) - 1]

    addresses = kernel_addresses()
    entry_code = range(addresses["__entry_text_start"], addresses["__entry_text_end"])
    profile = record(tmp_path, "--", *SMALL_SYSTEM_CALLS, rate=9999, samples=5000,
                     among=is_in_kernel)
    profile.assert_stacks(
        lambda sample: outermost(sample).address in entry_code or
        outermost(sample).name.startswith((KERNEL_GAP, "ret_from_fork")), is_in_kernel)
    profile.assert_share(0.9, lambda sample: KERNEL_GAP not in sample.names, is_in_kernel)
    assert not profile.describe(
        lambda sample: any(name.startswith(("__pi_", "__pfx_")) for name in sample.names))


def test_new_process_that_waits_for_its_first_turn_lacks_no_kernel_frames(tmp_path):
    def is_new(sample):
        return sample.user_names[:1] == ["vfork"] and sample.names.index("vfork") <= 3 and (
            sample.labels["state"] == "runnable" and "kernel_clone" not in sample.names)

    profile = record(tmp_path, "--mode", "off-cpu", "--", "sh", "-c",
                     "for i in $(seq 200); do /bin/true; done", samples=20, among=is_new)
    profile.assert_stacks(lambda sample: KERNEL_GAP not in sample.names, is_new, whole=0.9)


def kernel_build_id():
    notes = Path("/sys/kernel/notes").read_bytes()
    start = notes.index(struct.pack("<III4s", 4, 20, 3, b"GNU")) + 16
    return notes[start:start + 20].hex()


def write_vmlinux(folder):
    """Stands in for a debug package: it puts vfs_read on line 42, and is linked elsewhere."""
    addresses = kernel_addresses()
    start = addresses["vfs_read"]
    size = min(address for address in addresses.values() if address > start) - start
    text = addresses.get("_text", addresses["_stext"] - 0x10000)
    (folder / "read.c").write_text(f"""#line 42
        __attribute__((section(".text.read"))) void vfs_read(void) {{ asm(".skip {size}"); }}""")
    (folder / "layout").write_text(f"""SECTIONS {{ . = 0x1000000; .text : {{
        _text = .; _stext = . + {addresses["_stext"] - text};
        . += {start - text}; *(.text.read) }} }}""")
    run("gcc", "-g", "-O1", "-falign-functions=1", "-nostdlib", "-static", "read.c",
        "-o", "vmlinux", f"-Wl,-T,layout,--build-id=0x{kernel_build_id()}", cwd=folder)


def test_kernel_lines_from_a_vmlinux_at_once_or_later(tmp_path):
    debug = tmp_path / "debug"
    debug.mkdir()
    write_vmlinux(debug)
    at_once = record(tmp_path, "--debug-dir", debug, "--", *SYSTEM_CALLS)
    plain = record(tmp_path, "--", *SYSTEM_CALLS)
    kernel = next(each for each in plain.mappings if each.file == "[kernel.kallsyms]_text")
    assert kernel.build_id == kernel_build_id()
    for stacks in ([sample.frames for sample in at_once.samples],
                   symbolize_file(plain.path, "--debug-dir", debug)):
        frames = [frame for stack in stacks for frame in stack]
        assert {(Path(frame.file).name, frame.line) for frame in frames
                if frame.name == "vfs_read"} == {("read.c", 42)}
        assert any(frame.name == "ksys_read" for frame in frames)


def test_vdso(tmp_path):
    run("gcc", "-O2", "-xc", "-", "-o", tmp_path / "clocks", input=CLOCK_READER)
    profile = record(tmp_path, "--user-only", "--", tmp_path / "clocks", samples=50)
    profile.assert_share(0.9, lambda sample: sample.names[0].endswith("clock_gettime"),
                         lambda sample: sample.frames[0].mapping
                         and sample.frames[0].mapping.file == "[vdso]")


@pytest.fixture(scope="module")
def static_chain(tmp_path_factory):
    return chain.build(tmp_path_factory.mktemp("static"), "-static")


@pytest.mark.parametrize("place", ["build-id", "link", "link-out"])
def test_debug_file_in_a_containers_root(place, static_chain, tmp_path):
    root = tmp_path / "root"
    (root / "app").mkdir(parents=True)
    program = Path(shutil.copy(static_chain, root / "app"))
    debug_file = {"build-id": chain.by_build_id(root / "usr/lib/debug", program),
                  "link": root / "usr/lib/debug/app/chain.debug",
                  "link-out": tmp_path / "chain.debug"}[place]
    chain.strip(program, debug_file, link=place != "build-id")
    if place == "link-out":
        (root / "app/chain.debug").symlink_to(debug_file)
    profile = record(tmp_path, "--", "unshare", "--mount", "--pid", "--fork", "chroot", root,
                     "/app/chain", chain.ROUNDS, samples=30)
    if place == "link-out":
        profile.assert_share(0.7, lambda sample: sample.names[0].startswith("chain+0x"))
    else:
        chain.assert_full_frames(profile)
        assert "lack names" not in profile.stderr


def test_summary_names_the_file_and_the_fix(static_chain, tmp_path):
    program = Path(shutil.copy(static_chain, tmp_path))
    run("strip", program)
    profile = record(tmp_path, "--", program, chain.ROUNDS)
    assert re.search(
        rf"\d+% of samples lack names in {program}: .*--debug-dir.*{build_id(program)}",
        profile.stderr)
    packaged = record(tmp_path, "--", "gzip", "-9", "--stdout", "--keep", program)
    assert re.search(r"lack names in \S+/gzip: install the debug package", packaged.stderr)
