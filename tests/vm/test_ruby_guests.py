"""Ruby's frames on the oldest kernel, and on arm64."""
import re

import pytest

from cases import each_kernel, run_cases
from guest import is_arm64
from support.ruby import RUBY, check_blocks, check_lines, check_sleeper
from support.tools import run

ARM64_LIBRARIES = ("ld-linux-aarch64.so.1", "libc.so.6", "libm.so.6", "libcrypt.so.1",
                   "libgcc_s.so.1", "libgmp.so.10", "libz.so.1", "libruby-3.3.so.3.3")


def files_of_ruby(kernel):
    """Debian's builds, which are stripped: 3.1 on x86-64, and 3.3 on arm64."""
    if not is_arm64(kernel):
        paths = re.findall(r"/\S+", run("ldd", "/usr/bin/ruby").stdout)
        return {"/bin/ruby": "/usr/bin/ruby", **{path: path for path in paths}}
    home = RUBY.home("arm64") / "usr"
    return {"/bin/ruby": home / "bin" / "ruby3.3",
            **{f"/lib/{name}": home / "lib" / "aarch64-linux-gnu" / name
               for name in ARM64_LIBRARIES}}


@pytest.fixture(scope="module", params=each_kernel("5.10", "6.1-arm64"))
def cases(request, tmp_path_factory):
    kernel = request.param
    ruby = "ruby --disable-gems" + ("" if is_arm64(kernel) else " --yjit")
    scripts = {
        "busy": f"$RECORD --symbols names -- {ruby} /scenes.rb 500 split blocks",
        "asleep": f"""sleep 1000 | {ruby} /scenes.rb 0 asleep >ready &
            until_true test -s ready
            $RECORD --symbols names --mode wall -d 200ms -p $!"""}
    return kernel, run_cases(kernel, scripts, tmp_path_factory.mktemp("ruby"),
                             {"/scenes.rb": RUBY.scenes, **files_of_ruby(kernel)})


def test_methods_blocks_and_lines(cases):
    kernel, results = cases
    profile = results["busy"].profile(samples=1)
    RUBY.check_split(profile, samples=50)
    check_lines(profile, has_jit=not is_arm64(kernel))
    check_blocks(profile)


def test_a_sleeper(cases):
    check_sleeper(cases[1]["asleep"].profile())
