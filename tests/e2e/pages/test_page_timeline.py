"""The page's timeline, heat map and histogram of waits."""
import pytest
from selenium.webdriver.common.keys import Keys

from support.made_profile import MILLISECOND, MadeProfile

WALL = (("samples", "count"), ("wall", "nanoseconds"))
OFF_CPU = (("waits", "count"), ("off_cpu", "nanoseconds"))


def phases():
    """Four seconds: one thread parses and then links, and another ticks at 0.5 s past each."""
    profile = MadeProfile(duration=4000 * MILLISECOND)
    for at in range(0, 4000, 10):
        profile.add(["main", "parse" if at < 2000 else "link"], 10, at, thread="build", tid=1)
        if 500 <= at % 1000 < 600:
            profile.add(["timer", "tick"], 10, at, thread="clock", tid=2)
    return profile


def test_dragging_a_range_narrows_every_view(show, browser):
    page = show(phases())
    browser.drag(page.lane_point(0.95, 1), page.lane_point(0.55, 0))
    ends = [float(end) for end in page.state["range"].split("_")]
    assert ends == pytest.approx([2.2, 3.8], abs=0.01)
    assert page.total == "1.80 s"
    assert set(page.functions) == {"main", "link", "timer", "tick"}
    assert page.frame(0.01, 2)[0] == "link"
    assert browser.texts("[name=thread] option")[2] == "clock (11.1%)"
    page.pick("main")
    assert list(page.relatives("callees")) == ["link"]
    browser.double_click_at(page.lane_point(0.3, 0))
    assert page.total == "4.40 s"


def test_lanes_show_when_each_thread_ran_and_lead_to_it(show, browser):
    page = show(phases())
    busy, ticking, idle = (page.colour_at(page.lane_point(*place))
                           for place in ((0.3, 0), (1.55 / 4, 1), (0.3, 1)))
    assert busy == ticking != idle
    assert page.tooltip_at(page.lane_point(0.9, 0))[1:] == ["running, 10.0 ms", "link", "← main"]
    browser.click_at(page.lane_point(-0.1, 1))
    assert set(page.functions) == {"timer", "tick"}
    browser.click_at(page.lane_point(-0.1, 0))
    assert page.total == "4.00 s"
    browser.click_at(page.lane_point(-0.1, 0))
    browser.press("/", "link")
    assert page.colour_at(page.lane_point(0.9, 0)) not in (
        busy, page.colour_at(page.lane_point(0.3, 0)))


def test_the_heat_map_shows_what_recurs_and_selects_within_a_second(show, browser):
    page = show(phases())
    page.act("heat")
    seconds = (0.1, 0.4, 0.6, 0.9)
    ticks, quiet = ({page.colour_at(page.heat_point(across, row)) for across in seconds}
                    for row in (27, 10))
    assert len(ticks) == len(quiet) == 1 and ticks != quiet
    assert page.tooltip_at(page.heat_point(0.6, 25))[:2] == [
        "2.50 s to 2.52 s", "Thread time 40.0 ms"]
    browser.drag(page.heat_point(0.6, 25), page.heat_point(0.6, 29))
    assert page.state["range"] == "2.5_2.6"
    assert page.functions["tick"][0] == page.functions["link"][0] == "100 ms 50.0%"


def test_keys_move_the_range_and_the_timeline_zooms_to_it(show, browser):
    page = show(phases())
    page.act("fold")
    assert not browser.find("#timeline").is_displayed()
    browser.press("l", Keys.TAB, Keys.RIGHT * 3)
    browser.press(Keys.RIGHT, holding=Keys.SHIFT)
    assert page.state["range"] == "0.4_0.8" and page.total == "500 ms"
    browser.press("z")
    assert page.tooltip_at(page.lane_point(0.375, 1))[0].startswith("clock (tid 2) at 0.5")
    assert page.tooltip_at(page.lane_point(0.375, 1))[2] == "tick"
    browser.press(Keys.ESCAPE)
    assert page.state == {}


