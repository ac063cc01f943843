"""The true stacks of tests/workloads/php/scenes.php."""
from support.scripts import Language, in_order
from support.tools import WORKLOADS

PHP = Language("php", WORKLOADS / "php" / "scenes.php", "Shop\\",
               r"execute_ex|_HANDLER|^zif_|^zend_call_|php[\d.]*\+0x|\[jit\]")
CACHED = ("-d", "opcache.enable_cli=1", "-d", "opcache.file_update_protection=0")


def compiled(kind):
    return (*CACHED, "-d", "opcache.jit_buffer_size=16M", "-d", f"opcache.jit={kind}")


def check_builtins(profile):
    PHP.check_scene(profile, "callback", ("json_encode", "Invoice::jsonSerialize", "spin"),
                    samples=20)
    profile.assert_stacks(in_order(r"Shop\\digest", "array_map", "md5", "PHP_MD5Update"),
                          among=lambda sample: "PHP_MD5Update" in sample.names
                          and PHP.under("repeat")(sample), samples=20)


def check_compiled_lines(profile):
    """The JIT's code does not keep its place, so it has no line. Its callers have theirs."""
    lines = [frame.line for sample in filter(PHP.ends_with("spin"), profile.samples)
             for frame in PHP.frames(sample)[-1:]]
    hot = PHP.line("the hot line")
    assert 0 in lines and set(lines) <= {0, *range(hot - 3, hot + 2)}
    profile.assert_share(0.99, lambda sample: PHP.frames(sample)[-1].line in (0, hot),
                         among=PHP.ends_with("spin"))
    check_callers(profile)


def check_callers(profile):
    PHP.check_callers(profile, "function split", "function total")


def check_sleeper(profile):
    profile.assert_stacks(
        lambda sample: (PHP.names(sample)[2:] == ("asleep", "array_map", "doze", "fgets")
                        and in_order("fgets", "_php_stream_get_line", ".*read")(sample)
                        and PHP.frames(sample)[-2].line == PHP.line("// asleep")),
        among=PHP.under("doze"), whole=1)
