"""The benchmark: bpfprof and a peer in turn, several times. Prints a Markdown table.

Figures are medians, with the lowest and highest in brackets. Run it as root on an idle machine.
"""
import argparse
import os
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path[1:1] = [str(TESTS / "e2e"), str(TESTS / "vm")]

import crowded  # noqa: E402
import events  # noqa: E402
import go_runtime  # noqa: E402
import growth  # noqa: E402
import history  # noqa: E402
import hotspot  # noqa: E402
import machine  # noqa: E402
import others  # noqa: E402
import per_sample  # noqa: E402
import production  # noqa: E402
import pushing  # noqa: E402
import python_cost  # noqa: E402
import v8  # noqa: E402
import views  # noqa: E402
import whole_run  # noqa: E402

GROUPS = {
    "sample": per_sample.measure,
    "python": python_cost.measure,
    "javascript": v8.measure,
    "javascript-peer": v8.measure_agreement,
    "compiler": whole_run.measure_compiler,
    "symbols": others.measure_symbols,
    "start": whole_run.measure_start_and_stop,
    "machine": machine.measure_whole_machine,
    "production": production.measure,
    "waits": machine.measure_waits,
    "events": events.measure_page_faults,
    "alloc": events.measure_allocations,
    "java": hotspot.measure,
    "java-peer": hotspot.measure_agreement,
    "go": go_runtime.measure,
    "growth": growth.measure,
    "crowd": crowded.measure,
    "timed": crowded.measure_timed,
    "cpus": growth.measure_many_cpus,
    "page": others.measure_page,
    "push": pushing.measure,
    "history": history.measure,
    "views": views.measure,
    "soak": others.measure_soak,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    if os.geteuid():
        parser.error("sampling needs root: use 'sudo make bench'")
    print("| What | bpfprof | Beside | Result | Target |\n|---|---|---|---|---|", flush=True)
    for name in options.groups or GROUPS:
        with tempfile.TemporaryDirectory() as folder:
            GROUPS[name](Path(folder), options.rounds)


if __name__ == "__main__":
    main()
