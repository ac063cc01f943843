"""What a wait is for: `wait_object`, `waker`, --wakers and --hide-idle."""
import pytest
from support.profiles import read_profile
from support.recording import record, waiting
from support.reports import report, wait_sites
from support.tools import BPFPROF, compile_workload, run
from support.wait_causes import (CAUSES, check_cause, check_holder_is_shown, check_mapped_files,
                                 check_opens)

pytestmark = pytest.mark.xdist_group("wait_causes")


@pytest.fixture(scope="module")
def workload(tmp_path_factory):
    folder = tmp_path_factory.mktemp("causes")
    with waiting(compile_workload("wait_causes.c", folder / "wait_causes"), cwd=folder) as started:
        started.folder = folder
        yield started


def record_workload(workload, *arguments):
    return record(workload.folder, "-p", workload.pid, "--children", "-d", "1s", *arguments,
                  samples=1)


@pytest.fixture(scope="module")
def wall(workload):
    return record_workload(workload, "--mode", "wall")


@pytest.fixture(scope="module")
def with_wakers(workload):
    return record_workload(workload, "--mode", "off-cpu", "--wakers")


def values(profile, key, **labels):
    return {sample.labels.get(key) for sample in profile.samples
            if labels.items() <= sample.labels.items()}


@pytest.mark.parametrize("cause", CAUSES, ids=lambda cause: cause[0])
def test_a_wait_names_its_object_and_its_waker(workload, wall, cause):
    check_cause(wall, int(workload.line), *cause)


def test_objects_that_the_kernel_knows_need_no_user_memory(workload):
    profile = record_workload(workload, "--mode", "off-cpu", "--kernel-only")
    check_opens(profile, workload.folder)
    assert values(profile, "wait_object", thread="client", wait="network") == {
        f"tcp to 127.0.0.1:{int(workload.line)}"}
    assert values(profile, "wait_object", thread="poller") == {None}


def test_a_sync_names_its_file(workload, wall):
    def is_syncing(sample):
        return "fdatasync" in sample.names and sample.labels["state"] == "uninterruptible"

    wall.gather(1, is_syncing)
    assert {(sample.labels["wait"], sample.labels["wait_object"])
            for sample in filter(is_syncing, wall.samples)} == {
                ("disk", str(workload.folder / "journal"))}


def test_an_open_names_its_file(workload, wall):
    check_opens(wall, workload.folder)


@pytest.mark.parametrize("mount", [
    "--bind low", "-t overlay none -o lowerdir=low,upperdir=top,workdir=work"
], ids=["bound", "overlayfs"])
def test_a_page_fault_and_an_msync_name_their_file(tmp_path, mount):
    program = compile_workload("mapped_files.c", tmp_path / "mapped_files")
    script = f"""set -e; mkdir -p low top work place; echo >low/index; echo >low/table
        sync low/index low/table; mount {mount} place; exec $0 100 place/index place/table"""
    profile = record(tmp_path, "--mode", "off-cpu", "--", "unshare", "--mount", "sh", "-c", script,
                     program, cwd=tmp_path, samples=1)
    check_mapped_files(profile, tmp_path / "place" / "index", tmp_path / "place" / "table")
    assert {"reads_first", "reads_second"} <= {
        site["name"] for site in wait_sites(profile) if site["wait"] == "disk"}


@pytest.mark.parametrize("way, names_the_file", [
    ("by_sendfile", True), ("by_splice", True), ("by_mapping", False)])
def test_a_copy_names_the_end_that_it_waits_for(tmp_path, way, names_the_file):
    def waits_for(kind):
        return lambda sample: way in sample.names and sample.labels.get("wait") == kind

    program = compile_workload("downloads.c", tmp_path / "downloads")
    profile = record(tmp_path, "--mode", "off-cpu", "--", program, tmp_path / "film", samples=1)
    for kind, name in ("network", "unix socket"), ("disk", str(tmp_path / "film")):
        profile.gather(5, waits_for(kind))
        assert {sample.labels.get("wait_object")
                for sample in filter(waits_for(kind), profile.samples)
                } == {name if kind == "network" or names_the_file else None}


def test_a_wait_that_never_ends_has_an_object_and_no_waker(wall):
    assert values(wall, "wait_object", thread="stuck") == {"never_freed"}
    assert values(wall, "waker", thread="stuck") == {None}


def test_objects_are_bounded_in_number(workload):
    def overflowed():
        profile = record_workload(workload, "--mode", "off-cpu")
        return values(profile, "wait_object", thread="futexes", wait="lock")

    found = next(found for found in (overflowed() for _ in range(20)) if "other futexes" in found)
    assert 200 < len(found) <= 257


def test_a_locks_wait_shows_the_code_that_held_it(with_wakers):
    check_holder_is_shown(with_wakers)
    sites = wait_sites(with_wakers)
    (site,) = (site for site in sites if site["name"] == "contender" and site["waker"]
               and site["wait"] == "lock")
    assert (site["wait_object"], site["waker"], site["waker_function"]) == (
        "ledger_lock", "wait_causes, thread holder", "update_ledger")
    text = report(with_wakers.path, "--label", "thread=contender", "--label", "wait=lock").stdout
    assert "woken by wait_causes, thread holder in update_ledger wait_causes.c:" in text
    line_below = text.partition("in update_ledger")[2].splitlines()[1]
    assert line_below.strip() == "from holder < play_role"


def test_wakers_stacks_change_no_total(with_wakers):
    def is_in_backend(sample):
        return sample.labels["thread"] == "backend"

    assert with_wakers.weight(is_in_backend) == pytest.approx(with_wakers.duration, rel=0.1)


def test_only_threads_that_waited_for_work_are_hidden(workload, wall, tmp_path):
    recorded = record_workload(workload, "--mode", "wall", "--hide-idle")
    report(wall.path, "--hide-idle", "-o", tmp_path / "busy.pb.gz")
    for profile in recorded, read_profile(tmp_path / "busy.pb.gz"):
        threads = values(profile, "thread")
        assert not threads & {"idle", "wait_causes"}
        assert threads >= {"stuck", "contender", "client", "server", "backend", "syncer"}


def test_the_summary_shows_states_and_the_programs_own_places(wall):
    states, sites = wall.stderr.split("Called from")
    assert "sleeping         lock" in states
    assert "wait_causes.c:" in sites
    assert "do_epoll_wait" not in wall.stderr.split("while running")[0]


def test_wakers_need_a_mode_with_waits():
    refused = run(BPFPROF, "--wakers", "--", "true", status=2)
    assert "--wakers is only for --mode off-cpu and wall" in refused.stderr
