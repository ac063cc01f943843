"""Which frames the page shows: a wait's two sides, a program's own code, and leaked goroutines."""
from support.made_profile import Call, MadeProfile

WOKEN = "[woken by app, thread holder]"


def calls(binary, file, *names):
    return [Call(name, file, 1, binary) for name in names]


def kernel(*names):
    return calls("[kernel.kallsyms]_text", "", *names)


def owners(page):
    return {name: cells[0].split()[-1] for name, cells in page.functions.items() if cells[0]}


def waits():
    return (MadeProfile()
            .add(["main", "lock", *kernel("futex_wait"), Call(WOKEN, binary=""), "holder", "unlock",
                  *kernel("try_to_wake_up")], 75)
            .add(["main", "pause", *kernel("sys_pause")], 25))


def test_a_wait_shows_its_waiter_its_waker_or_both(show, browser):
    page = show(waits())
    assert [page.frame(0.5, row)[0] for row in range(1, 6)] == [
        "main", "lock", WOKEN, "holder", "unlock"]
    assert "woken by" in browser.text("#legend")
    page.act("waiter")
    assert owners(page) == {"lock": "75.0%", "pause": "25.0%"} and "holder" not in page.functions
    page.act("waker")
    assert [page.frame(0.5, row)[0] for row in range(1, 4)] == [WOKEN, "holder", "unlock"]
    assert set(page.functions) == {WOKEN, "holder", "unlock"} and page.total == "100 ms"
    browser.press("/", "main")
    assert browser.text("#matched").startswith("0 ")


def test_a_link_brings_back_the_kernel_of_both_sides(show):
    page = show(waits())
    page.act("kernel")
    assert page.state == {"noKernel": "0"}
    page = show(waits(), fragment="noKernel=0")
    assert [page.frame(0.5, row)[0] for row in (3, 7)] == ["futex_wait", "try_to_wake_up"]


def test_a_languages_frames_can_be_shown_alone(show, browser):
    handle, compare = calls("[python]", "app.py", "handle", "compare")
    page = show(MadeProfile().add(["_start", handle, "sort", compare, "malloc", *kernel("brk")], 80)
                .add(["_start", "Py_Initialize"], 20))
    assert not browser.all("#sides:not([hidden])")
    browser.click("#tools button", "Only Python")
    assert [page.frame(0.5, row)[0] for row in (1, 2)] == ["handle", "compare"]
    assert owners(page) == {"compare": "80.0%", "Py_Initialize": "20.0%"}
    assert page.back() == {} and owners(page) == {"brk": "80.0%", "Py_Initialize": "20.0%"}


def test_goroutines_open_at_their_own_code_and_tell_of_leaks(show, browser):
    def parked(*names):
        return calls("/bin/app", "app.go", *names, "runtime.chansend1", "runtime.gopark")

    page = show(MadeProfile([("goroutine", "count")])
                .add_values(parked("main.reply"), [3], leak="true", created_by="main.handle")
                .add_values(parked("runtime.main", "main.main"), [1]))
    assert owners(page) == {"main.reply": "75.0%", "main.main": "25.0%"}
    assert browser.find("#leak-count").text == "3 goroutines have leaked"
    browser.click("#show-leaks")
    assert page.total == "3" and page.frame(0.5, 1)[0] == "created_by: main.handle"
    browser.click("#show-leaks")
    assert page.state == {}
    browser.press("r")
    assert owners(page) == {"runtime.gopark": "100.0%"}
    page = show(MadeProfile([("goroutine", "count")]).add_values(parked("main.main"), [1]))
    assert not browser.find("#leaks").is_displayed()
