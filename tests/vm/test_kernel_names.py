"""Names for a module that is loaded during the run, and a kernel that hides its addresses."""
import pytest

from guest import boot, kernel_folder
from support.profiles import read_profile
from support.stacks import has
from support.tools import compile_workload

SCRIPT = """set -e
bpfprof -F 999 -o module.pb.gz -- sh -c 'insmod /dummy.ko; ip link set dummy0 up; packets'
echo 2 > /proc/sys/kernel/kptr_restrict
bpfprof -o hidden.pb.gz -- packets 2> hidden.txt
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernel-names")
    files = {"/bin/packets": compile_workload("symbols/packets.c", folder / "packets", "-static"),
             "/dummy.ko": kernel_folder("6.1") / "dummy.ko"}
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


def test_hidden_addresses_stay_hidden(results):
    profile = read_profile(results / "hidden.pb.gz")
    profile.assert_share(0.9, has("sendto"), lambda sample: sample.names[0] == "[kernel]")
    profile.assert_stacks(lambda sample: sample.calls("main", "sendto"), has("sendto"))
    profile.assert_stacks(lambda sample: sample.calls("sendto", "[kernel]"),
                          lambda sample: "sendto" in sample.names[1:])
    assert len({frame.address for sample in profile.samples for frame in sample.frames
                if frame.address >= 1 << 63}) == 1
    assert "kernel.kptr_restrict" in (results / "hidden.txt").read_text()
