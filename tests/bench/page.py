#!/usr/bin/python3
"""How long the HTML page takes to open and to zoom, with 100,000 distinct stacks."""
import random
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from support.browser import chromium  # noqa: E402
from support.made_profile import MILLISECOND, Call, MadeProfile  # noqa: E402
from support.page import Page, write_page  # noqa: E402

FUNCTIONS = 20_000
THREADS = 32
OPENINGS = 5
ZOOMS = [(0.01, row) for row in range(1, 13)] + [(0.3, 5), (0.5, 5), (0.7, 5)]

# Notes when the page's first frame, and the frame after each click, has been drawn.
STOPWATCH = """
const afterFrame = (done) => requestAnimationFrame(() => setTimeout(() => done(performance.now())));
new MutationObserver((_, observer) => {
    if (!document.documentElement.classList.contains("ready")) return;
    observer.disconnect();
    afterFrame((now) => (window.opened = now));
}).observe(document, {subtree: true, attributeFilter: ["class"]});
window.clicks = [];
addEventListener("click", (event) => afterFrame((now) => clicks.push(now - event.timeStamp)));
"""


def make_profile(stack_count):
    """Each stack leaves an earlier one part of the way down, as a large program's do."""
    generator = random.Random(1)
    calls = [Call(f"project::module_{index % 97}::function_{index}(int, char const*)",
                  f"/src/module_{index % 97}.cc", index) for index in range(FUNCTIONS)]
    stacks = [tuple(calls[:30])]
    seen = set(stacks)
    while len(stacks) < stack_count:
        shared = generator.choice(stacks)[:generator.randint(4, 60)]
        stack = (*shared, *generator.choices(calls, k=generator.randint(3, 16)))
        if stack not in seen:
            seen.add(stack)
            stacks.append(stack)
    profile = MadeProfile(duration=stack_count // THREADS * 10 * MILLISECOND)
    for index, stack in enumerate(stacks):
        profile.add(stack, 10, at=index // THREADS * 10, process="server", pid=100,
                    thread=f"worker {index % THREADS}", tid=100 + index % THREADS)
    return profile, statistics.mean(map(len, stacks))


def time_zooms(browser, page):
    """Zooms into frames of all widths, and out again. Every click is timed."""
    for across, row in ZOOMS:
        browser.click_at(page.frame_point(across, row))
        assert page.state.get("zoom"), "the click missed"
        page.act("unzoom")
    browser.wait(lambda: browser.script("return clicks.length") == 2 * len(ZOOMS))
    return browser.script("return clicks")


def measure_page(stack_count=100_000):
    profile, depth = make_profile(stack_count)
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        path = write_page(Path(folder), profile)
        browser.driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument",
                                       {"source": STOPWATCH})
        openings = []
        for _ in range(OPENINGS):
            page = Page(browser, path)
            openings.append(browser.wait(lambda: browser.script("return window.opened")))
        zooms = time_zooms(browser, page)
        return {"stacks": stack_count, "mean_depth": depth, "file_bytes": path.stat().st_size,
                "open_ms": statistics.median(openings), "worst_open_ms": max(openings),
                "zoom_ms": statistics.median(zooms), "worst_zoom_ms": max(zooms)}


if __name__ == "__main__":
    for name, value in measure_page().items():
        print(f"{name:14} {value:12,.0f}")
