"""CPython's own frames, in programs whose true stacks are known."""
import re

import pytest

from support.python import (SCENES, SOURCES, START, SYSTEM, check_callback, check_compress,
                            check_lines, check_sleeper, check_split, command, has_in_order,
                            is_one_of, python, python_frames, python_names, releases, under)
from support.recording import record, record_waiting, recording, waiting
from support.stacks import both, check_too_deep, has, incomplete, is_whole
from support.tools import compile_workload, run

NAMES_ONLY = ("--symbols", "names")
UNREAD = "[function could not be read]"
RELEASES = releases("3.9", SYSTEM, "3.15", "3.15+jit")
FROM_3_12 = [name for name in releases("3.15")
             if name not in (SYSTEM, "3.9", "3.10", "3.11") and "+" not in name]


def play(folder, release, milliseconds, *scenes, options=NAMES_ONLY, flags=(), **settings):
    return record(folder, *options, "--", *command(release), *flags, SCENES, milliseconds, *scenes,
                  **{"rate": 2999, "samples": 1, **settings})


@pytest.fixture(scope="module", params=RELEASES)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def played(release, tmp_path_factory):
    return play(tmp_path_factory.mktemp("played"), release, 60, "callback", "compress", "deep",
                "abyss", "generator", "coroutine", "kinds", "churn", "calls", "calls", "twins")


def test_a_split_and_its_lines(release, tmp_path):
    profile = play(tmp_path, release, 500, "split", rate=7999)
    # With so many, 3 points is over four standard deviations.
    check_split(profile, samples=3600)
    check_lines(profile, has_jit="+" in release)
    profile.assert_share(0.99, is_whole)
    assert profile.share(has("Cart.total"), among=under("split")) == pytest.approx(0.75, abs=0.03)


def test_builtins_and_libraries_lie_between_the_frames(played):
    check_callback(played)
    check_compress(played)


def test_deep_recursion(played):
    played.assert_stacks(is_one_of(("deep", *["descend"] * 151, "spin")), among=under("deep"),
                         samples=50)


def test_recursion_past_the_limit_keeps_the_innermost_frames(played):
    check_too_deep(played, python_names,
                   lambda sample: python_names(sample)[-200:] == (*["descend"] * 199, "spin"))


def test_generators_and_chains_of_awaits(played):
    played.assert_stacks(is_one_of(("generator", "numbers", "spin")), among=under("generator"),
                         samples=50)
    played.assert_stacks(
        lambda sample: (python_names(sample)[:4] == (*START, "coroutine")
                        and python_names(sample)[-5:] == ("Handle._run", "serve", "handle", "fetch",
                                                          "spin")),
        among=lambda sample: python_names(sample)[-2:] == ("fetch", "spin"), samples=20)


def test_generators_that_pass_an_exception_on(release, tmp_path):
    played = play(tmp_path, release, 60, "thrown")

    def is_catching(sample):
        return python_names(sample)[-2:] == ("catcher", "spin")
    played.gather(50, is_catching)
    seen = {(python_names(sample), sample.whole) for sample in filter(is_catching, played.samples)}
    if release == "3.9":
        assert seen == {(("catcher", "spin"), False)}
    else:
        played.assert_stacks(is_one_of(("thrown", "outer_relay", "relay", "catcher", "spin")),
                             among=is_catching)


def test_long_paths_are_told_apart(played):
    def is_right(sample):
        module, called = python_frames(sample)[4:6]
        return module.file.endswith(f"long/{called.name[0]}.py")
    played.assert_stacks(is_right, samples=50,
                         among=lambda sample: under("twins")(sample) and under("spin")(sample))


def test_names_are_qualified_and_in_any_alphabet(played):
    played.gather(150, under("kinds"))
    callers = {python_names(sample)[4:-1] for sample in played.samples
               if under("kinds")(sample) and python_names(sample)[-1] == "spin"}
    assert {tuple(name.removeprefix("logged.<locals>.") for name in names)
            for names in callers} == {
        ("Shape.__init__",), ("wrapper", "Shape.area"), ("Shape.größe",), ("名前",)}


def test_a_function_at_a_freed_address_has_its_own_name(played):
    def is_right(sample):
        made, called = python_frames(sample)[4:6]
        number = int(made.name.removeprefix("made"))
        return (made.file, made.start_line, made.line, called.name) == (
            f"file{number}.py", number % 7 + 1, number % 7 + 2, ("even", "odd")[number % 2])
    played.assert_stacks(is_right, samples=100,
                         among=lambda sample: ({"even", "odd"} & set(sample.names)
                                               and not under("twins")(sample)))


