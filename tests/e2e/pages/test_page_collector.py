"""Go's collector on the page: its tracks under the timeline, and minimum mutator utilization."""
from support.made_profile import MILLISECOND, START, MadeProfile
from support.page import GUTTER

MIB = 1 << 20


def collecting():
    """Two processors for a second. From 400 ms: a pause of 10, 180 of marking, a pause of 10."""
    def numbers(*values):
        return ",".join(map(str, values))

    times = (length * MILLISECOND for length in (600, 20, 200, 10, 10))
    log = (f"#go-collector/1 {numbers(7, START, 2, 1, 20 * MILLISECOND, 20 * MILLISECOND)} "
           f"c{numbers(5, *times)} p{numbers(0, 6 * MIB, 4 * MIB, 8 * MIB, 12)} "
           f"p{numbers(700 * MILLISECOND, 7 * MIB, 5 * MIB, 10 * MIB, 30)} cnonsense p1,2")
    profile = MadeProfile(duration=1000 * MILLISECOND, comments=[log])
    profile.set_period(10 * MILLISECOND)
    for at in range(0, 1000, 10):
        profile.add(["main.serve"], 10, at, pid=7, tid=7)
        if 410 <= at < 590:
            profile.add(["runtime.gcBgMarkWorker"], 10, at, pid=7, tid=8)
    return profile.add(["main"], 10, 0, pid=9, tid=9)


def tooltip(page, selector, margin, across):
    left, top, width, _ = page.browser.box(selector)
    return page.tooltip_at((left + margin + across * (width - margin - 1), top + 10))


def test_cycles_and_curves_are_under_the_timeline(show, browser):
    page = show(collecting())
    assert tooltip(page, "#collector-canvas", GUTTER, 0.5)[1:] == [
        "Collection 5 took 200 ms and paused the program for 20.0 ms",
        "6.00 MiB in use, 4.00 MiB live, 8.00 MiB goal", "12 goroutines"]
    assert tooltip(page, "#collector-canvas", GUTTER, 0.9)[1:] == [
        "7.00 MiB in use, 5.00 MiB live, 10.0 MiB goal", "30 goroutines"]
    assert "go-collector" not in browser.find("#about").get_attribute("textContent")
    page.choose("[name=pid]", "9")
    assert not browser.all("#collector-canvas:not([hidden]), #utilization:not([hidden])")


def test_utilization_says_what_the_rate_resolves(show, browser):
    page = show(collecting())
    assert "10.0 ms apart resolve the collector's CPU time from 100 ms" in browser.text(
        "#utilization-note")
    assert tooltip(page, "#utilization-canvas", 36, 1) == [
        "In the worst 1.00 s, the program had", "98.0% of the time between pauses",
        "89.0% of its processors"]
    assert tooltip(page, "#utilization-canvas", 36, 0.8) == [
        "In the worst 100 ms, the program had", "90.0% of the time between pauses",
        "45.0% of its processors"]
    assert tooltip(page, "#utilization-canvas", 36, 0.4)[1:] == [
        "0.0% of the time between pauses", "Samples cannot resolve the collector's CPU time here"]
