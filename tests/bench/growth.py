"""How cost grows with ten times the duration, stacks, processes or threads, and with many CPUs."""
import json
import os

import guest
from measuring import MEGABYTE, in_turn, memory_of, print_at_most, print_row, require_whole
from support.tools import BPFPROF, compile_workload, run

GUEST_CPUS = 64


def measure(folder, rounds):
    paths = compile_workload("paths.c", folder / "paths")
    lives = compile_workload("lives.c", folder / "lives")
    brief = compile_workload("named.c", folder / "brief")

    def stats_of(rate, *command, **environment):
        run(BPFPROF, "-F", rate, "-o", folder / "cpu.pb.gz", "--stats", folder / "stats", "--",
            *command, env={**os.environ, **environment})
        stats = json.loads((folder / "stats").read_text())
        require_whole(stats)
        return stats

    def cpu_of(stats):
        return stats["cost"]["user_space_seconds"] + stats["cost"]["bpf_seconds"]

    short, long = in_turn(1, lambda: stats_of(999, paths, 3000, 6, 1),
                          lambda: stats_of(999, paths, 30_000, 6, 1))
    print_at_most("Memory, 30 s of a steady program", [*map(memory_of, long)], "3 s",
                  [*map(memory_of, short)], "MB", 1.05, scale=MEGABYTE)
    for what, less, run_with in (
            ("40,000 distinct stacks", "4,000", lambda n: stats_of(9999, paths, 200 * n)),
            ("2,000 processes", "200",
             lambda n: stats_of(999, lives, "spawning", 1, brief, COUNT=str(200 * n))),
            ("2,000 threads", "200", lambda n: stats_of(999, paths, 1, 4, 200 * n))):
        few, many = in_turn(min(rounds, 3), lambda: run_with(1), lambda: run_with(10))
        print_at_most(f"CPU, {what}", [*map(cpu_of, many)], less, [*map(cpu_of, few)], "s", 10)
        print_at_most(f"Memory, {what}", [*map(memory_of, many)], less, [*map(memory_of, few)],
                      "MB", 10, scale=MEGABYTE)


def planned_bytes(cpus):
    """The arithmetic of docs/performance.md, for a whole machine at 99 Hz: maps, then rings."""
    def power_of_two(wanted, least, most):
        return min(max(1 << (wanted - 1).bit_length(), least), most)

    kib = 1024
    pool = power_of_two(cpus * 512 * kib, 4 * MEGABYTE, 16 * MEGABYTE)
    maps = (power_of_two(cpus * 99 * 32 * kib // 20, 4 * MEGABYTE, 32 * MEGABYTE)
            + pool + pool // 1024 * 80 + min(128 + 8 * cpus, 1024) * 12 * kib
            + power_of_two(cpus * 64 * kib, 256 * kib, 4 * MEGABYTE)
            + power_of_two(cpus * 32 * kib, 256 * kib, 2 * MEGABYTE) + 256 * kib + cpus * 30 * kib)
    return maps + cpus * (256 if cpus <= 16 else 128 if cpus <= 64 else 64) * kib


def measure_many_cpus(folder, rounds):
    """The guest's free memory falls by the maps and rings, and by the profiler's own pages."""
    script = """
        free_kib() {
            sleep 2; awk '/pages free/ { n += $3 } /count:/ { n += $2 } END { print n * 4 }' \\
                /proc/zoneinfo
        }
        bpfprof --version; free_kib > before
        bpfprof -a --stats stats & until grep -qs drain /proc/$!/task/*/comm; do sleep 1; done
        free_kib > during; awk '/RssAnon/ { print $2 }' /proc/$!/status > own
        kill -INT $!; wait
    """
    guest.EMULATION = ("-accel", "tcg")  # counting instructions is too slow for this many CPUs
    guest.boot("6.12", script, folder, cpus=GUEST_CPUS)
    before, during, own = (int(next(folder.rglob(name)).read_text()) * 1024
                           for name in ("before", "during", "own"))
    used, planned = before - during - own, planned_bytes(GUEST_CPUS)
    print_row(f"Kernel memory, a guest with {GUEST_CPUS} CPUs", f"{used / MEGABYTE:.0f} MB",
              f"on paper: {planned / MEGABYTE:.0f} MB", f"{used / planned:.2f} times",
              "within 15%", abs(used / planned - 1) <= 0.15)
