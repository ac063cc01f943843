"""The page's function table, details, filters and diff."""
from selenium.webdriver.common.keys import Keys

from support.made_profile import Call, MadeProfile
from support.profiles import read_profile


def recursive_program():
    return (MadeProfile()
            .add(["main", "walk", "walk", "walk", "visit"], 500)
            .add(["main", "walk", "branch", "walk", "branch", "walk"], 300)
            .add(["main", "print", "visit"], 200))


def test_the_table_sorts_by_each_column(show, browser):
    page = show(recursive_program())
    assert list(page.functions)[:2] == ["visit", "walk"]
    assert page.functions["walk"] == ["300 ms 30.0%", "800 ms 80.0%"]
    browser.click("th button", "Total")
    assert list(page.functions) == ["main", "walk", "visit", "branch", "print"]
    browser.click("th button", "Total")
    assert list(page.functions) == ["print", "branch", "visit", "walk", "main"]
    browser.click("th button", "Function")
    assert list(page.functions) == ["branch", "main", "print", "visit", "walk"]


def test_keys_reach_every_row_of_a_long_table(show, browser):
    profile = MadeProfile()
    for index in range(300):
        profile.add([f"function{index}"], 1000 - index)
    show(profile)
    browser.press("3", Keys.DOWN, Keys.PAGE_DOWN * 31, Keys.UP)
    assert browser.text("#picked-name") == browser.text("tr.picked .name") == "function298"


def test_callers_and_callees_count_a_recursive_stack_once(show, browser):
    page = show(recursive_program())
    page.pick("walk")
    assert page.relatives("callers") == {"main": "800 ms 80.0%", "branch": "300 ms 30.0%"}
    assert page.relatives("callees") == {"visit": "500 ms 50.0%", "branch": "300 ms 30.0%"}
    assert "Recursive in 800 ms" in browser.text("#picked-facts")
    browser.click("#callees button", "visit")
    assert page.relatives("callers") == {"walk": "500 ms 50.0%", "print": "200 ms 20.0%"}
    assert page.relatives("callees") == {}


def test_a_kernel_function_is_apart_from_a_user_function_of_its_name(show, browser):
    in_kernel = Call("futex_wait", binary="[kernel.kallsyms]_text")
    page = show(MadeProfile().add(["main", "futex_wait", in_kernel], 60)
                .add(["main", "futex_wait"], 30).add(["main", in_kernel], 10))
    assert [row[:2] for row in page.rows("#function-rows") if row[2] == "futex_wait"] == [
        ["70.0 ms 70.0%", "70.0 ms 70.0%"], ["30.0 ms 30.0%", "90.0 ms 90.0%"]]
    browser.all("#function-rows .name")[1].click()
    assert page.relatives("callers") == {"main": "90.0 ms 90.0%"}
    browser.click("#callees button", "futex_wait")
    assert page.relatives("callers") == {"futex_wait": "60.0 ms 60.0%", "main": "10.0 ms 10.0%"}
    page.act("focus")
    assert page.state["focus"] == "futex_wait_[k]"
    page.act("focus")
    browser.click_at(page.frame_point(0.95, 2))
    assert page.state["pick"] == "futex_wait_[k]"
    assert "10.0 ms" in " ".join(page.frame(0.5, 2))


def test_hiding_the_kernel_charges_its_callers(show, browser):
    kernel = [Call(name, binary="[kernel.kallsyms]_text") for name in ("enter", "schedule")]
    page = show(MadeProfile().add(["main", "read", *kernel], 60).add(["main", "read"], 10)
                .add(kernel, 30))
    assert page.functions["schedule"][0] == "90.0 ms 90.0%"
    page.act("kernel")
    assert [page.functions[name][0] for name in ("read", "schedule")] == [
        "70.0 ms 70.0%", "30.0 ms 30.0%"]
    assert page.frame(0.3, 3) == []
    browser.press("/", "enter")
    assert browser.text("#matched") == "30.0 ms (30.0%)"


def test_a_long_list_of_callers_opens_on_request(show, browser):
    profile = MadeProfile()
    for index in range(40):
        profile.add([f"caller{index}", "allocate"], 100 - index)
    page = show(profile)
    browser.click("#callers button", "28 more")
    assert list(page.relatives("callers")) == [f"caller{index}" for index in range(40)]


