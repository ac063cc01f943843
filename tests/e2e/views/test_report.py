"""What `bpfprof report` reads, and how it merges, filters and compares."""
import gzip
import re

import pytest
from support.made_profile import MILLISECOND, START, Call, MadeProfile
from support.profiles import Profile, read_profile
from support.reports import folded, function_rows, pprof_top, report
from support.tools import BPFPROF


@pytest.fixture
def services(tmp_path):
    web = {"process": "web server", "pid": 10, "cgroup": "/web"}
    return (MadeProfile(duration=1000 * MILLISECOND)
            .add(["main", "serve", "parse"], 40, at=0, thread="worker", tid=11, **web)
            .add(["main", "serve", "parse"], 40, at=500, thread="worker", tid=11, **web)
            .add(["main", "serve", "log"], 20, at=600, thread="logger", tid=12, **web)
            .add(["main", "query"], 10, at=900, process="db", pid=20, thread="db", tid=20)
            .write(tmp_path / "services.pb.gz"))


def magnitude(amount):
    """pprof picks one unit for a whole table, and bpfprof one for each amount."""
    number, unit = re.fullmatch(r"([-+\d.]+)(.*)", amount).groups()
    return float(number) * {"": 1, "ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9, "B": 1, "kB": 2**10,
                            "MB": 2**20, "GB": 2**30}[unit]


def assert_same_figures(ours, theirs):
    ours = {name: amounts for name, amounts in ours.items() if amounts != ("0", "0")}
    assert theirs and ours.keys() == theirs.keys()
    for name, amounts in ours.items():
        # Two decimals of an amount between 1 and 2 are within half a percent.
        assert list(map(magnitude, amounts)) == pytest.approx(
            list(map(magnitude, theirs[name])), rel=0.0051), name


@pytest.mark.parametrize("kind, sample_type, unit", [
    ("cpu", None, "ns"), ("cpu", "samples", None), ("heap", None, "B"), ("allocs", None, "B"),
    ("heap", "alloc_objects", None), ("block", None, "ns"), ("block", "contentions", None),
    ("mutex", None, "ns"), ("goroutine", None, None)])
def test_figures_match_pprof_for_go_profiles(go_profiles, kind, sample_type, unit):
    path = go_profiles / f"{kind}.pb.gz"
    text = report(path, "-n", 10000, *(["--sample-type", sample_type] if sample_type else []))
    assert_same_figures(function_rows(text.stdout), pprof_top(
        f"-sample_index={sample_type or ''}", f"-unit={unit or 'minimum'}", path))


def test_merging_and_filtering_match_pprof(go_profiles):
    paths = go_profiles / "cpu.pb.gz", go_profiles / "again" / "cpu.pb.gz"
    text = report(*paths, "-n", 10000, "--focus", "sortWords|descend", "--ignore", "Itoa").stdout
    assert_same_figures(function_rows(text), pprof_top(
        "-unit=ns", "-focus=sortWords|descend", "-ignore=Itoa", *paths))


def test_a_saved_difference_matches_pprof(go_profiles, tmp_path):
    after, before = go_profiles / "allocs.pb.gz", go_profiles / "again" / "allocs.pb.gz"
    report(after, "--base", before, "-o", tmp_path / "change.pb.gz")
    assert pprof_top("-unit=B", tmp_path / "change.pb.gz") == pprof_top(
        "-unit=B", "-diff_base", before, after) != {}


def test_go_profiles_are_rewritten_without_loss(go_profiles, tmp_path):
    def contents(path):
        return sorted((sample.frames, sample.values) for sample in read_profile(path).samples)
    report(go_profiles / "cpu.pb.gz", "-o", tmp_path / "copy.pb.gz", "-o", tmp_path / "copy.pb")
    assert gzip.decompress((tmp_path / "copy.pb.gz").read_bytes()) == (
        tmp_path / "copy.pb").read_bytes()
    assert contents(tmp_path / "copy.pb") == contents(go_profiles / "cpu.pb.gz")


def test_go_source_is_shown_for_a_binary_that_is_here(go_profiles):
    text = report(go_profiles / "cpu.pb.gz", "--list", "main.mix").stdout
    assert re.search(r"ms .*% +21 +return .* // the inlined line", text), text


