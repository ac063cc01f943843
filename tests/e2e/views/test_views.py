"""The text, SVG and trace views, on profiles whose contents are known exactly."""
import fcntl
import json
import os
import pty
import random
import re
import struct
import subprocess
import termios
from collections import Counter
from xml.etree import ElementTree

import pytest
from support.made_profile import Call, MadeProfile
from support.profiles import read_profile
from support.reports import function_rows, plain_environment, report, table, words
from support.tools import BPFPROF

SVG = "{http://www.w3.org/2000/svg}"
WAITS = (("waits", "count"), ("off_cpu", "nanoseconds"))


def on_terminal(columns, *arguments, status=0, **environment):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    with subprocess.Popen([BPFPROF, "report", *arguments], stdout=theirs, stderr=theirs,
                          env=plain_environment(TERM="xterm", **environment)) as process:
        os.close(theirs)
        output = b""
        with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError):
            while True:
                output += terminal.read(4096)
    assert process.returncode == status
    return output.decode()


@pytest.fixture
def project(tmp_path):
    """A profile made elsewhere, and its source in another place."""
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "work.c").write_text(
        "int work(void)\r\n{\r\n\tprepare();\r\n\tgrind();\r\n\treturn 0;\r\n}\r\n")
    path = "/build/project/src/work.c"
    return (MadeProfile()
            .add(["main", Call("work", path, 4, start_line=1)], 75)
            .add(["main", Call("work", path, 3, start_line=1), "prepare"], 25)
            .write(tmp_path / "project.pb.gz"))


def test_functions_then_lines_with_moved_source(project, tmp_path):
    text = report(project, "--source-path", tmp_path).stdout
    assert list(function_rows(text).items()) == [
        ("work", ("75ms", "100ms")), ("prepare", ("25ms", "25ms")), ("main", ("0", "100ms"))]
    assert words(table(text, "Line")) == ["75ms 75.0% work.c:4 work", "| grind();"]
    assert "Process" not in text
    assert "--source-path" in report(project).stdout


def test_list_annotates_a_function(project, tmp_path):
    text = report(project, "--list", "^wo", "--source-path", f"{tmp_path}/src:/").stdout
    assert words(text.splitlines()[-6:]) == [
        "1 int work(void)", "2 {", "0 0.0% 25ms 25.0% 3 prepare();",
        "75ms 75.0% 75ms 75.0% 4 grind();", "5 return 0;", "6 }"]
    assert "matches no function" in report(project, "--list", "nope", status=1).stderr


@pytest.fixture
def many(tmp_path):
    made = MadeProfile()
    for index in range(1, 61):
        name = f"f{index}_std::vector<{'std::pair<int, long>, ' * 9}int>::push_back(int)"
        made.add([Call(name, "/src/" + "long" * 20 + ".cc", index)], index,
                 process=f"p{index % 2}", pid=100 + index % 2)
    return made.write(tmp_path / "many.pb.gz")


def test_rows_and_processes(many):
    text = report(many).stdout
    assert (len(function_rows(text)), len(table(text, "Line"))) == (40, 20)
    assert words(table(text, "Function"))[-1] == "210ms 11.5% in 20 more (see -n)"
    assert words(table(text, "Process")) == ["930ms 50.8% 100 p0", "900ms 49.2% 101 p1"]
    assert text.index("Process") < text.index("Function")
    text = report(many, "-n", 3).stdout
    assert (len(function_rows(text)), len(table(text, "Line"))) == (3, 3)


@pytest.mark.parametrize("columns", [60, 80, 132])
def test_text_fits_the_terminal(many, columns):
    for arguments in [many], [many, "--base", many], [many, "--list", "f60"], [many, "--tree"]:
        plain = on_terminal(columns, *arguments, NO_COLOR="1")
        assert "\033" not in plain and max(map(len, plain.splitlines())) <= columns
        colored = on_terminal(columns, *arguments)
        assert colored != plain == re.sub(r"\033\[\d+m", "", colored)
    assert "push_back(..)" in on_terminal(columns, many)


def test_no_gzip_on_a_terminal(many):
    assert "terminal" in on_terminal(80, many, "--format", "pprof", status=2)


def test_text_against_a_base(project, tmp_path):
    base = MadeProfile().add(["main", "work"], 25).add(["main", "gone"], 100).write(tmp_path / "b")
    text = report(project, "--base", base).stdout
    assert "Total 100ms, against 125ms in the base: -25ms (-20.0%)" in text
    assert words(table(text, "Function"))[:2] == [
        "-100ms -80.0% 100ms 0 -100ms -80.0% gone program",
        "+50ms +40.0% 25ms 75ms +75ms +60.0% work program"]
    report(project, "--base", base, "-o", tmp_path / "change.pb.gz")
    assert report(tmp_path / "change.pb.gz").stdout == text


