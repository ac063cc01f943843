"""Java's frames, read from outside a JVM that was started with no option for it."""
import copy
import functools
import os
import re
import signal

import pytest

from support import java_scenes
from support.bpf_maps import kept_empty
from support.java import (NEWEST, OLDEST, build_scenes, is_true, java_command, java_of,
                          method_names, methods, record_scenes, source_line)
from support.recording import record, record_enough, record_until_done, recording, waiting
from support.stacks import has
from support.tools import WORKLOADS, compile_workload, run

RELEASES = [int(word) for word in os.environ.get("BPFPROF_TEST_JDKS", f"{OLDEST} {NEWEST}").split()]
MILLISECONDS = 250
COLLECTORS = {"G1": ["-XX:+UseG1GC"], "Parallel": ["-XX:+UseParallelGC"],
              "Z": ["-XX:+UnlockExperimentalVMOptions", "-XX:+UseZGC"]}

pytestmark = pytest.mark.xdist_group("java")


def scenes_of(release):
    return [scene for scene in java_scenes.CHECKS if java_scenes.can_play(release, scene)]


def plan(release):
    """The scenes for each collector. Only some have anything to do with it."""
    again = [scene for scene in scenes_of(release)
             if scene in ("Garbage", "Unloading", "Virtual", "Resumed")]
    return {"G1": scenes_of(release), "Parallel": again, **({"Z": again} if release >= 11 else {})}


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return build_scenes(tmp_path_factory.mktemp("classes"))


@pytest.fixture(scope="module")
def played(classes, tmp_path_factory):
    """One JVM plays all of a collector's scenes. A scene that lacks samples plays again, alone."""
    def play(release, collector, scenes, milliseconds):
        return record_scenes(tmp_path_factory.mktemp("scenes"), java_of(release), classes, scenes,
                             milliseconds, COLLECTORS[collector])

    @functools.cache
    def play_all(release, collector):
        return play(release, collector, plan(release)[collector], MILLISECONDS)

    def profile_of(release, collector, scene):
        profile = copy.copy(play_all(release, collector))
        profile.samples = list(profile.samples)
        profile.record_again = lambda: play(release, collector, [scene], 5 * MILLISECONDS)
        return profile

    return profile_of


@pytest.mark.parametrize("release, collector, scene", [
    (release, collector, scene) for release in RELEASES
    for collector, scenes in plan(release).items() for scene in scenes])
def test_scene(played, release, collector, scene):
    java_scenes.check_scene(played(release, collector, scene), scene)


def test_a_virtual_thread_is_whole_whatever_the_rule_cache_drops(tmp_path, classes):
    def once():
        command = java_command(java_of(NEWEST), classes, "Scenes", 3 * MILLISECONDS, "Virtual")
        with waiting(*command) as jvm, recording(tmp_path, "-p", jvm.pid, rate=1999) as recorder:
            with kept_empty(recorder.pid, "rule_cache"):
                jvm.go()
                jvm.next_line()
            return recorder.finish(signal.SIGINT)

    profile = record_enough(once, 1)
    java_scenes.check_virtual(profile)
    profile.assert_stacks(is_true, java_scenes.in_method("Virtual$Task.run"), java_scenes.WHOLE)


def test_adapters_from_an_aot_cache_are_known_as_adapters(tmp_path, classes):
    java, jar, cache = java_of(NEWEST), tmp_path / "scenes.jar", tmp_path / "scenes.aot"
    run("jar", "--create", "--file", jar, "-C", classes, ".")

    def command(option, milliseconds):
        return java_command(java, classes, "-cp", jar, option, "Scenes", milliseconds, "Mixed")

    def once():
        with waiting(*command(f"-XX:AOTCache={cache}", 2 * MILLISECONDS)) as jvm:
            return record_until_done(tmp_path, jvm, rate=3999)

    run(*command(f"-XX:AOTCacheOutput={cache}", 1), input="\n\n")
    profile = record_enough(once, 1)
    profile.assert_stacks(is_true, has("I2C/C2I adapters"), java_scenes.WHOLE, 20)
    assert not any(re.fullmatch("[DFIJL]+", name) for sample in profile.samples
                   for name in sample.names)


