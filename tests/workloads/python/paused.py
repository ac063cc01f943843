"""Reads the clock in a loop, 32 frames deep. Usage: paused.py SECONDS

It starts when it is sent a line, and prints the share of its time that it lost to pauses.
"""
import sys
import time

SHORTEST_PAUSE = 1000


def watch(duration):
    lost, clock = 0, time.monotonic_ns
    start = before = clock()
    while before - start < duration:
        now = clock()
        if now - before >= SHORTEST_PAUSE:
            lost += now - before
        before = now
    return lost / duration


def descend(depth):
    return descend(depth - 1) if depth > 1 else watch(float(sys.argv[1]) * 1e9)


print(flush=True)
sys.stdin.readline()
print(descend(30), flush=True)