def test_text_of_waits(tmp_path):
    made = (MadeProfile(WAITS)
            .add_values(["a"], (3, 6_000_000), state="sleeping", wait="lock", wait_length=1 << 20)
            .add_values(["b"], (1, 3_000_000), state="sleeping", wait="lock", wait_length=1 << 21)
            .add_values(["c"], (9, 1_000_000), state="runnable", wait_length=1 << 19))
    text = report(made.write(tmp_path / "waits")).stdout
    assert words(table(text, "State")) == [
        "9ms 90.0% sleeping lock", "1ms 10.0% runnable (for a CPU)"]
    assert words(table(text, "Wait length")) == [
        "1ms 10.0% 9 524.29us to 1.05ms " + "#" * 5, "6ms 60.0% 3 1.05ms to 2.10ms " + "#" * 30,
        "3ms 30.0% 1 2.10ms to 4.19ms " + "#" * 15]


def test_the_kernels_functions_are_not_the_librarys(tmp_path):
    library = Call("futex_wait", binary="/lib/libc.so.6")
    made = (MadeProfile().add([Call("main", binary="/bin/a"), library], 1)
            .add([Call("main", binary="/bin/b"), library,
                  Call("futex_wait", binary="[kernel.kallsyms]_text")], 3))
    assert words(table(report(made.write(tmp_path / "twins")).stdout, "Function")) == [
        "3ms 75.0% 3ms 75.0% futex_wait [kernel]", "1ms 25.0% 4ms 100.0% futex_wait libc.so.6",
        "0 0.0% 3ms 75.0% main b", "0 0.0% 1ms 25.0% main a"]


def test_waits_are_told_apart_by_who_called_the_library(tmp_path):
    blocked = [Call("pthread_mutex_lock", binary="/lib/libc.so.6"),
               Call("futex_wait", binary="/lib/libc.so.6"),
               Call("schedule", binary="[kernel.kallsyms]_text")]
    made = (MadeProfile(WAITS)
            .add(["main", Call("debit", "/src/bank.c", 9), *blocked], 30, wait="lock")
            .add(["main", Call("credit", "/src/bank.c", 20), *blocked], 10, wait="lock"))
    assert words(table(report(made.write(tmp_path / "waits")).stdout, "Called from")) == [
        "30ms 75.0% lock debit bank.c:9 > pthread_mutex_lock", "from main",
        "10ms 25.0% lock credit bank.c:20 > pthread_mutex_lock", "from main"]


def test_heavy_callers_of_one_waiting_function_have_their_own_rows(tmp_path):
    waiting = [Call("event_wait"), Call("pthread_cond_wait", binary="/lib/libc.so.6")]
    made = MadeProfile(WAITS)
    for callers, milliseconds in ((["main", "idle"], 700), (["main", "lock_row"], 280),
                                  (["main", "rare"], 12), (["main", "rarer"], 8)):
        made.add([*callers, *waiting], milliseconds, wait="lock")
    assert words(table(report(made.write(tmp_path / "waits")).stdout, "Called from")) == [
        "700ms 70.0% lock event_wait > pthread_cond_wait", "from idle < main",
        "280ms 28.0% lock event_wait > pthread_cond_wait", "from lock_row < main",
        "20ms 2.0% lock event_wait > pthread_cond_wait", "from rare < main"]


def test_a_script_waits_where_it_calls_a_builtin_but_a_library_in_its_own_code(tmp_path):
    def script(name, line):
        return Call(name, "/src/shop.py", line, "[python]")

    poll = Call("poll", binary="/lib/libc.so.6")
    builtin = [Call("select_poll"), Call("poll_impl"), poll]
    library = [Call("execute", binary="/lib/_psycopg.so"), Call("pqWait", binary="/lib/libpq.so"),
               poll]
    made = (MadeProfile(WAITS).add(["main", script("accept", 9), *builtin], 50, wait="event")
            .add(["main", script("fetch", 20), *builtin], 30, wait="event")
            .add(["main", script("query", 31), *library], 20, wait="event"))
    assert words(table(report(made.write(tmp_path / "waits")).stdout, "Called from")) == [
        "50ms 50.0% event accept shop.py:9 > select_poll", "from main",
        "30ms 30.0% event fetch shop.py:20 > select_poll", "from main",
        "20ms 20.0% event pqWait > poll", "from execute < query < main"]