def test_merging_keeps_common_types_in_the_finer_unit(tmp_path):
    first = MadeProfile([("cpu", "milliseconds"), ("cycles", "count")], duration=5)
    second = MadeProfile([("samples", "count"), ("cpu", "microseconds")], duration=7)
    report(first.add_values(["a"], (2, 99)).write(tmp_path / "1"),
           second.add_values(["a"], (1, 500)).write(tmp_path / "2"), "-o", tmp_path / "sum.pb.gz")
    merged = read_profile(tmp_path / "sum.pb.gz")
    assert (merged.sample_types, merged.weight(), merged.duration) == (
        [("cpu", "microseconds")], 2500, 12)


def test_profiles_that_do_not_go_together(go_profiles):
    cpu, heap = go_profiles / "cpu.pb.gz", go_profiles / "heap.pb.gz"
    assert "different kinds of profile (cpu and space)" in report(cpu, heap, status=1).stderr
    assert "cannot compare" in report(cpu, "--base", heap, status=1).stderr
    assert "has samples, cpu" in report(cpu, "--sample-type", "delay", status=1).stderr


PARSE, LOG, QUERY = "main;serve;parse", "main;serve;log", "main;query"


@pytest.mark.parametrize("arguments, expected", [
    ("--focus ^serve$", {PARSE: 2, LOG: 1}),
    ("--focus serve --ignore pars", {LOG: 1}),
    ("--focus log --focus query", {LOG: 1, QUERY: 1}),
    ("--label pid=20", {QUERY: 1}),
    ("--label thread=db --label thread=logger", {LOG: 1, QUERY: 1}),
    ("--label thread=db --label thread=logger --label cgroup=/web", {LOG: 1}),
    ("--label thread!=db --label tid!=12", {PARSE: 2}),
    ("--label thread!=db --label thread!=worker", {LOG: 1}),
    ("--label cgroup!= --label thread=db --label thread=logger", {LOG: 1}),
    ("--label service=db", {QUERY: 1}),
    ("--from 500ms --to 0.9s", {PARSE: 1, LOG: 1}),
    ("--to 2023-11-14T22:13:20.1Z", {PARSE: 1}),
    ("--sample-type cpu --focus query", {QUERY: 10 * MILLISECOND})])
def test_filters(services, arguments, expected):
    assert folded(services, "--group-by", "none", *arguments.split()) == expected


def test_filters_say_what_they_left(services):
    assert "Filtered to 10ms of 110ms (9.1%) by --focus query" in report(
        services, "--focus", "query").stdout
    assert "none has a label 'proces'" in report(services, "--label", "proces=db").stderr
    assert "the profile covers 1s" in report(services, "--from=-10m").stderr


def test_user_only_gives_the_kernels_time_to_its_caller(tmp_path):
    kernel = [Call("entry", binary="[kernel.kallsyms]_text"), Call("copy", binary="[module:x]")]
    path = (MadeProfile().add(["main", "read", *kernel], 1).add(["main", "read"], 1).add(kernel, 1)
            .write(tmp_path / "both"))
    report(path, "--user-only", "-o", tmp_path / "user.pb.gz")
    assert folded(tmp_path / "user.pb.gz") == {"main;read": 2, "[kernel]": 1}
    assert folded(path, "--user-only", "--focus", "copy") == {"main;read": 1, "[kernel]": 1}


def test_user_only_keeps_a_wakers_stack(tmp_path):
    (tmp_path / "waits").write_text(
        "main;read;vfs_read_[k];[woken by app];feed;write;vfs_write_[k] 1\n"
        "main;sleep;schedule_[k];[woken by timer interrupt];hrtimer_wakeup_[k] 2\n"
        "kthread_[k];[woken by app];feed;write;vfs_write_[k] 4\n")
    assert folded(tmp_path / "waits", "--user-only") == {
        "main;read;[woken by app];feed;write": 1,
        "main;sleep;[woken by timer interrupt]": 2,
        "[kernel];[woken by app];feed;write": 4}


