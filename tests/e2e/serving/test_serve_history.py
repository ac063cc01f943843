"""The history of `bpfprof serve`: its files, their ranges, and what can go wrong with them."""
import gzip
import json
import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from support.made_history import piece_name, rfc3339, write_piece
from support.profiles import Profile, read_profile
from support.server import PROFILE, children_of, serving, serving_idly, status_of
from support.tools import BPFPROF, compile_workload, run, running
from support.waiting import wait_until

MILLISECOND = 1_000_000
SECOND = 1_000_000_000
SUDO_USER = 61235
RECORDINGS = "bpfprof-recordings.txt"
OFTEN = ("--interval", "200ms")


@pytest.fixture
def history(tmp_path):
    return tmp_path / "history"


@pytest.fixture
def start():
    """A round time an hour ago."""
    return int(time.time()) // 60 * 60 - 3600


def files_in(history):
    return sorted(history.glob("bpfprof-*.pb.gz"))


def work(name, count=10, **labels):
    """So many samples of 100 ms."""
    return [(["main", name], 100, {"process": name, "pid": 7, **labels})] * count


def milliseconds_by_leaf(profile):
    leaves = {sample.names[0] for sample in profile.samples}
    return {leaf: profile.weight(lambda sample: sample.names[0] == leaf) // MILLISECOND
            for leaf in leaves}


def report(history, *options):
    output = history.with_name("report.pb.gz")
    done = run(BPFPROF, "report", history, "-o", output, *options)
    profile = Profile(output)
    profile.stderr = done.stderr
    return profile


def test_files_are_plain_pprof_and_outlive_a_stop_and_a_kill(tmp_path, history):
    shapes = compile_workload("shapes.c", tmp_path / "shapes")
    with running("nice", shapes, "realigned", 600_000) as target:
        options = ("-p", target.pid, "-F", 999, "--dir", history, *OFTEN)
        with serving(tmp_path, *options) as server:
            scraped = server.profile("seconds=1")
            wait_until(lambda: server.metrics()["samples_total"] > 50)
            server.stop()
        first_run = [Profile(path) for path in files_in(history)]
        ends = [profile.time + profile.duration for profile in first_run]
        assert [profile.time for profile in first_run[1:]] == ends[:-1]
        assert sum(profile.count() for profile in first_run) >= max(scraped.count(), 50)
        read_profile(files_in(history)[1])
        run("gzip", "--test", *files_in(history))

        with serving(tmp_path, *options) as server:
            wait_until(lambda: len(files_in(history)) >= len(first_run) + 3)
            server.process.kill()
    on_disk = sum(Profile(path).count() for path in files_in(history))
    with serving_idly(tmp_path, "--dir", history) as server:
        profile = server.profile("from=-1h")
    assert profile.count() == on_disk == report(history).count()
    profile.assert_share(0.9, lambda sample: sample.calls("realigned_frame", "leaf"))
    assert history.stat().st_mode & 0o077 == files_in(history)[0].stat().st_mode & 0o077 == 0


def test_ranges_are_cut_exactly_over_http_and_offline(tmp_path, history, start):
    for offset, name in (0, "first"), (10, "second"), (30, "after_gap"):
        write_piece(history, start + offset, 10, work(name))
    middle = {"first": 300, "second": 1000, "after_gap": 200}
    east = rfc3339(start + 7 + 7200).replace("Z", "+02:00")
    cases = ((rfc3339(start + 7), rfc3339(start + 32), middle, 15),
             (east, "32s", middle, 15),
             ("10s", "20s", {"second": 1000}, 10),
             ("-2h", "-30m", dict.fromkeys(middle, 1000), 30))
    # Before the server, which adds its own time to the history.
    refusal = run(BPFPROF, "report", history, "--from", "50s", status=1).stderr
    assert "no history of that time; it runs from" in refusal
    with serving_idly(tmp_path, "--dir", history) as server:
        for first, last, expected, seconds in cases:
            for profile in (server.profile(f"from={first}&to={last}"),
                            report(history, "--from", first, "--to", last)):
                assert milliseconds_by_leaf(profile) == expected
                assert profile.duration == seconds * SECOND
        assert milliseconds_by_leaf(server.profile("from=5s&seconds=3")) == {"first": 300}
        assert server.ask(f"{PROFILE}?from=21s&to=29s").status == 404
    refusal = run(BPFPROF, "report", history, "--from", "21s", "--to", "29s", status=1).stderr
    assert "nothing was sampled from" in refusal
    assert "holds no history" in run(BPFPROF, "report", tmp_path, status=1).stderr


