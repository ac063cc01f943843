"""Files whose times or inodes mislead: a clock that is behind, and an overlay's copying up."""
import pytest

from cases import guest_workloads, run_cases
from guest import kernel_folder
from support.stacks import has, starts_with

KERNEL = "6.1"


def copied_up_by(change):
    return f"""
        [ -d /sys/module/overlay ] || insmod /overlay.ko
        cd $(mktemp -d) && mkdir lower upper work merged
        mount -t tmpfs none lower && cp /bin/shapes lower
        mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none merged
        merged/shapes steady 600000 & target=$!
        trap 'kill $target' EXIT
        until_true grep shapes /proc/$target/comm
        {change} merged/shapes && test -e upper/shapes
        cd - && $RECORD -p $target -d 1s"""


CASES = {
    "chmod": copied_up_by("chmod 700"),
    "chown": copied_up_by("chown 1000"),
    "clock_behind": """
        cp /bin/shapes /tmp/recent
        date -s "@$(($(date +%s) - 259200))"
        $RECORD -- /tmp/recent steady 500""",
}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("changed")
    files = guest_workloads(KERNEL, folder) | {"/overlay.ko": kernel_folder(KERNEL) / "overlay.ko"}
    return run_cases(KERNEL, CASES, folder / "out", files)


@pytest.mark.xdist_group("changed-files")
@pytest.mark.parametrize("name", CASES)
def test_stacks_are_whole_and_named(cases, name):
    cases[name].profile().assert_stacks(starts_with("main", "steady"), has("leaf"), samples=20)
