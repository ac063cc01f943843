"""Names for a module that is loaded during the run, and a kernel that hides its addresses."""
import pytest

from guest import boot, kernel_folder
from support.profiles import read_profile
from support.stacks import has
from support.symbols import build_id
from support.tools import compile_workload, run

SCRIPT = """set -e
bpfprof -F 999 -o module.pb.gz --debug-dir /debug \
    -- sh -c 'insmod /dummy.ko; ip link set dummy0 up; packets'
echo 2 > /proc/sys/kernel/kptr_restrict
bpfprof -o hidden.pb.gz -- packets 2> hidden.txt
"""
STAND_IN = """void before(void) { __asm__(".fill 300, 1, 0x90"); }
static inline void count_packet(void) { __asm__(".fill 4096, 1, 0x90"); }
__attribute__((naked)) void dummy_xmit(void) { count_packet(); }
"""


def make_debug_file(folder, module):
    """The guest's module comes without one. This has its build ID, and lines for one function."""
    (folder / "dummy.c").write_text(STAND_IN)
    run("gcc", "-O2", "-g", "-gz", "-fcf-protection=none", "-c", "dummy.c", cwd=folder)
    run("ld", "-r", f"--build-id=0x{build_id(module)}", "--compress-debug-sections=zlib", "dummy.o",
        "-o", "dummy.debug", cwd=folder)
    return folder / "dummy.debug"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernel-names")
    files = {"/bin/packets": compile_workload("symbols/packets.c", folder / "packets", "-static"),
             "/dummy.ko": kernel_folder("6.1") / "dummy.ko"}
    files["/debug/dummy.debug"] = make_debug_file(folder, files["/dummy.ko"])
    result = boot("6.1", SCRIPT, folder / "out", files)
    assert result.status == 0, result.output
    return result.folder


def test_module(results):
    frames = [frame for sample in read_profile(results / "module.pb.gz").samples
              for frame in sample.frames if frame.name == "dummy_xmit"]
    assert frames
    for frame in frames:
        assert frame.mapping.file == "[module:dummy]" and len(frame.mapping.build_id) == 40
        assert frame.mapping.start <= frame.address < frame.mapping.limit


def test_module_has_lines_from_its_debug_file(results):
    profile = read_profile(results / "module.pb.gz")
    assert {(frame.name, frame.line) for sample in profile.samples for frame in sample.frames
            if frame.file.endswith("dummy.c")} == {("count_packet", 2), ("dummy_xmit", 3)}


def test_hidden_addresses_stay_hidden(results):
    profile = read_profile(results / "hidden.pb.gz")
    profile.assert_share(0.9, has("sendto"), lambda sample: sample.names[0] == "[kernel]")
    profile.assert_stacks(lambda sample: sample.calls("main", "sendto"), has("sendto"))
    profile.assert_stacks(lambda sample: sample.calls("sendto", "[kernel]"),
                          lambda sample: "sendto" in sample.names[1:])
    assert len({frame.address for sample in profile.samples for frame in sample.frames
                if frame.address >= 1 << 63}) == 1
    assert "kernel.kptr_restrict" in (results / "hidden.txt").read_text()
