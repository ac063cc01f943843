"""Frames of language runtimes, in the views that tell kinds of frame apart."""
import json
from xml.etree import ElementTree

from support.made_profile import LANGUAGES, Call, MadeProfile
from support.reports import report

SVG = "{http://www.w3.org/2000/svg}"


def in_java(name, tier):
    return Call(name, binary=f"[java:{tier}]")


def test_an_svg_has_a_colour_for_each_language_and_tells_tiers(tmp_path):
    profile = MadeProfile().add([Call(f"in_{name}", binary=f"[{name}]") for name in LANGUAGES], 10)
    profile.add([in_java("warm", "interpreted")], 10)
    profile.add([in_java("warm", "compiled"), in_java("hot", "compiled"), in_java("odd", "<")], 20)
    svg = ElementTree.fromstring(report(profile.write(tmp_path / "made"), "--format", "svg").stdout)
    legend = {text.text: box.get("fill") for box, text in zip(svg, svg[1:])
              if (box.tag, text.tag) == (SVG + "rect", SVG + "text") and text.get("y") == "38"}
    assert set(legend) == set(LANGUAGES) and len(set(legend.values())) == len(LANGUAGES)
    assert {title.text for title in svg.iter(SVG + "title")} >= {
        "warm (30ms, 75.0%; compiled+interpreted)", "hot (20ms, 50.0%; compiled)",
        "odd (20ms, 50.0%)"}


def test_the_table_of_functions_lists_tiers(tmp_path):
    profile = MadeProfile()
    for tier in "C2", "interpreted", "C1", "C2":
        profile.add([in_java("warm", tier), in_java("wordy", 12 * tier)], 10)
    text = report(profile.write(tmp_path / "made")).stdout
    rows = [line.split()[-2:] for line in text.splitlines()]
    assert ["warm", "[java:C1+C2+interpreted]"] in rows
    assert ["wordy", "(several)"] in rows


def test_a_trace_has_languages_as_categories_and_a_slice_for_each_tier(tmp_path):
    profile = (MadeProfile().add([in_java("warm", "interpreted")], 10, 0)
               .add([in_java("warm", "compiled"), Call("script", binary="[javascript]"),
                     Call("unknown", binary="[javanese:compiled]")], 10, 10))
    trace = json.loads(report(profile.write(tmp_path / "made"), "--format", "trace").stdout)
    assert [(event["name"], event["cat"], event.get("args")) for event in trace["traceEvents"]
            if event["ph"] == "X"] == [
        ("warm", "java", {"tier": "interpreted"}), ("warm", "java", {"tier": "compiled"}),
        ("script", "javascript", None), ("unknown", "native", None)]
