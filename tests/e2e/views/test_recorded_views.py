"""The views of a real recording, made at once and made later from its pprof file."""
import json
import re
import shutil
from xml.etree import ElementTree

import pytest
from support.recording import record
from support.reports import function_rows, report, table
from support.tools import WORKLOADS, compile_workload, run

HOT_LINE = "SPIN(3000000); /* the hot line */"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("views")
    program = compile_workload("lopsided.c", folder / "lopsided")
    outputs = (f"--output={folder}/live.{kind}" for kind in ("txt", "svg", "json", "folded"))
    return folder, record(folder, "--timestamps", *outputs, "--", program, 400)


def test_text_names_the_function_and_the_line(recorded):
    folder, _ = recorded
    text = (folder / "live.txt").read_text()
    assert list(function_rows(text))[:2] == ["heavy_leaf", "light_leaf"]
    place, source = table(text, "Line")[:2]
    assert re.search(r"lopsided.c:6 +heavy_leaf$", place) and source.endswith(HOT_LINE)


@pytest.mark.parametrize("kind", ["txt", "svg", "json", "folded"])
def test_a_stored_profile_gives_the_same_view(recorded, kind):
    folder, profile = recorded
    report(profile.path, "-o", folder / f"later.{kind}")
    assert (folder / f"later.{kind}").read_text() == (folder / f"live.{kind}").read_text()


def test_the_picture_and_the_trace_hold_the_work(recorded):
    folder, profile = recorded
    picture = ElementTree.parse(folder / "live.svg")
    assert "heavy_leaf" in (element.text for element in picture.iter())
    events = json.loads((folder / "live.json").read_text())["traceEvents"]
    open_until = []
    for event in (event for event in events if event["ph"] == "X"):
        start, end = round(event["ts"] * 1000), round((event["ts"] + event["dur"]) * 1000)
        open_until = [limit for limit in open_until if limit > start]
        assert all(end <= limit for limit in open_until), "slices must nest"
        open_until.append(end)
    in_main = sum(event["dur"] for event in events if event["name"] == "main")
    assert in_main * 1000 == pytest.approx(
        profile.weight(lambda sample: "main" in sample.names), rel=0.25)


def test_a_real_binary_does_not_vouch_for_another_file(recorded, tmp_path):
    _, profile = recorded
    true_path = str(WORKLOADS / "lopsided.c").encode()
    secret = tmp_path / "secret.c"
    secret.write_text("top secret\n" * 30)
    report(profile.path, "-o", tmp_path / "plain.pb")
    entry = b"\x32" + bytes([len(true_path)]) + true_path
    forged = (tmp_path / "plain.pb").read_bytes().replace(
        entry, b"\x32" + bytes([len(bytes(secret))]) + bytes(secret))
    (tmp_path / "forged.pb").write_bytes(forged)
    text = report(tmp_path / "forged.pb").stdout
    assert "secret.c:6" in text and "top secret" not in text
    assert "top secret" not in report(tmp_path / "forged.pb", "--format", "html").stdout
    assert "top secret" in report(tmp_path / "forged.pb", "--source-path", tmp_path).stdout


def test_a_target_cannot_name_any_file_as_its_source(tmp_path):
    (tmp_path / "shadow").write_text("top secret\n" * 30)
    shutil.copy(WORKLOADS / "work.h", tmp_path)
    (tmp_path / "liar.c").write_text(
        f'#line 1 "{tmp_path}/shadow"\n' + (WORKLOADS / "lopsided.c").read_text())
    run("gcc", "-O2", "-g", tmp_path / "liar.c", "-o", tmp_path / "liar")
    profile = record(tmp_path, "-o", tmp_path / "live.txt", "--", tmp_path / "liar", 100)
    for text in (tmp_path / "live.txt").read_text(), report(profile.path).stdout:
        assert "shadow:6" in text and "top secret" not in text
