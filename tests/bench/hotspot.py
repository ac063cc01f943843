"""What Java costs to profile, and whether real programs read as they do in async-profiler."""
import os
import re
import statistics
import time
import zipfile

from agreement import print_agreement
from measuring import (BENCH, MEGABYTE, bpf_time, in_turn, memory_of, print_at_most, print_row,
                       spread)
from support.java import (NEWEST, OLDEST, build_scenes, java_command, java_of, method_names,
                          methods, tier)
from support.recording import record, record_until_done, waiting
from support.tools import CACHE, compile_workload, run

RELEASE = int(os.environ.get("BPFPROF_BENCH_JDK", NEWEST))
RATE = 1999
MILLISECONDS = 2000
CLASSES, METHODS_EACH = 100, 500
PEER_RATE = 499
SERVER_SECONDS = 30
ASYNC_PROFILER = "tools.profiler:async-profiler:4.1"
TOMCAT = ("org.apache.tomcat.embed:tomcat-embed-core:9.0.98",
          "org.apache.tomcat:tomcat-annotations-api:9.0.98")


def measure_sample(folder, rounds):
    classes = build_scenes(folder / "classes")
    shapes = compile_workload("shapes.c", folder / "shapes")

    def java():
        with waiting(*java_command(java_of(RELEASE), classes, "Scenes", MILLISECONDS,
                                   "Steady")) as jvm:
            profile = record_until_done(folder, jvm, rate=RATE)
        profile.assert_share(0.9, lambda sample: sample.whole and len(sample.frames) >= 32)
        return bpf_time(profile)

    ours, native = in_turn(rounds, java, lambda: bpf_time(
        record(folder, "--", shapes, "steady", MILLISECONDS, rate=RATE)))
    print_at_most("BPF time a sample, 32 frames of Java", ours, "native", native, "µs", 2.5,
                  scale=1000)


def write_many_methods(folder):
    """A program that prints a line once it has called each method, and goes on calling them."""
    def part(number):
        return (f"class Part{number} {{\n" + "".join(
            f"static void m{i}() {{ for (int i = 0; i < 500; i++) Parts.sink += {i}; }}\n"
            for i in range(METHODS_EACH))
            + f"static void all() {{ {' '.join(f'm{i}();' for i in range(METHODS_EACH))} }} }}\n")

    (folder / "Parts.java").write_text("".join(map(part, range(CLASSES))) + f"""
        public class Parts {{
            static long sink;
            static void all() {{ {' '.join(f'Part{i}.all();' for i in range(CLASSES))} }}
            public static void main(String[] arguments) {{
                all();
                System.out.println("ready");
                while (true) all();
            }}
        }}""")
    run("javac", "--release", OLDEST, folder / "Parts.java")


def measure_attaching(folder, rounds):
    write_many_methods(folder)
    compile_all = ("-Xcomp", "-XX:TieredStopAtLevel=1", "-XX:-Inline",
                   "-XX:CompileCommand=compileonly,Part*::*", "-XX:ReservedCodeCacheSize=240m")

    def seconds(pid):
        start = time.time()
        profile = record(folder, "-d", "300ms", "-p", pid, rate=99)
        profile.assert_share(0.9, lambda sample: sample.whole and method_names(sample)[:2] == [
            "Parts.main", "Parts.all"] and tier(methods(sample)[-1]) == "C1")
        return profile.path.stat().st_mtime - start

    with waiting(*java_command(java_of(RELEASE), folder, "Parts", options=compile_all)) as jvm:
        times = [seconds(jvm.pid) for _ in range(rounds)]
    print_row(f"A whole run of 300 ms on a JVM with {CLASSES * METHODS_EACH:,} compiled methods",
              spread(times, "s"), "", "", "within 1 s", statistics.median(times) <= 1)


def javac_arguments(folder):
    """Compiles much of the oldest JDK's own library. The newest rejects java.time.chrono."""
    with zipfile.ZipFile(CACHE / f"jdk-{OLDEST}" / "src.zip") as archive:
        names = [name for name in archive.namelist()
                 if re.fullmatch(r"java/(io|text|time|util)/(?!chrono/).*\.java", name)]
        archive.extractall(folder / "source", names)
    (folder / "files").write_text("".join(f"{folder}/source/{name}\n" for name in names))
    return ("-m", "jdk.compiler/com.sun.tools.javac.Main", "-source", OLDEST, "-target", OLDEST,
            "-bootclasspath", CACHE / f"jdk-{OLDEST}/jre/lib/rt.jar", "-XDignore.symbol.file",
            "-nowarn", "-d", folder / "compiled", f"@{folder}/files")


def measure_memory(folder, rounds):
    arguments = javac_arguments(folder)
    runs = [record(folder, "--", java_of(RELEASE), *arguments).stats for _ in range(rounds)]
    memory = list(map(memory_of, runs))
    print_row("Peak memory, `javac` at 999 Hz", spread(memory, "MB", MEGABYTE), "",
              f"{min(stats['whole_share'] for stats in runs):.1%} whole", "under 96 MB",
              statistics.median(memory) < 96 * MEGABYTE)


def measure(folder, rounds):
    for row in measure_sample, measure_attaching, measure_memory:
        row(folder, rounds)


def fetch_jar(folder, artifact):
    run("mvn", "--quiet", "dependency:copy", f"-Dartifact={artifact}",
        f"-DoutputDirectory={folder}", cwd=folder)
    return folder / "{1}-{2}.jar".format(*artifact.split(":"))


def read_collapsed(path, left_out):
    """Java's methods are marked, and a hidden class has its address."""
    for line in path.read_text().splitlines():
        stack, count = line.rsplit(" ", 1)
        if f";{left_out}_[k]" not in stack:
            yield [re.sub(r"[./]0x[0-9a-f]+", "", name[:-4]).replace("/", ".")
                   for name in stack.split(";") if re.search(r"_\[[01ij]\]$", name)], int(count)


def compare(folder, what, agent, *arguments, under=()):
    """Both profilers watch one run."""
    options = f"start,event=cpu,interval={10**9 // PEER_RATE},ann,collapsed,file={folder}/peer"
    profile = record(folder, "--", *under, java_of(RELEASE), f"-agentpath:{agent}={options}",
                     *arguments, rate=PEER_RATE, cwd=folder)
    for note, left_out in ("", None), (", outside the switch of threads", "finish_task_switch"):
        # The agent does not count the time of its own signal handler.
        ours = [(method_names(sample), sample.count) for sample in profile.samples
                if left_out not in sample.names and not any(
                    frame.mapping and frame.mapping.file == agent for frame in sample.frames)]
        print_agreement(what, profile, ours, "async-profiler" + note,
                        list(read_collapsed(folder / "peer", left_out)))


def measure_agreement(folder, rounds):
    system = "linux-arm64" if os.uname().machine == "aarch64" else "linux-x64"
    with zipfile.ZipFile(fetch_jar(folder, ASYNC_PROFILER)) as archive:
        agent = archive.extract(f"{system}/libasyncProfiler.so", folder)
    compare(folder, "`javac`", agent, *javac_arguments(folder))
    path = ":".join(str(fetch_jar(folder, artifact)) for artifact in TOMCAT)
    run("javac", "-cp", path, "-d", folder, BENCH / "Shop.java")
    compare(folder, "Tomcat", agent, "-cp", f"{path}:{folder}", "Shop", SERVER_SECONDS,
            under=("unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"))
