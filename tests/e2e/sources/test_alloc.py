"""--mode alloc on native programs that say how much they allocated, and how much they kept."""
import signal
from pathlib import Path

import pytest

from support.allocations import assert_busy, assert_exact, measured, truth_in
from support.events import breakpoints_in
from support.recording import NEW_PID_NAMESPACE, record, record_waiting, recording, waiting
from support.stacks import has, own_functions
from support.tools import BPFPROF, compile_rust, compile_workload, run
from support.waiting import wait_until

ALLOC = ("--mode", "alloc")
EVERY_ONE = (*ALLOC, "-c", 1)
LIBC = "libc.so"
JEMALLOC = ("-l:libjemalloc_pic.a", "-lm")
TCMALLOC = ("-l:libtcmalloc_minimal.a", "-lstdc++", "-lm")
BUILDS = {
    "glibc": ("gcc",),
    "glibc-static": ("gcc", "-static"),
    "musl": ("musl-gcc",),
    "musl-static": ("musl-gcc", "-static"),
    "jemalloc": ("gcc", "-ljemalloc"),
    "jemalloc-static": ("gcc", *JEMALLOC),
    "tcmalloc": ("gcc", "-ltcmalloc_minimal"),
    "tcmalloc-static": ("gcc", *TCMALLOC),
}


def build(name, folder):
    compiler, *flags = BUILDS[name]
    return compile_workload("allocations.c", folder / "allocations", *flags, compiler=compiler)


@pytest.fixture(scope="module", params=BUILDS)
def any_build(request, tmp_path_factory):
    return build(request.param, tmp_path_factory.mktemp(request.param))


@pytest.fixture(scope="module")
def allocations(tmp_path_factory):
    return build("glibc", tmp_path_factory.mktemp("allocations"))


def attach(tmp_path, program, scene, rounds, *options):
    with waiting(program, scene, rounds, "wait") as target:
        profile = record_waiting(tmp_path, target, *options, "-p", target.pid, rate=None)
        return profile, target.process.stdout.read()


def test_every_form_is_counted_once_and_followed_to_its_end(any_build, tmp_path):
    profile, output = attach(tmp_path, any_build, "forms,handed_over", 40, *EVERY_ONE)
    assert_exact(profile, output)
    profile.assert_stacks(lambda sample: own_functions(sample) == ["main", "forms", "by_calloc"]
                          and sample.names[0] == "by_calloc", among=has("by_calloc"), whole=1)


def test_a_leak_stands_out_from_heavy_churn(any_build, tmp_path):
    assert_busy(*attach(tmp_path, any_build, "busy", 60000, *ALLOC))


@pytest.mark.parametrize("flags", [(), ("-static",), ("-ljemalloc",), JEMALLOC,
                                   ("-ltcmalloc_minimal",), TCMALLOC], ids=" ".join)
def test_operators_and_exceptions(flags, tmp_path):
    program = compile_workload("allocations.cc", tmp_path / "operators", "-std=c++17", *flags)
    profile = record(tmp_path, *EVERY_ONE, "--", program, 200, rate=None)
    assert_exact(profile, profile.stdout)
    assert profile.stats["probes"]["placed_late"] == 0
    for name in ("by_new", "by_array_new", "by_aligned_new", "by_nothrow_new"):
        profile.assert_stacks(lambda sample: sample.names[0] == name, has(name), whole=1)


def test_rust(tmp_path):
    program = compile_rust("allocations.rs", tmp_path / "rust")
    profile = record(tmp_path, *EVERY_ONE, "--", program, 200, rate=None)
    assert_exact(profile, profile.stdout)


def test_longjmp_and_coroutines(allocations, tmp_path):
    assert_exact(*attach(tmp_path, allocations, "jumps", 200, *EVERY_ONE))


def test_a_fixed_period_is_in_bytes(allocations, tmp_path):
    profile, output = attach(tmp_path, allocations, "busy", 5000, *ALLOC, "-c", 4096)
    truth = truth_in(output)
    assert measured(profile, truth)["most"] == pytest.approx(truth["most"], rel=0.05)
    fewest = sum(row[1] for row in truth.values()) / 4096
    assert fewest * 0.9 < profile.stats["samples"] < fewest * 2


def test_the_report_opens_with_what_grew_and_the_summary_with_the_cost(allocations, tmp_path):
    profile, _ = attach(tmp_path, allocations, "busy", 2000, *ALLOC)
    probes = profile.stats["probes"]
    # One hit to enter malloc, mostly one to leave it, and one for free.
    assert 3 * 24000 <= probes["hits"] <= 3.5 * 24000 and probes["seconds"] > 0
    assert f"Probes' cost: {probes['hits']} hits in 1 process, which took it" in profile.stderr
    first_lines = run(BPFPROF, "report", profile.path).stdout.splitlines()[:8]
    assert any("100.0%" in line and "leaks allocations.c:" in line and "< busy < main" in line
               for line in first_lines), first_lines


def test_only_the_target_is_probed_and_it_outlives_a_killed_profiler(allocations, tmp_path):
    with (waiting(allocations, "busy", 100000, "wait") as target,
          waiting(allocations, "busy", 1, "wait") as bystander):
        with recording(tmp_path, *ALLOC, "-p", target.pid) as recorder:
            assert breakpoints_in(target.pid, LIBC) > 0
            assert breakpoints_in(bystander.pid, LIBC) == 0
            target.go()
            wait_until(lambda: "\nState:\tR" in Path(f"/proc/{target.pid}/status").read_text())
            target.process.send_signal(signal.SIGSTOP)
            recorder.process.kill()
        wait_until(lambda: breakpoints_in(target.pid, LIBC) == 0)
        target.process.send_signal(signal.SIGCONT)
        assert truth_in(target.process.stdout.read())["most"][0] == 1000000
        assert target.process.wait() == 0


def test_the_whole_machine_is_refused(tmp_path):
    refusal = run(*NEW_PID_NAMESPACE, BPFPROF, *ALLOC, "-a", "-d", "1s", status=None, cwd=tmp_path)
    assert refusal.returncode and "not for the whole machine" in refusal.stderr
    assert not list(tmp_path.iterdir())


def test_a_stripped_static_program_needs_its_symbols(tmp_path):
    program = build("glibc-static", tmp_path)
    (tmp_path / "debug").mkdir()
    run("objcopy", "--only-keep-debug", program, tmp_path / "debug" / "symbols")
    run("strip", program)
    with waiting(program, "forms", 8, "wait") as target:
        refusal = run(BPFPROF, *ALLOC, "-p", target.pid, status=1, cwd=tmp_path).stderr
        assert "found no allocator" in refusal and "--debug-dir" in refusal
    assert_exact(*attach(tmp_path, program, "forms", 8, *EVERY_ONE, "--debug-dir",
                         tmp_path / "debug"))
