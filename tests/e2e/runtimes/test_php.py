"""PHP's own frames, in programs whose true stacks are known."""
import contextlib
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support.php import (CACHED, PHP, check_builtins, check_callers, check_compiled_lines,
                         check_sleeper, compiled)
from support.recording import record, record_enough, recording, waiting
from support.scripts import NAMES_ONLY, SYSTEM, in_order
from support.stacks import incomplete, is_whole
from support.tools import run
from support.waiting import wait_until

ENGINES = {"plain": (), "opcache": CACHED, "tracing": compiled("tracing"),
           "function": compiled("function")}
RELEASES = PHP.releases(SYSTEM, "8.5")
# CI has each engine once, and each release with its JIT and without.
USUAL = [(SYSTEM, "plain"), (SYSTEM, "function"), ("8.5", "opcache"), ("8.5", "tracing")]
BUILDS = [(release, engine) for release in PHP.releases() for engine in ENGINES] or USUAL


def php(release, engine="plain"):
    # Debian's finds OPcache through its php.ini, which a container's /usr alone lacks.
    has_module = release not in (SYSTEM, "8.5") and engine != "plain"
    loading = ("-d", "zend_extension=opcache") if has_module else ()
    return (*PHP.command(release), *loading, *ENGINES[engine])


@pytest.fixture(scope="module", params=BUILDS, ids="-".join)
def build(request):
    return request.param


@pytest.fixture(scope="module")
def played(build, tmp_path_factory):
    return PHP.play(tmp_path_factory.mktemp("played"), php(*build), 50, "callback", "digest",
                    "sorting", "sorting", "deep", "abyss", "generator", "fiber", "kinds", "churn",
                    "calls", "calls")


def test_a_split_and_its_lines(build, tmp_path):
    profile = PHP.play(tmp_path, php(*build), 500, "split", rate=7999)
    PHP.check_shares(profile)
    profile.assert_share(0.99, is_whole)
    if build[1] in ("tracing", "function"):
        check_compiled_lines(profile)
    else:
        PHP.check_hot_line(profile)
        check_callers(profile)


def test_builtins_lie_between_the_frames(played):
    check_builtins(played)


def test_deep_recursion(played):
    PHP.check_recursion(played)


def test_generators_that_yield_from_others(played):
    path = ("outer", "first", "second", "inner")
    played.assert_stacks(
        PHP.is_one_of(("generator", *path, "spin"), ("generator", *path, "Shelf::current", "spin")),
        among=lambda sample: PHP.under("generator")(sample) and PHP.ends_with("spin")(sample),
        samples=50)
    played.gather(1, PHP.under("Shelf::current"))


def test_generators_that_are_starting_or_ending(build, tmp_path):
    profile = PHP.play(tmp_path, php(*build), 400, "brief", rate=7999)
    profile.gather(1000, PHP.under("relay"))
    is_right = PHP.is_one_of(("brief", "relay", "once"))
    assert not profile.describe(lambda sample: sample.whole and not is_right(sample)
                                and {"relay", "once"} & set(PHP.names(sample)))
    profile.assert_share(0.99, is_whole)


def test_a_fiber_is_a_stack_of_its_own(played):
    played.assert_stacks(PHP.is_one_of(("job", "spin"), ("job", "Fiber::suspend"), start=()),
                         among=PHP.under("job"), samples=50)


def test_a_stack_that_is_all_plumbing_keeps_its_leaf(tmp_path):
    """A fiber's is, until its function starts."""
    script = "for ($i = 0; $i < 20000; $i++) (new Fiber(fn() => 1))->start();"
    profile = record(tmp_path, *NAMES_ONLY, "--user-only", "--", *php(SYSTEM), "-r", script,
                     rate=7999, samples=20, among=lambda sample: len(sample.names) < 2)
    assert all(sample.names for sample in profile.samples)


def test_methods_of_every_kind_and_included_files(played):
    def is_spinning(sample):
        return PHP.under("kinds")(sample) and PHP.ends_with("spin")(sample)
    played.gather(120, is_spinning)
    assert {PHP.names(sample)[3:-1] for sample in filter(is_spinning, played.samples)} == {
        ("Shape::größe",), ("Shape::__get",), ("Shape::__call",), ("Shape::__destruct",),
        ("class@anonymous::run",), ("included.php",)}
    played.assert_stacks(in_order(r"Shop\\kinds", "zend_std_read_property", ".*::__get"),
                         among=PHP.under("Shape::__get"))


def test_code_at_a_freed_address_has_its_own_lines(played):
    def is_right(sample):
        made, called = PHP.frames(sample)[3:5]
        return (made.name == f"scenes.php({PHP.line('eval(')}) : eval()'d code"
                and called.name == ("Shop\\odd", "Shop\\even")[made.line % 2])
    played.assert_stacks(is_right, among=lambda sample: {"even", "odd"} & set(PHP.names(sample)),
                         samples=50)


def test_samples_in_the_middle_of_calls_and_returns(played):
    PHP.check_scene(played, "calls", ("tiny", "nothing"), samples=200)
    closure = rf"\{{closure:.*:{PHP.line('// compares')}\}}"
    played.assert_stacks(
        lambda sample: re.fullmatch(f"sorting( range| shuffle| usort( {closure})?)?",
                                    " ".join(PHP.names(sample)[2:])),
        among=PHP.under("sorting"), samples=200)
    played.gather(1, in_order("usort", closure))
    assert played.share(incomplete("interpreted frames inconsistent")) < 0.01


