"""Go programs that are read from outside, and the checks that guests share with this machine."""
import contextlib
import subprocess
from collections import Counter

from support.go import go_line
from support.profiles import Profile
from support.recording import record, waiting

# Go's own profiles cut a stack at about 32 frames, and do not say so.
COMPARED_FRAMES = 30
WAIT_KINDS = {"main.receiver": "channel", "main.sender": "channel", "main.selector": "select",
              "main.locker": "lock", "main.sleeper": "sleep", "main.acceptor": "network"}
ALLOCATION_SHARES = {"main.small": 0.5, "main.medium": 0.3, "main.large": 0.2}


class Scene:
    """A run of tests/workloads/go/observed."""

    def __init__(self, workload, folder):
        self.workload, self.pid, self.folder = workload, workload.pid, folder

    def tell(self, line):
        print(line, file=self.workload.process.stdin, flush=True)
        self.workload.next_line()

    def own(self, kind):
        """The profile that Go itself writes."""
        path = self.folder / f"own-{kind}.pb.gz"
        self.tell(f"write {kind} {path}")
        return Profile(path)

    def read(self, mode):
        return record(self.folder, "--mode", mode, "-p", self.pid, rate=None)


@contextlib.contextmanager
def scene(program, folder, *arguments, stderr=subprocess.DEVNULL, **options):
    with waiting(program, *arguments, stderr=stderr, **options) as workload:
        yield Scene(workload, folder)


def by_stack(profile, wanted, *keys):
    """Each column's sum, by functions, lines and these labels."""
    sums = Counter()
    for sample in filter(wanted, profile.samples):
        # Go's own profile cuts a deep stack without a word.
        stack = tuple((frame.name, frame.line) for frame in sample.frames[:COMPARED_FRAMES]
                      if frame.name != "[incomplete: deeper than the runtime records]")
        for column, value in enumerate(sample.values):
            sums[stack, *map(sample.labels.get, keys), column] += value
    return {key: value for key, value in sums.items() if value}


def is_planted(sample):
    """Not the goroutine that writes Go's own profile, which has moved on since."""
    return "main.main" not in sample.names


def check_heap(ours, own):
    assert ours.sample_types == own.sample_types
    records = by_stack(own, bool, "bytes")
    assert len(records) > 10 and by_stack(ours, bool, "bytes") == records
    assert not any(sample.whole for sample in ours.samples if "main.deep" in sample.names)


def check_goroutines(ours, own):
    assert ours.sample_types == own.sample_types
    stacks = by_stack(own, is_planted, "tenant")
    assert sum(stacks.values()) == 20 and by_stack(ours, is_planted, "tenant") == stacks
    assert ours.count(lambda sample: sample.names.count("main.recurse") == 41) == 1
    by_body = {sample.names[-1]: sample.labels for sample in ours.samples}
    assert {body: by_body[body]["wait"] for body in WAIT_KINDS} == WAIT_KINDS
    assert by_body["main.inSystemCall"]["state"] == "syscall"
    sender = by_body["main.sender"]
    assert (sender["state"], sender["wait_reason"]) == ("waiting", "chan send")
    assert sender["created_by"] == "main.goroutineScene" and sender["waited"] > 0
    assert sender["created_at"].endswith(
        f"goroutines.go:{go_line('observed/goroutines.go', 'starts the waiters')}")
    assert ours.count(lambda sample: sample.labels.get("go_state") == "mine") == 1


def is_leak(sample):
    return "leak" in sample.labels


def check_leaks(profile, planted):
    def has_leaked(sample):
        return sample.names[-1].startswith("main.leak")

    assert profile.count(has_leaked) == planted
    assert profile.count(is_leak) >= 0.99 * planted, profile.describe(
        lambda sample: has_leaked(sample) and not is_leak(sample))
    assert not profile.describe(lambda sample: is_leak(sample) and not has_leaked(sample))


def check_allocation_shares(profile, total):
    sums = Counter()
    for sample in profile.samples:
        sums[sample.names[0]] += sample.values[1]
    shares = {name: sums[name] / sums.total() for name in ALLOCATION_SHARES}
    assert all(abs(shares[name] - share) < 0.03 for name, share in ALLOCATION_SHARES.items()), sums
    assert abs(sums.total() / total - 1) < 0.1
