"""The page for a profile of several programs or services."""
from support.made_profile import MadeProfile


def host(**services):
    profile = MadeProfile()
    for pid, (process, cost) in enumerate((("postgres", 400), ("postgres", 300), ("nginx", 200),
                                           ("cron", 100)), 1):
        service = {"service": services[f"pid{pid}"]} if f"pid{pid}" in services else {}
        profile.add(["_start", "work"], cost, 0, process=process, pid=pid, **service)
    return profile


def first_row(page, *places):
    return [page.frame(across, 1)[0] for across in places]


def test_several_programs_have_a_tree_each_at_first(show, browser):
    page = show(host())
    assert first_row(page, 0.1, 0.8) == ["process: postgres", "process: nginx"]
    page.choose("#split", "nothing")
    browser.driver.refresh()
    browser.find(":root.ready")
    assert first_row(page, 0.1, 0.8) == ["_start", "_start"]
    assert first_row(show(host(), "--group-by", "process"), 0.1) == ["postgres"]


def test_a_renamed_program_is_compared_with_its_base(show):
    page = show(host(), base=MadeProfile().add(["_start", "work"], 10, process="old"))
    assert first_row(page, 0.1) == ["_start"]


def test_services_are_split_totalled_and_name_their_processes(show, browser):
    page = show(host(pid1="postgres: backend", pid2="postgres: checkpointer", pid3="nginx"))
    assert first_row(page, 0.1, 0.5, 0.95) == [
        "service: postgres: backend", "service: postgres: checkpointer", "process: cron"]
    assert browser.texts("[name=pid] option")[2] == "2 postgres: checkpointer (30.0%)"
    assert page.tooltip_at(page.lane_point(-0.1, 1))[0] == "postgres: checkpointer (pid 2)"
    page.act("functions")
    assert page.rows("#group-rows") == [
        ["400 ms 40.0%", "postgres: backend"], ["300 ms 30.0%", "postgres: checkpointer"],
        ["200 ms 20.0%", "nginx"], ["100 ms 10.0%", "cron"]]
    browser.click("#group-rows button", "nginx")
    assert page.total == "200 ms"


def test_a_search_finds_a_process_by_which_the_graph_is_split(show, browser):
    page = show(host())
    busy = page.colour_at(page.lane_point(0.1, 2))
    browser.press("/", "^nginx$")
    assert browser.text("#matched") == "200 ms (20.0%)"
    assert page.rows("#group-rows") == [["200 ms 20.0%", "nginx"]]
    match = page.colour_at(page.frame_point(0.8, 1))
    assert page.colour_at(page.lane_point(0.1, 2)) == match != busy
    show(host(), fragment="search=proc")
    assert browser.text("#matched") == "0 (0.0%)"


def test_a_brief_wrapper_names_nothing(show, browser):
    profile = MadeProfile().add(["wait"], 1, 0, process="prog", pid=8, thread="helper", tid=8)
    for name, cost, at in (("sh", 1, 0), ("prog", 900, 1), ("env", 1, 901)):
        profile.add(["main"], cost, at, process=name, pid=7, thread=name, tid=7)
    page = show(profile)
    assert [browser.texts(f"[name={key}] option")[1] for key in ("pid", "tid")] == [
        "7 prog (99.9%)"] * 2
    assert page.tooltip_at(page.lane_point(-0.1, 0))[0] == "prog (tid 7)"
    assert first_row(page, 0.5) == ["main"]
