"""Waits and leaks are placed in the program's code, not in the library that is compiled into it."""
import re

import pytest
from support.made_profile import Call, MadeProfile
from support.profiles import read_profile
from support.recording import record, waiting
from support.reports import report, wait_sites
from support.tools import compile_rust, compile_workload

BUILDS = {
    "c++": (),
    "c++ unoptimised": ("-O0", "-g0"),
    "c++ static": ("-static",),
    "rust": ("-g",),
    "rust without dwarf": (),
    "rust v0": ("-g", "-Csymbol-mangling-version=v0"),
}


@pytest.fixture(scope="module", params=BUILDS)
def program(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("places") / "own_places"
    if request.param.startswith("c++"):
        return compile_workload("own_places.cc", path, *BUILDS[request.param])
    return compile_rust("own_places.rs", path, *BUILDS[request.param])


def test_waits(program, tmp_path):
    # Each place waits once, and under load the kernel's tracepoint misses one return in hundreds.
    for _ in range(3):
        profile = record(tmp_path, "--mode", "off-cpu", "--", program, samples=3)
        if profile.stats["unplaced_seconds"] < 0.5:
            break
    places = {(site["name"].removeprefix("own_places::"), site["wait"]): site
              for site in wait_sites(profile)}
    assert {("holds", "sleep"), ("contends", "lock"), ("receives", "lock")} <= set(places)
    assert not [caller for key in [("holds", "sleep"), ("receives", "lock")]
                for caller in places[key]["callers"] if re.match(r"<?(std|core|alloc)::", caller)]


def test_waits_of_a_program_with_musl_linked_in(tmp_path):
    program = compile_workload("waits.c", tmp_path / "waits", "-static", compiler="musl-gcc")
    with waiting(program, "every_kind", 0, cwd=tmp_path) as target:
        profile = record(tmp_path, "--mode", "off-cpu", "-p", target.pid, "-d", "500ms", samples=5)
    assert {("poll_for", "poll"), ("read_from", "read"), ("stay_until_killed", "pause")} <= {
        (site["name"], site["callee"]) for site in wait_sites(profile)}


@pytest.mark.parametrize("holder", [
    "core::ops::function::FnOnce::call_once{{vtable.shim}}",
    "std::sys::backtrace::__rust_begin_short_backtrace::<shop::main::{closure#0}, ()>",
    "std::_Function_handler<void (), main::{lambda()#1}>::_M_invoke",
])
def test_without_dwarf_a_closure_is_the_function_that_inlined_it(tmp_path, holder):
    made = MadeProfile((("waits", "count"), ("off_cpu", "nanoseconds")))
    made.add(["main", "dispatch", holder, Call("usleep", binary="/lib/libc.so.6")], 5, wait="sleep")
    assert [site["name"] for site in wait_sites(read_profile(made.write(tmp_path / "waits")))] == [
        holder]


def test_leaks(program, tmp_path):
    profile = record(tmp_path, "--mode", "alloc", "--", program, rate=None, samples=1)
    first_row = report(profile.path).stdout.partition("by the end, in\n")[2].splitlines()[0]
    assert re.match(r" *\S+MB +\S+% +(own_places::)?leaks\b.* < main$", first_row), first_row
