"""bpfprof beside Go's own profiler, on Go's compiler, and as that compiler's guide."""
from collections import Counter

import pytest

from support.go import NEWEST, STRIPPED, SYSTEM, build_go, go_line, toolchain
from support.profiles import read_profile
from support.recording import record
from support.tools import go_pprof, run

# These share Go's build cache with the other tests of Go, which a second worker would fill twice.
pytestmark = pytest.mark.xdist_group("test_go")


# Go's profiler samples on the scheduler's tick, and is off by several points for a thread that has
# to compete for its CPU. So the server gets one CPU's worth of threads, and goes first.
UNDISTURBED = ("setsid", "--wait", "sh", "-c",
               'echo -20 >/proc/self/autogroup; GOMAXPROCS=1 exec nice -n -20 "$@"', "sh")


def cumulative_shares(profile):
    weights = Counter()
    for sample in profile.samples:
        weights.update(dict.fromkeys(sample.names, sample.weight))
    return Counter({name: weight / profile.weight() for name, weight in weights.items()})


def test_a_server_looks_as_it_does_to_gos_own_profiler(tmp_path):
    build_go(NEWEST, "server", tmp_path / "server", STRIPPED)
    ours = record(tmp_path, "--", *UNDISTURBED, tmp_path / "server", 20000,
                  tmp_path / "own.pb.gz")
    own = read_profile(tmp_path / "own.pb.gz")
    ours.assert_share(0.99, lambda sample: sample.whole)

    our_shares, own_shares = cumulative_shares(ours), cumulative_shares(own)
    top = [name for name, _ in own_shares.most_common() if not name.startswith("runtime.")][:20]
    differences = {name: round(100 * (our_shares[name] - own_shares[name]), 1) for name in top}
    assert max(map(abs, differences.values())) <= 3, differences
    assert "main.handleOrder" in go_pprof("-top", "-cum", "-nodefraction=0", "-diff_base", own.path,
                                          ours.path)


@pytest.mark.parametrize("version", [SYSTEM, NEWEST])
def test_the_compiler_during_a_build(tmp_path, version):
    tools = toolchain(version, GOCACHE=str(tmp_path / "cache"))
    profile = record(tmp_path, "--", tools.go, "build", "-a", "unicode/utf8", "math/bits", "math",
                     "unicode", env=tools.environment, cwd=tmp_path, samples=500)

    def is_compiler(sample):
        return sample.labels["process"] == "compile" and sample.user_frames

    assert len({sample.labels["pid"] for sample in profile.samples if is_compiler(sample)}) >= 4
    profile.assert_share(0.99, lambda sample: sample.whole)
    profile.assert_share(0.99, lambda sample: sample.whole, is_compiler)
    profile.assert_share(0.3, lambda sample: any(
        name.startswith("cmd/compile/internal/") for name in sample.names), is_compiler)


def test_a_profile_guides_the_compiler(tmp_path):
    def inlined_lines(*flags):
        diagnostics = build_go(NEWEST, "guided", tmp_path / "guided", "-gcflags=-m", *flags).stderr
        return [int(line.split(":")[1]) for line in diagnostics.splitlines()
                if line.endswith("inlining call to scramble")]

    assert inlined_lines() == []
    run("strip", tmp_path / "guided")
    profile = record(tmp_path, "--user-only", "--", tmp_path / "guided")
    assert inlined_lines(f"-pgo={profile.path}") == [go_line("guided/main.go", "the hot call")]
