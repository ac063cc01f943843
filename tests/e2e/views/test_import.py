"""Files of other profilers, written by the real tools and checked against their own readers."""
import re
import struct
from collections import Counter

import pytest
from support.profiles import Profile
from support.reports import folded, function_rows, report
from support.tools import BPFPROF, compile_workload, run


def imported(path, *options):
    report(path, *options, "-o", f"{path}.ours.pb.gz")
    return Profile(f"{path}.ours.pb.gz")


def as_pprof_reads(path):
    run("go", "tool", "pprof", "-symbolize=none", "-proto", "-output", f"{path}.pb.gz", path)
    return Profile(f"{path}.pb.gz")


def totals(profile):
    sums = [sum(column) for column in zip(*(sample.values for sample in profile.samples))]
    assert any(sums)
    return dict(zip(profile.sample_types, sums))


def by_addresses(profile):
    sums = Counter()
    for sample in profile.samples:
        sums[tuple(frame.address for frame in sample.frames)] += sample.weight
    return +sums


@pytest.fixture(scope="module")
def gperftools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gperftools")
    program = compile_workload("hoard.cc", folder / "hoard", "-ltcmalloc_and_profiler")
    run(program, cwd=folder, env={"HEAPPROFILE": "heap"})
    max(folder.glob("heap.*.heap")).rename(folder / "heap.prof")
    run(program, cwd=folder, env={"CPUPROFILE": "cpu.prof", "TCMALLOC_SAMPLE_PARAMETER": "65536"})
    return folder


@pytest.mark.parametrize("kind", ["cpu", "heap", "sampled", "growth"])
def test_gperftools_totals_are_pprofs(gperftools, kind):
    path = gperftools / f"{kind}.prof"
    ours, theirs = imported(path), as_pprof_reads(path)
    assert totals(ours) == totals(theirs) and ours.period == theirs.period
    assert ours.mappings[0].file == str(gperftools / "hoard")


@pytest.mark.parametrize("kind, function", [
    ("cpu", "burn"), ("heap", "keep"), ("sampled", "keep"), ("growth", "keep")])
def test_a_binary_names_gperftools_addresses(gperftools, tmp_path, kind, function):
    """The profile comes from a host where the program had another path."""
    path = tmp_path / "moved.prof"
    path.write_bytes((gperftools / f"{kind}.prof").read_bytes().replace(b"/hoard\n", b"/gone\n"))
    assert "--binary FILE" in report(path).stderr
    ours = imported(path, "--binary", gperftools / "hoard")
    assert totals(ours) == totals(as_pprof_reads(path))
    ours.assert_share(0.7, lambda sample: sample.calls("main", function))
    assert kind == "cpu" or next(iter(function_rows(report(ours.path).stdout))) == function
    assert all(frame.file.endswith("/hoard.cc") and frame.line for sample in ours.samples
               for frame in sample.frames if frame.name == function)


def test_the_wrong_binary_names_nothing(gperftools, tmp_path):
    done = report(gperftools / "cpu.prof", "--binary", BPFPROF)
    assert "named nothing" in done.stderr and "main" not in function_rows(done.stdout)
    assert "No such file" in report("-", "--binary", tmp_path / "missing", status=2).stderr


def test_gperftools_heap_stacks_are_pprofs(gperftools):
    path = gperftools / "heap.prof"
    assert by_addresses(imported(path)) == by_addresses(as_pprof_reads(path))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("word", "IQ")
def test_cpu_profiles_of_other_machines(tmp_path, order, word):
    words = (0, 3, 0, 10000, 0, 5, 3, 0x1010, 0x1010, 0x1201, 2, 2, 0x1020, 0x1301, 0, 1, 0)
    data = struct.pack(f"{order}{len(words)}{word}", *words)
    (tmp_path / "cpu").write_bytes(data + b"00001000-00002000 r-xp 00000000 08:01 7 /bin/a b\n")
    assert folded(tmp_path / "cpu") == {"a b+0x200;a b+0x10": 5, "a b+0x300;a b+0x20": 2}
    assert totals(imported(tmp_path / "cpu")) == totals(as_pprof_reads(tmp_path / "cpu"))
    assert "cut short" in report("-", input=data[:-9], text=False, status=1).stderr.decode()


@pytest.mark.parametrize("kind, function", [
    ("heap", "main.sortWords"), ("allocs", "main.sortWords"), ("block", "main.contend"),
    ("mutex", "main.contend.func1"), ("goroutine", "main.main")])
