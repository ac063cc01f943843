"""The true stacks of tests/workloads/perl/scenes.pl."""
from support.scripts import Language, in_order
from support.tools import WORKLOADS

PERL = Language("perl", WORKLOADS / "perl" / "scenes.pl", "main::",
                r"Perl_runops|Perl_call_sv|docatch|Perl_pp_entersub|perl[\d.so]*\+0x")


def check_lines(profile):
    PERL.check_hot_line(profile)
    PERL.check_callers(profile, "split begins", "total begins")


def check_callbacks(profile, path=PERL.scenes):
    block = f"__ANON__[{path}:{PERL.line('the block of first')}]"
    PERL.check_scene(profile, "callback", ("rank", "spin"), ("(sort block)", "rank", "spin"),
                     (block, "spin"), ("(pattern block)", "spin"), samples=20)
    for between, callee in (("Perl_pp_sort", "rank"), (r"XS_List__Util_first|Util\.so\+.*", block),
                            ("Perl_regexec_flags", "(pattern block)")):
        profile.assert_stacks(in_order("main::callback", between, "main::spin"),
                              among=PERL.ends_with(callee, "spin"))


def check_sleeper(profile):
    profile.assert_stacks(
        lambda sample: (PERL.names(sample)[2:] == ("asleep", "(sort block)", "doze")
                        and in_order("Perl_pp_sort", "main::doze", "Perl_sv_gets", ".*read")(sample)
                        and PERL.frames(sample)[-1].line == PERL.line("# asleep")),
        among=PERL.under("doze"), whole=1)