def test_samples_in_the_middle_of_calls_and_returns(played):
    played.assert_stacks(is_one_of(("calls", "ticks"), ("calls", "tiny", "nothing")),
                         among=under("calls"), samples=200)
    played.assert_share(0.99,
                        lambda sample: not incomplete("interpreted frames inconsistent")(sample))


def test_threads_have_their_names_and_say_who_has_the_gil(release, tmp_path):
    workers = {"first worker, with a long name", "zweiter Läufer"}
    profile = play(tmp_path, release, 300, "threads", options=(*NAMES_ONLY, "--mode", "wall"),
                   rate=999)
    for thread in *workers, "squeezer":
        profile.gather(20, lambda sample: sample.labels["thread"] == thread)

    def states(wanted):
        return {sample.labels.get("gil") for sample in profile.samples if wanted(sample)}
    assert not profile.count(lambda sample: under("squeeze")(sample)
                             and sample.labels["thread"] in workers)
    if release == "3.14t":
        # It turns the GIL on while it imports an extension, of which zlib is the last.
        assert states(has("deflate")) == {None}
        return
    assert states(has("deflate")) == {"released"}
    assert "held" in states(lambda sample: sample.names[0] == "spin")
    # To give the GIL up, its holder may have to wait for the mutex that guards it.
    profile.assert_share(0.95, lambda sample: sample.labels["gil"] == "waiting",
                         among=lambda sample: (under("spin")(sample)
                                               and "pthread_mutex_lock" not in sample.names
                                               and sample.labels.get("state") == "sleeping"))


@pytest.mark.parametrize("mode", ["wall", "off-cpu"])
def test_a_thread_that_was_asleep_before_the_run(release, mode, tmp_path):
    with waiting(*command(release), SCENES, 0, "asleep") as target:
        check_sleeper(record(tmp_path, *NAMES_ONLY, "--mode", mode, "-p", target.pid, "-d", "100ms",
                             samples=1, among=under("doze")))


def test_forked_workers(tmp_path):
    profile = play(tmp_path, SYSTEM, 150, "forks")
    profile.assert_stacks(is_one_of(("split", "Cart.total", "spin"), ("split", "Cart.tax", "spin"),
                                    start=("<module>", "main", "forks", "repeat")),
                          among=under("split"), samples=200)
    profile.assert_share(0.99, is_whole)


@pytest.mark.parametrize("release", FROM_3_12)
def test_a_second_interpreter_stands_above_the_first(release, tmp_path):
    profile = record(tmp_path, *NAMES_ONLY, "--", python(release), SOURCES / "interpreters.py",
                     rate=2999, samples=1)
    inside = ("outer", "<module>", "inner", "inner.<locals>.<lambda>")
    threads = {"python": ("<module>",),
               "guest": ("Thread._bootstrap", "Thread._bootstrap_inner", "Thread.run")}
    for thread, start in threads.items():
        profile.assert_stacks(
            lambda sample: python_names(sample) in ((*start, *inside[:3]), (*start, *inside)),
            among=both(lambda sample: sample.labels["thread"] == thread, has("inner")),
            samples=200)


@pytest.mark.parametrize("release", FROM_3_12)
def test_the_trampolines_of_x_perf(release, tmp_path):
    profile = play(tmp_path, release, 100, "callback", flags=("-X", "perf"))
    for pid in {sample.labels["pid"] for sample in profile.samples}:
        run("rm", "-f", f"/tmp/perf-{pid}.map")
    check_callback(profile)
    assert not profile.count(lambda sample: sample.whole and under("callback")(sample)
                             and any(name.startswith("py::") for name in sample.user_names[1:]))


@pytest.fixture(scope="module")
def embedder(tmp_path_factory):
    return compile_workload("python/embedder.c", tmp_path_factory.mktemp("embedder") / "embedder")


def embedding(embedder, release):
    home = python(release).parents[1]
    return "env", f"PYTHONHOME={home}", embedder, home / "lib" / f"libpython{release}.so"


@pytest.mark.parametrize("release", [name for name in releases("3.9")
                                     if name not in (SYSTEM, "3.15") and "+" not in name])
def test_an_embedded_interpreter(release, embedder, tmp_path):
    with waiting(*embedding(embedder, release), SCENES, 200, "asleep", "split") as target:
        profile = record_waiting(tmp_path, target, *NAMES_ONLY, "-p", target.pid)
    check_split(profile, samples=1)
    profile.assert_stacks(has_in_order("host_the_interpreter", "<module>"), among=under("split"))