def test_go_text_has_pprofs_totals_and_gos_names(go_profiles, kind, function):
    path = go_profiles / f"{kind}.txt"
    ours = imported(path)
    assert totals(ours) == totals(as_pprof_reads(path))
    frames = [frame for sample in ours.samples for frame in sample.frames if frame.name == function]
    assert frames and all(frame.file.endswith("/main.go") and frame.line for frame in frames)


def test_labels_in_gos_text(go_profiles):
    assert sum(folded(go_profiles / "goroutine.txt", "--label", "job=nap").values()) == 3


@pytest.mark.parametrize("text", [
    "--- threadz 1 ---\n\n--- Thread 7f01 (name: main/7) stack: ---\n  PC:  0x00401010: f\n"
    "  0x00401201 0x00401301\n--- Thread 7f02 (name: a/8) stack: ---\n  [same as previous thread]\n"
    "--- Thread 7f03 (name: b/9) stack: ---\n  0x00401020\n"
    "--- Memory map: ---\n  00400000-00402000: /bin/app\n",
    "--- contentionz 1 ---\ncycles/second = 3201000000\nsampling period = 100\n"
    "ms since reset = 16502830\ndiscarded samples = 0\n  19490304  27 @ 0x401011 0x401201\n"
    "  768 1 @ 0x401021\n--- Memory map: ---\n  00400000-00402000: /bin/app\n",
], ids=["threads", "contention"])
def test_forms_that_no_public_tool_writes(tmp_path, text):
    (tmp_path / "text").write_text(text)
    ours, theirs = imported(tmp_path / "text"), as_pprof_reads(tmp_path / "text")
    assert totals(ours) == totals(theirs) and by_addresses(ours) == by_addresses(theirs)
    assert ours.duration == theirs.duration and ours.mappings[0].file == "/bin/app"


JAVA_PLACES = """
 0x0000003 shop.Cart.total (Cart.java:103)
 0x0000004 java.lang.Object.wait (Object.java:-1)
 0x0000005 Monitor::lock(Thread*) (/usr/lib/jvm/libjvm.so)
 0x0000006 GC
"""
JAVA_RECORDS = " 7048 1 @ 0x00000004 0x00000003\n 4752 9 @ 0x00000005 0x00000003\n 80 2 @ 0x6\n"
JAVA = {
    "heap": ("--- heapz 1 ---\nformat = java\nresolution = bytes\n" + JAVA_RECORDS).encode(),
    "contention": ("--- contentionz 1 ---\nformat = java\nresolution = microseconds\n"
                   "sampling period = 100\nms since reset = 6019923\n" + JAVA_RECORDS).encode(),
    "cpu": struct.pack("19Q", 0, 3, 1, 10000, 0, 1, 2, 4, 3, 9, 2, 5, 3, 2, 1, 6, 0, 1, 0),
}


@pytest.mark.parametrize("kind", JAVA)
def test_the_forms_of_googles_java_agent(tmp_path, kind):
    def by_places(profile):
        return {tuple((frame.name, frame.line) for frame in sample.frames): sample.values
                for sample in profile.samples}

    (tmp_path / "java").write_bytes(JAVA[kind] + JAVA_PLACES.encode())
    ours, theirs = imported(tmp_path / "java"), as_pprof_reads(tmp_path / "java")
    assert totals(ours) == totals(theirs) and ours.duration == theirs.duration
    assert by_places(ours) == by_places(theirs) and len(ours.samples) == 3
    assert {(frame.name, frame.file, frame.line) for sample in ours.samples
            for frame in sample.frames if frame.mapping and frame.mapping.file == "[java]"} == {
        ("shop.Cart.total", "Cart.java", 103), ("java.lang.Object.wait", "Object.java", 0)}


@pytest.mark.parametrize("source, file", [
    ("Cart.java:-2", "Cart.java"), ("Cart.java", "Cart.java"), ("Native Method", ""),
    ("Unknown Source", "")])
def test_a_java_method_without_a_line_is_no_library(tmp_path, source, file):
    (tmp_path / "java").write_bytes(JAVA["cpu"] + f"0x6 shop.Cart.add ({source})\n".encode())
    assert {(frame.mapping.file, frame.file, frame.line)
            for sample in imported(tmp_path / "java").samples for frame in sample.frames
            if frame.name == "shop.Cart.add"} == {("[java]", file, 0)}