def test_a_range_cuts_a_history_and_a_file_beside_it_once_each(tmp_path, history, start):
    write_piece(history, start, 10, work("kept"))
    write_piece(tmp_path / "elsewhere", start + 10, 10, work("saved"))
    file = tmp_path / "saved.pb.gz"
    run(BPFPROF, "report", tmp_path / "elsewhere", "--timestamps", "-o", file)
    for first in rfc3339(start + 3), "3s":
        for timing in (), ("--timestamps",):
            profile = report(history, file, "--from", first, "--to", "15s", *timing)
            assert milliseconds_by_leaf(profile) == {"kept": 700, "saved": 500}


def test_cgroups_match_with_their_descendants_and_names_as_the_kernel_cuts_them(
        tmp_path, history, start):
    write_piece(history, start, 10, work("top", cgroup="/pods") +
                work("below", cgroup="/pods/a", service="shop") +
                work("a_very_long_nam", cgroup="/pods-old", thread="worker"))
    with serving_idly(tmp_path, "--dir", history) as server:
        for parameters, expected in (("cgroup=/pods", {"top", "below"}),
                                     ("cgroup=/sys/fs/cgroup/pods/a/", {"below"}),
                                     ("comm=a_very_long_name&comm=top", {"a_very_long_nam", "top"}),
                                     ("comm=worker", {"a_very_long_nam"}),
                                     ("process=worker&process=top", {"top"}),
                                     ("service=shop", {"below"}),
                                     ("service=top&service=below", {"top"})):
            assert set(milliseconds_by_leaf(server.profile(f"from=-2h&{parameters}"))) == expected


def test_the_chart_has_each_process_and_the_gaps(tmp_path, history, start):
    write_piece(history, start, 10, work("nginx", 100) + work("java", 50))
    write_piece(history, start + 20, 10, work("java", 200))
    with serving_idly(tmp_path, "--dir", history) as server:
        activity = json.loads(server.get("/api/activity?from=0s&to=30s"))
    assert (activity["start"], activity["step"]) == (start * 1000, 10_000)
    assert activity["totals"] == [1.5, None, 2]
    assert activity["processes"] == [{"name": "java", "values": [0.5, None, 2]},
                                     {"name": "nginx", "values": [1, None, 0]}]


@pytest.mark.parametrize("count, padding", [(20_000, 0), (3000, 2000)], ids=["samples", "bytes"])
def test_answers_fit_the_stores_limits_with_totals_preserved(tmp_path, history, start, count,
                                                             padding):
    labels = {"process": "big", "pid": 7}
    rare = [(["main", f"group{index % 50}", f"rare{index}" + "x" * padding], 1, labels)
            for index in range(count)]
    deep = (["main", *["recurse"] * 1020, "bottom"], 700, labels)
    write_piece(history, start, 10, [*rare, (["main", "group1", "hot"], 500, labels), deep])
    with serving_idly(tmp_path, "--dir", history) as server:
        profile = server.profile("from=-2h")
    assert count / 3 < len(profile.samples) <= 16_000
    assert len(gzip.decompress(Path(profile.path).read_bytes())) <= 4 << 20
    assert max(len(sample.frames) for sample in profile.samples) == 1000
    assert (profile.count(), profile.weight()) == (count + 2, (count + 1200) * MILLISECOND)
    assert profile.weight(lambda sample: sample.names[0] == "hot") == 500 * MILLISECOND
    assert profile.count(lambda sample: sample.names[0] == "bottom" and not sample.whole) == 1
    for group in "group0", "group49":
        assert profile.count(lambda sample: sample.calls("main", group)) == count // 50
    assert any("rarest stacks were merged" in comment for comment in profile.comments)