@pytest.mark.parametrize("is_shared", [False, True])
def test_brief_scripts_have_their_frames_from_the_first_sample(is_shared, embedder, tmp_path):
    command = embedding(embedder, "3.9") if is_shared else [python(SYSTEM)]
    # The interpreter is seen in the one that sleeps, which is a target from the start.
    script = 'read line; for i in $(seq 12); do "$@" -S ' + f"{SCENES} 10 split; done"
    with (waiting(*command, SCENES, 0, "asleep") as seen,
          waiting("sh", "-c", f"echo; {script}; echo; read line", "sh", *command) as shell,
          recording(tmp_path, *NAMES_ONLY, "-p", f"{seen.pid},{shell.pid}",
                    "--children") as recorder):
        shell.go()
        shell.next_line()
        profile = recorder.finish(2)
    # In 3.9 a method's class is known only if its process is still there to be read.
    methods = ("Cart.total", "Cart.tax", *("total", "tax") * is_shared)
    profile.assert_stacks(is_one_of(*(("split", method, "spin") for method in methods)),
                          among=under("split"))
    # While it starts up, the only call of the loop is often one that has no frame yet.
    is_unread = incomplete("interpreted frames not read")
    assert not profile.describe(
        lambda sample: is_unread(sample) and sample.user_names[0] != "_PyEval_EvalFrameDefault")
    assert profile.count(is_unread) <= 3, profile.describe(is_unread)


@pytest.mark.parametrize("first_line, wrapper", [
    ("#!{}", ()), ("#! /usr/bin/env -S {} -S", ()),
    ("#!{} -S", ("timeout", "-k", 1, 600, "env", "-u", "UNSET", "A=1"))])
def test_a_script_has_its_frames_from_the_first_sample(tmp_path, first_line, wrapper):
    script = tmp_path / SCENES.name
    script.write_text(f"{first_line.format(python(SYSTEM))}\n{SCENES.read_text()}")
    script.chmod(0o755)
    profile = record(tmp_path, *NAMES_ONLY, "--", *wrapper, script, 100, "split", rate=2999,
                     samples=100, among=under("split"))
    profile.assert_share(0.97, lambda sample: not incomplete("interpreted frames not read")(sample))


def test_a_greenlet_has_its_own_stack_and_none_of_the_others(tmp_path):
    def is_spinning(sample):
        return python_names(sample)[-1:] == ("spin",)

    def is_right(sample):
        return (sample.user_names[-1] == "greenlet::UserGreenlet::inner_bootstrap"
                and python_names(sample) in {(name, "spin") for name in ("shallow", "deep")})
    profile = record(tmp_path, *NAMES_ONLY, "--", python(SYSTEM), "-B",
                     SCENES.parent / "greenlets.py", rate=2999, samples=300, among=is_spinning)
    profile.assert_stacks(is_right, among=is_spinning)
    assert profile.count(has("shallow")) and profile.count(has("deep"))
    assert profile.stats["finished_in_kernel"] > 0


def test_plumbing_can_be_kept(tmp_path):
    profile = play(tmp_path, SYSTEM, 100, "callback", options=("--plumbing",))
    loop = r"_PyEval_EvalFrameDefault.*|python3.*\+0x.*"
    profile.assert_stacks(has_in_order("Py_BytesMain", loop, "callback", "sorted", loop, "rank"),
                          among=under("rank"), samples=50)


def test_an_unknown_release_gets_native_frames_and_advice(tmp_path):
    future = compile_workload("python/imitation.c", tmp_path / "future", "-rdynamic", "-DMINOR=99")
    profile = record(tmp_path, *NAMES_ONLY, "--", future, "cycle")
    assert not profile.count(python_names)
    profile.assert_stacks(has("main"), among=has("_PyEval_EvalFrameDefault"))
    assert len(re.findall(r"is CPython 3\.99, .*3\.9 to 3\.15", profile.stderr)) == 1


@pytest.mark.parametrize("trick", ["cycle", "threads", "huge", "garbage", "changing"])
def test_an_imitation_costs_only_its_own_frames(trick, tmp_path):
    imitation = compile_workload("python/imitation.c", tmp_path / "imitation", "-rdynamic")
    profile = record(tmp_path, *NAMES_ONLY, "--", "sh", "-c",
                     f"{imitation} {trick} & {python(SYSTEM)} {SCENES} 200 split; wait", rate=499)
    check_split(profile, samples=1)
    assert profile.stats["lost"] == 0
    assert profile.stats["cost"]["peak_resident_bytes"] < 200 << 20
    imitated = [sample for sample in profile.samples if sample.labels["process"] == "imitation"]
    assert max(len(frame.name) for sample in imitated for frame in sample.frames) <= 1024
    assert not any(sample.whole for sample in imitated if UNREAD in sample.names)
    assert max(len(python_names(sample)) + sample.names.count(UNREAD) for sample in imitated) == {
        "cycle": 1024, "threads": 0, "huge": 1, "garbage": 0, "changing": 1024}[trick]
