"""The sampling clock keeps out of step with programs, and its totals stay true."""
import os

import pytest
from support.recording import record
from support.stacks import has
from support.tools import compile_workload


@pytest.fixture(scope="module")
def ticks(tmp_path_factory):
    return compile_workload("ticks.c", tmp_path_factory.mktemp("ticks") / "ticks")


@pytest.mark.parametrize("rate, cycles_in_tick, milliseconds",
                         [(99, 1, 3000), (1000, 1, 1500), (1000, 4, 1500), (2000, 0.5, 1500)])
def test_program_in_step_with_the_clock(tmp_path, ticks, pauses, rate, cycles_in_tick,
                                        milliseconds):
    cycle = str(10**9 // rate / cycles_in_tick)
    profile = record(tmp_path, "--", ticks, "in_step", milliseconds, rate=rate,
                     env={**os.environ, "CYCLE": cycle})
    assert profile.share(has("early")) == pytest.approx(0.3, abs=0.15)
    assert profile.weight() == pauses.about(milliseconds * 1e6, rel=0.15)


def test_ticks_that_the_kernel_skips_are_counted(tmp_path, ticks):
    profile = record(tmp_path, "--", ticks, "in_map", 500, rate=9999)
    missing = 5000 - profile.count()
    assert missing > 500, "this kernel skips no ticks"
    # Those at either end of a thread's turn on the CPU go unnoticed.
    assert profile.stats["skipped_ticks"] > missing / 2
    assert "lost before they were taken" in profile.stderr and profile.comments
