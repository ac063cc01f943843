"""Go's stack switches, cgo and labels on the other kernels, and on arm64."""
from types import SimpleNamespace

import pytest

from cases import require_kernel, run_cases
from guest import KERNELS, is_arm64
from support import go_scenes
from support.go import NEWEST, STRIPPED, SYSTEM, build_go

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
                               "cgo": "$RECORD -F 499 -- cgo 700"}, folder / "out",
                      {f"/bin/{name}": folder / name for name in ("stacks", "cgo")})
    return SimpleNamespace(has_all_scenes=not scenes,
                           **{name: case.profile() for name, case in cases.items()})


def test_stack_switches(guest):
    some = [go_scenes.check_roots, go_scenes.check_leaf, go_scenes.check_system_stack,
            go_scenes.check_signal]
    for check in go_scenes.STACKS_CHECKS if guest.has_all_scenes else some:
        check(guest.stacks)


def test_labels(guest):
    go_scenes.check_labels(guest.stacks)


def test_cgo_both_ways(guest):
    for check in go_scenes.CGO_CHECKS:
        check(guest.cgo)
