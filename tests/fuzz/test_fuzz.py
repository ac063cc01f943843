"""A brief run of each target, with a fixed seed. fuzzing.py makes the long ones."""
import pytest

from fuzzing import TARGETS, executions, fuzz

RUNS = 20000
SECONDS = 5


@pytest.mark.parametrize("target", TARGETS)
def test_brief_run_finds_nothing(target, tmp_path):
    status, log = fuzz(target, tmp_path, "-seed=1", f"-runs={RUNS}", f"-max_total_time={SECONDS}")
    assert status == 0, f"the input is in {tmp_path}\n{log[-6000:]}"
    assert executions(log) > len(list((tmp_path / "seeds").iterdir()))