@pytest.mark.parametrize("language, frames", [
    ("python", ["_queue_SimpleQueue_get _queue.so", "PyThread_acquire_lock_timed libpython.so"]),
    ("ruby", ["io_wait_readable wait.so", "rb_io_wait libruby.so"]),
    ("php", ["phar_file_get_contents phar.so", "_php_stream_get_line php"]),
    (None, ["os/exec.(*Cmd).Run shop", "os.(*Process).Wait shop", "os.ignoringEINTR shop"]),
])
def test_a_library_of_several_files_is_looked_past(tmp_path, language, frames):
    calls = [Call(name, binary=f"/lib/{binary}") for name, binary in map(str.split, frames)]
    place = Call("consume", "/src/shop", 9, f"[{language}]" if language else "/lib/shop")
    stack = ["main", place, *calls, Call("poll", binary="/lib/libc.so.6")]
    made = MadeProfile(WAITS).add(stack, 50, wait="event")
    assert words(table(report(made.write(tmp_path / "waits")).stdout, "Called from")) == [
        f"50ms 100.0% event consume shop:9 > {frames[0].split()[0]}", "from main"]


@pytest.mark.parametrize("file, is_library", [
    ("/lib/python3.11/concurrent/futures/_base.py", True), ("/lib/python3.11/subprocess.py", True),
    ("/lib/python3.11/http/client.py", True), ("/src/shop/client.py", False),
    ("/src/shop/_base.py", False)])
def test_pythons_library_is_known_by_its_folders(tmp_path, file, is_library):
    stack = ["main", Call("order", "/src/shop.py", 9, "[python]"),
             Call("wait", file, 20, "[python]"), Call("poll", binary="/lib/libc.so.6")]
    made = MadeProfile(WAITS).add(stack, 50, wait="event")
    place = words(table(report(made.write(tmp_path / "waits")).stdout, "Called from"))[0].split()[3]
    assert place == ("order" if is_library else "wait")


def test_a_long_place_leaves_room_for_what_it_called(tmp_path):
    place = Call("take_from_the_queue_of_references", "/src/a_queue_of_references.c", 155)
    made = MadeProfile(WAITS).add([place, Call("epoll_wait", binary="/lib/libc.so.6")], 50,
                                  wait="event")
    text = report(made.write(tmp_path / "waits"), env=plain_environment(COLUMNS="90")).stdout
    assert words(table(text, "Called from"))[1] == "> epoll_wait"


def test_a_languages_own_locks_are_not_the_programs_places(tmp_path):
    def method(name, line):
        return Call(name, "Bank.java", line, "[java]")

    parked = [method("java.util.concurrent.locks.ReentrantLock.lock", 322),
              method("java.util.concurrent.locks.LockSupport.park", 211),
              method("jdk.internal.misc.Unsafe.park", 0), Call("Unsafe_Park"),
              Call("pthread_cond_wait", binary="/lib/libc.so.6")]
    made = (MadeProfile(WAITS).add(["main", method("Bank.debit", 9), *parked], 60, wait="lock")
            .add(["main", *parked[1:]], 40, wait="lock"))
    assert words(table(report(made.write(tmp_path / "waits")).stdout, "Called from")) == [
        "60ms 60.0% lock Bank.debit Bank.java:9 > java.util.concurrent.locks.ReentrantLock.lock",
        "from main", "40ms 40.0% lock jdk.internal.misc.Unsafe.park > Unsafe_Park",
        "from java.util.concurrent.locks.LockSupport.park < main"]


def test_what_grew_is_placed_in_the_script_and_equal_rows_are_one(tmp_path):
    def script(name, file, line):
        return Call(name, file, line, "[javascript]")

    builtin = [script("alloc", "node:buffer", 400), Call("ConstructBuffer"), Call("Allocate")]
    made = MadeProfile([("inuse_objects", "count"), ("inuse_space", "bytes")], duration=10**9)
    for line in 20, 21:
        made.add([script("serve", "/app.js", line), script("hoard", "/app.js", 9), *builtin], 1)
    rows = words(table(report(made.write(tmp_path / "grew")).stdout, "Allocated, and not freed"))
    assert [row.split()[1:] for row in rows] == [["100.0%", "hoard", "app.js:9", "<", "serve"]]


def boxes(svg):
    root = ElementTree.fromstring(svg)
    return {group.find(SVG + "title").text: group.find(SVG + "rect").attrib
            for group in root.iter(SVG + "g")}


