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
    "libfoo.so+0x1a2b0": ["libfoo.so+0x1a2b0", "libfoo.so"],
}


def test_narrow_frames_keep_the_telling_part_of_a_name(show, browser):
    show(MadeProfile().add(["main"], 1))
    # In Firefox, only the page's own scripts know its import map.
    browser.script("""
        const script = document.createElement("script");
        script.text = 'import("views/page/data/names.js").then((it) => (window.names = it))';
        document.head.append(script);""")
    assert list(SHORTER_NAMES.values()) == browser.wait(lambda: browser.script(
        "return window.names && arguments[0].map((name) => window.names.shorterNames(name))",
        [*SHORTER_NAMES]))
    assert browser.script("return arguments[0].map((it) => window.names.shorterNames(...it))", [
        ["{closure:/srv/app.php:3}", "php"], ["/srv/index.php", "php"],
        ["render.<locals>.row", "python"]]) == [
            ["{closure:app.php:3}", "{closure}"], ["index.php", "index.php"],
            ["render.row", "render.row", "row"]]


def test_a_narrow_frame_without_a_name_shows_its_library(show, browser):
    show(MadeProfile().add(["main"], 925).add([Call("libfoo.so+0x4e40", binary="libfoo.so")], 75)
         .add([Call("com.example.store.Cart.total(int)", binary="[java]")], 75))
    browser.script("""
        window.drawn = [];
        CanvasRenderingContext2D.prototype.fillText = (text) => drawn.push(text);""")
    browser.press("t")
    assert {"libfoo.so", "Cart.total"} <= set(browser.script("return drawn"))


def test_functions_of_one_name_each_have_their_own_row_place_and_link(show, browser):
    def work(file, binary):
        return Call("work", file, 5, binary, start_line=3)

    page = show(MadeProfile().add([work("/a/one.c", "/bin/one")], 50)
                .add([work("/b/two.c", "/bin/two"), "leaf"], 30)
                .add([work("/a/static.c", "/bin/one")], 15).add([work("", "/bin/bare")], 5))
    assert [row[1:] for row in page.rows("#function-rows") if "work" in row[2]] == [
        ["50.0 ms 50.0%", "work (one.c)", "one.c"],
        ["15.0 ms 15.0%", "work (static.c)", "static.c"],
        ["5.00 ms 5.0%", "work (bare)", "bare"], ["30.0 ms 30.0%", "work (two)", "two.c"]]
    assert page.frame(0.6, 1)[::3] == ["work (two)", "native · two · two.c"]
    browser.click_at(page.frame_point(0.6, 1))
    browser.open(browser.driver.current_url)
    page = Page(browser)
    assert page.rows("#lines")[0][0].startswith("/b/two.c")
    assert list(page.relatives("callees")) == ["leaf"]


@pytest.mark.parametrize("calls, shown", [
    ([Call("f", "/a/main.c", binary="a"), Call("f", "/b/main.c", binary="b")], ["f (a)", "f (b)"]),
    ([Call("<module>", f"/lib/{name}/__init__.py", binary="[python]") for name in ("json", "re")],
     ["<module> (json/__init__.py)", "<module> (re/__init__.py)"]),
    ([Call("__init__", "a.py", binary="[python]", start_line=line) for line in (4, 40)],
     ["__init__ (a.py:4)", "__init__ (a.py:40)"]),
    ([Call(f"{path}.Parse", "a.go") for path in ("x/text/template", "x/html/template", "net/url")],
     ["html/template.Parse", "text/template.Parse", "url.Parse"]),
    ([Call("eval", file, start_line=7) for file in ("cases.h", "eval.c", "more.h", "")], ["eval"]),
    ([Call("copy", "/src/copy.c", binary=binary) for binary in "ab"], ["copy"]),
], ids=["programs", "modules", "methods", "packages", "included pieces", "shared source"])
def test_what_is_one_function_and_how_others_are_told_apart(show, calls, shown):
    profile = MadeProfile()
    for call in calls:
        profile.add([call], 10)
    assert sorted(row[2] for row in show(profile).rows("#function-rows")) == shown


def test_a_diff_pairs_functions_across_renamed_builds(show):
    def build(name, *costs):
        profile = MadeProfile()
        for file, cost in costs:
            profile.add([Call("work", f"/{name}/{file}", binary=name)], cost)
        return profile

    page = show(build("new", ("a.c", 10), ("b.c", 90)), base=build("old", ("b.c", 20), ("a.c", 30)))
    assert {name: row[2:] for name, row in page.functions.items()} == {
        "work (a.c)": ["30.0 ms", "10.0 ms"], "work (b.c)": ["20.0 ms", "90.0 ms"]}
