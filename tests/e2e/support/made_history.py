"""Writes history files with exactly known contents, as `bpfprof serve` names and marks them."""
import struct
import time
from collections import Counter

from support.made_profile import MILLISECOND, START, MadeProfile


def rfc3339(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def piece_name(start, seconds):
    day_and_time = time.strftime("%Y%m%dT%H%M%S", time.gmtime(start))
    return f"bpfprof-{day_and_time}.000000000Z-{seconds}.000000000s.pb.gz"


def _busiest(totals):
    return b"".join(struct.pack("<q", total) + name.encode() + b"\0"
                    for name, total in totals.most_common(16))


def _subfield(name, contents):
    return struct.pack("<2sH", name, len(contents)) + contents


def write_piece(folder, start, seconds, samples, mode="cpu"):
    """`start` is in Unix seconds. Samples are (stack, milliseconds, labels), spread evenly.

    The header is that of version 1, unless a sample has a service.
    """
    profile = MadeProfile((("samples", "count"), (mode, "nanoseconds")))
    processes, services = Counter(), Counter()
    for index, (stack, milliseconds, labels) in enumerate(samples):
        at = start * 1000 - START // MILLISECOND + index * seconds * 1000 // len(samples)
        profile.add(stack, milliseconds, at, **labels)
        processes[labels["process"]] += milliseconds * MILLISECOND
        services[labels.get("service", labels["process"])] += milliseconds * MILLISECOND
    extra = _subfield(b"bp", struct.pack("<q", processes.total()) + _busiest(processes))
    if any("service" in labels for _, _, labels in samples):
        extra += _subfield(b"b2", b"\0" + mode.encode() + b"\0" + _busiest(services))
    folder.mkdir(exist_ok=True)
    path = profile.write(folder / piece_name(start, seconds))
    plain = path.read_bytes()
    path.write_bytes(plain[:3] + b"\4" + plain[4:10] + struct.pack("<H", len(extra)) + extra +
                     plain[10:])
    return path


def summary_of(history, start, seconds):
    return history / "summaries" / piece_name(start, seconds)
