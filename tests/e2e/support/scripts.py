"""What the tests of Ruby, PHP and Perl share. Each has a file of scenes, with like stacks."""
import os
import re
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.recording import record, record_enough, recording, waiting
from support.stacks import check_too_deep, incomplete, line_of
from support.tools import CACHE, compile_workload

SYSTEM = "system"
NAMES_ONLY = ("--symbols", "names")


def in_order(*patterns):
    """Outermost first, among all the frames."""
    def check(sample):
        names = iter(reversed(sample.names))
        return all(any(re.fullmatch(pattern, name) for name in names) for pattern in patterns)
    return check


@dataclass
class Language:
    name: str
    scenes: Path
    package: str  # what the names in the scenes start with
    plumbing: str  # matches native functions that must not show

    @property
    def start(self):
        """The frames above a scene."""
        return self.scenes.name, "repeat"

    def releases(self, *usual):
        """scripts/test-rubies, test-phps and test-perls ask for all of them."""
        plural = re.sub("Y$", "IE", self.name.upper()) + "S"
        return os.environ.get(f"BPFPROF_TEST_{plural}", "").split() or list(usual)

    def home(self, release):
        if not (home := CACHE / f"{self.name}-{release}").exists():
            pytest.skip(f"{home} is missing: run scripts/fetch-{self.name} {release}")
        return home

    def command(self, release):
        """One from a newer Debian runs as in a container, with that Debian's /usr."""
        if release == SYSTEM:
            return (f"/usr/bin/{self.name}",)
        home = self.home(release)
        if not (home / "usr").exists():
            return (home / "bin" / self.name,)
        return ("unshare", "--mount", "sh", "-c", 'mount --bind "$0" /usr && exec "$@"',
                home / "usr", min((home / "usr/bin").glob(f"{self.name}{release}*")).name)

    def play(self, folder, command, milliseconds, *scenes, options=NAMES_ONLY, rate=2999):
        # Behind a wrapper the first samples would come before the interpreter has been read.
        if command[0] == "unshare":
            script = f'"$@" {self.scenes} {milliseconds} {" ".join(scenes)}'
            return record_enough(
                lambda: self.record_once_seen(folder, command, script, options, rate), 1)
        return record(folder, *options, "--", *command, self.scenes, milliseconds, *scenes,
                      rate=rate, samples=1)

    def frames(self, sample):
        """Outermost first."""
        return [frame for frame in reversed(sample.frames)
                if frame.mapping and frame.mapping.file == f"[{self.name}]"]

    def names(self, sample):
        return tuple(frame.name.removeprefix(self.package) for frame in self.frames(sample))

    def under(self, name):
        return lambda sample: name in self.names(sample)

    def ends_with(self, *names):
        return lambda sample: self.names(sample)[-len(names):] == names

    def is_one_of(self, *paths, start=None):
        """Its own frames are those of one of the paths, as far as they go."""
        start = self.start if start is None else start

        def check(sample):
            names = self.names(sample)
            return (any(names == (*start, *path)[:len(names)] for path in paths)
                    and not any(re.search(self.plumbing, name) for name in sample.user_names))
        return check

    def check_scene(self, profile, scene, *paths, samples=50, or_in=()):
        """Every stack is one of these, and each of them is seen. Those `or_in` are too brief."""
        for path in paths:
            profile.gather(1, self.ends_with(scene, *path))
        profile.assert_stacks(self.is_one_of(*((scene, *path) for path in (*paths, *or_in))),
                              among=self.under(scene), samples=samples)

    def check_split(self, profile, samples=50):
        self.check_scene(profile, "split", ("Cart::total", "spin"), ("Cart::tax", "spin"),
                         samples=samples)

    def check_shares(self, profile):
        # With so many, 3 points is over four standard deviations.
        self.check_split(profile, samples=3600)
        assert (profile.share(self.under("Cart::total"), among=self.under("split"))
                == pytest.approx(0.75, abs=0.03))

    def line(self, marker):
        return line_of(self.scenes, marker)

    def check_callers(self, profile, split_start, total_start):
        callers = {(frame.name.removeprefix(self.package), Path(frame.file).name, frame.start_line,
                    frame.line)
                   for sample in filter(self.ends_with("Cart::total", "spin"), profile.samples)
                   for frame in self.frames(sample)[-3:-1]}
        assert callers == {
            ("split", self.scenes.name, self.line(split_start), self.line("split calls total")),
            ("Cart::total", self.scenes.name, self.line(total_start), self.line("total calls"))}

    def check_hot_line(self, profile):
        hot = self.line("the hot line")
        # Other callers give it so little to do that its first and last lines count.
        profile.assert_share(0.99, lambda sample: self.frames(sample)[-1].line == hot,
                             among=self.ends_with("Cart::total", "spin"))

    def check_recursion(self, profile):
        self.check_scene(profile, "deep", (*["descend"] * 151, "spin"))
        check_too_deep(profile, self.names, self.ends_with(*["descend"] * 199, "spin"))

    def record_sleeper(self, folder, command, mode):
        with waiting(*command, self.scenes, 0, "asleep") as target:
            return record(folder, *NAMES_ONLY, "--mode", mode, "-p", target.pid, "-d", "100ms",
                          samples=1, among=self.under("doze"))

    def record_once_seen(self, folder, command, script, options=NAMES_ONLY, rate=2999):
        """Runs a shell script, in which "$@" is an interpreter that bpfprof has seen asleep."""
        with (waiting(*command, self.scenes, 0, "asleep") as seen,
              waiting("sh", "-c", f"echo; read line; {script}; echo; read line", "sh",
                      *command) as shell,
              recording(folder, *options, "-p", f"{seen.pid},{shell.pid}", "--children",
                        rate=rate) as recorder):
            shell.go()
            shell.next_line()
            return recorder.finish(signal.SIGINT)

    def check_brief_scripts(self, folder, command):
        profile = self.record_once_seen(folder, command,
                                        f'for i in $(seq 12); do "$@" {self.scenes} 10 split; done')
        self.check_split(profile, samples=1)
        assert profile.share(incomplete("interpreted frames not read")) < 0.01, profile.describe()

    def imitate(self, folder, trick, *flags):
        """Runs an imitation beside the real thing. Returns the profile, and its depth there."""
        imitation = compile_workload(f"{self.name}/imitation.c", folder / "imitation", "-rdynamic",
                                     *flags)
        profile = record(folder, *NAMES_ONLY, "--", "sh", "-c",
                         f'{imitation} {trick} & "$@"; wait $!', "sh", *self.command(SYSTEM),
                         self.scenes, 150, "split", rate=499, samples=1)
        self.check_split(profile, samples=1)
        assert profile.stats["lost"] == 0
        assert profile.stats["cost"]["peak_resident_bytes"] < 200 << 20
        imitated = [sample for sample in profile.samples if sample.labels["process"] == "imitation"]
        assert max(len(frame.name) for sample in imitated for frame in sample.frames) <= 4096
        return profile, max(len(self.names(sample)) for sample in imitated)
