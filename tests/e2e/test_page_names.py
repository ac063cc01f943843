"""Whatever a profile calls things stays text on the page."""
import pytest

from support.made_profile import Call, MadeProfile
from support.page import Page

MARKUP = "</script><img src=x onerror=\"document.title='ran'\"><!--<script>"
NAMES = {
    "markup": (MARKUP, MARKUP),
    "separators": ("a;b&zoom=c#d%,\"\\", "a;b&zoom=c#d%,\"\\"),
    "controls": ("a\nb\x1b[2J\x9b\u202ec", "a␊b␛[2J\ufffd\ufffdc"),
    "not UTF-8": (b"caf\xc3 \xff\xe2\x82", "caf\ufffd \ufffd\ufffd\ufffd"),
    "a property": ("__proto__", "__proto__"),
}


@pytest.mark.parametrize("name, shown", NAMES.values(), ids=NAMES)
def test_a_name_stays_text_everywhere(show, browser, name, shown):
    labels = {"process": name, "thread": name, "tid": 1, MARKUP: name}
    profile = MadeProfile((("samples", "count"), (name, "nanoseconds")), comments=[name])
    profile.add(["main", Call(name, name, 7, name), "leaf"], 30, 0, **labels)
    profile.add(["main"], 10, 30, process=name, thread="plain", tid=2)
    page = show(profile)

    assert browser.text("#title").endswith(f" of {shown}") and shown in browser.texts("#about li")
    assert browser.texts("#type option") == ["samples", shown]
    assert page.frame(0.5, 2)[0] == shown
    assert page.tooltip_at(page.lane_point(-0.1, 0))[0] == f"{shown} (tid 1)"
    assert list(page.relatives("callers")) == [shown]
    browser.click_at(page.frame_point(0.5, 2))
    page.act("focus")
    page.choose("[name=thread]", shown)
    page.choose("#split", MARKUP)
    assert page.rows("#lines")[0][0].startswith(shown)

    browser.open(browser.driver.current_url)
    page = Page(browser)
    assert browser.text("#picked-name") == shown and page.total == "30.0 ms"
    assert page.frame(0.5, 1)[0] == f"{MARKUP}: {shown}"
    assert not browser.all("img") and browser.driver.title == browser.text("#title")


def test_source_text_and_links_stay_text(show, browser, tmp_path):
    (tmp_path / "a.c").write_bytes(f"\t{MARKUP}\x1b".encode() + b"\xff\n")
    page = show(MadeProfile().add([Call("main", "a.c", 1)], 1), "--source-path", tmp_path)
    assert page.rows("#lines")[1][3] == f"\t{MARKUP}␛\ufffd"
    show(MadeProfile().add(["main"], 1), fragment="label.<img>=<img>&focus=<img>&search=<img>")
    assert browser.texts(".chip") == ["<img>: <img>", "focus: <img>"] and not browser.all("img")


def test_the_page_fetches_nothing(show, browser):
    show(MadeProfile().add(["main"], 1, 0))
    assert browser.script("return performance.getEntriesByType('resource').length") == 0


SHORTER_NAMES = {
    "llvm::PassManager<llvm::Function, llvm::Analyses<int> >::run(llvm::Function&) const":
        ["llvm::PassManager::run", "PassManager::run", "run"],
    "a::(anonymous namespace)::B::operator()(int)": ["a::B::operator()", "B::operator()",
                                                     "operator()"],
    "std::operator<< <char>(std::ostream&)": ["std::operator<<", "std::operator<<", "operator<<"],
    "std::rt::start::<fn() -> std::process::ExitCode>::{closure#0}":
        ["std::rt::start::{closure#0}", "rt::start::{closure#0}", "start::{closure#0}"],
    "<alloc::vec::Vec<u8> as core::clone::Clone>::clone":
        ["alloc::vec::Vec::clone", "Vec::clone", "clone"],
    "libfoo.so+0x1a2b0": ["libfoo.so+0x1a2b0", "+0x1a2b0"],
}


def test_narrow_frames_keep_the_telling_part_of_a_name(show, browser):
    show(MadeProfile().add(["main"], 1))
    assert list(SHORTER_NAMES.values()) == browser.script("""
        return import("views/page/names.js").then(
            (names) => arguments[0].map((name) => names.shorterNames(name)))""", [*SHORTER_NAMES])
