"""Works in a second interpreter, on the main thread and on another. It needs Python 3.12."""
import sys
import threading

if sys.version_info >= (3, 13):
    import _interpreters as interpreters
else:
    import _xxsubinterpreters as interpreters

SCRIPT = """
import time

def inner():
    end = time.thread_time() + 0.15
    while time.thread_time() < end:
        sorted(range(3000), key=lambda number: -number)

inner()
"""


def outer():
    interpreter = interpreters.create()
    interpreters.run_string(interpreter, SCRIPT)
    interpreters.destroy(interpreter)


outer()
thread = threading.Thread(target=outer, name="guest")
thread.start()
thread.join()
