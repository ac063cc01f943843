"""The page for real profiles, checked against other readers of the same data."""
import re

import pytest

from support.page import Page
from support.recording import record
from support.tools import BPFPROF, compile_workload, go_pprof, run


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    return compile_workload("shapes.c", tmp_path_factory.mktemp("page") / "shapes")


def test_a_recording_has_stacks_source_and_time(browser, shapes, tmp_path):
    profile = record(tmp_path, "-o", tmp_path / "cpu.html", "--", shapes, "callback", 300)
    page = Page(browser, tmp_path / "cpu.html")
    page.choose("#type", "samples")
    assert page.total == f"{profile.count():,}"
    page.pick("callback")
    assert any("qsort(numbers" in row[-1] and row[1] for row in page.rows("#lines")[1:])
    assert page.tooltip_at(page.lane_point(-0.1, 0))[0].startswith("shapes (tid ")
    browser.drag(page.lane_point(0.2, 0), page.lane_point(0.8, 0))
    assert 0 < int(page.total.replace(",", "")) < profile.count()


def test_figures_for_a_go_heap_profile_match_pprof(browser, tmp_path):
    (tmp_path / "a.go").write_text("package a\nfunc Sum(a, b int) int { return a + b }\n")
    run("go", "tool", "compile", "-p", "a", "-memprofile", "heap", "-memprofilerate", "4096", "a.go",
        cwd=tmp_path)
    top = go_pprof("-top", "-nodefraction=0", "-sample_index=alloc_objects", tmp_path / "heap")
    expected = {name: [int(own), int(total)] for own, total, name in re.findall(
        r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(.*?)(?: \((?:partial-)?inline\))?$", top, re.M)}
    run(BPFPROF, "report", "heap", "--sample-type", "alloc_objects", "-o", "heap.html", cwd=tmp_path)
    page = Page(browser, tmp_path / "heap.html", "layout=functions")
    names = browser.script("return [...document.querySelectorAll('#function-rows .name')]"
                           ".map((cell) => cell.title)")
    shown = {name: [int((cell or "0").split()[0].replace(",", "")) for cell in row[:2]]
             for name, row in zip(names, page.rows("#function-rows"))}
    assert len(shown) > 30 and shown == {name: expected[name] for name in shown}
