"""Reads pprof files into plain objects, sharing no code with bpfprof."""
import gzip
from collections import Counter, defaultdict, namedtuple
from pathlib import Path

from support.tools import go_pprof

Mapping = namedtuple("Mapping", "start limit offset file build_id has_functions")
Frame = namedtuple("Frame", "name system_name file line start_line address mapping inlined")
MOST_RUNS = 60
MOST_FRUITLESS_RUNS = 4
# An allowance of fewer samples than this can be exceeded by chance, where the true share is met.
DECISIVE_ALLOWANCE = 20
MOST_RUNS_TO_DECIDE = 8


def _varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


class _Message:
    def __init__(self, data):
        self.fields = defaultdict(list)
        at = 0
        while at < len(data):
            tag, at = _varint(data, at)
            value, at = _varint(data, at)
            if tag & 7 == 2:
                value, at = data[at:at + value], at + value
            self.fields[tag >> 3].append(value)

    def __getitem__(self, field):
        return self.fields[field][-1] if self.fields[field] else 0

    def messages(self, field):
        return [_Message(data) for data in self.fields[field]]

    def numbers(self, field):
        for item in self.fields[field]:
            if isinstance(item, int):
                yield item
                continue
            at = 0
            while at < len(item):
                value, at = _varint(item, at)
                yield value


class Sample:
    """`frames` and `names` run from the leaf to the root."""

    def __init__(self, frames, values, labels):
        self.frames, self.values, self.labels = frames, values, labels
        self.count, self.weight = values[0], values[-1]
        self.names = [frame.name for frame in frames]

    @property
    def whole(self):
        return not any(name.startswith("[incomplete") for name in self.names)

    @property
    def is_after_interrupt(self):
        """In the work that an interrupt leaves behind, which falls on whichever thread it hit."""
        return any(self.calls(leaving, work) for leaving in ("irq_exit_rcu", "__irq_exit_rcu")
                   for work in ("handle_softirqs", "__do_softirq"))

    @property
    def user_frames(self):
        return [frame for frame in self.frames if frame.address < 1 << 63]

    @property
    def user_names(self):
        return [frame.name for frame in self.user_frames]

    def calls(self, *chain):
        """Whether the stack has these functions next to each other, callers first."""
        names = self.names[::-1]
        return any(tuple(names[at:at + len(chain)]) == chain
                   for at, name in enumerate(names) if name == chain[0])


def everything(sample):
    return True


def _add_counts(ours, theirs):
    for key, value in theirs.items():
        if isinstance(value, dict):
            _add_counts(ours.setdefault(key, {}), value)
        elif type(value) is int and key != "rate_hz" and not key.startswith("peak"):
            ours[key] = ours.get(key, 0) + value


class Profile:
    """`record_again`, if the test allows it, makes one more profile of the same workload."""

    def __init__(self, path):
        self.path = path
        self.record_again, self.runs = None, 1
        self.stats, self.stdout, self.stderr = {}, "", ""
        data = Path(path).read_bytes()
        top = _Message(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data)
        text = [item.decode() for item in top.fields[6]]
        self.sample_types = [(text[item[1]], text[item[2]]) for item in top.messages(1)]
        self.time, self.duration, self.period = top[9], top[10], top[12]
        self.comments = [text[index] for index in top.numbers(13)]
        mappings = {item[1]: Mapping(item[2], item[3], item[4], text[item[5]], text[item[6]],
                                     bool(item[7])) for item in top.messages(3)}
        self.mappings = list(mappings.values())
        functions = {item[1]: item for item in top.messages(5)}
        locations = {}
        for item in top.messages(4):
            lines, place = item.messages(4), (item[3], mappings.get(item[2]))
            locations[item[1]] = [
                Frame(*(text[functions[line[1]][field]] for field in (2, 3, 4)), line[2],
                      functions[line[1]][5], *place, line is not lines[-1]) for line in lines
            ] or [Frame("", "", "", 0, 0, *place, False)]
        self.samples = [
            Sample([frame for index in item.numbers(1) for frame in locations[index]],
                   list(item.numbers(2)),
                   {text[label[1]]: text[label[2]] or label[3] for label in item.messages(3)})
            for item in top.messages(2)]

    def count(self, wanted=everything):
        return sum(sample.count for sample in self.samples if wanted(sample))

    def weight(self, wanted=everything):
        return sum(sample.weight for sample in self.samples if wanted(sample))

    def share(self, wanted, among=everything):
        total = self.weight(among)
        assert total > 0, f"no such samples among:\n{self.describe()}"
        return self.weight(lambda sample: among(sample) and wanted(sample)) / total

    def _add_run(self):
        more = self.record_again()
        self.runs += 1
        self.samples += more.samples
        self.duration += more.duration
        self.stdout += more.stdout
        self.stderr += more.stderr
        _add_counts(self.stats, more.stats)
        return more

    def _decide(self, least, wanted, among):
        """Adds runs while a share is short and rests on too few samples to tell."""
        for _ in range(MOST_RUNS_TO_DECIDE if self.record_again else 0):
            if (self.share(wanted, among) >= least
                    or not 0 < self.count(among) * (1 - least) < DECISIVE_ALLOWANCE):
                break
            self._add_run()

    def gather(self, samples, among=everything):
        """Records again until it has so many such samples. No run is thrown away, so a wrong stack
        in any of them still fails the test. `path` stays the first run's."""
        fruitless = 0
        while (count := self.count(among)) < samples:
            has_hope = fruitless < MOST_FRUITLESS_RUNS and self.runs < MOST_RUNS
            assert self.record_again and has_hope, (
                f"{count} such samples, not {samples}, in {self.runs} runs:\n{self.describe()}")
            fruitless = 0 if self._add_run().count(among) else fruitless + 1
        return self

    def assert_stacks(self, is_right, among=everything, whole=0.99, samples=1):
        """There are such samples, every whole one is right, and this share of them is whole."""
        self.gather(max(samples, 1), among)
        self._decide(whole, lambda sample: sample.whole, among)
        wrong = self.describe(
            lambda sample: among(sample) and sample.whole and not is_right(sample))
        assert not wrong, f"whole, but wrong:\n{wrong}"
        self._require_share(whole, lambda sample: sample.whole, among)

    def assert_share(self, least, wanted, among=everything):
        """For where the program's own time goes. assert_stacks says whether stacks are right."""
        def is_own(sample):
            return among(sample) and not sample.is_after_interrupt

        self._decide(least, wanted, is_own)
        self._require_share(least, wanted, is_own)

    def _require_share(self, least, wanted, among):
        share = self.share(wanted, among)
        assert share >= least, f"only {share:.2%}; the others:\n" + self.describe(
            lambda sample: among(sample) and not wanted(sample))

    def describe(self, wanted=everything):
        stacks = Counter()
        for sample in filter(wanted, self.samples):
            names = sample.names
            names = names if len(names) < 30 else [*names[:20], "...", *names[-8:]]
            stacks[" < ".join(names)] += sample.count
        return "\n".join(f"{count:6} {stack}" for stack, count in stacks.most_common(12))


def read_profile(path):
    """Go's own reader must accept the file too."""
    go_pprof("-symbolize=none", "-comments", path)
    return Profile(path)
