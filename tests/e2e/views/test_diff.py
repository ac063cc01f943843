"""`bpfprof diff`: means, noise, the order of causes, and the exit status."""
import json
import re

import pytest
from support.made_profile import MILLISECOND, Call, MadeProfile
from support.profiles import Profile
from support.reports import plain_environment, pprof_top, report
from support.tools import BPFPROF, compile_workload, run

USUAL = {"main;parse;hash": 400, "main;parse;copy": 200, "main;render;hash": 100,
         "main;render;copy": 300}
JITTER = (1, 1.01, 0.99, 1.005, 0.995)


def diff(*arguments, **options):
    options.setdefault("env", plain_environment())
    return run(BPFPROF, "diff", *arguments, **options)


def figures(*arguments, **options):
    result = json.loads(diff(*arguments, "--format", "json", **options).stdout)
    return {**result, "functions": {row["name"]: row for row in result["functions"]}}


@pytest.fixture
def runs(tmp_path):
    """Writes a directory of runs, from each stack's milliseconds. A sample is a millisecond."""
    def write(name, stacks, factors=JITTER):
        (tmp_path / name).mkdir()
        for index, factor in enumerate(factors):
            profile = MadeProfile()
            for stack, length in stacks.items():
                count = round(length * factor)
                profile.add_values(stack.split(";"), (count, count * MILLISECOND))
            profile.write(tmp_path / name / f"{index}.pb.gz")
        return tmp_path / name
    return write


def test_means_are_compared_whatever_the_number_of_runs(runs, tmp_path):
    before = runs("before", USUAL, (1, 1.01, 0.99))
    after = runs("after", USUAL, (1.22, 1.23, 1.21, 1.22))
    text = diff(before, after, "-o", "-", "-o", tmp_path / "d.pb.gz", "-o", tmp_path / "d.folded",
                "-o", tmp_path / "d.html", "-o", tmp_path / "d.svg").stdout
    assert "3 runs before, 4 after" in text
    assert "Total 1s before, 1.22s after: +220ms (+22.0%), beyond the noise" in text
    assert pprof_top(tmp_path / "d.pb.gz")["hash"] == ("110ms", "110ms")
    assert "main;parse;hash 400 488\n" in (tmp_path / "d.folded").read_text()
    assert "hash" in (tmp_path / "d.svg").read_text() and (tmp_path / "d.html").stat().st_size


@pytest.mark.parametrize("change, cause", [
    ({"main;audit;hash": 189}, "audit"),
    ({"main;audit;check;hash": 100, "main;audit;check;copy": 89}, "audit"),
    ({"main;parse;hash": 560, "main;render;hash": 140}, "hash"),
    ({"main;parse;hash": 1600, "main;render;hash": 400}, "hash"),
    ({"main;render;hash": 200, "main;render;copy": 600}, "render"),
    ({"main;render;copy": 150, "main;parse;copy": 100}, "copy"),
], ids=["new caller", "new chain", "slower leaf", "far slower leaf", "more calls", "faster leaf"])
def test_the_cause_comes_first(runs, change, cause):
    result = figures(runs("before", USUAL), runs("after", {**USUAL, **change}))
    assert next(iter(result["functions"])) == cause


@pytest.mark.parametrize("order, first", [("own", ["hash", "copy"]), ("total", ["hash", "audit"])])
def test_sort_orders_the_rows_and_leaves_the_verdict(runs, order, first):
    after = {**USUAL, "main;audit;hash": 300, "main;parse;hash": 450, "main;render;copy": 200}
    arguments = runs("before", USUAL), runs("after", after), "--sort", order, "-n", 2
    assert list(figures(*arguments)["functions"]) == first
    summary, table, legend = diff(*arguments, "--fail-above", "5%", status=3).stdout.split("\n\n")
    assert [row.split()[-1] for row in table.splitlines()[1:3]] == first
    assert "look first at audit" in summary and "The largest change is first" in legend
    assert diff("--help").stdout.count("--sort") == 1


