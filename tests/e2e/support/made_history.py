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


def write_piece(folder, start, seconds, samples):
    """`start` is in Unix seconds. Samples are (stack, milliseconds, labels), spread evenly."""
    profile, totals = MadeProfile(), Counter()
    for index, (stack, milliseconds, labels) in enumerate(samples):
        at = start * 1000 - START // MILLISECOND + index * seconds * 1000 // len(samples)
        profile.add(stack, milliseconds, at, **labels)
        totals[labels["process"]] += milliseconds * MILLISECOND
    summary = struct.pack("<q", totals.total()) + b"".join(
        struct.pack("<q", total) + name.encode() + b"\0" for name, total in totals.most_common(16))
    extra = struct.pack("<H2sH", len(summary) + 4, b"bp", len(summary)) + summary
    folder.mkdir(exist_ok=True)
    path = profile.write(folder / piece_name(start, seconds))
    plain = path.read_bytes()
    path.write_bytes(plain[:3] + b"\4" + plain[4:10] + extra + plain[10:])
    return path
