"""Compares with rbspy. scripts/test-rubies runs it."""
import collections
import re
import signal
import subprocess

import pytest

from support.rack import shop
from support.recording import recording
from support.ruby import RUBY
from support.scripts import NAMES_ONLY
from support.tools import run, running

# rbspy follows the thread that last had the GVL, so it misses most of Shop#pack, which releases it.
PARTS = ("price", "render")
PART_AND_COUNT = re.compile(rf";call - [^;]*;({'|'.join(PARTS)}) - .* (\d+)$", re.M)


def test_shares_agree_with_rbspy(tmp_path):
    rbspy = RUBY.home("rbspy") / "bin" / "rbspy"
    counts = collections.Counter()
    with (shop(tmp_path) as (_, worker, get_pages),
          recording(tmp_path, *NAMES_ONLY, "-p", worker) as recorder):
        # rbspy samples by the wall clock, so neither it nor the worker may wait for a CPU.
        run("chrt", "--all-tasks", "--rr", "--pid", 1, worker)
        while counts.total() < 3000:
            with running("chrt", "--rr", 2, rbspy, "record", "--silent", "--pid", worker,
                         "--rate", 499, "--duration", 5, "--format", "collapsed", "--file",
                         tmp_path / "spied", "--raw-file", tmp_path / "raw",
                         stdout=subprocess.DEVNULL) as spy:
                while spy.poll() is None:
                    get_pages()
            assert spy.returncode == 0
            for part, count in PART_AND_COUNT.findall((tmp_path / "spied").read_text()):
                counts[part] += int(count)
            assert counts
        profile = recorder.finish(signal.SIGINT)
    seen = collections.Counter({part: profile.count(RUBY.under(f"Shop#{part}")) for part in PARTS})
    ours = {part: seen[part] / seen.total() for part in PARTS}
    theirs = {part: counts[part] / counts.total() for part in PARTS}
    print(ours, theirs)
    assert ours == pytest.approx(theirs, abs=0.04)
