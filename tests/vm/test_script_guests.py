"""PHP and Perl on the oldest kernel, and on arm64."""
import re
from pathlib import Path

import pytest

from cases import each_kernel, run_cases
from guest import is_arm64
from support import perl, php
from support.perl import PERL
from support.php import PHP
from support.tools import run

QUICK = "$RECORD -F 999 --symbols names"


def sleeping(command):
    return f"""
        sleep 100 | {command} 0 asleep >ready &
        until_true grep ready ready
        $RECORD --symbols names --mode wall -p $! -d 200ms"""


SCRIPTS = {
    "php": f"{QUICK} -- php -n /php/scenes.php 150 split callback digest",
    "php_jit": f"{QUICK} -- php -n -d zend_extension=/opcache.so "
               f"{' '.join(php.compiled('function'))} /php/scenes.php 200 split",
    "php_asleep": sleeping("php -n /php/scenes.php"),
    "perl": f"{QUICK} -- perl -I/modules /perl/scenes.pl 200 split callback",
    "perl_asleep": sleeping("perl -I/modules /perl/scenes.pl"),
}
PERL_MODULES = ("strict.pm", "warnings.pm", "warnings/register.pm", "feature.pm", "utf8.pm",
                "overload.pm", "overloading.pm", "Exporter.pm", "XSLoader.pm", "List/Util.pm",
                "auto/List/Util/Util.so")


def libraries_in(home, program):
    found = {}
    for name in re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", program).stdout):
        library = next(home.rglob(name))
        found |= {f"/lib/{name}": library, **libraries_in(home, library)}
    return found


def php_files(kernel):
    if not is_arm64(kernel):
        return {"/bin/php": Path("/usr/bin/php"),
                "/opcache.so": next(Path("/usr/lib/php").glob("*/opcache.so"))}
    home = PHP.home("arm64")
    program = home / "usr/bin/php8.2"
    return {"/bin/php": program, "/opcache.so": next(home.rglob("opcache.so")),
            **libraries_in(home, program)}


def perl_files(kernel):
    home = PERL.home("arm64") if is_arm64(kernel) else Path("/")
    program, modules = home / "usr/bin/perl", next(home.glob("usr/lib/*/perl-base"))
    return {"/bin/perl": program, **{f"/modules/{name}": modules / name for name in PERL_MODULES},
            **(libraries_in(home, program) if is_arm64(kernel) else {})}


@pytest.fixture(scope="module", params=each_kernel("5.10", "6.1-arm64"))
def cases(request, tmp_path_factory):
    files = {"/php/scenes.php": PHP.scenes, **php_files(request.param),
             "/perl/scenes.pl": PERL.scenes, **perl_files(request.param)}
    return run_cases(request.param, SCRIPTS, tmp_path_factory.mktemp("scripts"), files)


def test_php(cases):
    profile = cases["php"].profile(samples=50, among=PHP.under("split"))
    PHP.check_split(profile)
    PHP.check_hot_line(profile)
    php.check_callers(profile)
    php.check_builtins(profile)


def test_php_under_its_jit(cases):
    profile = cases["php_jit"].profile(samples=50, among=PHP.under("split"))
    PHP.check_split(profile)
    php.check_compiled_lines(profile)


def test_php_asleep(cases):
    php.check_sleeper(cases["php_asleep"].profile(samples=1, among=PHP.under("doze")))


def test_perl(cases):
    profile = cases["perl"].profile(samples=50, among=PERL.under("split"))
    PERL.check_split(profile)
    perl.check_lines(profile)
    perl.check_callbacks(profile, "/perl/scenes.pl")


def test_perl_asleep(cases):
    perl.check_sleeper(cases["perl_asleep"].profile(samples=1, among=PERL.under("doze")))
