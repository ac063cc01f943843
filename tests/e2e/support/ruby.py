"""The true stacks of tests/workloads/ruby/scenes.rb."""
from support.scripts import Language
from support.tools import WORKLOADS

SPIN = "Object#spin"
SPLIT = (("Object#split", "Cart#total", SPIN), ("Object#split", "Cart#tax", SPIN),
         ("Object#split", "Kernel#rand"), ("Object#split", "Class#new", "BasicObject#initialize"),
         ("Object#split", "BasicObject#initialize"))  # 4.0 has an instruction for `new`


class Ruby(Language):
    start = ("<main>", "Object#play", "Object#repeat", "block in Object#play")

    def command(self, release):
        """Of one such as "4.0" or "4.0+yjit". Loading RubyGems would take most of a test's time."""
        number, _, jit = release.partition("+")
        return (*super().command(number), "--disable-gems", *([f"--{jit}"] if jit else []))

    def check_split(self, profile, samples=100, start=None):
        profile.assert_stacks(self.is_one_of(*SPLIT, start=start), among=self.under("Object#split"),
                              samples=samples)


RUBY = Ruby("ruby", WORKLOADS / "ruby" / "scenes.rb", "", r"^(rb_)?vm_|^rb_yield|libruby.*\+0x")


def check_lines(profile, has_jit=False):
    """In YJIT's code the innermost frame has no line."""
    is_hot = RUBY.ends_with("Cart#total", SPIN)
    lines = {RUBY.line("the hot line"), *([0] if has_jit else [])}
    profile.assert_share(0.98, lambda sample: RUBY.frames(sample)[-1].line in lines, among=is_hot)
    callers = {(frame.name, frame.file.rpartition("/")[2], frame.start_line, frame.line)
               for sample in filter(is_hot, profile.samples)
               for frame in RUBY.frames(sample)[-3:-1]}
    assert callers == {
        ("Object#split", "scenes.rb", RUBY.line("def split"),
         RUBY.line("split calls total")),
        ("Cart#total", "scenes.rb", RUBY.line("def total"), RUBY.line("total calls"))}


def check_blocks(profile):
    level = ("Object#nest", "Hash#each_key", "block in Object#nest")
    profile.assert_stacks(RUBY.is_one_of(("Object#blocks", *level * 30, "Object#nest", SPIN)),
                          among=RUBY.under("Object#blocks"), samples=20)


def check_sleeper(profile):
    def is_right(sample):
        return (RUBY.names(sample) == ("block in Object#asleep", "Object#nap", "Hash#each_key",
                                       "block in Object#nap", "Object#doze", "Kernel#sleep")
                and RUBY.frames(sample)[-2].line == RUBY.line("# asleep"))
    profile.assert_stacks(is_right, among=lambda sample: sample.labels["thread"] == "napper",
                          whole=1)
