"""What any BPF profiler costs, measured from outside in the same way for all."""
import contextlib
import ctypes
import os
import platform
import re
from pathlib import Path

from machine import cpu_seconds
from support.descriptors import descriptor_facts
from support.recording import descendants

BPF_CALL = {"x86_64": 321, "aarch64": 280}[platform.machine()]
BPF_ENABLE_STATS = 32


@contextlib.contextmanager
def timing_bpf_programs():
    """The kernel times them for as long as the descriptor is open."""
    descriptor = ctypes.CDLL(None).syscall(BPF_CALL, BPF_ENABLE_STATS, bytes(8), 8)
    assert descriptor >= 0, "the kernel does not time BPF programs"
    try:
        yield
    finally:
        os.close(descriptor)


def bpf_objects(pid, id_key, value_key):
    return {facts[id_key]: int(facts[value_key]) for facts in descriptor_facts(pid)
            if id_key in facts and value_key in facts}


class CpuMeter:
    """Programs may be replaced, so each one's time is remembered."""

    def __init__(self, pid):
        self.pid, self.in_bpf = pid, {}

    def read(self):
        """Seconds so far: in BPF, and in its processes."""
        self.in_bpf |= bpf_objects(self.pid, "prog_id", "run_time_ns")
        return sum(self.in_bpf.values()) / 1e9, cpu_seconds(self.pid)


def memory_bytes(pid):
    """Its processes' shares of the pages that they use, and its BPF maps, which count once."""
    total = sum(bpf_objects(pid, "map_id", "memlock").values())
    for each in descendants(pid):
        with contextlib.suppress(OSError):
            areas = re.findall(r"^([0-9a-f]+-.*)\n(?:.*\n)*?Pss: +(\d+)",
                               Path(f"/proc/{each}/smaps").read_text(), re.M)
            total += 1024 * sum(int(size) for name, size in areas if "bpf-map" not in name)
    return total
