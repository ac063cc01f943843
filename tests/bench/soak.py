#!/usr/bin/python3
"""Runs `bpfprof serve` at its defaults on the production-like host, with deployments and a scraper.

usage: soak.py [SECONDS]

It profiles a PID namespace of its own. Retention is cut to a fifth of the run, so that files are
deleted as well as written.
"""
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from production_host import NAMESPACES, production_host  # noqa: E402
from support.server import PROFILE, children_of, serving, status_of  # noqa: E402
from support.tools import BPFPROF, WORKLOADS, compile_workload, run  # noqa: E402

DEFAULT_SECONDS = 75 * 60  # the caches of names are emptied after an hour
SCRAPE_SECONDS = 10
READINGS = 120
MEGABYTE = 1 << 20
PARTS = ("bpf", "sampler", "summaries", "web", "workers")
SCENES = ("callback", "deep", "signalled", "threaded", "system_call", "vdso")


def churn(folder, is_over, counts):
    """Two commands a second. Every fifth second a program is deployed anew, and later deleted."""
    for turn in itertools.count():
        if turn % 5 == 0:
            (folder / "deployed").unlink(missing_ok=True)
            shutil.copy(folder / "shapes", folder / "deployed")
        others = (("gcc", "-O2", "-c", WORKLOADS / "quickstart.c", "-o", os.devnull),
                  ("sh", "-c", "seq 100000 | sort -r | gzip | wc -c"),
                  (sys.executable, "-c", "sum(range(1000000))"),
                  ("sh", "-c", "for turn in $(seq 20); do /bin/true; done"))
        run(folder / "deployed", SCENES[turn % len(SCENES)], 80)
        run(*others[turn % len(others)])
        counts["commands"] += 2
        if is_over.wait(0.8):
            return


def scrape(server, is_over, counts):
    """Back to back, as Parca does."""
    while not is_over.is_set():
        due = time.monotonic() + SCRAPE_SECONDS
        is_good = server.ask(f"{PROFILE}?seconds={SCRAPE_SECONDS}").status == 200
        lateness = round(1000 * (time.monotonic() - due))
        counts["latest_answer_ms"] = max(counts["latest_answer_ms"], lateness)
        counts["scrapes" if is_good else "failed_scrapes"] += 1


def take_reading(server):
    metrics = server.metrics()
    pids = (server.process.pid, *children_of(server.process.pid))
    resident = [int(status_of(pid).get("VmRSS", "0").split()[0]) * 1024 for pid in pids]
    return {"time": time.monotonic(), "metrics": metrics,
            # Too high, if anything: shared pages, and maps that are mapped, count twice.
            "megabytes": (sum(resident) + metrics["bpf_map_bytes"]) / MEGABYTE,
            "descriptors": sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids)}


def by_sixth(readings, key):
    size = len(readings) // 6
    return [round(statistics.median(reading[key] for reading in readings[at:at + size]), 1)
            for at in range(0, 6 * size, size)]


def summarize(readings, seconds, counts):
    metrics = readings[-1]["metrics"]
    percent = {part: round(100 * metrics[f'cpu_seconds_total{{part="{part}"}}'] / seconds /
                           os.cpu_count(), 4) for part in PARTS}
    return {
        "seconds": round(seconds), "cpus": os.cpu_count(), **counts,
        "samples": metrics["samples_total"],
        "lost_samples": sum(value for name, value in metrics.items() if name.startswith("lost_")),
        "whole_stack_share": round(metrics["whole_stack_ratio"], 4),
        "cpu_percent": round(sum(percent.values()), 3), "cpu_percent_by_part": percent,
        "peak_megabytes": round(max(reading["megabytes"] for reading in readings), 1),
        "megabytes_by_sixth": by_sixth(readings, "megabytes"),
        "descriptors_by_sixth": by_sixth(readings, "descriptors"),
        "history_files": metrics["history_files"], "history_bytes": metrics["history_bytes"],
    }


def soak_here(seconds, folder):
    compile_workload("shapes.c", folder / "shapes")
    program = shutil.copy(BPFPROF, folder)
    counts = {"commands": 0, "scrapes": 0, "failed_scrapes": 0, "latest_answer_ms": 0}
    is_over = threading.Event()
    with production_host(folder), serving(folder, "--dir", folder / "history", "--retain",
                                          max(seconds // 5, 10), program=program) as server:
        start = time.monotonic()
        threads = [threading.Thread(target=work, args=(subject, is_over, counts), daemon=True)
                   for work, subject in ((churn, folder), (scrape, server))]
        for thread in threads:
            thread.start()
        readings = []
        for step in range(1, READINGS + 1):
            time.sleep(max(0, start + seconds * step / READINGS - time.monotonic()))
            readings.append(take_reading(server))
            if step % 10 == 0:
                print("soak: {:.0f} s, {megabytes:.1f} MB, {descriptors} descriptors".format(
                    time.monotonic() - start, **readings[-1]), file=sys.stderr)
        assert all(thread.is_alive() for thread in threads), "the churn or the scraper failed"
        is_over.set()
        for thread in threads:
            thread.join()
        server.stop()
    return summarize(readings, readings[-1]["time"] - start, counts)


def measure_soak(seconds=DEFAULT_SECONDS):
    """CPU is a share of the whole machine's, start-up included. Each sixth gives its median."""
    command = (*NAMESPACES, sys.executable, __file__, str(seconds))
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def main():
    seconds = int(sys.argv[1]) if len(sys.argv) > 1 else DEFAULT_SECONDS
    if os.getpid() != 1:
        print(json.dumps(measure_soak(seconds), indent=2))
        return
    with tempfile.TemporaryDirectory(prefix="soak-") as folder:
        print(json.dumps(soak_here(seconds, Path(folder))))


if __name__ == "__main__":
    main()