def test_a_go_method_can_be_pasted(tmp_path):
    path = MadeProfile().add(["main.(*T).Run"], 1).add(["other"], 1).write(tmp_path / "go")
    assert folded(path, "--focus", "main.(*T).Run") == {"main.(*T).Run": 1}


def test_a_wait_is_cut_at_the_ends_of_a_range(tmp_path):
    made = MadeProfile([("waits", "count"), ("off_cpu", "nanoseconds")], 1000 * MILLISECOND)
    path = made.add(["sleep"], 800, at=100).write(tmp_path / "waits")
    report(path, "--from", "0.5", "--to", "0.6", "--timestamps", "-o", tmp_path / "cut.pb.gz")
    cut = read_profile(tmp_path / "cut.pb.gz")
    assert cut.time == cut.samples[0].labels["timestamp"] == START + 500 * MILLISECOND
    assert cut.weight() == cut.duration == 100 * MILLISECOND


def test_time_is_stored_only_when_asked(services, tmp_path):
    report(services, "-o", tmp_path / "plain.pb.gz")
    report(services, "-o", tmp_path / "timed.pb.gz", "--timestamps")
    assert [len(Profile(tmp_path / name).samples) for name in ("plain.pb.gz", "timed.pb.gz")] == [
        3, 4]
    for arguments in ("--from", "1s"), ("-o", tmp_path / "trace.json"):
        assert "--timestamps" in report(tmp_path / "plain.pb.gz", *arguments, status=1).stderr


def test_grouping(services, tmp_path):
    by_process = {f"web_server;{PARSE}": 2, f"web_server;{LOG}": 1, f"db;{QUERY}": 1}
    assert folded(services) == by_process
    assert folded(services, "--label", "pid=20") == {QUERY: 1}
    assert folded(services, "--group-by", "cgroup,label:thread") == {
        f"/web;worker;{PARSE}": 2, f"/web;logger;{LOG}": 1, f"db;{QUERY}": 1}
    report(services, "--group-by", "process", "-o", tmp_path / "grouped.pb.gz")
    assert pprof_top(tmp_path / "grouped.pb.gz")["web server"] == ("0", "100ms")
    assert folded(tmp_path / "grouped.pb.gz") == by_process


CLEAN = "app;main;operator new(unsigned long) 34\napp;main;é;read_[k] 1200\napp;run_[j] 7\n"


@pytest.mark.parametrize("data", [
    CLEAN.encode(), CLEAN.replace("\n", "\r\n").encode(), CLEAN.replace("\n", "\r").encode(),
    CLEAN.encode("utf-8-sig"), CLEAN.replace("\n", "\r\n").encode("utf-16"),
    ("\n# note\n" + CLEAN.replace("\n", " \t\n\n")).encode(), CLEAN.rstrip().encode(),
    CLEAN.replace(" 1200", "\t1200.0").encode(), gzip.compress(CLEAN.encode(), mtime=0),
    (CLEAN.replace("1200", "1000") + "\ufeffapp;main;é;read_[k] 200").encode(),
], ids="clean crlf cr bom utf16 blanks unended tab gzip joined".split())
def test_folded_input_however_it_was_saved(data):
    assert report("-", "--format", "folded", input=data, text=False).stdout.decode() == CLEAN


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_beyond_one_unit_and_with_a_bad_one(encoding):
    data = "\ufeffmain;\U0001f525 2\nmain;a\ud83db 3\n".encode(encoding, "surrogatepass")
    assert report("-", "--format", "folded", input=data, text=False).stdout.decode() == (
        "main;a\ufffdb 3\nmain;\U0001f525 2\n")


def test_folded_differences_both_ways(tmp_path):
    (tmp_path / "before").write_text("main;old 3\nmain;work 5\n")
    difference = report("-", "--base", tmp_path / "before", "--format", "folded",
                        input="main;work 9\n").stdout
    assert difference == "main;old 3 0\nmain;work 5 9\n"
    assert folded("-", input=difference) == {"main;work": 9}


