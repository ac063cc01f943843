"""Compares a profile of memory with what tests/workloads/allocations.* printed."""
import pytest

COLUMNS = ("alloc_objects", "alloc_space", "inuse_objects", "inuse_space")


def truth_in(output):
    rows = (line.split() for line in output.splitlines())
    return {row[0]: [int(word) for word in row[1:]] for row in rows if len(row) == 5}


def measured(profile, truth):
    """A sample counts for the innermost of the workload's functions in its stack."""
    sums = {name: [0] * len(COLUMNS) for name in truth}
    for sample in profile.samples:
        if name := next((name for name in sample.names if name in truth), None):
            sums[name] = [sum(pair) for pair in zip(sums[name], sample.values)]
    return sums


def assert_exact(profile, output):
    """For a run with `-c 1`, which samples every allocation."""
    truth = truth_in(output)
    assert truth and [name for name, _ in profile.sample_types] == list(COLUMNS)
    wrong = {name: (sums, truth[name]) for name, sums in measured(profile, truth).items()
             if sums != truth[name]}
    assert not wrong, f"measured, and true: {wrong}"
    assert profile.stats["lost"] == 0


def assert_busy(profile, output):
    """For the scene `busy`, at the default rate."""
    truth = truth_in(output)
    sums = measured(profile, truth)
    assert profile.stats["samples"] < sum(row[0] for row in truth.values()) / 2
    for name in ("most", "least", "churn", "leaks"):
        assert sums[name] == pytest.approx(truth[name], rel=0.05), (name, sums, truth)
    assert sums["most"][1] / (sums["most"][1] + sums["least"][1]) == pytest.approx(0.75, abs=0.03)
    assert sums["leaks"][3] >= 0.99 * profile.weight()
