"""The profile page, as a user sees it."""
import re
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from selenium.webdriver.support.select import Select

from support.tools import BPFPROF, run

# The page's geometry, in pixels.
FRAME_HEIGHT = 18
GUTTER = 170
AXIS_HEIGHT = 16
FIRST_LANE = 48
LANE_HEIGHT = 16
HEAT_CELL_HEIGHT = 3


class Page:
    def __init__(self, browser, path=None, fragment=""):
        """Opens a file, or without one waits for the page that the browser is loading."""
        self.browser = browser
        if path:
            browser.open(f"{Path(path).resolve().as_uri()}#{fragment}")
        browser.find(":root.ready, :root.failed")
        assert not browser.all(":root.failed"), browser.text("#message")

    @property
    def total(self):
        return self.browser.text("#total")

    @property
    def state(self):
        return dict(parse_qsl(urlsplit(self.browser.driver.current_url).fragment))

    def rows(self, selector):
        return self.browser.script(
            "return [...document.querySelectorAll(arguments[0])]"
            ".map((row) => [...row.cells].map((cell) => cell.textContent))", f"{selector} tr")

    @property
    def functions(self):
        """Each name in the table's order, with the cells before it."""
        return {row[-2]: row[:-2] for row in self.rows("#function-rows")}

    def relatives(self, kind):
        return {name: cost for cost, name in self.rows(f"#{kind}") if cost}

    def pick(self, name):
        self.browser.all("#function-rows .name")[list(self.functions).index(name)].click()

    def act(self, action):
        self.browser.click(f"[data-action={action}]")

    def choose(self, selector, start):
        """Picks the option of a menu whose text starts so."""
        texts = self.browser.texts(f"{selector} option")
        index = [text.startswith(start) for text in texts].index(True)
        Select(self.browser.find(selector)).select_by_index(index)

    def back(self):
        """Presses Back, and returns the state that it leads to."""
        before = self.browser.driver.current_url
        self.browser.driver.back()
        self.browser.wait(lambda: self.browser.driver.current_url != before)
        self.settle()
        return self.state

    def settle(self):
        """Waits for the page to be drawn again, as after a change of size."""
        self.browser.script("return new Promise((done) => requestAnimationFrame("
                            "() => requestAnimationFrame(done)))")

    def background(self, selector):
        """Red, green and blue of each such element."""
        colours = (node.value_of_css_property("background-color")
                   for node in self.browser.all(selector))
        return [tuple(map(int, re.findall(r"\d+", colour)[:3])) for colour in colours]

    def tooltip_at(self, point):
        self.browser.hover(point)
        return self.browser.texts("#tooltip:not([hidden]) div")

    def frame_point(self, across, row):
        """`across` is a share of the width, and `row` counts from the top one in sight."""
        left, top, width, _ = self.browser.box("#flame-canvas")
        return left + across * width, top + (row + 0.5) * FRAME_HEIGHT

    def frame(self, across, row):
        return self.tooltip_at(self.frame_point(across, row))

    def time_point(self, across, down):
        left, top, width, _ = self.browser.box("#timeline-canvas")
        return left + GUTTER + across * (width - GUTTER), top + down

    def lane_point(self, across, lane):
        return self.time_point(across, FIRST_LANE + (lane + 0.5) * LANE_HEIGHT)

    def heat_point(self, across, row):
        return self.time_point(across, AXIS_HEIGHT + (row + 0.5) * HEAT_CELL_HEIGHT)

    def colour_at(self, point):
        """Red, green and blue of the canvas there."""
        return tuple(self.browser.script("""
            const [x, y] = arguments[0];
            const canvas = document.elementFromPoint(x, y);
            const box = canvas.getBoundingClientRect();
            const copy = new OffscreenCanvas(1, 1).getContext("2d");
            copy.drawImage(canvas, Math.round(box.left - x), Math.round(box.top - y));
            return [...copy.getImageData(0, 0, 1, 1).data.slice(0, 3)];""", point))


def write_page(folder, profile, *options, base=None):
    """Has `bpfprof report` turn a MadeProfile into a page."""
    if base:
        options += ("--base", base.write(folder / "base.pb.gz"))
    run(BPFPROF, "report", profile.write(folder / "made.pb.gz"), "-o", folder / "page.html",
        *options)
    return folder / "page.html"