def test_long_queries_hold_up_nothing_else_and_end_with_their_clients(tmp_path, history, start):
    piece = write_piece(history, start, 10, work("busy", 10_000))
    for index in range(1, 8000):
        # With gaps between them, they get no summaries.
        os.link(piece, history / piece_name(start - 10 * index, 9))
    with serving_idly(tmp_path, "--dir", history, "--max-size", "100GB") as server:
        clients = [server.begin(f"{path}?from=-24h") for path in (PROFILE, "/view", PROFILE)]
        workers = wait_until(lambda: len(found := children_of(server.web_pid)) == 2 and found)
        for worker in workers:
            os.kill(worker, signal.SIGSTOP)
            assert status_of(worker)["Uid"] == status_of(server.web_pid)["Uid"]
        assert server.profile("seconds=1").duration == SECOND
        assert server.get("/healthz") == b"ok\n"
        assert json.loads(server.get("/api/activity?from=-24h"))["processes"][0]["name"] == "busy"
        for client in clients:
            client.close()
        wait_until(lambda: not children_of(server.web_pid))
        assert server.profile("from=0s&to=10s").count() == 10_000


def test_only_its_own_files_are_deleted(tmp_path, history, start):
    expired = write_piece(history, start - 7200, 10, work("old"))
    recent = write_piece(history, start, 10, work("recent"))
    strangers = {history / "notes.txt": b"mine", history / "incident.pb.gz": expired.read_bytes(),
                 history / piece_name(start - 7300, 10): gzip.compress(b"not written by it")}
    for path, contents in strangers.items():
        path.write_bytes(contents)
    (history / piece_name(start - 7400, 10)).symlink_to(recent)
    with serving_idly(tmp_path, "--dir", history, "--retain", "2h", *OFTEN) as server:
        wait_until(lambda: not expired.exists())
        assert "leaving it there" in server.log
    assert recent.exists() and (history / piece_name(start - 7400, 10)).is_symlink()
    assert all(path.read_bytes() == contents for path, contents in strangers.items())


def test_the_oldest_files_make_way_for_the_size_limit(tmp_path, history, start):
    old = [write_piece(history, start + 10 * index, 10, work("old")) for index in range(6)]
    with serving_idly(tmp_path, "--dir", history, "--max-size", "16KB", *OFTEN) as server:
        wait_until(lambda: not any(path.exists() for path in old))
        server.stop()
    assert len(files_in(history)) == 4


def test_history_from_before_the_clock_was_set_back_is_not_hidden(tmp_path, history):
    now = int(time.time())
    write_piece(history, now + 3600, 10, work("ahead"))
    for offset in range(-1, 60):
        write_piece(history, now + offset, 1, work("alongside", 1))
    with serving_idly(tmp_path, "--dir", history, *OFTEN) as server:
        server.profile("seconds=2")
        assert milliseconds_by_leaf(server.profile("from=-1h")) == {
            "ahead": 1000, "alongside": 6100}
        ahead = server.profile(f"from={rfc3339(now + 3600)}&to={rfc3339(now + 3610)}")
        assert milliseconds_by_leaf(ahead) == {"ahead": 1000}
        assert "ahead" not in milliseconds_by_leaf(server.profile("from=-1h&to=now"))


def test_damaged_files_are_reported_and_left_out(tmp_path, history, start):
    paths = [write_piece(history, start + 10 * index, 10, work(f"part{index}"))
             for index in range(4)]
    paths[1].write_bytes(paths[1].read_bytes()[:-20])
    paths[2].write_bytes(b"")
    with serving_idly(tmp_path, "--dir", history) as server:
        served = server.profile("from=0s&to=40s")
        assert server.ask(f"{PROFILE}?from=10s&to=20s").status == 500
        assert server.profile("seconds=1").duration == SECOND
    offline = report(history, "--to", "40s")
    for profile, log in (served, server.log), (offline, offline.stderr):
        assert set(milliseconds_by_leaf(profile)) == {"part0", "part3"}
        assert profile.duration == 20 * SECOND
        assert profile.comments[-2].startswith("20s of this range is missing")
        assert "2 history file(s) could not be used" in profile.comments[-1]
        assert paths[1].name in log and paths[2].name in log


def test_a_full_disk_is_reported_and_stops_nothing(tmp_path, history):
    history.mkdir()
    script = f'mount -t tmpfs -o size=256k full {history} && fallocate -l 256k {history}/filler'
    with serving_idly(tmp_path, "--dir", history, *OFTEN,
                      under=("unshare", "--mount", "sh", "-c", script + ' && exec "$@"', "sh")
                      ) as server:
        inside = Path(f"/proc/{server.process.pid}/root{history}")
        assert server.profile("seconds=1").duration == SECOND
        wait_until(lambda: server.metrics()["history_write_failures_total"] > 1)
        assert server.log.count("No space left on device") == 1
        assert b"No space left on device" in server.get("/healthz")
        assert not files_in(inside)

        (inside / "filler").unlink()
        wait_until(lambda: server.get("/healthz") == b"ok\n")
        assert "being saved again" in server.log
        assert Profile(files_in(inside)[0]).time == server.profile("from=-1h").time