@pytest.mark.parametrize("kind", JAVA)
def test_a_java_profile_that_is_cut_says_which_places_it_lacks(tmp_path, kind):
    (tmp_path / "java").write_bytes(JAVA[kind] + b"0x5 lock (/usr/lib/jvm/libjvm.so)\n")
    done = report(tmp_path / "java")
    assert "[place 0x3 is not in the file]" in done.stdout and "--binary" not in done.stderr
    assert done.stdout.startswith("Profile of "), "a library is not the program"


def test_a_resolution_marks_contention_as_javas(tmp_path):
    (tmp_path / "java").write_bytes(
        JAVA["contention"].replace(b"format = java\n", b"") + JAVA_PLACES.encode())
    assert totals(imported(tmp_path / "java")) == totals(as_pprof_reads(tmp_path / "java"))


@pytest.mark.parametrize("text", [
    JAVA["heap"].decode() + JAVA_PLACES, "--- mutex:\ncycles/second=1000\n5 1 @ 0x11\n",
    "heap profile: 1: 16 [2: 48] @ heapprofile\n1: 16 [2: 48] @ 0x11\nMAPPED_LIBRARIES:\n",
], ids=["java", "mutex", "heap"])
def test_joined_profiles_are_not_read_by_half(tmp_path, text):
    (tmp_path / "joined").write_text(text * 2)
    assert re.search(f"line {len(text.splitlines()) + 1} .* starts a second profile",
                     report(tmp_path / "joined", status=1).stderr)


@pytest.fixture(scope="module")
def lopsided(tmp_path_factory):
    """Its name has what separates perf's fields."""
    folder = tmp_path_factory.mktemp("perf")
    return compile_workload("lopsided.c", folder / "lop (a) 12", "-fno-omit-frame-pointer")


def perf_record(folder, program, *options):
    run("perf", "record", "-N", "--no-bpf-event", "-o", "perf.data", "-F", 997, *options, program,
        100, cwd=folder)


def perf_script(folder, *options):
    (folder / "script").write_text(run("perf", "script", "-i", "perf.data", *options,
                                       cwd=folder).stdout)
    return folder / "script"


def perf_report(folder):
    """For each event, the sum of the periods in each function."""
    text = run("perf", "report", "-i", "perf.data", "--stdio", "--no-children", "--no-inline", "-g",
               "none", "-F", "period,sym", cwd=folder).stdout
    sums = [Counter() for _ in text.split("# Samples:")[1:]]
    for event, part in zip(sums, text.split("# Samples:")[1:]):
        for period, name in re.findall(r"^ *(\d+) +\[.\] (.*?) *$", part, re.M):
            event[name] += int(period)
    return sums


@pytest.mark.parametrize("recording, printing", [
    ("-g", ""), ("", ""), ("-g --sample-cpu", "--header --ns -F +pid"), ("-g", "-F -time"),
    ("-g", "--show-mmap-events --show-task-events"), ("--call-graph dwarf,1024", "")])
def test_perf_script_has_perfs_totals(tmp_path, lopsided, recording, printing):
    perf_record(tmp_path, lopsided, "-e", "cpu-clock,page-faults", *recording.split())
    ours = imported(perf_script(tmp_path, *printing.split()))
    clock, faults = perf_report(tmp_path)
    assert totals(ours)["cpu", "nanoseconds"] == clock.total()
    assert totals(ours)["page-faults", "count"] == faults.total()
    column = ours.sample_types.index(("cpu", "nanoseconds"))
    heavy = [sample for sample in ours.samples if sample.names[:1] == ["heavy_leaf"]]
    assert sum(sample.values[column] for sample in heavy) == clock["heavy_leaf"] > 0
    assert {(sample.labels["process"], sample.frames[0].mapping.file) for sample in heavy} == {
        (lopsided.name, lopsided.name)}
    assert not recording or all("main" in sample.names for sample in heavy)


@pytest.mark.parametrize("linking", ["-pie", "-no-pie"])
def test_a_binary_names_what_perf_could_not(tmp_path, linking):
    whole = compile_workload("lopsided.c", tmp_path / "whole", linking, "-fno-omit-frame-pointer")
    run("strip", whole, "-o", tmp_path / "stripped")
    perf_record(tmp_path, "./stripped", "-g", "-e", "cpu-clock:u")
    script = perf_script(tmp_path)
    assert "heavy_leaf" not in script.read_text()
    # As when a sample falls in the dynamic loader: code of no file is not a second program.
    with script.open("a") as text:
        text.write("stripped 1 1.0: 1000 cpu-clock:u: \n\t0 [unknown] ([unknown])\n\n")
    run(BPFPROF, "symbolize", script, "--binary", whole, "-o", tmp_path / "named.pb.gz")
    for ours in (imported(script, "--binary", whole), Profile(tmp_path / "named.pb.gz")):
        assert ours.share(lambda sample: sample.names[0] == "heavy_leaf" and
                          sample.frames[0].line == 6 and "main" in sample.names) > 0.3


