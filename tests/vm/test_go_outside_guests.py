"""Reading Go's runtime from outside, and probing its allocator, on arm64 and the oldest kernel."""
import json

import pytest

from cases import require_kernel, run_cases
from guest import is_arm64
from support import go_outside
from support.go import NEWEST, STRIPPED, SYSTEM, build_go
from support.go_scenes import has
from support.profiles import Profile
from support.reports import report

pytestmark = pytest.mark.xdist_group("test_go")

START = """
    mkfifo commands
    observed {scene} <commands >said & target=$!
    trap 'kill $target' EXIT
    exec 3>commands
    until_true test -s said
    """
COMPARE = START + """$RECORD --mode {mode} -p $target
    echo write {mode} own.pb.gz >&3
    until_true grep done said"""
# The first collection allocates too, which is charged to the function that set it off.
PROBED = {"probed": "GOGC=off $RECORD -F 9999 --mode alloc -- unprepared 40"}
ON_ARM64 = {
    "heap": COMPARE.format(scene="heap", mode="heap"),
    "goroutines": COMPARE.format(scene="goroutines", mode="goroutine"),
    "leaks": START.format(scene="leaks 100") + "$RECORD --mode goroutine -p $target",
    "collector": START.format(scene="healthy") + "$RECORD --timestamps -p $target -d 2s",
    "labelled": START.format(scene="labelled") + "$RECORD -p $target -d 200ms",
}


@pytest.mark.parametrize("kernel", ["5.10", "6.1-arm64"])
def test_go_from_outside(kernel, tmp_path):
    require_kernel(kernel)
    names = ("observed", "unprepared")
    for name in names:
        build_go(NEWEST if is_arm64(kernel) else SYSTEM, name, tmp_path / name, STRIPPED,
                 arm64=is_arm64(kernel))
    cases = run_cases(kernel, PROBED | (ON_ARM64 if is_arm64(kernel) else {}), tmp_path / "out",
                      {f"/bin/{name}": tmp_path / name for name in names})
    probed = cases["probed"].profile()
    for function, size in ("main.small", 64), ("main.medium", 1024), ("main.large", 204800):
        samples = [sample for sample in probed.samples if sample.names[0] == function]
        assert samples, probed.describe()
        assert sum(sample.values[1] for sample in samples) == pytest.approx(
            size * sum(sample.count for sample in samples), rel=0.01)
    if not is_arm64(kernel):
        return
    for name, check in ("heap", go_outside.check_heap), ("goroutines", go_outside.check_goroutines):
        check(cases[name].profile(), Profile(cases[name].folder / "own.pb.gz"))
    go_outside.check_leaks(cases["leaks"].profile(), 1000)
    report(cases["collector"].profile().path, "-o", tmp_path / "go.trace.json")
    events = json.loads((tmp_path / "go.trace.json").read_text())["traceEvents"]
    assert any(event["name"].startswith("GC ") for event in events)
    heap = [event["args"] for event in events if event["name"] == "Go heap"][-1]
    assert 0 < heap["live"] < heap["goal"] < 64 << 20
    cases["labelled"].profile(samples=5, among=has("main.spin")).assert_share(
        1, lambda sample: sample.labels.get("tenant") == "blue", has("main.spin"))