def test_kinds_of_frame_in_folded_output(tmp_path):
    stack = [Call("main", inlined=("step",)), Call("compiled", binary="[jit]"),
             Call("sys_read", binary="[kernel.kallsyms]_text"), Call("retry 3")]
    assert folded(MadeProfile().add(stack, 1).write(tmp_path / "kinds")) == {
        "main;step;compiled_[j];sys_read_[k];retry_3": 1}


@pytest.mark.parametrize("data, message", [
    (b"", "it is empty"),
    (gzip.compress(b"", mtime=0), "it is empty"),
    (b"PERFILE2\x68\0\0\0", "perf.data"),
    (b'{\n  "samples": 12\n}\n', "JSON"),
    (b'{"traceEvents":[]}', "Perfetto"),
    (b"<!doctype html>\n<p>Error 404\n", "HTML"),
    (b"go 1.19 trace\0\0\0", "go tool trace"),
    (b"goroutine 1 [running]:\nmain.main()\n", "with ?debug=1"),
    (b"\x28\xb5\x2f\xfd\0\0", "zstd"),
    (b"Dear colleague,\n", "text, but has no folded stacks"),
    (bytes(100), "binary data"),
    (gzip.compress(bytes(range(256)), mtime=0)[:100], "cut short"),
    (b"\x0a\x04\x08\x01\x10\x02\x12\x7f", "damaged pprof data: it is cut short"),
    (b"a;b 1\r\n\r\na;c\r\n", 'line 3 ("a;c") is not a folded stack'),
    (b"a;b 1,200\n", "not a plain number"),
    (b"a;b 1.200\n", "may group thousands"),
    (b"a;b 99999999999999999999\n", "too large"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_says_what_a_file_is_instead(tmp_path, data, message):
    (tmp_path / "input").write_bytes(data)
    done = report(tmp_path / "input", "-o", tmp_path / "out.txt", status=1)
    assert message in done.stderr and str(tmp_path / "input") in done.stderr
    assert done.stderr.count("\n") == 1 and not (tmp_path / "out.txt").exists()


def test_a_program_or_a_missing_file(tmp_path):
    assert "an ELF file" in report(BPFPROF, status=1).stderr
    assert "No such file" in report(tmp_path / "missing", status=1).stderr


@pytest.mark.parametrize("arguments, message", [
    ("", "name a profile"), ("x --bogus", "--bogus"), ("x -n 0", "whole number"),
    ("x -n", "needs a value"), ("x --format png", "expected pprof"),
    ("x --focus a(", "not a regular expression"), ("x --label pid", "KEY=VALUE"),
    ("x --group-by proces", "expected a list"), ("x --from soon", "since the start"),
    ("x --from 2s --to 1s", "must come before"), ("x --base y -o t.json", "trace"),
    ("x --list f -o a.svg", "needs a text output"), ("x -o a.txt -o a.txt", "twice"),
    ("x --tree -o a.svg", "need a text output"), ("x --by line -o a.html", "--by needs"),
    ("x --by line --list f", "with --by"), ("x --by type", "function, line"),
    ("x --sort cum", "own or total"), ("x --label !=a", "KEY!=VALUE"),
    ("x -o flame.png", "the formats are"), ("x --timestamps=yes", "takes no value")])
def test_bad_usage(arguments, message, tmp_path):
    stderr = report(*arguments.split(), status=2, cwd=tmp_path).stderr
    assert message in stderr and stderr.count("\n") == 1


@pytest.mark.parametrize("function, totals, left", [
    ("grown", "Total 15, against 10 in the base", "Filtered to 15 of 40 (37.5%)"),
    ("added", "Total 5, against 0 in the base", "Filtered to 5 of 40 (12.5%)")])
def test_a_saved_difference_is_filtered_as_its_two_sides_are(tmp_path, function, totals, left):
    before, after, saved = tmp_path / "before", tmp_path / "after", tmp_path / "saved.pb.gz"
    before.write_text("main;grown 10\nmain;shrunk 40\n")
    after.write_text("main;grown 15\nmain;shrunk 20\nmain;added 5\n")
    report(after, "--base", before, "-o", saved)
    text = report(saved, "--focus", function).stdout
    assert totals in text and left in text
    assert text == report(after, "--base", before, "--focus", function).stdout
