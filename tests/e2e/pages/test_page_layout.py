"""The page can be read on small screens, and its panes can be resized."""
import pytest
from selenium.webdriver.common.keys import Keys

from support.made_profile import Call, MadeProfile

LINE = "total += weights[index] * distance(points[index]);"
NAME = "geometry::clustering::detail::assign_points(std::vector<Point> const&, unsigned long)"


@pytest.fixture
def resize(browser):
    yield browser.resize
    browser.resize(1400, 900)


@pytest.fixture
def show_program(show, tmp_path):
    (tmp_path / "work.cc").write_text(f"{LINE}\n" * 30)

    def program(cost):
        profile = MadeProfile()
        for tid in range(20):
            profile.add(["main", Call(NAME, "work.cc", 10 + tid % 5)], cost, 0, tid=tid)
        return profile
    return lambda is_diff=False: show(program(30), "--source-path", tmp_path,
                                      base=program(10) if is_diff else None)


def legible(browser, selector):
    """The texts of such elements that are wholly in sight."""
    return browser.script("""
        return [...document.querySelectorAll(arguments[0])].filter((node) => {
            const text = new Range();
            text.selectNodeContents(node);
            const { left, right, top, bottom } = text.getBoundingClientRect();
            return [[left + 1, top + 1], [right - 1, bottom - 1]].every(
                (point) => node.contains(document.elementFromPoint(...point)));
        }).map((node) => node.textContent)""", selector)


@pytest.mark.parametrize("size, is_diff", [((1024, 640), False), ((1024, 640), True),
                                           ((1400, 900), True)])
def test_names_and_source_can_be_read(show_program, resize, browser, size, is_diff):
    resize(*size)
    page = show_program(is_diff)
    assert legible(browser, "#function-rows .core") == ["assign_points", "main"]
    assert legible(browser, "#lines .code").count(LINE) >= 6
    assert browser.box("#flame")[3] >= 8 * 18
    if size[1] < 900:
        page.act("calls")
    assert legible(browser, "#callers .core") == ["main"]


def test_nothing_sticks_out_of_a_phone(show_program, resize, browser):
    resize(390, 800)
    show_program(is_diff=True)
    assert browser.script("const root = document.documentElement;"
                          "return root.scrollWidth === root.clientWidth")


@pytest.mark.parametrize("pane, move, key", [
    ("timeline", (0, 60), Keys.UP), ("lower", (0, -60), Keys.DOWN), ("totals", (60, 0), Keys.LEFT)])
def test_a_pane_is_resized_by_dragging_and_by_keys(show_program, browser, pane, move, key):
    def size():
        return browser.box(f"#{pane}")[2 if move[0] else 3]

    page = show_program()
    first, divider = size(), f"[aria-controls={pane}]"
    left, top, width, height = browser.box(divider)
    start = (round(left + width / 2), round(top + height / 2))
    browser.drag(start, (start[0] + move[0], start[1] + move[1]))
    assert size() == pytest.approx(first + 60, abs=2)
    browser.find(divider).send_keys(key)
    assert first < size() < first + 50
    page.back()
    page.back()
    assert size() == first
