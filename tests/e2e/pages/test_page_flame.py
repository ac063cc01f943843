"""The page's flame graph, on profiles whose every figure is known."""
from selenium.webdriver.common.keys import Keys

from support.made_profile import LANGUAGES, Call, MadeProfile
from support.page import Page


def program():
    """Added lightest first, so that any order on the page is the page's own."""
    return (MadeProfile()
            .add(["main"], 50)
            .add(["main", "load", "copy"], 100)
            .add(["main", "load", "read"], 150)
            .add(["main", "solve", "copy"], 300)
            .add(["main", "solve", "multiply"], 400))


def names(page, row, *places):
    return [(page.frame(across, row) or [None])[0] for across in places]


def test_frames_are_as_wide_as_their_time_and_heaviest_first(show):
    page = show(program())
    assert page.total == "1.00 s"
    assert page.frame(0.5, 1)[:3] == ["main", "Total 1.00 s (100.0%)", "Own 50.0 ms (5.0%)"]
    assert names(page, 2, 0.01, 0.69, 0.71, 0.94, 0.96) == ["solve", "solve", "load", "load", None]
    assert names(page, 3, 0.39, 0.41, 0.84, 0.86) == ["multiply", "copy", "read", "copy"]


def test_a_click_zooms_and_back_undoes_it(show, browser):
    page = show(program())
    browser.click_at(page.frame_point(0.8, 2))
    assert names(page, 3, 0.01, 0.59, 0.61, 0.99) == ["read", "read", "copy", "copy"]
    assert "60.0% of the zoomed frame" in page.frame(0.1, 3)
    assert browser.text("#picked-name") == "load"
    browser.driver.back()
    browser.wait(lambda: names(page, 2, 0.1) == ["solve"])
    browser.click_at(page.frame_point(0.8, 3), holding=Keys.SHIFT)
    assert page.state == {"pick": "read"}


def test_inversion_merges_leaves_and_focus_merges_calls(show, browser):
    page = show(program())
    page.act("invert")
    assert page.frame(0.1, 1)[:2] == ["copy", "Total 400 ms (40.0%)"]
    assert names(page, 2, 0.29, 0.31) == ["solve", "load"]
    page.pick("copy")
    page.act("focus")
    assert names(page, 2, 0.74, 0.76) == ["solve", "load"]
    browser.press("i")
    assert page.frame(0.99, 1)[:2] == ["copy", "Total 400 ms (100.0%)"]
    browser.click(".chip", "focus: copy")
    assert names(page, 1, 0.5) == ["main"]


def test_search_counts_each_stack_once(show, browser):
    page = show(program())
    plain = page.colour_at(page.frame_point(0.55, 3))
    browser.press("/", "solve|copy")
    assert browser.text("#matched") == "800 ms (80.0%)"
    assert list(page.functions) == ["copy", "solve"]
    solve, copy, other = (page.colour_at(page.frame_point(*place))
                          for place in ((0.5, 2), (0.55, 3), (0.2, 3)))
    assert solve == copy and copy not in (plain, other)
    browser.press(Keys.ESCAPE)
    assert page.colour_at(page.frame_point(0.55, 3)) == plain


def test_search_takes_a_name_that_is_no_regular_expression(show, browser):
    show(MadeProfile().add(["main.(*Tree).Walk"], 30).add(["walk"], 70))
    browser.press("/", "(*Tree).Walk")
    assert browser.text("#matched") == "30.0 ms (30.0%)"
    browser.press(Keys.ESCAPE, "/", "walk")
    assert browser.text("#matched") == "100 ms (100.0%)"


def test_kinds_of_frame_have_their_own_colours_in_both_themes(show, browser):
    page = show(MadeProfile().add([
        "[incomplete: no rule]", Call("native", inlined=("helper",)), Call("main.run", "a.go"),
        Call("compiled", binary="[jit]"), Call("schedule", binary="[kernel.kallsyms]_text"),
        *(Call("script", binary=f"[{language}]") for language in LANGUAGES)], 10))
    languages = ["Python", "Ruby", "PHP", "Perl", "Java", "JavaScript"]
    kinds = ["incomplete", "native", "native, inlined", "Go", "JIT", "kernel", *languages]
    rows = range(1, len(kinds) + 1)
    assert [page.frame(0.5, row)[-1].split(" · ")[0] for row in rows] == kinds
    assert set(browser.texts("#legend > *")) == {kind.split(", ")[-1] for kind in kinds}
    for _ in ("light", "dark"):
        colours = [page.colour_at(page.frame_point(0.5, row)) for row in rows]
        for index, colour in enumerate(colours):
            for other in colours[:index]:
                assert sum(abs(left - right) for left, right in zip(colour, other)) > 40, colours
        browser.press("t")


