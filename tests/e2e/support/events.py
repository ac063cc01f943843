"""Compares a profile of events with what tests/workloads/events.c printed."""
from pathlib import Path

import pytest


def total(profile, event, wanted=lambda sample: True):
    column = [name for name, _ in profile.sample_types].index(event)
    return sum(sample.values[column] for sample in profile.samples if wanted(sample))


def totals_of_all(profile, events):
    """Under `most` in the scene `all`. A probe faults too, when it first runs, and is left out."""
    causes = {"page-faults": "page_fault", "probed": "probed"}
    return [total(profile, event, lambda sample: sample.calls(
        "most", "all", causes.get(event, "one_write"))) for event in events]


def assert_counts(profile, output, event, cause):
    """The total is within 5%, and the split of 75 to 25 within 3 points."""
    truth = [int(word) for word in output.split()[-2:]]
    most, least = (total(profile, event, lambda sample: sample.calls(caller, cause))
                   for caller in ("most", "least"))
    assert sum(truth) and most + least == pytest.approx(sum(truth), rel=0.05), (most, least, truth)
    assert most / (most + least) == pytest.approx(truth[0] / sum(truth), abs=0.03), (most, least)
    assert profile.stats["lost"] == 0


def breakpoints_in(pid, library):
    """How many bytes of a library's code differ from its file."""
    row = next(line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines()
               if "r-xp" in line and library in line)
    start, end = (int(word, 16) for word in row[0].split("-"))
    with open(f"/proc/{pid}/mem", "rb") as memory, open(row[5], "rb") as file:
        memory.seek(start)
        file.seek(int(row[2], 16))
        ours, theirs = memory.read(end - start), file.read(end - start)
    return 0 if ours == theirs else sum(left != right for left, right in zip(ours, theirs))
