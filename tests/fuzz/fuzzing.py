#!/usr/bin/python3
"""Runs libFuzzer targets for a long time. Corpora and findings stay in build/fuzz/runs."""
import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from seeds import write_seeds  # noqa: E402
from support.tools import ROOT  # noqa: E402

BUILT = ROOT / "build" / "fuzz"
TARGETS = sorted(path.stem[len("fuzz_"):] for path in Path(__file__).parent.glob("fuzz_*.c"))


def fuzz(target, folder, *flags):
    """Returns libFuzzer's exit status and its log. Failing inputs are left in `folder`."""
    for name in ("corpus", "seeds"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    write_seeds(target, folder / "seeds")
    with open(folder / "log", "w") as log:
        status = subprocess.call(
            [BUILT / f"fuzz_{target}", "-timeout=60", "-rss_limit_mb=2048", "-print_final_stats=1",
             "-close_fd_mask=3", *flags, "corpus", "seeds"], cwd=folder, stdout=log, stderr=log)
    return status, (folder / "log").read_text(errors="replace")


def figure(log, pattern):
    """The last number that the pattern finds."""
    return int(["0", *re.findall(pattern, log)][-1])


def executions(log):
    return figure(log, r"number_of_executed_units: (\d+)")


def fuzz_and_report(target, seconds):
    folder = BUILT / "runs" / target
    status, log = fuzz(target, folder, f"-max_total_time={seconds}")
    if status:
        print(f"{target}: FAILED after {executions(log)} executions; see {folder}/log", flush=True)
    else:
        lasted, edges = figure(log, r"runs in (\d+) second"), figure(log, r"cov: (\d+)")
        print(f"{target}: {executions(log)} executions in {lasted} s, {edges} edges", flush=True)
    return status


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", default=TARGETS,
                        help=f"of {', '.join(TARGETS)} (default: all)")
    parser.add_argument("-t", "--seconds", type=int, default=600, help="for each (default: 600)")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"no such target: {', '.join(unknown)}")
    subprocess.run(["make", "--silent", f"-j{options.jobs}", "-C", ROOT, "all",
                    *(f"build/fuzz/fuzz_{target}" for target in options.targets)], check=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        statuses = list(pool.map(lambda target: fuzz_and_report(target, options.seconds),
                                 options.targets))
    return int(any(statuses))


if __name__ == "__main__":
    sys.exit(main())
