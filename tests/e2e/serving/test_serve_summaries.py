"""The summaries that `bpfprof serve` makes of its history, and the ranges that they answer."""
import functools
import json
import os
import random
import shutil
import signal
import time
from collections import Counter

import pytest

from support.made_history import rfc3339, summary_of, write_piece
from support.profiles import read_profile
from support.server import children_of, name_of, serving_idly, status_of
from support.tools import BPFPROF, run
from support.waiting import wait_until

MILLISECOND = 1_000_000
SECOND = 1_000_000_000
HOUR = 3600
START = (int(time.time()) // (4 * HOUR) - 2) * 4 * HOUR
LENGTH = 3 * HOUR
BUSY_SECONDS = range(HOUR, HOUR + 60, 10)
CHURN_SECONDS = range(2 * HOUR, 2 * HOUR + 60, 10)
ESTIMATED = "rare stacks are estimated"


@functools.cache
def samples_at(offset):
    """A steady pair of services, a minute of too many stacks, and one of too many processes."""
    samples = [(["main", "serve", f"page{offset % 70}"], 100,
                {"process": "nginx", "thread": "io", "pid": 10 + offset % 3, "cgroup": "/web",
                 "service": "shop"}),
               (["main", "collect"], 30, {"process": "java", "pid": 20, "cgroup": "/jobs/gc"})]
    chance = random.Random(offset)
    if offset in BUSY_SECONDS:
        samples += [(["main", *(f"f{chance.randrange(9)}" for _ in range(6)),
                      "copy" if index % 4 else "hash"], 10,
                     {"process": "batch", "thread": f"worker{index % 7}", "pid": 100 + index % 50,
                      "cgroup": "/jobs/batch"}) for index in range(3000)]
    if offset in CHURN_SECONDS:
        samples += [(["main", "compile"], 1 + index % 5,
                     {"process": "cc", "pid": offset * 1000 + index, "cgroup": "/jobs/build"})
                    for index in range(3000)]
    return samples


def true_milliseconds(first=0, last=LENGTH, wanted=lambda labels: True):
    return sum(milliseconds for offset in range(first - first % 10, last, 10)
               for samples in [samples_at(offset)]
               for index, (_, milliseconds, labels) in enumerate(samples)
               if first * 1000 <= offset * 1000 + index * 10_000 // len(samples) < last * 1000
               and wanted(labels))


def between(first, last):
    return f"from={rfc3339(START + first)}&to={rfc3339(START + last)}"


def is_estimated(profile):
    return any(ESTIMATED in comment for comment in profile.comments)


@pytest.fixture(scope="module")
def summarised(tmp_path_factory):
    folder = tmp_path_factory.mktemp("summaries")
    for offset in range(0, LENGTH, 10):
        write_piece(folder / "history", START + offset, 10, samples_at(offset))
    with serving_idly(folder, "--dir", folder / "history", "--interval", "1s") as server:
        wait_until(summary_of(folder / "history", START, LENGTH).exists)
        wait_until(lambda: server.metrics()["history_summaries"] >= 180 + 36 + 9 + 3 + 1)
    return folder / "history"


@pytest.fixture(scope="module")
def server(summarised):
    shared = shutil.copytree(summarised, summarised.with_name("shared"))
    with serving_idly(summarised.parent, "--dir", shared) as server:
        yield server


@pytest.fixture
def history(summarised, tmp_path):
    return shutil.copytree(summarised, tmp_path / "history")


def test_a_summary_is_plain_pprof_with_the_totals_of_its_parts(summarised):
    path = summary_of(summarised, START + HOUR, HOUR)
    run("gzip", "--test", path)
    summary = read_profile(path)
    assert (summary.time, summary.duration) == ((START + HOUR) * SECOND, HOUR * SECOND)
    assert summary.weight() == true_milliseconds(HOUR, 2 * HOUR) * MILLISECOND
    assert summary.count() == 2 * 360 + 18_000 and len(summary.samples) < 5000
    assert all(sample.names[-1] == "main" and sample.names[0][0] != "f"
               for sample in summary.samples)
    assert summary.weight(lambda sample: sample.names[0] == "hash") == pytest.approx(
        45_000 * MILLISECOND, rel=0.1)


@pytest.mark.parametrize("first, last", [(0, LENGTH), (7, LENGTH - 3), (1234, LENGTH - 601)])
def test_long_ranges_have_the_totals_of_their_intervals(server, first, last):
    profile = server.profile(between(first, last))
    assert is_estimated(profile) and profile.duration == (last - first) * SECOND
    assert profile.weight() == true_milliseconds(first, last) * MILLISECOND
    assert profile.weight(lambda sample: sample.names[0] == "collect") == true_milliseconds(
        first, last, lambda labels: labels["process"] == "java") * MILLISECOND


@pytest.mark.parametrize("parameter, wanted", [
    ("pid=11,107", lambda labels: labels["pid"] in (11, 107)),
    ("pid=7210004", lambda labels: labels["pid"] == 7210004),
    ("comm=worker3", lambda labels: labels.get("thread") == "worker3"),
    ("process=cc", lambda labels: labels["process"] == "cc"),
    ("service=shop", lambda labels: "service" in labels),
    ("cgroup=/jobs", lambda labels: labels["cgroup"].startswith("/jobs/")),
], ids=lambda value: value if isinstance(value, str) else "")
def test_filters_keep_their_totals(server, parameter, wanted):
    expected = true_milliseconds(wanted=wanted) * MILLISECOND
    assert server.profile(f"{between(0, LENGTH)}&{parameter}").weight() == expected > 0


def test_short_and_exact_ranges_come_from_the_intervals(server, summarised, tmp_path):
    def leaves(profile):
        return Counter(sample.names[0] for sample in profile.samples for _ in range(sample.count))

    expected = {"copy": 180, "hash": 180}
    for parameters in between(HOUR - 600, HOUR + 600), between(0, LENGTH) + "&exact=1":
        profile = server.profile(f"{parameters}&pid=100")
        assert leaves(profile) == expected and not is_estimated(profile)
    output = tmp_path / "report.folded"
    for options, is_exact in ((), False), (("--exact",), True), (("--focus", "main"), True):
        run(BPFPROF, "report", summarised, "--to", rfc3339(START + LENGTH), "-o", output, *options)
        counts = [int(line.rsplit(" ", 1)[1]) for line in output.read_text().splitlines()]
        assert sum(counts) == sum(len(samples_at(offset)) for offset in range(0, LENGTH, 10))
        assert (len(counts) > 15_000) == is_exact


def test_the_chart_is_drawn_from_summaries_where_intervals_are_gone(history, tmp_path):
    for path in history.glob("*.pb.gz"):
        path.unlink()
    with serving_idly(tmp_path, "--dir", history) as server:
        activity = json.loads(server.get(f"/api/activity?{between(0, HOUR)}"))
    assert {each["name"]: set(each["values"]) for each in activity["services"]} == {
        "shop": {0.01}, "java": {0.003}}


def test_a_damaged_summary_is_replaced_by_its_parts(history, tmp_path):
    summary_of(history, START, LENGTH).write_bytes(b"")
    hour = summary_of(history, START, HOUR)
    hour.write_bytes(hour.read_bytes()[:-30])
    with serving_idly(tmp_path, "--dir", history) as server:
        profile = server.profile(between(0, LENGTH))
    assert profile.weight() == true_milliseconds() * MILLISECOND
    assert len(profile.comments) == 1


def test_summaries_outlast_intervals_under_the_size_limit(history, tmp_path):
    def size():
        return sum(-(-path.stat().st_size // 4096) * 4096 for path in history.rglob("*.pb.gz"))

    with serving_idly(tmp_path, "--dir", history, "--max-size", "2MB",
                      "--interval", "1s") as server:
        wait_until(lambda: server.metrics()["history_bytes"] <= 2 << 20)
        assert server.profile(between(0, LENGTH)).weight() == true_milliseconds() * MILLISECOND
        widened = server.profile(between(HOUR + 10, HOUR + 20))
        server.stop()
    assert size() <= (2 << 20) + 4096
    assert widened.time == (START + HOUR) * SECOND and "was widened" in widened.comments[-1]
    assert widened.weight() == true_milliseconds(
        HOUR, HOUR + widened.duration // SECOND) * MILLISECOND


def test_no_summary_keeps_what_is_past_the_retention(history, tmp_path):
    retention = int(time.time()) - (START + HOUR + 1800)
    with serving_idly(tmp_path, "--dir", history, "--retain", f"{retention}s",
                      "--interval", "1s") as server:
        wait_until(lambda: not summary_of(history, START + HOUR, HOUR).exists())
        server.stop()
    assert summary_of(history, START + 2 * HOUR, HOUR).exists()
    oldest = min(path.name for path in history.rglob("*.pb.gz"))
    assert oldest >= summary_of(history, START + HOUR + 1800, 10).name


def test_damage_and_a_change_of_mode_end_a_summary(tmp_path):
    history = tmp_path / "history"
    paths = [write_piece(history, START + offset, 10, samples_at(offset),
                         "cpu" if offset < 90 else "wall") for offset in range(0, 120, 10)]
    paths[2].write_bytes(b"")
    with serving_idly(tmp_path, "--dir", history, "--interval", "1s") as server:
        wait_until(summary_of(history, START + 30, 50).exists)
        for mode, seconds in ("cpu", 80), ("wall", 30):
            profile = server.profile(f"{between(0, 120)}&sample_type={mode}")
            assert profile.duration == seconds * SECOND
    assert summary_of(history, START, 20).exists() and summary_of(history, START + 90, 30).exists()


def test_sampling_does_not_wait_for_the_unprivileged_process_that_makes_them(tmp_path):
    history = tmp_path / "history"
    with serving_idly(tmp_path, "--dir", history, "--interval", "100ms") as server:
        maker, = wait_until(lambda: [child for child in children_of(server.process.pid)
                                     if name_of(child) == "bpfprof-summary"])
        wait_until(lambda: status_of(maker)["NoNewPrivs"] == "1")
        assert int(status_of(maker)["CapPrm"], 16) == 0
        for each_signal in signal.SIGSTOP, signal.SIGKILL:
            os.kill(maker, each_signal)
            files = server.metrics()["history_files"]
            wait_until(lambda: server.metrics()["history_files"] > files + 2)
        wait_until(lambda: "makes summaries has died" in server.log)
        server.stop()
