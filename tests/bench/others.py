"""Rows for the measurements that can also be run on their own."""
import page
import soak
import symbolize
from measuring import MEGABYTE, print_less, print_row


def measure_symbols(folder, rounds):
    costs = symbolize.measure(min(rounds, 3))
    ours, peer = costs["bpfprof"], costs["llvm-symbolizer"]
    print_less("Naming 5,000 addresses of libjvm", [cost.seconds for cost in ours],
               "llvm-symbolizer", [cost.seconds for cost in peer], "s", 4)
    print_less("Memory for that", [cost.peak_bytes for cost in ours], "the same",
               [cost.peak_bytes for cost in peer], "MB", 2, scale=MEGABYTE)


def measure_page(folder, rounds):
    times = page.measure_page()
    for what, key, most in ("opens", "open_ms", 1000), ("zooms", "zoom_ms", 100):
        print_row(f"A page of {times['stacks']:,} stacks {what}",
                  f"{times[key]:,.0f} ms (at worst {times['worst_' + key]:,.0f})", "", "",
                  f"within {most:,} ms", times[key] <= most)


def measure_soak(folder, rounds):
    result = soak.measure_soak()
    memory, descriptors = result["megabytes_by_sixth"], result["descriptors_by_sixth"]
    print_row(f"`serve` on the production-like host for {result['seconds'] // 60} minutes: memory",
              f"{result['peak_megabytes']:.0f} MB at most", "",
              "by sixth: " + ", ".join(f"{value:.0f}" for value in memory), "level, under 128 MB",
              result["peak_megabytes"] < 128 and memory[-1] <= 1.1 * memory[2])
    print_row("Its descriptors", f"{max(descriptors):.0f}", "",
              "by sixth: " + ", ".join(f"{value:.0f}" for value in descriptors), "flat",
              descriptors[-1] <= 1.1 * descriptors[2])