def test_rows_of_binaries_are_headed_so_and_named_once(tmp_path):
    (tmp_path / "run").write_text("main;vfs_read_[k] 5\n")
    text = diff(tmp_path / "run", tmp_path / "run", "--by", "binary").stdout
    assert "Own +/-  Binary\n" in text and text.count("[kernel]") == 1


def test_text_shows_totals_and_marks_noise(runs):
    before = runs("before", USUAL)
    after = runs("after", {**USUAL, "main;audit;hash": 189, "main;parse;copy": 202})
    rows = [row.split() for row in diff(before, after).stdout.split("\n\n")[1].splitlines()[1:]]
    assert rows[0][:2] + rows[0][3:] == ["+189ms", "+18.9%", "0", "189ms", "0", "audit"]
    assert {row[-1] for row in rows if row[0].endswith("~")} == {"copy", "parse"}
    narrow = diff(before, after, env=plain_environment(COLUMNS="60")).stdout
    assert max(map(len, narrow.splitlines())) <= 60 and "audit" in narrow


def renamed(old, new):
    return {stack.replace(old, new): length for stack, length in USUAL.items()}


@pytest.mark.parametrize("stacks, factors, complaint", [
    (USUAL, JITTER[::-1], None),
    (USUAL, [1.04 * factor for factor in JITTER], None),
    (USUAL, [1.07 * factor for factor in JITTER], "the total rose by 7.0%"),
    (USUAL, (0.9, 1.3, 1.0, 1.2, 1.0), None),
    ({**USUAL, "main;parse;hash": 500, "main;render;copy": 200}, JITTER, "rose by 10.0% of the"),
    ({**USUAL, "main;parse;hash": 100}, JITTER, None),
    (renamed("main", "main;wrapper"), JITTER, None),
], ids=["same", "under the limit", "above", "noisy", "offset", "faster", "wrapped"])
def test_fail_above(runs, stacks, factors, complaint):
    done = diff(runs("before", USUAL), runs("after", stacks, factors), "--fail-above", "5%",
                status=3 if complaint else 0)
    assert ("Failed: " if complaint else "Passed: ") in done.stdout
    assert not complaint or complaint in done.stderr


def test_a_share_settles_what_a_busy_host_blurs(runs):
    speeds = (10, 12, 9, 11, 8)
    before = runs("before", USUAL, speeds)
    result = figures(before, runs("after", {**USUAL, "main;parse;hash": 500}, speeds),
                     "--fail-above=5%", status=3)
    assert result["total"]["within_noise"] and result["functions"]["hash"]["failed"]
    assert result["functions"]["copy"]["own"]["within_noise"]
    assert "noise could hide" in diff(before, before, "--fail-above=5%").stderr


def test_normalize_compares_shares(runs):
    before, longer = runs("before", USUAL), runs("longer", USUAL, (3, 2, 4, 3, 3))
    diff(before, longer, "--fail-above", "5%", status=3)
    diff(before, longer, "--fail-above", "5%", "--normalize")
    shifted = runs("shifted", {**USUAL, "main;audit": 250}, (3, 2, 4, 3, 3))
    text = diff(before, shifted, "--normalize", "--fail-above", "5%", status=3).stdout
    assert re.search(r"\+20.0% +\S+ +0.0% +20.0% +\+20.0% +audit\n", text), text


def test_single_files_have_the_noise_of_sampling(runs):
    before = runs("before", USUAL, [1]) / "0.pb.gz"
    near, far = (runs(str(factor), USUAL, [factor]) / "0.pb.gz" for factor in (1.06, 1.22))
    assert "So few runs" in diff(before, near, "--fail-above", "5%").stdout
    diff(before, far, "--fail-above", "5%", status=3)


