"""Two greenlets that start at different depths of the thread's stack, and take turns."""
from greenlet import getcurrent, greenlet
from scenes import repeat, spin

MAIN = getcurrent()


def shallow():
    while True:
        spin(5000)
        MAIN.switch()


def deep():
    while True:
        spin(5000)
        MAIN.switch()


def switch_under(depth, other):
    """Through map, so that each level has native frames."""
    return list(map(switch_under, [depth - 1], [other])) if depth else other.switch()


first, second = greenlet(shallow), greenlet(deep)
switch_under(5, second)
repeat(lambda: (first.switch(), second.switch()), 0.3)