def test_a_virtual_thread_that_waits_in_a_monitor_has_each_frame_once(tmp_path, classes):
    # Kept in the interpreter, the method through which the JVM freezes the thread has no set size.
    options = ["-XX:CompileCommand=exclude,java.lang.Object::wait0"]
    java_scenes.check_monitors(
        record_scenes(tmp_path, java_of(NEWEST), classes, ["Monitors"], 2 * MILLISECONDS, options))


@pytest.mark.parametrize("release", RELEASES)
def test_a_routine_that_the_interpreter_calls_has_its_own_line_or_none(classes, release, tmp_path):
    def once():
        with waiting(*java_command(java_of(release), classes, "-Xint", "Routines")) as jvm:
            return record_until_done(tmp_path, jvm, rate=1999)

    def is_called_by(method):
        return lambda sample: method in sample.names[1:] and any(
            re.search("[Ff]mod|drem", name) for name in sample.names)

    profile = record_enough(once, 1)
    profile.assert_stacks(lambda sample: "the only remainder" in source_line(methods(sample)[-1]),
                          is_called_by("Routines.once"), java_scenes.WHOLE, 50)
    profile.assert_stacks(lambda sample: methods(sample)[-1].line == 0,
                          is_called_by("Routines.twice"), java_scenes.WHOLE, 50)


@pytest.mark.parametrize("release", RELEASES)
def test_the_jvms_own_threads_show_their_stacks(played, release):
    profile = played(release, "G1", "Garbage")
    for function in ("CompileBroker::compiler_thread_loop", "G1ParScanThreadState::"):
        profile.assert_stacks(lambda sample: is_true(sample) and not method_names(sample),
                              lambda sample: any(function in name for name in sample.names),
                              java_scenes.WHOLE, 10)


@pytest.mark.parametrize("release", RELEASES)
def test_sleeping_threads_have_their_stacks_and_full_names(classes, release, tmp_path):
    with waiting(*java_command(java_of(release), classes, "Sleepers")) as jvm:
        profile = record(tmp_path, "--mode", "wall", "-d", "300ms", "-p", jvm.pid, rate=99)
    for name in ("http-nio-8080-exec-1", "http-nio-8080-exec-2", "a-worker-in-Zürich",
                 "a-worker-in-東京"):
        profile.assert_stacks(
            lambda sample: method_names(sample)[:3] == ["Sleepers.run", "Sleepers.nap",
                                                        "java.lang.Thread.sleep"],
            lambda sample: sample.labels["thread"] == name, whole=1)


def test_a_thread_that_sleeps_until_the_exit_keeps_its_frames(tmp_path):
    os.mkfifo(tmp_path / "input")
    ends_after_a_while = '"$0" "$1" <input | { exec 3>input; read line; sleep 2; }'
    profile = record(tmp_path, "--mode", "off-cpu", "--symbols", "names", "--", "sh", "-c",
                     ends_after_a_while, java_of(NEWEST), WORKLOADS / "java/Stuck.java", rate=None,
                     cwd=tmp_path)
    profile.assert_stacks(
        lambda sample: sample.calls("Stuck.take", "java.util.concurrent.LinkedBlockingQueue.take"),
        lambda sample: sample.labels["thread"] == "idle" and sample.weight > 1e9, whole=1)


def test_a_jvm_that_has_not_started_is_not_told_to_change_its_flags(tmp_path):
    program = compile_workload("symbols/generator.c", tmp_path / "java")
    library = java_of(NEWEST).parents[1] / "lib/server/libjvm.so"
    profile = record(tmp_path, "--", "env", f"LD_PRELOAD={library}", program, "none", 70)
    assert "code that Java generated, since it had not finished starting" in profile.stderr
    assert "PreserveFramePointer" not in profile.stderr