def test_lines_have_their_cost_and_only_allowed_text(show, browser, tmp_path):
    source = tmp_path / "source" / "work.c"
    source.parent.mkdir()
    source.write_text("".join(f"text {line}\n" for line in range(1, 100)))
    profile = (MadeProfile()
               .add([Call("work", str(source), 20, start_line=10)], 60)
               .add([Call("work", str(source), 21, start_line=10), "other"], 40))
    costs = [["60.0 ms 60.0%", "60.0 ms 60.0%", "20"], ["", "40.0 ms 40.0%", "21"]]

    assert show(profile).rows("#lines")[1:] == [[*row, ""] for row in costs]

    rows = show(profile, "--source-path", source.parent).rows("#lines")[1:]
    assert [row[:3] for row in rows if row[1]] == costs
    assert [row[3] for row in rows] == [f"text {line}" for line in (10, *range(17, 25))]


def two_servers():
    return (MadeProfile()
            .add(["serve"], 400, process="web", pid=10, thread="http", tid=11, tenant="a")
            .add(["collect"], 100, process="web", pid=10, thread="gc", tid=12)
            .add(["query"], 300, process="store", pid=20, thread="sql", tid=21, tenant="a")
            .add(["query"], 200, process="store", pid=20, thread="sql", tid=22, tenant="b"))


def test_filters_by_process_thread_and_label_combine(show, browser):
    page = show(two_servers(), fragment="split=")
    page.choose("[name=process]", "store (50.0%)")
    assert page.functions == {"query": ["500 ms 100.0%"] * 2}
    assert browser.texts("[name=tid] option") == ["all", "21 sql (60.0%)", "22 sql (40.0%)"]
    page.choose("[name=tenant]", "a (")
    assert (page.total, browser.text("#part")) == ("300 ms", "(30.0% of 1.00 s)")
    page.choose("[name=process]", "all")
    assert list(page.functions) == ["serve", "query"]
    page.choose("[name=thread]", "http")
    assert page.frame(0.99, 1)[:2] == ["serve", "Total 400 ms (100.0%)"]
    assert page.state == {"label.tenant": "a", "label.thread": "http"}
    assert show(two_servers(), fragment="label.pid=10&label.tid=12").total == "100 ms"


def test_the_flame_graph_splits_by_a_label(show):
    page = show(two_servers())
    page.choose("#split", "tenant")
    assert [page.frame(across, 1)[0] for across in (0.6, 0.8, 0.95)] == [
        "tenant: a", "tenant: b", "no tenant"]
    assert [page.frame(across, 2)[0] for across in (0.3, 0.6, 0.8)] == ["serve", "query", "query"]


def test_each_sample_type_has_its_unit(show):
    heap = MadeProfile((("objects", "count"), ("space", "bytes")))
    heap.add_values(["small"], (12345, 1 << 20)).add_values(["large"], (1, 3 << 40))
    page = show(heap)
    assert list(page.functions)[0] == "large" and page.total == "3.00 TiB"
    page.choose("#type", "objects")
    assert list(page.functions)[0] == "small" and page.total == "12,346"
    assert show(heap, "--sample-type", "objects").total == "12,346"


def test_a_diff_shows_what_grew_shrank_and_vanished(show, browser):
    base = MadeProfile().add(["main", "grew"], 100).add(["main", "same"], 200).add(["gone"], 200)
    page = show(MadeProfile().add(["main", "grew"], 800).add(["main", "same"], 200), base=base)
    assert page.total == "500 ms → 1.00 s, +500 ms (+100.0%)"
    assert list(page.functions)[:2] == ["grew", "gone"]
    assert page.functions["gone"] == ["−200 ms −40.0%", "−200 ms −40.0%", "200 ms", "0"]
    assert page.frame(0.1, 2)[:2] == ["grew", "Total 100 ms → 800 ms, +700 ms (+140.0%)"]
    grew, same, gone = (page.colour_at(page.frame_point(*place))
                        for place in ((0.3, 2), (0.73, 2), (0.93, 1)))
    assert grew[0] > grew[2] + 80 and gone[2] > gone[0] + 80 and max(same) - min(same) < 20
    page.pick("main")
    assert page.relatives("callees") == {"grew": "+700 ms +140.0%", "same": "0 0.0%"}
    page.act("scale")
    assert page.functions["same"][0] == "−200 ms −20.0%"


def test_a_stored_difference_opens_as_a_diff(show):
    page = show(MadeProfile().add(["grew"], 30).add(["grew"], -10, **{"pprof::base": "true"}))
    assert page.total == "10.0 ms → 30.0 ms, +20.0 ms (+200.0%)"


def test_the_saved_file_is_the_whole_profile(show, browser, tmp_path):
    page = show(two_servers().add(["late"], 5, at=7))
    page.choose("[name=process]", "web")
    page.act("save")
    saved, given = (
        sorted((sample.names, sample.values, sorted(sample.labels.items()))
               for sample in read_profile(path).samples)
        for path in (browser.downloaded("profile.pb.gz"), tmp_path / "made.pb.gz"))
    (browser.downloads / "profile.pb.gz").unlink()
    assert saved == given
