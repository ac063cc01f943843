"""The views that say why and for whom: callers, the tree, the graph, groups, and their JSON."""
import json
import random
import re
from collections import Counter
from xml.etree import ElementTree

import pytest
from support.made_profile import MILLISECOND, Call, MadeProfile
from support.reports import folded, function_rows, plain_environment, report, table, words
from support.tools import ROOT, run

SVG = "{http://www.w3.org/2000/svg}"
MAIN = Call("main", "/src/main.c", 5)
COPY = Call("memcpy", binary="/lib/libc.so.6")


def parse(line):
    return Call("parse", "/src/parse.c", line, start_line=10)


@pytest.fixture
def calls(tmp_path):
    return (MadeProfile()
            .add([MAIN, parse(11), COPY], 50)
            .add([MAIN, parse(12), parse(12), parse(13)], 30)
            .add([MAIN, Call("log", "/src/main.c", 30), COPY], 19.9)
            .add([MAIN, "rare"], 0.1)
            .write(tmp_path / "calls"))


def body(*arguments):
    return words(report(*arguments).stdout.split("\n\n", 1)[1].splitlines())


def tables(*arguments):
    return json.loads(report(*arguments, "--format", "json").stdout)


def test_callers_and_callees_count_a_recursion_once(calls):
    assert body(calls, "--callers", "parse|memcpy") == [
        "memcpy: own 69.90ms, total 69.90ms",
        "Total % Callers", "50ms 50.0% parse", "19.90ms 19.9% log", "",
        "parse: own 30ms, total 80ms",
        "Total % Callers", "80ms 80.0% main", "30ms 30.0% parse",
        "Total % Callees", "50ms 50.0% memcpy", "30ms 30.0% parse"]
    assert "matches no function" in report(calls, "--callers", "nope", status=1).stderr


def test_the_tree_is_indented_and_says_what_it_left_out(calls):
    rows = table(report(calls, "--tree").stdout, "Call tree")
    assert [row[37:] for row in rows[:-1]] == [
        "main", "  parse", "    memcpy", "    parse", "      parse", "  log", "    memcpy"]
    assert words(rows)[2:4] == ["50ms 50.0% 50ms 50.0% memcpy", "0 0.0% 30ms 30.0% parse"]
    assert words(rows)[-1] == "100us 0.1% in lighter calls (see -n)"
    assert body(calls, "--tree", "-n", 2)[1:] == [
        "0 0.0% 100ms 100.0% main", "0 0.0% 80ms 80.0% parse",
        "100ms 100.0% in lighter calls (see -n)"]


def test_a_deep_tree_starts_its_indentation_again(tmp_path):
    path = MadeProfile().add([f"f{depth}" for depth in range(100)], 1).write(tmp_path / "deep")
    rows = table(report(path, "--tree").stdout, "Call tree")
    assert [row[37:] for row in rows[80:82]] == ["+80 f80", "+80   f81"]


@pytest.fixture
def tangle(tmp_path):
    """Random stacks, with recursion and inlined calls."""
    chance, made, stacks = random.Random(1), MadeProfile(), Counter()
    for _ in range(400):
        stack = [Call(f"f{chance.randrange(2 + 20 * depth)}", inlined=("i",) * chance.randrange(2))
                 for depth in range(chance.randint(1, 7))]
        length = chance.randint(1, 50)
        made.add(stack, length)
        stacks[tuple(name for call in stack for name in (call.name, *call.inlined))] += length
    return made.write(tmp_path / "tangle"), stacks