def test_svg_is_heaviest_first(tmp_path):
    made = MadeProfile().add(["main", "light"], 25).add(
        ["main", Call("heavy", binary="[kernel.kallsyms]_text")], 75)
    drawn = boxes(report(made.write(tmp_path / "p"), "--format", "svg").stdout)
    main, heavy, light = (drawn[title] for title in (
        "main (100ms, 100.0%)", "heavy (75ms, 75.0%)", "light (25ms, 25.0%)"))
    assert heavy["x"] == main["x"] and int(heavy["y"]) == int(light["y"]) < int(main["y"])
    assert float(light["x"]) - float(heavy["x"]) == pytest.approx(3 * float(light["width"]), abs=2)
    assert bytes.fromhex(heavy["fill"][1:])[2] > 200 > bytes.fromhex(light["fill"][1:])[2]


def test_svg_against_a_base(project, tmp_path):
    base = MadeProfile().add(["main", "work", "prepare"], 100).write(tmp_path / "base")
    drawn = boxes(report(project, "--base", base, "--format", "svg").stdout)
    red, _, blue = bytes.fromhex(drawn["prepare (25ms, 25.0%; -75ms against the base)"]["fill"][1:])
    assert blue > red


def test_svg_of_more_stacks_than_pixels(tmp_path):
    lines = [f"main;rare{index};leaf 1" for index in range(20_000)] + ["main;hot;leaf 20000"]
    (tmp_path / "wide").write_text("\n".join(lines))
    drawn = boxes(report(tmp_path / "wide", "--format", "svg").stdout)
    assert list(drawn) == [
        "all (40000, 100.0%)", "main (40000, 100.0%)", "hot (20000, 50.0%)", "leaf (20000, 50.0%)"]
    (tmp_path / "deep").write_text("".join(f"r{index}{';f' * 99} {index}\n"
                                           for index in range(1000, 2000)))
    svg = report(tmp_path / "deep", "--format", "svg").stdout
    assert svg.count("<g>") == 50_001 and ">r1500 (" in svg and ">r1499 (" not in svg


def trace(path, *arguments):
    return json.loads(report(path, "--format", "trace", *arguments).stdout)["traceEvents"]


def slices(events, tid):
    return [(event["name"], event["ts"] / 1000, event["dur"] / 1000)
            for event in events if event["ph"] == "X" and event["tid"] == tid]


def test_trace_nests_stacks_and_counts_cpus(tmp_path):
    made = MadeProfile()
    first, second = (dict(process="app", pid=7, thread=f"t{tid}", tid=tid) for tid in (7, 8))
    for at, leaf in (0, "a"), (11, "a"), (19, "b"), (100, "b"):
        made.add(["main", leaf], 10, at=at, **first)
    path = made.add(["start"], 10, at=5, **second).write(tmp_path / "timed")
    events = trace(path)
    assert slices(events, 7) == [
        ("main", 0, 29), ("a", 0, 19), ("b", 19, 10), ("main", 100, 10), ("b", 100, 10)]
    assert slices(events, 8) == [("start", 5, 10)]
    assert [(event["name"], event["args"]["name"]) for event in events if event["ph"] == "M"] == [
        ("process_name", "app"), ("thread_name", "t7"), ("thread_name", "t8")]
    assert [(event["pid"], event["ts"], event["args"]["cores"]) for event in events
            if event["ph"] == "C"] == [(7, 0, 0.4), (7, 100_000, 0.1), (7, 200_000, 0)]
    assert slices(trace(path, "--from", "15ms", "--to", "50ms"), 7) == [
        ("main", 4, 10), ("b", 4, 10)]


def test_trace_shows_states(tmp_path):
    made = (MadeProfile((("samples", "count"), ("wall", "nanoseconds")))
            .add(["main"], 10, at=0, tid=1, state="running")
            .add(["main", "futex"], 90, at=10, tid=1, state="sleeping", wait="lock"))
    events = trace(made.write(tmp_path / "wall"))
    assert slices(events, 1) == [("running", 0, 10), ("main", 0, 10), ("sleeping (lock)", 10, 90),
                                 ("main", 10, 90), ("futex", 10, 90)]
    assert [event["args"]["cores"] for event in events if event["ph"] == "C"] == [0.1, 0]


@pytest.mark.parametrize("depth", [511, 512, 3000])
def test_trace_keeps_both_ends_of_a_stack_too_deep_for_perfetto(tmp_path, depth):
    names = [f"f{index}" for index in range(depth)]
    path = MadeProfile().add(names, 10, at=0, tid=1, state="running").write(tmp_path / "deep")
    kept = names if depth == 511 else [*names[:110], "[frames left out]", *names[-400:]]
    assert [name for name, _, _ in slices(trace(path), 1)] == ["running", *kept]


