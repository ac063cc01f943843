"""Events and allocations on the oldest kernel, whose probes work differently, and on arm64."""
import re

import pytest

from cases import each_kernel, require_kernel, run_cases
from guest import is_arm64
from support.allocations import assert_exact
from support.events import assert_counts, totals_of_all
from support.tools import BPFPROF, compile_workload, run

ARM64 = "6.1-arm64"
on_arm64 = each_kernel(ARM64)[0].marks[0]
KINDS = ["page-faults", "syscalls:sys_enter_write", "probed"]
RECORD = "bpfprof record -q -o cpu.pb.gz --stats stats.json"
CASES = {
    "kinds": f"{RECORD} -e {','.join(KINDS)} -c 1 -- events all 25",
    "alloc": f"{RECORD} --mode alloc -c 1 -- allocations forms 8",
}
# QEMU notices that other counters have overflowed only when that of cycles does, or at a tick.
ARM64_CASES = {
    "counters": f"{RECORD} -e cycles,instructions,r8 -F 3000 -- events instructions 600",
    # At a high rate the totals would be low by what sampling itself takes, 9% at 3,000.
    "crowded": f"""
        mkfifo go
        events crowded 1000 wait 0<>go >counts & target=$!
        until_true test -s counts
        (until_true sh -c 'cat /proc/*/task/*/comm | grep -q bpfprof-drain'; echo >go) &
        {RECORD} -e cycles,instructions -F 700 -p $target
        cat counts""",
    "lacking": f"{RECORD} -e cache-misses -- true",
    "listed": "bpfprof check --events",
}


def boot_cases(kernel, scripts, tmp_path_factory):
    require_kernel(kernel)
    folder = tmp_path_factory.mktemp(kernel)
    compiler = "aarch64-linux-gnu-gcc" if is_arm64(kernel) else "gcc"
    files = {f"/bin/{name}": compile_workload(f"{name}.c", folder / name, compiler=compiler)
             for name in ("events", "allocations")}
    return run_cases(kernel, scripts, folder / "out", files)


@pytest.fixture(scope="module")
def arm64(tmp_path_factory):
    return boot_cases(ARM64, CASES | ARM64_CASES, tmp_path_factory)


@pytest.fixture(scope="module", params=each_kernel("5.10", ARM64))
def cases(request, tmp_path_factory):
    if request.param == ARM64:
        return request.getfixturevalue("arm64")
    return boot_cases(request.param, CASES, tmp_path_factory)


def test_each_kind_of_event(cases):
    profile = cases["kinds"].profile()
    assert totals_of_all(profile, KINDS) == [75] * len(KINDS)


def test_allocations(cases):
    assert_exact(cases["alloc"].profile(), cases["alloc"].output)


@on_arm64
def test_hardware_events_and_instructions_per_cycle(arm64):
    profile = arm64["counters"].profile()
    for event in ("instructions", "r8"):
        assert_counts(profile, arm64["counters"].output, event, "instructions")
    # Under this emulation an instruction takes four cycles.
    report = run(BPFPROF, "report", profile.path).stdout
    assert float(re.search(r" (\d\.\d\d)  instructions\n", report)[1]) == pytest.approx(0.25, 0.05)


@on_arm64
def test_totals_hold_when_counters_take_turns(arm64):
    assert_counts(arm64["crowded"].profile(), arm64["crowded"].output, "instructions",
                  "instructions")


@on_arm64
def test_an_event_that_the_processor_lacks(arm64):
    arm64["lacking"].assert_refused("cache-misses", "this processor does not count it")
    listed = arm64["listed"].output.split()
    assert "instructions" in listed and "cache-misses" not in listed
