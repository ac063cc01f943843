"""What a running process holds open. It may close any of it meanwhile."""
import contextlib
import os
import re
from pathlib import Path


def _read_each(folder, read):
    for entry in Path(folder).iterdir():
        with contextlib.suppress(FileNotFoundError):
            yield read(entry)


def open_files(pid):
    return list(_read_each(f"/proc/{pid}/fd", os.readlink))


def descriptor_facts(pid):
    """For each descriptor, the numbers that the kernel tells of it, as text."""
    return [dict(re.findall(r"^(\w+):\s+(\d+)$", text, re.M))
            for text in _read_each(f"/proc/{pid}/fdinfo", Path.read_text)]


def bpf_ids(pid, kind):
    """`kind` is "prog" or "map"."""
    return {facts[f"{kind}_id"] for facts in descriptor_facts(pid) if f"{kind}_id" in facts}
