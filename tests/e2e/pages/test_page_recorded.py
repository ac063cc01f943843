"""The page for real profiles, checked against other readers of the same data."""
import pytest

from support.page import Page
from support.recording import record
from support.reports import instruction_rows, pprof_top, report
from support.tools import BPFPROF, WORKLOADS, compile_workload, run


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


def test_a_hot_function_has_its_instructions_with_costs_that_follow_the_range(browser, tmp_path):
    program = compile_workload("branches.c", tmp_path / "branches")
    run(BPFPROF, "-F", 999, "-o", tmp_path / "cpu.html", "-o", tmp_path / "cpu.pb.gz",
        "--", program)
    listing = report(tmp_path / "cpu.pb.gz", "--disasm", "^mix$", "--sample-type", "samples").stdout
    expected = {address: int(own or 0) for address, (own, *_) in instruction_rows(listing).items()}
    page = Page(browser, tmp_path / "cpu.html", "type=samples&pick=mix")

    def own_samples():
        return {int(row[2], 16): int((row[0] or "0").split()[0].replace(",", ""))
                for row in page.rows("#lines") if len(row) == 4}

    page.act("instructions")
    assert own_samples() == expected and sum(expected.values()) > 100
    assert any("> mix branches.c:10  return value" in row[-1] for row in page.rows("#lines"))
    browser.drag(page.lane_point(0.3, 0), page.lane_point(0.7, 0))
    assert 0 < sum(own_samples().values()) < sum(expected.values())
    page.pick("main")
    assert browser.all("#instructions[hidden]") and browser.text("#code-heading") == "Source"


def test_a_wall_recording_has_states_and_buckets_that_lead_to_stacks(browser, tmp_path):
    waits = compile_workload("waits.c", tmp_path / "waits")
    profile = record(tmp_path, "--mode", "wall", "-o", tmp_path / "wall.html", "--", waits,
                     "two_sleeps", 400)
    page = Page(browser, tmp_path / "wall.html")
    assert "sleeping" in browser.texts("#states > span")
    length = min(sample.labels["wait_length"] for sample in profile.samples
                 if "second_place" in sample.names and sample.labels.get("wait") == "sleep")
    shortest = min(sample.labels.get("wait_length", length) for sample in profile.samples)
    browser.all(".bucket")[length.bit_length() - shortest.bit_length()].click()
    assert page.state == {"label.wait_length": str(length)}
    assert "second_place" in page.functions


def test_figures_for_a_go_profile_match_pprof(browser, tmp_path):
    run("go", "run", WORKLOADS / "go_profiles" / "main.go", tmp_path)
    expected = pprof_top("-sample_index=samples", tmp_path / "cpu.pb.gz")
    run(BPFPROF, "report", tmp_path / "cpu.pb.gz", "-o", tmp_path / "cpu.html")
    page = Page(browser, tmp_path / "cpu.html", "type=samples")
    names = browser.script("return [...document.querySelectorAll('#function-rows .name')]"
                           ".map((cell) => cell.title)")
    shown = {name: tuple((cell or "0").split()[0] for cell in row[:2])
             for name, row in zip(names, page.rows("#function-rows"))}
    assert "main.descend" in shown and shown == {name: expected[name] for name in shown}
