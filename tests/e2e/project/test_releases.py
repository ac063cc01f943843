"""What each release stored still opens whole, and what it offered still works.

tests/releases/VERSION holds files that the release itself wrote, and offered.json.
"""
import json
import shutil
from collections import Counter

import pytest
from support import interface
from support.made_history import rfc3339
from support.profiles import Profile, read_profile
from support.recording import record
from support.server import serving, serving_idly
from support.tools import BPFPROF, ROOT, run, running
from support.waiting import wait_until

RELEASES = sorted((ROOT / "tests" / "releases").iterdir())
PROFILES = [path for release in RELEASES for path in sorted(release.glob("*.pb.gz"))]
FOR_EVER = ("--retain", "36000d")


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture
def offered(release):
    return json.loads((release / "offered.json").read_text())


def contents(*profiles, without=()):
    """Each value of each stack and set of labels, with all that its frames say."""
    totals = Counter()
    for profile in profiles:
        for sample in profile.samples:
            labels = frozenset(item for item in sample.labels.items() if item[0] not in without)
            for kind, value in zip(profile.sample_types, sample.values):
                totals[tuple(sample.frames), labels, kind] += value
    assert totals.total() > 0
    return totals


def history_contents(release):
    return contents(*map(Profile, (release / "history").glob("*.pb.gz")), without={"timestamp"})


@pytest.mark.parametrize("stored", PROFILES, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_profile_opens_whole(stored, tmp_path):
    outputs = [tmp_path / f"copy.{kind}" for kind in ("pb.gz", "html", "svg", "txt", "folded")]
    run(BPFPROF, "report", stored, "--timestamps", *(f"--output={path}" for path in outputs))
    original, copy = Profile(stored), read_profile(outputs[0])
    assert contents(copy) == contents(original)
    for field in "time", "duration", "period", "comments":
        assert getattr(copy, field) == getattr(original, field)
    hottest = max(original.samples, key=lambda sample: sample.weight).user_names[0]
    assert all(hottest in path.read_text() for path in outputs[2:])


def test_report_reads_history(release, tmp_path):
    run(BPFPROF, "report", release / "history", "-o", tmp_path / "all.pb.gz")
    assert contents(read_profile(tmp_path / "all.pb.gz")) == history_contents(release)


def test_serve_takes_up_history_and_recordings(release, offered, tmp_path):
    history = shutil.copytree(release / "history", tmp_path / "history")
    start = min(Profile(path).time for path in history.glob("*.pb.gz")) // 10**9
    with serving_idly(tmp_path, "--dir", history, *FOR_EVER) as server:
        answer = server.profile(f"from={rfc3339(start)}&to={rfc3339(start + 10)}")
        listed = json.loads(server.get("/api/state"))["recordings"]
        server.stop()
    assert contents(answer) == history_contents(release)
    assert len(listed) == len(offered["stored_recordings"])
    assert all(stored.items() <= found.items()
               for stored, found in zip(offered["stored_recordings"], listed))
    for path in (release / "history").glob("*.pb.gz"):
        assert (history / path.name).read_bytes() == path.read_bytes()


def test_commands_and_options(offered):
    assert set(offered["options"]) <= set(interface.commands())
    for command, options in offered["options"].items():
        assert set(options) <= set(interface.options(command))


def test_exit_statuses(offered, tmp_path):
    for case in offered["exit_statuses"]:
        run(BPFPROF, *case["arguments"], status=case["status"], cwd=tmp_path)


def test_sample_types_labels_and_stats(offered, shapes, tmp_path):
    for mode, promised in offered["modes"].items():
        profile = record(tmp_path, "--mode", mode, "--timestamps", "--", "sh", "-c",
                         f"sleep 0.05; {shapes} split 50")
        assert [list(kind) for kind in profile.sample_types] == promised["sample_types"]
        assert set(promised["labels"]) <= {key for each in profile.samples for key in each.labels}
        assert set(offered["stats"]) <= interface.json_fields(profile.stats)


def test_routes_metrics_and_fields(offered, shapes, tmp_path):
    upload = PROFILES[0].read_bytes()
    with (running(shapes, "split", 600_000) as workload,
          serving(tmp_path, "-p", workload.pid, "--dir", tmp_path / "history") as server):
        wait_until(lambda: server.metrics()["samples_total"])
        for route in offered["routes"]:
            method, path = route["request"].split()
            answer = server.ask(path, data=upload if path == "/open" else None, method=method)
            assert (answer.status, answer.headers.get_content_type()) == (
                route["status"], route["type"]), route
            if "fields" in route:
                assert set(route["fields"]) <= interface.json_fields(json.loads(answer.body))
        assert set(offered["metrics"]) <= interface.metric_series(server.get("/metrics").decode())
