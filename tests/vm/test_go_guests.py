"""Go's stack switches, cgo and labels on the other kernels, and on arm64."""
from types import SimpleNamespace

import pytest

from cases import require_kernel, run_cases
from guest import KERNELS, is_arm64
from support import go_scenes
from support.go import NEWEST, STRIPPED, SYSTEM, build_go
from support.tools import compile_workload

# These share Go's build cache with the other tests of Go, which a second worker would fill twice.
pytestmark = pytest.mark.xdist_group("test_go")


@pytest.fixture(scope="module", params=KERNELS)
def guest(request, tmp_path_factory):
    kernel = request.param
    require_kernel(kernel)
    folder = tmp_path_factory.mktemp("go-guest")
    version = NEWEST if is_arm64(kernel) else SYSTEM
    build_go(version, "stacks", folder / "stacks", STRIPPED, arm64=is_arm64(kernel))
    build_go(version, "cgo", folder / "cgo", "-ldflags=-w", arm64=is_arm64(kernel))
    # Only arm64 has code that the tests on this machine's own kernel do not run.
    scenes = "" if is_arm64(kernel) else "leaf system labels signal"
    cases = run_cases(kernel, {"stacks": f"$RECORD -F 499 -- stacks 400 {scenes}",
                               "storm": "$RECORD -F 2999 -- stacks 600 signal",
                               "cgo": "$RECORD -F 499 -- cgo 700"}, folder / "out",
                      {f"/bin/{name}": folder / name for name in ("stacks", "cgo")})
    return SimpleNamespace(has_all_scenes=not scenes,
                           **{name: case.profile(samples=100) for name, case in cases.items()})


def test_stack_switches(guest):
    some = [go_scenes.check_roots, go_scenes.check_leaf, go_scenes.check_system_stack,
            go_scenes.check_signal]
    for check in go_scenes.STACKS_CHECKS if guest.has_all_scenes else some:
        check(guest.stacks)


def test_a_storm_of_signals(guest):
    go_scenes.check_signal_storm(guest.storm)


def test_labels(guest):
    go_scenes.check_labels(guest.stacks)


def test_cgo_both_ways(guest):
    for check in go_scenes.CGO_CHECKS:
        check(guest.cgo)


ARM64_CASES = {
    "pie": "$RECORD -F 499 -- pie 400 leaf system labels",
    "external": "$RECORD -F 499 -- external 400 leaf system labels",
    # dlopen cannot give the library thread-local storage as aligned as it asks for.
    "library": "$RECORD -F 499 -- env LD_PRELOAD=/bin/libgo.so host 700 /bin/libgo.so",
    "asleep": """
        asleep >ready & target=$!
        trap 'kill $target' EXIT
        until_true test -s ready
        until_true sh -c "grep -q pipe /proc/$target/task/*/stack"
        $RECORD --mode wall -p $target -d 1s""",
}


def test_other_ways_to_ship_and_sleeping_threads_on_arm64(tmp_path):
    kernel = next(filter(is_arm64, KERNELS))
    require_kernel(kernel)
    builds = {"pie": ("stacks", "-buildmode=pie", STRIPPED),
              "external": ("stacks", "-buildmode=pie", f"{STRIPPED} -linkmode=external"),
              "libgo.so": ("cgo", "-buildmode=c-shared", "-ldflags=-w"),
              "asleep": ("asleep", STRIPPED)}
    for name, (source, *flags) in builds.items():
        build_go(NEWEST, source, tmp_path / name, *flags, arm64=True, cgo=True)
    compile_workload("go/host.c", tmp_path / "host", compiler="aarch64-linux-gnu-gcc")
    cases = run_cases(kernel, ARM64_CASES, tmp_path / "out",
                      {f"/bin/{name}": tmp_path / name for name in (*builds, "host")})
    for profile in cases["pie"].profile(samples=100), cases["external"].profile(samples=100):
        go_scenes.check_leaf(profile)
        go_scenes.check_system_stack(profile)
        go_scenes.check_labels(profile)
    go_scenes.check_library(cases["library"].profile(samples=100))
    go_scenes.check_sleepers(cases["asleep"].profile())
