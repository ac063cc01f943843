"""Ruby's own frames, in programs whose true stacks are known."""
import os
import re
import shutil
import signal

import pytest

from support.rack import shop
from support.recording import record, record_enough, recording, waiting
from support.ruby import RUBY, SPIN, check_blocks, check_lines, check_sleeper
from support.scripts import NAMES_ONLY, SYSTEM, in_order
from support.stacks import both, check_too_deep, has, incomplete, is_whole
from support.tools import run

IN_A_FORKED_CHILD = ("<main>", "Object#play", "Object#forks", "Integer#times",
                     "block in Object#forks", "Kernel#fork", "block (2 levels) in Object#forks",
                     "Object#repeat", "block (3 levels) in Object#forks")


@pytest.fixture(scope="module", params=RUBY.releases(SYSTEM, "4.0", "4.0+yjit"))
def release(request):
    return request.param


@pytest.fixture(scope="module")
def played(release, tmp_path_factory):
    return RUBY.play(tmp_path_factory.mktemp("played"), RUBY.command(release), 60, "callback",
                     "compress", "deep", "abyss", "blocks", "fiber", "kinds", "far", "churn",
                     "churn", "calls", "calls", "throws", "threads", "ractors")


def test_a_split_and_its_lines(release, tmp_path):
    profile = RUBY.play(tmp_path, RUBY.command(release), 500, "split", rate=7999)
    # With so many, 3 points is over four standard deviations.
    RUBY.check_split(profile, samples=3600)
    check_lines(profile, has_jit="+" in release)
    profile.assert_share(0.99, is_whole)
    assert (profile.share(has("Cart#total"), among=RUBY.under("Object#split"))
            == pytest.approx(0.75, abs=0.03))


def test_methods_in_c_and_libraries_lie_between_the_frames(played):
    played.assert_stacks(
        RUBY.is_one_of(("Object#callback", "Enumerable#sort_by", "Array#each",
                        "block in Object#callback", "Object#rank", SPIN)),
        among=RUBY.under("Object#rank"), samples=50)
    played.assert_stacks(in_order("Object#compress", r"Zlib\.deflate", "rb_nogvl", "deflate"),
                         among=has("deflate"), samples=20)


def test_deep_recursion(played):
    played.assert_stacks(
        RUBY.is_one_of(("Object#deep", *["Object#descend"] * 151, SPIN)),
        among=lambda sample: {"Object#deep", "<main>"} <= set(sample.names), samples=50)
    check_blocks(played)


def test_recursion_past_the_limit_keeps_the_innermost_frames(played):
    check_too_deep(played, RUBY.names, RUBY.ends_with(*["Object#descend"] * 199, SPIN))


def test_fibers_threads_and_ractors_start_at_their_blocks(played):
    played.assert_stacks(
        RUBY.is_one_of(("block in Object#fiber", "Object#produce", "Kernel#loop",
                        "block in Object#produce", SPIN), start=()),
        among=RUBY.ends_with("block in Object#produce", SPIN), samples=50)
    for scene in "threads", "ractors":
        start = (f"block in Object#{scene}", "Object#repeat", f"block (2 levels) in Object#{scene}")
        played.assert_stacks(
            RUBY.is_one_of(("Object#split", "Cart#total", SPIN), start=start), samples=20,
            among=lambda sample: RUBY.under(start[-1])(sample) and RUBY.under("Cart#total")(sample))


def test_names_are_qualified_and_in_any_alphabet(played):
    played.gather(300, RUBY.under("Object#kinds"))
    assert {RUBY.names(sample)[len(RUBY.start) + 1:-1] for sample in played.samples
            if RUBY.under("Object#kinds")(sample) and RUBY.ends_with(SPIN)(sample)} == {
        ("Shop::Item.build",), ("Shop::Priced#price",), ("Shop::Item#made",),
        ("Shop::Item#matched",), ("Shop::Item#<=>",), ("Shop::Item#名前",), ("Shop::Late#named",),
        ("Shop::Item#rescued", "rescue in Shop::Item#rescued"), ("nameless",)}


def test_a_line_far_into_a_long_method(played):
    def is_right(sample):
        long = RUBY.frames(sample)[-2]
        return (long.file, long.start_line, long.line) == ("long.rb", 10, 211)
    played.assert_stacks(is_right, among=RUBY.ends_with("Object#long", SPIN), samples=20)


def test_code_at_a_freed_address_has_its_own_file_and_line(played):
    def is_right(sample):
        made, called = RUBY.frames(sample)[len(RUBY.start) + 2:][:2]
        number = int(re.fullmatch(r"file(\d+)\.rb", made.file)[1])
        return (made.line, called.name) == (number % 7 + 1,
                                            ("Object#even", "Object#odd")[number % 2])
    played.assert_stacks(is_right, samples=50,
                         among=lambda sample: {"Object#even", "Object#odd"} & set(sample.names))


def test_samples_in_the_middle_of_calls_returns_and_throws(played):
    played.assert_stacks(RUBY.is_one_of(("Object#calls", "Hash#each_key", "block in Object#calls",
                                         "Object#tiny", "Object#nothing")),
                         among=RUBY.under("Object#calls"), samples=200)
    level = ("Object#fail_deep", "Hash#each_key", "block in Object#fail_deep")
    played.assert_stacks(RUBY.is_one_of(("Object#throws", "Kernel#catch", "block in Object#throws",
                                         *level * 3, "Kernel#throw")),
                         among=RUBY.under("Object#throws"), samples=100)
    played.assert_share(
        0.99, lambda sample: not incomplete("interpreted frames inconsistent")(sample))


