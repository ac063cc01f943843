"""What a flame graph of a million stacks costs, beside only reading and totalling them."""
import random

from measuring import in_turn, print_at_most
from support.tools import BPFPROF, run


def write_stacks(path, count):
    """They share their outer frames and part in the inner ones, as a large program's do."""
    chance = random.Random(1)
    with open(path, "w") as file:
        for _ in range(count):
            frames = (f"f{depth}_{chance.randrange(1 + depth // 4)}" for depth in range(30))
            print(";".join(frames), 1, file=file)


def measure(folder, rounds, count=1_000_000):
    write_stacks(folder / "folded", count)
    run(BPFPROF, "report", folder / "folded", "-o", folder / "cpu.pb.gz")

    def cost_of(output):
        done = run("time", "-f", "%e %M", BPFPROF, "report", folder / "cpu.pb.gz",
                   "-o", folder / output)
        return [*map(float, done.stderr.split())]

    drawn, read = in_turn(min(rounds, 3), lambda: cost_of("cpu.svg"), lambda: cost_of("cpu.txt"))
    for index, (what, unit, scale) in enumerate((("Time", "s", 1), ("Memory", "MB", 1024))):
        print_at_most(f"{what}, an SVG of {count:,} stacks", [cost[index] for cost in drawn],
                      "the text report", [cost[index] for cost in read], unit, 1.5, scale=scale)