def test_a_huge_trace_is_coarser_and_keeps_its_shares(tmp_path):
    made, at, truth, chance = MadeProfile(WAITS), 0, Counter(), random.Random(1)
    for index in range(6000):
        root, length = ("long", "short")[index % 2], chance.randint(1, (30, 6)[index % 2])
        made.add([Call(root, inlined=("f",) * 200)], length, at=at, tid=1, state="sleeping")
        truth[root] += length
        at += length
    done = report(made.write(tmp_path / "huge"), "--format", "trace")
    assert re.search(r"shows each thread every \d+\.\d+ms", done.stderr)
    drawn, shown = slices(json.loads(done.stdout)["traceEvents"], 1), Counter()
    for name, _, length in drawn:
        shown[name] += length
    assert 150_000 < len(drawn) <= 500_000
    assert shown["sleeping"] == pytest.approx(at, rel=0.001)
    assert shown["short"] == pytest.approx(truth["short"], rel=0.1)


def test_hostile_names_stay_text(tmp_path):
    markup = '</script><img onerror="x">&'
    name = f"{markup};\n\r\033]0;x\a\x9b\u202e\uffff".encode() + b"\xff 12"
    made = MadeProfile(comments=[name], types=((name, name), ("cpu", "nanoseconds")))
    for pid in 1, 2:
        made.add([Call(name, name, 1, name)], 10, at=1, process=name, thread=name, pid=pid, tid=pid,
                 state=name, wait=name, container=name)
    path = made.write(tmp_path / "hostile")

    def output(*arguments):
        text = report(path, *arguments, text=False).stdout.decode()
        assert not re.search("[\0-\t\x0b-\x1f\x7f-\x9f]", text)
        return text

    for arguments in ((), ("--list", "img"), ("--callers", "img"), ("--tree",), ("--by", "file"),
                      ("--group-by", "thread"), ("--sample-type", "0")):
        assert all(line.count("\u202e") == 0 for line in output(*arguments).split("\n"))
        assert markup + ";??" in output(*arguments)
    assert re.fullmatch(r"[^;\n]*img[^;\n]*;[^;\n]*img[^;\n]*_12 \d+\n",
                        output("--format", "folded"))
    svg = output("--format", "svg")
    assert {element.tag for element in ElementTree.fromstring(svg).iter()} == {
        SVG + tag for tag in ("svg", "g", "title", "rect", "text")}
    assert sum(title.startswith(markup) for title in boxes(svg)) >= 1
    readable = name.decode(errors="replace")
    assert json.loads(output("--format", "trace"))["traceEvents"][-1]["name"] == readable
    assert json.loads(output("--format", "json"))["functions"][0]["name"] == readable
    graph = ElementTree.fromstring(output("--format", "graph"))
    assert any(text.text.startswith(markup) for text in graph.iter(SVG + "text"))
    report(path, "-o", tmp_path / "copy.pb.gz")
    assert read_profile(tmp_path / "copy.pb.gz").samples[0].names == [readable]


def test_an_empty_profile_in_every_view(tmp_path):
    path = MadeProfile().write(tmp_path / "empty")
    assert "no samples" in report(path).stdout
    assert report(path, "--format", "folded").stdout == "" and trace(path) == []
    assert list(boxes(report(path, "--format", "svg").stdout)) == ["all (0, -)"]
    assert json.loads(report(path, "--format", "json", "--tree").stdout)["tree"] == []
    assert "Total 0" in report(path, "--format", "graph").stdout


def test_a_named_file_is_shown_only_where_allowed(tmp_path):
    allowed = tmp_path / "allowed"
    allowed.mkdir()
    for path in tmp_path / "secret.c", allowed / ".env", allowed / "open.c":
        path.write_text(f"contents of {path.name}\n")
    (allowed / "link.c").symlink_to(tmp_path / "secret.c")
    os.mkfifo(allowed / "pipe.c")
    made = MadeProfile()
    for name in (f"{tmp_path}/secret.c", "secret.c", "../secret.c", f"{allowed}/../secret.c",
                 f"{allowed}/link.c", f"{allowed}/.env", f"{allowed}/pipe.c", f"{allowed}/open.c"):
        made.add([Call("f", name, 1, str(BPFPROF))], 1)
    path = made.write(tmp_path / "foreign")

    def shown(*arguments):
        text = "".join(report(path, *arguments, *view, cwd=tmp_path).stdout
                       for view in ((), ("--list", "f"), ("--format", "html")))
        return set(re.findall(r"contents of (\S+)", text))

    assert shown() == set()
    assert shown("--source-path", allowed) == {"open.c"}
