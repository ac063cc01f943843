"""Every part of the page follows every choice, and Back takes each one back."""
from selenium.webdriver.common.keys import Keys

from support.made_profile import MILLISECOND, START, Call, MadeProfile
from support.page import Page
from support.reports import report

WALL = (("samples", "count"), ("wall", "nanoseconds"))


def two_waiters():
    return (MadeProfile(WALL)
            .add(["main", "lock"], 1000, 0, thread="a", tid=1, wait_length=1 << 15)
            .add(["main", "read"], 1000, 1000, thread="a", tid=1, wait_length=1 << 16)
            .add(["main", "read"], 2000, 0, thread="b", tid=2, wait_length=1 << 16))


def test_back_undoes_each_search_and_each_key(show, browser):
    page = show(two_waiters())
    browser.press("i", "/", "lock", Keys.ENTER, "/", "read", Keys.ESCAPE)
    assert [page.back().get("search") for _ in range(3)] == ["read", "lock", None]
    assert page.state == {"inverted": "1"} and browser.find("#search").get_property("value") == ""
    browser.find("#timeline").send_keys(Keys.RIGHT, Keys.RIGHT)
    browser.find("#functions").send_keys(Keys.DOWN)
    assert page.state["pick"] == "read"
    assert page.back() == {"inverted": "1", "range": "0.1_0.2"}
    assert [page.back().get("range") for _ in range(2)] == ["0_0.1", None]
    assert page.back() == {} and page.total == "4.00 s"


def test_every_part_follows_the_focus(show, browser):
    page = show(two_waiters())
    page.pick("lock")
    page.act("focus")
    assert (page.total, browser.text("#part")) == ("1.00 s", "(25.0% of 4.00 s)")
    assert list(page.functions) == ["lock", "main"]
    assert [bucket.get_attribute("aria-label").split(": ")[1] for bucket in browser.all(".bucket")
            ] == ["1.00 s (100.0%)", "0 (0.0%)"]
    assert browser.texts("[name=thread] option")[1:] == ["a (100.0%)", "b (0.0%)"]
    assert page.tooltip_at(page.lane_point(0.25, 0))[2] == "lock"
    assert page.tooltip_at(page.lane_point(0.75, 0))[1:] == []
    assert page.colour_at(page.lane_point(0.25, 0)) != page.colour_at(page.lane_point(0.75, 0))


def test_a_focus_in_a_scaled_diff_still_shows_its_change(show):
    page = show(MadeProfile().add(["grew"], 100).add(["rest"], 100), fragment="focus=grew&scaled=1",
                base=MadeProfile().add(["grew"], 100).add(["rest"], 300))
    assert page.total == "50.0 ms → 100 ms, +50.0 ms (+100.0%)"


def test_details_say_when_their_function_is_filtered_away(show, browser):
    page = show(two_waiters())
    page.pick("lock")
    page.choose("[name=thread]", "b")
    assert browser.find("#details").text.split("\n") == [
        "lock", "It is in none of the samples that pass the filters."]
    page.choose("[name=thread]", "a")
    assert browser.find("#callers").text.endswith("main")
    browser.press("/", "read")
    assert "not matched by the search" in browser.find("#details").text


def test_keys_work_after_a_menu_was_used(show, browser):
    page = show(two_waiters())
    browser.find("[name=thread]").send_keys(Keys.DOWN)
    assert browser.driver.switch_to.active_element.tag_name == "select"
    browser.press("i", "/", "lock")
    assert page.state == {"label.thread": "a", "inverted": "1", "search": "lock"}


def test_the_heading_follows_the_sample_type(show, browser):
    heap = MadeProfile((("alloc_space", "bytes"), ("inuse_space", "bytes")))
    page = show(heap.add_values(["main"], (2, 1)))
    assert browser.text("#title") == "inuse_space profile of program"
    page.choose("#type", "alloc_space")
    assert browser.text("#title") == browser.driver.title == "alloc_space profile of program"


def test_a_filtered_report_says_so(show, browser):
    show(two_waiters(), "--focus", "lock", "--label", "thread=a")
    assert browser.find("#filtered").text.startswith(
        "Filtered to 1s of 4s (25.0%) by --focus lock --label thread=a.")
    show(two_waiters())
    assert not browser.find("#filtered").is_displayed()


def test_a_saved_diff_describes_both_sides_as_when_it_was_made(show, browser, tmp_path):
    base = MadeProfile(duration=5000 * MILLISECOND, comments=["before"], start=START - 3600 * 10**9)
    profile = MadeProfile(duration=2000 * MILLISECOND, comments=["after"])
    show(profile.add([Call("work", binary="/bin/new")], 30),
         base=base.add([Call("work", binary="/bin/old")], 10))
    made = browser.text("header"), browser.texts("#about ul")
    assert "compared with 2023-11-14 21:13:20 UTC for 5.00 s" in made[0]
    assert made[1][1].startswith("/bin/old") and made[1][1].endswith("before")
    saved = tmp_path / "saved.pb.gz"
    report(tmp_path / "made.pb.gz", "--base", tmp_path / "base.pb.gz", "-o", saved)
    report(saved, "-o", tmp_path / "saved.html")
    Page(browser, tmp_path / "saved.html")
    assert (browser.text("header"), browser.texts("#about ul")) == made


def test_another_tools_diff_claims_no_time_for_its_base(show, browser):
    show(MadeProfile(duration=MILLISECOND).add(["f"], 3).add(["f"], -1, **{"pprof::base": "true"}))
    assert browser.text("#when").endswith("compared with a base")