@pytest.mark.parametrize("mode", ["wall", "off-cpu"])
def test_a_thread_that_was_asleep_before_the_run(release, mode, tmp_path):
    with waiting(*RUBY.command(release), RUBY.scenes, 0, "asleep") as target:
        check_sleeper(record(tmp_path, *NAMES_ONLY, "--mode", mode, "-p", target.pid, "-d", "100ms",
                             samples=1, among=RUBY.under("Object#doze")))


def test_forked_workers(release, tmp_path):
    profile = RUBY.play(tmp_path, RUBY.command(release), 300, "forks")
    RUBY.check_split(profile, samples=300, start=IN_A_FORKED_CHILD)


def test_children_that_are_gone_before_their_samples_are_read(release, tmp_path):
    """The parent works first, since BPF finds a child's interpreter by what it knows of that."""
    if release == "3.2":
        pytest.skip("its classes' names can be read only while the process lives")
    scenes = ("pause", "deep", "pause", "forks", "pause")

    def once():
        with (waiting(*RUBY.command(release), RUBY.scenes, 200, *scenes) as ruby,
              recording(tmp_path, *NAMES_ONLY, "-p", ruby.pid, "--children", rate=199) as recorder):
            ruby.go()
            ruby.next_line()
            os.kill(recorder.pid, signal.SIGSTOP)
            ruby.go()
            ruby.next_line()
            os.kill(recorder.pid, signal.SIGCONT)
            return recorder.finish(signal.SIGINT)

    RUBY.check_split(record_enough(once, 1), start=IN_A_FORKED_CHILD)


def test_a_commands_first_sample_has_its_frames(tmp_path):
    """Debian's interpreter is in a library. The rate is so low that the start is seldom met."""
    profile = record(tmp_path, *NAMES_ONLY, "--", *RUBY.command(SYSTEM), "--disable-gems",
                     RUBY.scenes, 300, "split", rate=19, samples=15,
                     among=RUBY.under("Object#split"))
    assert not profile.count(both(has("ruby_run_node"), incomplete("interpreted frames not read")))


def copy_of_newest(folder):
    """Returns a command, and the copy of the library that it runs."""
    program = RUBY.home("4.0") / "bin" / "ruby"
    library = shutil.copy(program.parents[1] / "lib" / "libruby.so.4.0", folder)
    return ("env", f"LD_PRELOAD={library}", program, "--disable-gems", "--yjit"), folder / library


def test_a_stripped_build_that_exports_no_internals(tmp_path):
    command, library = copy_of_newest(tmp_path)
    run("strip", library)
    profile = RUBY.play(tmp_path, command, 100, "split", "blocks")
    assert str(library) in {mapping.file for mapping in profile.mappings}
    RUBY.check_split(profile)
    check_blocks(profile)


def test_an_unknown_release_gets_native_frames_and_advice(tmp_path):
    command, library = copy_of_newest(tmp_path)
    # Its constants have the same addresses as offsets.
    address = re.search(r"(\w+) R ruby_patchlevel", run("nm", "-D", library).stdout)[1]
    with library.open("r+b") as file:
        file.seek(int(address, 16))
        file.write(b"\xff" * 4)
    profile = RUBY.play(tmp_path, command[:-1], 100, "split")
    assert not profile.count(RUBY.names)
    assert profile.share(has("vm_exec_core")) > 0.5
    assert len(re.findall(r"is Ruby 4\.0 \(a preview\), .*3\.1 to 4\.0", profile.stderr)) == 1


def test_brief_scripts_have_their_frames_from_the_first_sample(release, tmp_path):
    RUBY.check_brief_scripts(tmp_path, RUBY.command(release))


def test_plumbing_can_be_kept(tmp_path):
    profile = RUBY.play(tmp_path, RUBY.command("4.0"), 100, "callback",
                        options=(*NAMES_ONLY, "--plumbing"))
    profile.assert_stacks(
        in_order("ruby_run_node", "rb_vm_exec", "Object#callback", "Array#each", "vm_exec_core",
                 "rb_ary_each", "rb_vm_exec", "Object#rank"),
        among=RUBY.under("Object#rank"), samples=50)


def test_a_rack_application_under_puma(tmp_path):
    def once():
        with recording(tmp_path, *NAMES_ONLY, "-p", master, "--children") as recorder:
            get_pages(50)
            return recorder.finish(signal.SIGINT)

    with shop(tmp_path) as (master, _, get_pages):
        profile = record_enough(once, 200, among=RUBY.under("Shop#call"))
        profile.assert_stacks(
            in_order(".*clone3?", "Puma::Server#process_client", "Puma::Request#handle_request",
                     "Shop#call"), among=RUBY.under("Shop#call"))
        profile.assert_stacks(in_order("Shop#pack", r"Zlib\.deflate", "rb_nogvl", "deflate"),
                              among=lambda sample: has("deflate")(sample) and RUBY.names(sample))
        profile.gather(1, in_order("Shop#render", "ERB#result", "Kernel#eval", "Array#each"))


@pytest.mark.parametrize("trick, depth", [("cycle", 0), ("endless", 1024), ("huge", 1),
                                          ("garbage", 0)])
def test_an_imitation_costs_only_its_own_frames(trick, depth, tmp_path):
    assert RUBY.imitate(tmp_path, trick)[1] == depth


def test_an_imitation_whose_huge_methods_keep_changing(tmp_path):
    """Whether one can be read depends on how its threads are scheduled."""
    assert RUBY.imitate(tmp_path, "changing")[1] <= 1024