def test_perf_script_with_source_lines(tmp_path, lopsided):
    (tmp_path / "plain").write_bytes(lopsided.read_bytes())  # perf gives the name to a shell
    (tmp_path / "plain").chmod(0o755)
    perf_record(tmp_path, "./plain", "-e", "cpu-clock:u")
    ours = imported(perf_script(tmp_path, "-F", "+srcline"))
    places = {(frame.file, frame.line) for sample in ours.samples for frame in sample.frames}
    assert ("lopsided.c", 6) in places


def test_perf_script_of_a_tracepoint_is_not_taken_for_folded_stacks():
    text = "cat 7 [000] 1.5: raw_syscalls:sys_exit: NR 0 = 4096\n" * 2
    assert "Total 2 in 2 samples" in report("-", input=text).stdout


PERF = """\
C2 Compiler 7/9 [001] 10.000100: 30 cycles:u:
\tffffffffc0001000 xfs_read+0x10 ([xfs])
\t1010 step+0x4 (inlined)
\t1010 A::operator()(int) const+0x4 (/opt/my (x)/app)
\t7f0000001000 LFoo;::run+0x8 (/tmp/perf-7.map)
\t2021 [unknown] (/opt/my (x)/app)

java 7/7 [000] 10.000200: 5 cycles:u:
\t0 [unknown] ([unknown])
"""


def test_kinds_of_frame_in_perf_script():
    assert folded("-", input=PERF) == {
        "app+0x2020;LFoo:::run_[j];A::operator()(int) const;step;xfs_read_[k]": 30, "[unknown]": 5}
    assert folded("-", "--label", "process=java", input=PERF) == folded("-", input=PERF)


HEAP = "heap profile: 1: 16 [2: 48] @ heapprofile\n1: 16 [2: 48] @ 0x11 0x21\n"


@pytest.mark.parametrize("text", [PERF, HEAP, JAVA["heap"].decode() + JAVA_PLACES],
                         ids=["perf", "heap", "java"])
@pytest.mark.parametrize("save", [
    lambda text: text.replace("\n", "\r\n").encode("utf-16"), lambda text: text.encode("utf-8-sig"),
    lambda text: ("\n" + text.expandtabs().replace("\n", " \n\n")).encode(),
    lambda text: text.replace("\n\n", "\n").rstrip().encode()], ids="utf16 bom loose tight".split())
def test_text_however_it_was_saved(text, save):
    assert (report("-", input=save(text), text=False).stdout.decode() ==
            report("-", input=text).stdout)


@pytest.mark.parametrize("text, message", [
    (HEAP + "1: 16 [2\n", 'line 3 ("1: 16 [2") is not a heap record'),
    (PERF + "Warning\n", 'line 10 ("Warning") is neither a sample nor a frame'),
    (PERF[:PERF.index("()(int)")], "is cut short"),
    ("goroutine profile: total 1\n1 @" + " 0x1" * 70000, "more than 65536 frames"),
    ("a 12.500\nb 700\n", "may group thousands"),
], ids=["heap", "perf", "cut", "deep", "grouped"])
def test_damaged_text_is_refused_by_its_line(text, message):
    assert message in report("-", input=text, status=1).stderr


@pytest.mark.parametrize("text, total, written", [
    ("a;b 1.5\na;c 2.25\na;b 3\n", "6.75", "a;b 4.5\na;c 2.25\n"),
    ("a 12.500\nb 1.125\n", "13.625", "a 12.5\nb 1.125\n"),
    ("a 0.0000015\nb -0.25\nc 1\n", "0.750002", "a 0.000002\nb -0.25\nc 1\n"),
    ("Python 3.11 5\nPython 3.12 6\n", "11", "Python_3.11 5\nPython_3.12 6\n"),
])
def test_fractional_counts(tmp_path, text, total, written):
    report("-", "-o", tmp_path / "saved.pb.gz", input=text)
    assert f"Total {total}\n" in report(tmp_path / "saved.pb.gz").stdout
    assert report(tmp_path / "saved.pb.gz", "--format", "folded").stdout == written


def test_fractional_and_whole_counts_merge(tmp_path):
    (tmp_path / "whole").write_text("a 2\n")
    assert function_rows(report(tmp_path / "whole", "-", input="a 0.5\n").stdout) == {
        "a": ("2.5", "2.5")}
