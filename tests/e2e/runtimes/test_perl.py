"""Perl's own frames, in programs whose true stacks are known."""
import re

import pytest

from support.perl import PERL, check_callbacks, check_lines, check_sleeper
from support.recording import record
from support.scripts import NAMES_ONLY, SYSTEM, in_order
from support.stacks import is_whole


@pytest.fixture(scope="module", params=PERL.releases(SYSTEM, "5.44"))
def perl(request):
    return PERL.command(request.param)


@pytest.fixture(scope="module")
def played(perl, tmp_path_factory):
    return PERL.play(tmp_path_factory.mktemp("played"), perl, 60, "callback", "sorting", "sorting",
                     "deep", "abyss", "kinds", "kinds", "churn", "calls", "calls", "threaded",
                     "forks", "leaves", "leaves")


def test_a_split_and_its_lines(perl, tmp_path):
    profile = PERL.play(tmp_path, perl, 500, "split", rate=7999)
    PERL.check_shares(profile)
    profile.assert_share(0.99, is_whole)
    check_lines(profile)


def test_builtins_and_extensions_lie_between_the_frames(played):
    check_callbacks(played)


def test_deep_recursion(played):
    PERL.check_recursion(played)


def test_subs_of_every_kind_and_files(played):
    PERL.check_scene(played, "kinds", *((*path, "spin") for path in (
        ("Shape::größe",), ("Shape::名前",), ("Shape::add",), ("Shape::FETCH",), ("Shape::DESTROY",),
        ("lexical",), ("jumped",), ("caught",), ("included.pl",), ("included.pl", "BEGIN"))),
        samples=200, or_in=[("jump",), ("Shape::TIESCALAR",)])


def test_a_sub_at_a_freed_address_has_its_own_name(played):
    def is_right(sample):
        evaluated, made, called = PERL.frames(sample)[3:6]
        number = int(made.name.removeprefix("main::made"))
        return (evaluated.name == "(eval)" and made.file == evaluated.file
                and made.start_line == made.line == evaluated.line == number % 7 + 1
                and called.name == ("main::even", "main::odd")[number % 2])
    played.assert_stacks(is_right, among=lambda sample: {"even", "odd"} & set(PERL.names(sample)),
                         samples=50)


def test_samples_in_the_middle_of_calls_and_returns(played):
    PERL.check_scene(played, "calls", ("tiny", "nothing"), samples=200)
    PERL.check_scene(played, "sorting", ("compare",), samples=200)
    played.assert_stacks(in_order("Perl_pp_sort", "main::compare"), among=PERL.under("compare"))
    for name in "tiny", "nothing", "compare":
        samples = filter(PERL.ends_with(name), played.samples)
        assert {PERL.frames(sample)[-1].line for sample in samples} <= {0, PERL.line(f"sub {name}")}


@pytest.mark.parametrize("name", ["lands", "catches"])
def test_no_sub_has_the_line_of_one_that_goto_or_die_has_left(played, name):
    played.gather(10, PERL.ends_with(name))
    samples = filter(PERL.ends_with(name), played.samples)
    assert {PERL.frames(sample)[-1].line for sample in samples} <= {0, PERL.line(f"sub {name}")}


def test_threads(played):
    played.assert_stacks(PERL.is_one_of(("work", "spin"), start=()), among=PERL.under("work"),
                         samples=50)
    assert len({sample.labels["tid"] for sample in filter(PERL.under("work"), played.samples)}) > 1


def test_forked_workers(played):
    start = ("scenes.pl", "repeat", "forks", "repeat", "split")
    played.assert_stacks(
        PERL.is_one_of(("Cart::total", "spin"), ("Cart::tax", "spin"), start=start),
        among=PERL.under("split"), samples=100)


@pytest.mark.parametrize("mode", ["wall", "off-cpu"])
def test_a_script_that_was_asleep_before_the_run(perl, mode, tmp_path):
    check_sleeper(PERL.record_sleeper(tmp_path, perl, mode))


def test_brief_scripts_have_their_frames_from_the_first_sample(perl, tmp_path):
    PERL.check_brief_scripts(tmp_path, perl)


def test_a_real_program(perl, tmp_path):
    """It loads dozens of modules, and is nearly all Perl."""
    script = ("use Pod::Man; use Pod::Checker; use JSON::PP; "
              "Pod::Man->new->parse_from_file($INC{'JSON/PP.pm'}, '/dev/null')")
    profile = record(tmp_path, *NAMES_ONLY, "--", *perl, "-e", script, rate=2999, samples=1)
    starts = [("-e", f"Pod::{package}::parse_from_file") for package in ("Simple", "Man")]
    profile.assert_stacks(lambda sample: PERL.names(sample)[:2] in starts,
                          among=PERL.under("Pod::Simple::BlackBox::parse_lines"), samples=200)
    profile.assert_stacks(
        in_order("perl_parse", "main::BEGIN", r".*\.pm"), samples=50,
        among=lambda sample: {"Man.pm", "Checker.pm", "PP.pm"} & set(sample.names))


@pytest.mark.parametrize("trick, depth", [("cycle", 1), ("own_caller", 0), ("huge", 1),
                                          ("garbage", 0), ("changing", 1)])
def test_an_imitation_costs_only_its_own_frames(trick, depth, tmp_path):
    assert PERL.imitate(tmp_path, trick)[1] == depth


def test_a_build_without_threads_gets_advice(tmp_path):
    profile, depth = PERL.imitate(tmp_path, "huge", '-DOPTIONS=" HAS_TIMES"')
    assert depth == 0 and "is Perl 5.36 (without threads), " in profile.stderr


def test_an_unknown_release_gets_native_frames_and_advice(tmp_path):
    profile = record(tmp_path, *NAMES_ONLY, "--", *PERL.command("5.32"), "-e", "1 for 1 .. 3e6")
    assert not profile.count(PERL.names) and profile.count(in_order("Perl_runops_standard"))
    assert len(re.findall(r"is Perl 5\.32, .*5\.36 to 5\.44", profile.stderr)) == 1