@pytest.mark.parametrize("mode", ["wall", "off-cpu"])
def test_a_script_that_was_asleep_before_the_run(build, mode, tmp_path):
    check_sleeper(PHP.record_sleeper(tmp_path, php(*build), mode))


def test_attaching_to_a_script_that_the_jit_has_compiled(tmp_path):
    """No sample of it is in PHP's own binary."""
    with waiting(*php(SYSTEM, "function"), PHP.scenes, 0, "forever") as target:
        profile = record(tmp_path, *NAMES_ONLY, "-p", target.pid, "-d", "200ms", samples=1)
        PHP.check_scene(profile, "forever", ("spin",))
    profile.assert_share(0.9, PHP.under("forever"))


@pytest.mark.parametrize("release", RELEASES)
def test_brief_scripts_have_their_frames_from_the_first_sample(release, tmp_path):
    PHP.check_brief_scripts(tmp_path, php(release))


def test_plumbing_can_be_kept(tmp_path):
    profile = PHP.play(tmp_path, php(SYSTEM), 50, "callback", options=(*NAMES_ONLY, "--plumbing"))
    profile.assert_stacks(in_order("zend_execute", "execute_ex", r"Shop\\callback", "json_encode",
                                   "zend_call_function", "execute_ex", ".*::jsonSerialize"),
                          among=PHP.under("Invoice::jsonSerialize"), samples=50)


@contextlib.contextmanager
def server(*command, socket, **options):
    """It listens on a Unix socket, and has no network."""
    words = [str(word) for word in ("unshare", "--net", *command)]
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, **options) as process:
        try:
            wait_until(lambda: socket.exists() or process.poll() is not None)
            assert process.returncode is None
            yield process
        finally:
            process.terminate()


@pytest.mark.parametrize("engine", ["plain", "tracing"])
def test_php_fpm_behind_nginx(engine, tmp_path, monkeypatch):
    home = PHP.home("servers")
    monkeypatch.chdir(tmp_path)
    # Each worker serves two requests, so most samples are of a process that was forked just now.
    (tmp_path / "fpm.conf").write_text(
        "[global]\nerror_log = fpm.log\ndaemonize = no\n[shop]\nlisten = fpm.socket\n"
        "pm = static\npm.max_children = 2\npm.max_requests = 2\n")
    temporary = "".join(f"{kind}_temp_path .;" for kind in
                        ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (tmp_path / "nginx.conf").write_text(f"""
        daemon off; master_process off; user root; pid nginx.pid; events {{}}
        http {{ access_log off; {temporary}
            server {{ listen unix:nginx.socket;
                location / {{ fastcgi_pass unix:fpm.socket;
                    fastcgi_param SCRIPT_FILENAME {PHP.scenes};
                    fastcgi_param REQUEST_METHOD GET; fastcgi_param QUERY_STRING $args; }} }} }}""")
    opcache = ("-d", f"zend_extension={next(home.rglob('opcache.so'))}", *ENGINES[engine])

    earlier = set()

    def once():
        with recording(tmp_path, *NAMES_ONLY, "-p", fpm.pid, "--children", rate=2999) as recorder:
            earlier.update(Path(f"/proc/{fpm.pid}/task/{fpm.pid}/children").read_text().split())
            run("curl", "--fail", "--noproxy", "*", "--unix-socket", "nginx.socket",
                *["http://localhost/?play=15,split,callback,digest"] * 8)
            return recorder.finish(signal.SIGINT)

    with (server(home / "usr/sbin/php-fpm8.2", "-n", "-R", "-p", tmp_path, "-y", "fpm.conf",
                 *(opcache if ENGINES[engine] else ()), socket=tmp_path / "fpm.socket") as fpm,
          server(home / "usr/sbin/nginx", "-p", tmp_path, "-e", "stderr", "-c", "nginx.conf",
                 socket=tmp_path / "nginx.socket")):
        profile = record_enough(once, 1)
        PHP.check_split(profile, samples=200)
        check_builtins(profile)
    check_callers(profile)
    # BPF cannot tell what the first workers run until one of them has been sampled.
    profile.assert_share(0.99, is_whole, lambda sample: str(sample.labels["pid"]) not in earlier)
    assert len({sample.labels["pid"] for sample in filter(PHP.under("split"), profile.samples)}) > 2


@pytest.mark.parametrize("trick, depth", [("cycle", 1024), ("delegators", 1), ("huge", 1),
                                          ("garbage", 0), ("changing", 1024)])
def test_an_imitation_costs_only_its_own_frames(trick, depth, tmp_path):
    assert PHP.imitate(tmp_path, trick)[1] == depth


def test_an_unknown_release_gets_native_frames_and_advice(tmp_path):
    profile, depth = PHP.imitate(tmp_path, "huge", '-DAPI="API420210902,NTS"')
    assert depth == 0 and profile.count(in_order("main", "execute_ex"))
    assert len(re.findall(r"is PHP 8\.1, .*8\.2 to 8\.5", profile.stderr)) == profile.runs