def test_a_function_is_the_same_in_a_renamed_program(tmp_path):
    for name, line in (("old", 10), ("new", 14)):
        calls = [Call("_start", binary=f"/app-{name}"),
                 Call("main", f"/{name}/app.c", line, f"/app-{name}", start_line=line)]
        MadeProfile().add(calls, 9).add([Call("_start", binary="/ld.so")], 1).write(tmp_path / name)
    rows = json.loads(diff(tmp_path / "old", tmp_path / "new", "--format=json").stdout)["functions"]
    assert [row["total"]["change"] for row in rows] == [0, 0, 0]


def test_filters_and_other_tables(runs):
    before, after = runs("before", USUAL), runs("after", {**USUAL, "main;audit;hash": 189})
    diff(before, after, "--ignore", "audit", "--fail-above", "5%")
    assert round(figures(before, after, "--sample-type", "samples")["total"]["change"]) == 189
    assert list(figures(before, after, "--by", "binary")["functions"]) == ["program"]
    assert re.search(r"\+189ms .* audit", diff(before, after, "--callers", "hash").stdout)


def test_what_is_not_a_run(runs, tmp_path):
    before, after = runs("before", USUAL), runs("after", USUAL)
    (after / "build.log").write_text("all done\n")
    assert "skipping" in diff(before, after).stderr
    (after / "crashed.pb.gz").touch()
    assert "crashed.pb.gz: not a profile: it is empty" in diff(before, after, status=1).stderr
    assert "has no profiles" in diff(before, runs("none", {}, ()), status=1).stderr
    assert "no samples to compare" in diff(before, runs("idle", {}), "--fail-above=5%",
                                           status=1).stderr
    assert "No such file" in diff(before, tmp_path / "missing", status=1).stderr
    assert "give BEFORE and AFTER" in diff(before, status=2).stderr
    for limit in ("0.05", "-5%", "five", "5%%", "nan"):
        assert "a percentage" in diff(before, before, "--fail-above", limit, status=2).stderr


def test_several_bases_are_summed_with_a_warning(runs):
    first, second = sorted(runs("before", USUAL, (1, 1)).iterdir())
    after = runs("after", USUAL, [1.22]) / "0.pb.gz"
    done = report(after, "--base", first, "--base", second)
    assert "(-39.0%)" in done.stdout and "bpfprof diff" in done.stderr
    assert report(after, "--base", first).stderr == ""


def record_runs(folder, count, *command):
    folder.mkdir()
    for index in range(count):
        run(BPFPROF, "-q", "-F", 999, "-o", folder / f"{index}.pb.gz", "--", *command)
    return folder


def test_a_new_caller_in_real_recordings(tmp_path):
    """Shares, since how long a run takes depends on what else the host does."""
    program = compile_workload("stages.c", tmp_path / "stages")
    before = record_runs(tmp_path / "before", 5, program, 1000)
    after = record_runs(tmp_path / "after", 5, program, 500, 100)
    result = figures(before, after, "--normalize", "--fail-above", "5%", status=3)
    assert next(iter(result["functions"])) == "audit"
    assert [run["total"] for run in result["runs"]] == [
        Profile(run["path"]).weight() for run in result["runs"]]


def test_unnamed_code_of_different_builds_is_one_row(tmp_path):
    for name, alignment in (("old", 16), ("new", 256)):
        program = compile_workload("stages.c", tmp_path / "app", "-s",
                                   f"-falign-functions={alignment}")
        record_runs(tmp_path / name, 1, program, 300)
    old, new = tmp_path / "old" / "0.pb.gz", tmp_path / "new" / "0.pb.gz"
    for text in (diff(old, new).stdout, report(new, "--base", old).stdout):
        assert "app [unnamed code]" in text and "app+0x" not in text
        assert "Unnamed code is compared as a whole in app" in text
    rows = figures(old, new)["functions"]
    assert rows["app [unnamed code]"]["own"]["after"] == Profile(new).weight(
        lambda sample: sample.names[0].startswith("app+0x"))
    assert "app+0x" in diff(old, old).stdout
