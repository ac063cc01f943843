"""Reaches into the BPF maps of a bpfprof that the test started."""
import contextlib
import ctypes
import json
import mmap
import threading

from support.descriptors import bpf_ids
from support.tools import run


@contextlib.contextmanager
def kept_empty(pid, name):
    """Clears an array every millisecond, which is the worst that evictions can do to a cache."""
    facts = next(each for number in bpf_ids(pid, "map")
                 if (each := json.loads(run("bpftool", "-j", "map", "show", "id", number).stdout))
                 .get("name") == name)
    zeroes = bytes(facts["bytes_value"] * facts["max_entries"])
    has_ended = threading.Event()

    def clear(memory):
        while not has_ended.wait(0.001):
            memory[:] = zeroes

    with (open(ctypes.CDLL("libbpf.so.1").bpf_map_get_fd_by_id(facts["id"]), "rb") as array,
          mmap.mmap(array.fileno(), len(zeroes)) as memory):
        thread = threading.Thread(target=clear, args=[memory])
        thread.start()
        try:
            yield
        finally:
            has_ended.set()
            thread.join()
