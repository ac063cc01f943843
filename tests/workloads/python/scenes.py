"""Python programs whose true stacks are known. Usage: scenes.py MILLISECONDS SCENE...

Each scene takes that much CPU time. It runs on every supported release.
"""
import functools
import sys
import time


def repeat(work, seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        work()


def spin(rounds):
    total = 0
    while rounds: rounds -= 1; total ^= rounds * 7 % 11  # noqa: E701,E702 the hot line
    return total


class Cart:
    turn = 1

    def total(self):
        return spin(3 * self.rounds)  # total calls

    @property
    def tax(self):
        return spin(self.rounds)


def split():
    cart = Cart()
    # Of ever other lengths, so that no rhythm of the sampler's fits them.
    Cart.turn = Cart.turn * 75 % 5003
    cart.rounds = 2500 + Cart.turn
    cart.total()  # split calls total
    cart.tax


def rank(number):
    return spin(40) + number


def callback():
    sorted(range(300), key=rank)


def compress():
    import zlib
    zlib.compress(bytes(range(256)) * 400 + repr(list(range(9000))).encode(), 9)


def descend(depth):
    return descend(depth - 1) if depth else spin(40000)


def deep():
    descend(150)


def abyss():
    sys.setrecursionlimit(5000)
    descend(1500)


def numbers():
    for _ in range(50):
        yield spin(300)


def generator():
    sum(numbers())


async def fetch():
    return spin(20000)


async def handle():
    return await fetch()


async def serve():
    import asyncio
    for _ in range(10):
        await handle()
        await asyncio.sleep(0)


def coroutine():
    import asyncio
    asyncio.run(serve())


def catcher():
    try:
        yield
    except ValueError:
        yield spin(20000)


def relay():
    yield from catcher()


def outer_relay():
    yield from relay()


def thrown():
    """As when a task is cancelled."""
    started = outer_relay()
    next(started)
    started.throw(ValueError())


def twins():
    """Two files, whose paths differ only near their ends, take each other's addresses in turn."""
    for called in "even", "odd":
        exec(compile(f"{called}()", f"/{'long/' * 20}{called[0]}.py", "exec"), globals())


def logged(method):
    @functools.wraps(method)
    def wrapper(*arguments):
        return method(*arguments)
    return wrapper


class Shape:
    def __init__(self):
        spin(3000)

    @logged
    def area(self):
        spin(3000)

    @classmethod
    def größe(cls):
        spin(3000)


class Square(Shape):
    pass


def 名前():
    spin(3000)


def kinds():
    square = Square()
    square.area()
    square.größe()
    名前()


def even():
    spin(3000)


def odd():
    spin(3000)


def churn(serial=[0]):
    """Each function is freed before the next is made, which takes its address."""
    serial[0] += 1
    number = serial[0] % 90000 + 10000
    source = "\n" * (number % 7) + f"def made{number}():\n    {('even', 'odd')[number % 2]}()"
    scope = {"even": even, "odd": odd}
    exec(compile(source, f"file{number}.py", "exec"), scope)
    scope.pop(f"made{number}")()


def nothing():
    return 0


def tiny(number):
    return nothing()


def ticks():
    yield from range(200)


def calls():
    """Nearly all of its time is in calls and returns."""
    for number in ticks():
        tiny(number)
    max(range(200), key=tiny)


def contend(seconds):
    repeat(split, seconds)


def squeeze(seconds):
    repeat(compress, seconds)


def threads(seconds):
    import threading
    # A free-threaded build turns its GIL on while it loads an extension.
    __import__("zlib")
    started = [threading.Thread(target=target, args=(seconds / 3,), name=name)
               for target, name in ((contend, "first worker, with a long name"),
                                    (contend, "zweiter Läufer"), (squeeze, "squeezer"))]
    for thread in started:
        thread.start()
    for thread in started:
        thread.join()


def forks(seconds):
    import os
    for _ in range(5):
        if not os.fork():
            repeat(split, seconds / 5)
            os._exit(0)
        os.wait()


def doze(number):
    time.sleep(3600)  # asleep


def nap():
    sorted([1], key=doze)


def asleep(seconds):
    import threading
    threading.Thread(target=nap, name="napper", daemon=True).start()
    print(flush=True)
    sys.stdin.readline()


def main():
    for name in sys.argv[2:]:
        scene, seconds = globals()[name], int(sys.argv[1]) / 1000
        if scene.__code__.co_varnames[:1] == ("seconds",):
            scene(seconds)
        else:
            repeat(scene, seconds)


if __name__ == "__main__":
    main()
