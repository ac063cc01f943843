"""The static `bpfprof serve` on a whole machine with the oldest kernel, whose clock is then set."""
import pytest

from cases import guest_workloads, run_cases
from support.profiles import Profile, read_profile
from support.stacks import assert_works_in

KERNEL = "5.10"
SECOND = 1_000_000_000
SCRIPT = """
ip link set lo up
bpfprof serve -F 199 --dir history --interval 1s & server=$!
shapes realigned 600000 & workload=$!
PROFILE=http://127.0.0.1:6060/debug/pprof/profile
until_true wget -qO- http://127.0.0.1:6060/healthz
wget -qO before.pb.gz "$PROFILE?seconds=2&comm=shapes"
step() { date -s "@$(($(date +%s) + $1))"; }
step 259200
wget -qO- "$PROFILE?seconds=3" > /dev/null || true
step -259200
wget -qO- "$PROFILE?seconds=1" > /dev/null || true
step -3600
wget -qO during.pb.gz "$PROFILE?seconds=1" || true
wget -qO after.pb.gz "$PROFILE?seconds=2&comm=shapes"
kill $workload
wait $workload || true
wget -qO served.pb.gz "$PROFILE?from=-2h&comm=shapes"
kill $server
wait $server
bpfprof report history -o all.pb.gz
chmod -R a+rX .
"""


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve")
    return run_cases(KERNEL, {"serve": SCRIPT}, folder, guest_workloads(KERNEL, folder))["serve"]


def test_nothing_is_lost_or_hidden_when_the_clock_is_set_ahead_and_back(case):
    assert case.status == 0, case.output
    before, after, served, whole = (read_profile(case.folder / f"{name}.pb.gz")
                                    for name in ("before", "after", "served", "all"))
    for profile in before, after:
        assert profile.duration == 2 * SECOND
        assert_works_in(profile, "main", "realigned", "realigned_frame", "leaf", share=0.9)
    assert after.time < before.time - 3000 * SECOND
    files = [Profile(path) for path in (case.folder / "history").glob("*.pb.gz")]
    for moment in before.time + SECOND, after.time + SECOND:
        assert any(0 <= moment - file.time < file.duration for file in files)
    assert any(file.time > before.time + 250_000 * SECOND for file in files)

    def is_at_work(sample):
        return "realigned" in sample.names

    assert served.count(is_at_work) == whole.count(is_at_work) == sum(
        file.count(is_at_work) for file in files) > before.count() + after.count()
