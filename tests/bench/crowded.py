"""Hosts with many files, and long recordings whose samples keep their times."""
import json
import os
import time

from measuring import MEGABYTE, print_row
from support.crowd import make_libraries, tenants
from support.recording import recording, waiting
from support.tools import BPFPROF, compile_workload, run


def report(what, recorder):
    """Call it when the targets have ended."""
    ended = time.monotonic()
    recorder.process.wait()
    delay = time.monotonic() - ended
    stats = recorder.finish().stats
    whole, peak = stats["whole_share"], stats["cost"]["peak_resident_bytes"] / MEGABYTE
    print_row(what, f"{whole:.1%} whole, {peak:.0f} MB, written after {delay:.1f} s", "",
              f"{stats['samples']} samples, {stats['lost']} lost", "99%, 128 MB, 3 s",
              whole >= 0.99 and peak < 128 and delay <= 3)


def measure(folder, rounds):
    crowd = compile_workload("crowd.c", folder / "crowd")
    with (tenants(crowd, folder, 400, 20) as (pids, start),
          recording(folder, "-p", ",".join(map(str, pids))) as recorder):
        start()
        for pid in pids:
            os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        report("400 busy processes, each with its own program and libc", recorder)
    make_libraries(folder, 1000)
    for what, arguments in (("Stacks through 300 of 1,000 libraries", ("libraries", 1000, 300)),
                            ("A library after 20,000 executable pages", ("pages", 20000))):
        with (waiting(crowd, 4000, *arguments, cwd=folder) as workload,
              recording(folder, "-p", workload.pid) as recorder):
            workload.go()
            workload.process.wait()
            report(what, recorder)


def measure_timed(folder, rounds):
    shapes = compile_workload("shapes.c", folder / "shapes")

    def samples_and_peak(milliseconds):
        run(BPFPROF, "-F", 20000, "--timestamps", "-o", folder / "cpu.pb.gz", "--stats",
            folder / "stats", "--", shapes, "realigned", milliseconds)
        stats = json.loads((folder / "stats").read_text())
        return stats["samples"], stats["cost"]["peak_resident_bytes"]

    (few, less), (many, more) = samples_and_peak(6000), samples_and_peak(26_000)
    each = (more - less) / (many - few)
    print_row("Memory for a sample with its time", f"{each:.0f} bytes", "", f"{many} samples",
              "at most 31", each <= 31)