def test_the_whole_tree_gives_back_every_stack(tangle):
    path, stacks = tangle
    found, totals, trail = Counter(), {}, ()
    for row in tables(path, "--tree", "-n", 99999)["tree"]:
        trail = (*trail[:row["depth"]], row["name"])
        found[trail], totals[trail] = row["own"] // MILLISECOND, row["total"] // MILLISECOND
    assert +found == stacks
    for trail, total in totals.items():
        assert total == sum(own for stack, own in stacks.items() if stack[:len(trail)] == trail)
    pruned = [row["total"] // MILLISECOND for row in tables(path, "--tree", "-n", 30)["tree"]]
    assert sorted(pruned) == sorted(totals.values())[-30:]


def test_sort_and_by(calls):
    assert list(function_rows(report(calls, "--sort", "total").stdout)) == [
        "main", "parse", "memcpy", "log", "rare"]
    assert body(calls, "--by", "binary") == [
        "Own % Total % Binary", "69.90ms 69.9% 69.90ms 69.9% libc.so.6",
        "30.10ms 30.1% 100ms 100.0% program"]
    assert body(calls, "--by", "line", "--sort", "total")[3] == (
        "0 0.0% 50ms 50.0% parse parse.c:11 program")
    assert folded(calls, "--by", "file") == {
        "/src/main.c;/src/parse.c": 1, "/src/main.c;/src/parse.c;libc.so.6 (no source)": 1,
        "/src/main.c;libc.so.6 (no source)": 1, "/src/main.c;program (no source)": 1}
    assert [(row["depth"], row["name"]) for row in tables(calls, "--by", "binary", "--tree")[
        "tree"]] == [(0, "program"), (1, "libc.so.6")]
    assert body(calls, "--by", "line", "--callers", "memcpy")[2:] == [
        "50ms 50.0% parse parse.c:11", "19.90ms 19.9% log main.c:30"]


def drawn(*arguments):
    """The boxes' lines and the arrows, as Graphviz itself reads them."""
    graph = json.loads(run("dot", "-Tdot_json",
                           input=report(*arguments, "--format", "dot").stdout).stdout)
    labels = [node["label"].split("\\n") for node in graph["objects"]]
    return {label[0]: label[1:] for label in labels}, {
        (labels[edge["tail"]][0], labels[edge["head"]][0]): (edge["label"], edge.get("style"))
        for edge in graph["edges"]}


def test_the_graph_has_the_calls_that_matter(calls, tmp_path):
    nodes, edges = drawn(calls)
    assert set(nodes) == {"main", "parse", "log", "memcpy"}
    assert nodes["parse"] == ["program", "own 30ms (30.0%)", "total 80ms (80.0%)"]
    assert edges == {("main", "parse"): (" 80ms (80.0%)", None),
                     ("parse", "memcpy"): (" 50ms (50.0%)", None),
                     ("main", "log"): (" 19.90ms (19.9%)", None),
                     ("log", "memcpy"): (" 19.90ms (19.9%)", None)}
    assert drawn(calls, "-n", 3)[1]["main", "memcpy"] == (" 19.90ms (19.9%)", "dashed")
    base = MadeProfile().add([MAIN, parse(11), COPY], 100).write(tmp_path / "base")
    assert drawn(calls, "--base", base)[1]["parse", "memcpy"][0] == " -50ms (-50.0%)"
    report(calls, "-o", tmp_path / "calls.dot")
    assert (tmp_path / "calls.dot").read_text().startswith("digraph")


def test_a_large_graph_is_pruned_and_a_long_chain_hides_no_work(tangle, tmp_path):
    nodes, edges = drawn(tangle[0])
    assert len(nodes) == 50 <= len(edges) <= 150
    chain = [f"layer{depth}" for depth in range(200)]
    made = MadeProfile().add([*chain, "hot"], 98).add([*chain, "warm"], 2)
    nodes, edges = drawn(made.write(tmp_path / "chain"))
    assert "layer0" in nodes and {("layer199", "hot"), ("layer199", "warm")} <= set(edges)


def test_graphviz_draws_it_or_is_asked_for(tmp_path):
    name = 'operator""\\N&lt;<T>\\'
    path = MadeProfile().add(["main", name], 1).write(tmp_path / "p")
    report(path, "--format", "graph", "-o", tmp_path / "calls.svg")
    texts = {text.text for text in ElementTree.parse(tmp_path / "calls.svg").iter(SVG + "text")}
    assert {"main", name} <= texts
    refused = report(path, "--format", "graph", env=plain_environment(PATH=str(tmp_path)), status=1)
    assert "install the package graphviz" in refused.stderr and not refused.stdout


@pytest.fixture
def host(tmp_path):
    made = MadeProfile()
    for pid in range(100, 117):
        made.add(["compile"], 2, process="cc1", pid=pid, user="ci")
    made.add(["sync"], 30, process="postgres", service="postgres: checkpointer", pid=7, user="pg",
             unit="pg.service", pod="db-0", namespace="prod")
    for pid in 8, 9:
        made.add(["scan"], 18, process="postgres", service="postgres: backend", pid=pid, user="pg")
    return made.write(tmp_path / "host")


def test_text_totals_by_service_or_else_by_process(host):
    assert words(table(report(host).stdout, "Service")) == [
        "36ms 36.0% 2 procs postgres: backend", "34ms 34.0% 17 procs cc1",
        "30ms 30.0% 7 postgres: checkpointer in db-0"]
    assert tables(host)["services"][1] == {
        "labels": {"service": "cc1"}, "processes": 17, "total": 34 * MILLISECOND}
    assert folded(host, "--group-by", "service") == {
        "postgres:_backend;scan": 2, "cc1;compile": 17, "postgres:_checkpointer;sync": 1}


def test_group_by_shows_in_text(host):
    text = report(host, "--group-by", "user,unit,namespace,pod").stdout
    assert words(text.split("\n\n")[1].splitlines()) == [
        "Total % User Unit Namespace Pod", "36ms 36.0% pg - - -", "34ms 34.0% ci - - -",
        "30ms 30.0% pg pg.service prod db-0"]
    assert set(function_rows(text)) == {"compile", "sync", "scan"}
    assert [row[37:] for row in table(report(host, "--group-by", "user", "--tree").stdout,
                                      "Call tree")] == ["pg", "  scan", "  sync", "ci", "  compile"]


def test_json_has_the_figures_of_the_text(calls, tmp_path):
    shown = tables(calls, "--callers", "^log$")
    assert (shown["sample_type"], shown["unit"], shown["total"], shown["services"]) == (
        "cpu", "nanoseconds", 100 * MILLISECOND, [])
    assert [row["name"] for row in shown["functions"]] == list(function_rows(report(calls).stdout))
    row = shown["functions"][1]
    assert row == {"id": row["id"], "name": "parse", "binary": "program", "kind": "native",
                   "file": "/src/parse.c", "line": 10, "own": 30_000_000, "total": 80_000_000}
    assert [shown["lines"][0][key] for key in ("id", "line", "own")] == [row["id"], 13, 30_000_000]
    assert [(row["name"], row["total"]) for row in shown["calls"][0]["callees"]] == [
        ("memcpy", 19_900_000)]
    base = MadeProfile().add([MAIN, parse(11)], 200).write(tmp_path / "base")
    (row,) = tables(calls, "--base", base, "-n", 1)["functions"]
    assert (row["name"], row["own"], row["base_own"]) == ("parse", 30_000_000, 200_000_000)


def test_the_schema_names_exactly_the_fields_of_each_table(tmp_path):
    path = (MadeProfile((("waits", "count"), ("off_cpu", "nanoseconds")))
            .add([MAIN, parse(11), COPY], 3, process="a", pid=1, state="sleeping", wait="lock",
                 wait_length=1 << 21).write(tmp_path / "waits"))
    shown = tables(path, "--tree", "--callers", "parse", "--group-by", "pid")
    rows = re.findall(r"^\| (`.*?) \| (.*) \|$", (ROOT / "docs/json.md").read_text(), re.M)
    documented = {name: text for names, text in rows for name in re.findall(r"`(\w+)`", names)}
    assert set(shown) == set(documented)
    for name in "wait_lengths", "wait_sites", "functions", "lines", "calls", "tree", "services":
        assert set(shown[name][0]) <= set(re.findall(r"`(\w+)`", documented[name]))
    assert set(shown["groups"][0]) == set(shown["states"][0]) == set(shown["services"][0])
    assert shown["wait_lengths"] == [{"from_ns": 1 << 21, "waits": 1, "total": 3 * MILLISECOND}]