def test_a_link_to_a_window_outside_the_recording_shows_all_of_it(show):
    page = show(phases(), fragment="window=1e20_1.0000000000000002e20")
    assert page.tooltip_at(page.lane_point(0.9, 0))[2] == "link"


def test_many_lanes_scroll(show, browser):
    profile = MadeProfile()
    for tid in range(1, 301):
        profile.add(["work"], 1000 - tid, 0, thread=f"worker{tid}", tid=tid)
    page = show(profile)
    browser.click_at(page.lane_point(0.5, 0))
    left, top, _, height = browser.box("#timeline")
    bottom = left + 9, top + height - 8
    assert page.tooltip_at(bottom)
    browser.press(Keys.END)
    # It would speak of a lane that has scrolled away.
    browser.wait(lambda: not browser.texts("#tooltip:not([hidden]) div"))
    browser.wait(lambda: page.tooltip_at(bottom)[:1] == ["worker300 (tid 300)"])


def test_a_profile_without_time_has_no_timeline(show, browser):
    page = show(MadeProfile().add(["main"], 10), fragment="range=1_2")
    assert page.total == "10.0 ms" and not browser.find("#time").is_displayed()


def test_a_range_cuts_both_sides_of_a_diff(show):
    base = MadeProfile().add(["parse"], 3000, 0)
    page = show(MadeProfile().add(["parse"], 1000, 0).add(["link"], 3000, 1000), base=base,
                fragment="range=0.5_2")
    assert page.functions["parse"][2:] == ["1.50 s", "500 ms"]


def test_lanes_show_thread_states_and_a_range_cuts_a_wait(show, browser):
    states = ("running", "runnable", "uninterruptible", "sleeping")
    profile = MadeProfile(WALL)
    for index, state in enumerate(states):
        profile.add(["main", f"while_{state}"], 1000, 1000 * index, tid=1, state=state)
    page = show(profile)
    points = [page.lane_point((index + 0.5) / 4, 0) for index in range(4)]
    assert [page.tooltip_at(point)[1] for point in points] == [
        f"{state}, 1.00 s" for state in browser.texts("#states > span")]
    legend = page.background("#states .swatch")
    assert [page.colour_at(point) for point in points] == legend
    assert len(set(legend)) == 4
    page = show(profile, fragment="range=2.75_3.5")
    assert page.functions["while_sleeping"][0] == "500 ms 66.7%"
    page.choose("[name=state]", "uninterruptible")
    assert page.total == "250 ms"


def test_a_sampled_wait_says_that_it_stands_for_many(show):
    page = show(MadeProfile(OFF_CPU).add(["poll"], 10, 0, state="sleeping", wait="network",
                                         wait_length=1 << 15))
    assert page.tooltip_at(page.lane_point(0.5, 0))[1] == (
        "sleeping (network), 10.0 ms in waits of about 49.2 µs")


def test_a_bucket_of_waits_leads_to_its_stacks(show, browser):
    page = show(MadeProfile(OFF_CPU)
                .add_values(["main", "lock"], (900, 30 * MILLISECOND), wait_length=1 << 15)
                .add_values(["main", "spin"], (100, 10 * MILLISECOND), wait_length=1 << 15)
                .add_values(["main", "read"], (600, 160 * MILLISECOND), wait_length=1 << 18))

    def buckets():
        return [bucket.get_attribute("aria-label") for bucket in browser.all(".bucket")]

    assert buckets() == ["Waits of 32.8 µs to 65.5 µs: 40.0 ms (20.0%)",
                         "Waits of 65.5 µs to 131 µs: 0 (0.0%)",
                         "Waits of 131 µs to 262 µs: 0 (0.0%)",
                         "Waits of 262 µs to 524 µs: 160 ms (80.0%)"]
    browser.all(".bucket")[0].click()
    assert list(page.functions) == ["lock", "spin", "main"]
    assert page.frame(0.7, 2)[:2] == ["lock", "Total 30.0 ms (75.0%)"]
    browser.all(".bucket")[3].click()
    assert list(page.functions) == ["read", "main"]
    browser.click(".chip", "wait_length")
    page.choose("#type", "waits")
    assert buckets()[0].endswith(": 1,000 (62.5%)")