def test_a_method_is_one_frame_whose_tiers_are_told(show, browser):
    def run(tier):
        return Call("App.run", "App.java", 9, f"[java:{tier}]")

    page = show(MadeProfile().add([run("interpreted")], 10).add([run("compiled")], 30))
    tiers = ["Compiled 30.0 ms (75.0%)", "Interpreted 10.0 ms (25.0%)"]
    assert page.frame(0.9, 1)[3:] == [*tiers, "Java · App.java"]
    assert browser.text("#picked-facts").split(" · ")[2:] == [*tiers, "Java"]
    assert list(page.functions) == ["App.run"]


def test_the_theme_follows_the_system_until_one_is_chosen(show, browser):
    def is_dark():
        return page.background("body") != [(255, 255, 255)]

    page = show(program())
    light = page.colour_at(page.frame_point(0.5, 1))
    assert not is_dark()
    browser.prefer_theme("dark")
    browser.wait(is_dark)
    assert page.colour_at(page.frame_point(0.5, 1)) != light
    page.act("theme")
    assert not is_dark() and page.colour_at(page.frame_point(0.5, 1)) == light


def test_keys_alone_walk_and_zoom(show, browser):
    page = show(program())
    browser.press(Keys.DOWN, Keys.DOWN, Keys.DOWN, Keys.RIGHT)
    assert browser.text("#flame-status") == "load: Total 250 ms (25.0%)"
    browser.press(Keys.DOWN, Keys.ENTER)
    assert names(page, 3, 0.01, 0.99) == ["read", "read"]
    browser.press(Keys.BACKSPACE)
    assert names(page, 3, 0.01, 0.99) == ["read", "copy"]
    browser.press(Keys.ESCAPE)
    assert names(page, 2, 0.01) == ["solve"]
    browser.press("?")
    assert browser.find("#help").is_displayed()
    browser.press(Keys.ESCAPE, "3")
    assert not browser.find("#flame").is_displayed()


def test_a_link_restores_the_view(show, browser):
    page = show(program())
    browser.press("it")
    browser.click_at(page.frame_point(0.1, 1))
    browser.click("th button", "Total")
    browser.press("/", "o")
    before = browser.text("#lower"), page.frame(0.9, 2), page.colour_at(page.frame_point(0.5, 2))
    assert set(page.state) == {"inverted", "theme", "zoom", "pick", "sort", "search"}
    browser.open(browser.driver.current_url)
    page = Page(browser)
    assert before == (browser.text("#lower"), page.frame(0.9, 2),
                      page.colour_at(page.frame_point(0.5, 2)))


def test_a_mangled_link_still_opens(show):
    page = show(program(), fragment="zoom=x.y&range=9_z&window=1&type=%&pick=gone&sort=__proto__"
                                    "&layout=x&timeline=y&theme=z&split=constructor&search=")
    assert page.total == "1.00 s" and names(page, 2, 0.1) == ["solve"]


def test_a_deep_stack_scrolls_to_its_leaf(show, browser):
    page = show(MadeProfile().add([f"level{depth}" for depth in range(1024)], 10))
    browser.press("2", Keys.DOWN, Keys.END)
    left, top, width, height = browser.box("#flame")
    browser.wait(lambda: page.tooltip_at((left + 99, top + height - 9))[:1] == ["level1023"])


def test_frames_too_narrow_to_draw_are_still_accounted_for(show, browser):
    profile = MadeProfile().add(["main", "wide"], 3000)
    for index in range(3000):
        profile.add(["main", f"thin{index:04}"], 1)
    page = show(profile)
    assert page.frame(0.9, 2)[:2] == ["3000 narrow frames", "Total 3.00 s (50.0%)"]
    browser.press("/", "wide|thin[01]")
    matched, first, last = (page.colour_at(page.frame_point(across, 2))
                            for across in (0.25, 0.8, 0.9))
    assert matched == first != last
    browser.press(Keys.ESCAPE, "/", "main")
    assert page.colour_at(page.frame_point(0.8, 2)) == page.colour_at(page.frame_point(0.9, 2))
    assert page.colour_at(page.frame_point(0.8, 2)) != matched


def test_an_empty_profile_says_so(show, browser):
    show(MadeProfile())
    assert browser.find("#flame-empty").is_displayed()
    browser.press(Keys.DOWN, Keys.DOWN, Keys.ENTER, "fi")
