"""JDKs, the scenes of tests/workloads/java, and what their true stacks are."""
import functools
import re
from pathlib import Path

import pytest

from support.recording import record_enough, record_until_done, waiting
from support.stacks import leads_to_a_root
from support.tools import CACHE, WORKLOADS, compile_workload, run

SOURCES = WORKLOADS / "java"
OLDEST, NEWEST = 8, 25
CONTROLS = ("-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,*::*Apart",
            "-XX:CompileCommand=exclude,*::*Slowly", "-XX:-UsePerfData", "-Xmx256m")
# What the JDK puts between a call in a scene and the method that it reaches.
GO_BETWEENS = re.compile(r"\$\$Lambda|^java\.lang\.(invoke|reflect|Class)|\.reflect\.|Thread\.run")


def java_of(release):
    """Of a release that scripts/fetch-jdks installs."""
    root = CACHE / f"jdk-{release}"
    for program in (root / "lib" / "jvm" / "bin" / "java", root / "bin" / "java"):
        if program.exists():
            return program
    return pytest.skip(f"JDK {release} is missing: run scripts/fetch-jdks {release}")


def build_scenes(folder, compiler=None):
    run("javac", "-J-XX:TieredStopAtLevel=1", "--release", OLDEST, "-d", folder,
        *SOURCES.glob("*.java"))
    compile_workload("java/scenes.c", folder / "libscenes.so", "-shared", "-fPIC",
                     compiler=compiler)
    return folder


def java_command(java, classes, *arguments, options=()):
    return (java, *CONTROLS, *options, f"-Djava.library.path={classes}", "-cp", classes, *arguments)


def record_scenes(directory, java, classes, scenes, milliseconds, options=(), rate=1999):
    """Attaches to a JVM that is running. Checks that lack samples record it again."""
    def once():
        command = java_command(java, classes, "Scenes", milliseconds, *scenes, options=options)
        with waiting(*command) as jvm:
            return record_until_done(directory, jvm, rate=rate)

    return record_enough(once, 1)


def plays(scene):
    return lambda sample: sample.labels.get("thread") == f"the-thread-that-plays-{scene}"


def tier(frame):
    """None for a frame that is not Java's."""
    found = re.fullmatch(r"\[java:(\w+)\]", frame.mapping.file if frame.mapping else "")
    return found and found[1]


def methods(sample):
    """The frames of Java methods, outermost first."""
    return [frame for frame in reversed(sample.frames) if tier(frame) not in (None, "stub")]


def method_names(sample):
    return [frame.name for frame in methods(sample)]


@functools.cache
def _sources():
    return {path.name: path.read_text().splitlines() for path in Path(SOURCES).glob("*.java")}


def source_line(frame):
    return _sources()[frame.file][frame.line - 1] if frame.line else ""


def is_true_call(caller, callee):
    name = callee.name.rsplit(".", 1)[1]
    if callee.file not in _sources() or name in ("<init>", "<clinit>") or "access$" in name:
        return True
    if caller.file not in _sources():
        return bool(GO_BETWEENS.search(caller.name))
    if tier(caller) == "native":
        return (caller.name, name) == ("Native.cross", "back")
    return f"{name}(" in source_line(caller)


def starts_a_thread(sample):
    """A guest has no names for the two functions with which libc does that."""
    is_ending = all(frame.mapping and "libc.so" in frame.mapping.file
                    for frame in sample.user_frames[-3:]) and not methods(sample)
    return (leads_to_a_root(sample) or sample.user_names[-3:-2] == ["thread_native_entry"]
            or is_ending)


def is_true(sample):
    """It starts where a thread does, and each call in a scene is on a line that makes it."""
    frames = methods(sample)
    is_ours = any(frame.file in _sources() for frame in frames)
    return (starts_a_thread(sample) and all(map(is_true_call, frames, frames[1:]))
            and (not is_ours or frames[0].name.endswith((".run", ".main"))))
