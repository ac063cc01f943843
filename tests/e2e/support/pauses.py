"""For tests that compare with a clock, as a pytest plugin: how long the machine stood still."""
import pytest

from support.recording import waiting
from support.tools import compile_workload


class Pauses:
    def __init__(self, witness):
        self.witness = witness

    def nanoseconds(self):
        """Since the test began, on all CPUs together."""
        self.witness.go()
        return int(self.witness.next_line())

    def about(self, nanoseconds, rel):
        """No sample is taken in a pause, and clocks disagree on whose time it was."""
        return pytest.approx(nanoseconds, abs=rel * nanoseconds + self.nanoseconds())


@pytest.fixture(scope="session")
def pause_witness(tmp_path_factory):
    return compile_workload("pauses.c", tmp_path_factory.mktemp("pauses") / "pauses")


@pytest.fixture
def pauses(pause_witness):
    with waiting(pause_witness) as witness:
        yield Pauses(witness)