def test_saving_resumes_in_a_directory_that_was_made_again(tmp_path, history):
    with serving_idly(tmp_path, "--dir", history, *OFTEN) as server:
        server.ask("/api/recordings?action=start&name=kept", method="POST")
        wait_until(lambda: files_in(history) and (history / RECORDINGS).exists())
        wait_until(lambda: shutil.rmtree(history, ignore_errors=True) or not history.exists())
        wait_until(lambda: b"has been deleted" in server.get("/healthz"))
        history.mkdir()
        wait_until(lambda: server.get("/healthz") == b"ok\n")
        assert files_in(history) and "kept" in (history / RECORDINGS).read_text()
        assert "another bpfprof serve" in refusal(history)
        earlier = int(time.time()) - 600
        write_piece(history, earlier, 10, work("copied_in"))
        assert milliseconds_by_leaf(server.profile("from=-1h")) == {"copied_in": 1000}


def refusal(directory, **options):
    return run(BPFPROF, "serve", "-p", os.getpid(), "--listen", "127.0.0.1:0", "--dir", directory,
               status=1, **options).stderr


def test_a_directory_that_cannot_be_used_is_refused_at_once(tmp_path, history):
    with serving_idly(tmp_path, "--dir", history):
        assert "another bpfprof serve" in refusal(history)
    assert "Not a directory" in refusal(BPFPROF)
    assert "cannot create" in refusal(tmp_path / "missing" / "history")


def test_under_sudo_history_is_the_users(tmp_path, history):
    tmp_path.chmod(0o777)
    (tmp_path / "roots").mkdir()
    options = {"cwd": tmp_path,
               "env": {**os.environ, "SUDO_UID": str(SUDO_USER), "SUDO_GID": str(SUDO_USER)}}
    with serving_idly(tmp_path, "--dir", "history", *OFTEN, **options) as server:
        wait_until(lambda: files_in(history))
        server.stop()
    assert {path.stat().st_uid for path in (history, *history.iterdir())} == {SUDO_USER}
    with serving_idly(tmp_path, "--dir", "history", **options) as server:
        assert server.profile("from=-1h").time == Profile(files_in(history)[0]).time
    assert "Permission denied; under sudo" in refusal("roots", **options)


def test_without_a_directory_memory_keeps_to_the_retention(tmp_path):
    with serving_idly(tmp_path, "--retain", "500ms", *OFTEN) as server:
        first = server.profile("seconds=1")
        assert first.duration == SECOND
        wait_until(lambda: server.profile("from=-1h").time > first.time)


def test_recordings_outlive_a_restart_and_hidden_ones_push_out_no_others(tmp_path, history):
    def change(server, parameters):
        answer = server.ask(f"/api/recordings?{parameters}", method="POST")
        return json.loads(answer.body)["recordings"] if answer.status == 200 else answer.status

    with serving_idly(tmp_path, "--dir", history) as server:
        for number in range(60):
            newest = change(server, f"action=start&name=run+{number}")[0]
            change(server, f"action=stop&id={newest['start']}")
        change(server, f"action=hide&id={newest['start']}")
        for number in range(70):
            newest = change(server, f"action=start&name=hidden+{number}")[0]
            change(server, f"action=hide&id={newest['start']}")
        listed = change(server, "action=start&name=two%0Alines+%22%FF")
        assert change(server, "action=start&name=" + "x" * 200) == 400
        assert change(server, "action=stop&id=1") == 404
        saved = history / RECORDINGS
        wait_until(lambda: saved.exists() and "two?lines" in saved.read_text())
    assert [each["name"] for each in listed] == [
        'two?lines "?', *(f"hidden {number}" for number in range(69, 19, -1)),
        *(f"run {number}" for number in range(58, 9, -1))]
    with serving_idly(tmp_path, "--dir", history) as server:
        assert json.loads(server.get("/api/state"))["recordings"] == listed
