"""Threads that are stuck on each kind of lock, and many that only wait for work."""
import queue
import sys
import threading


def start(name, target):
    thread = threading.Thread(target=target, name=name, daemon=True)
    thread.start()
    return thread


def enter():
    with lock:
        pass


lock, recursive = threading.Lock(), threading.RLock()
with lock, recursive:
    stuck = start("stuck-1", enter)
    start("stuck-2", lambda: lock.acquire())
    start("stuck-3", lambda: recursive.acquire())
    simple = queue.SimpleQueue()
    for wait in (queue.Queue().get, lambda: simple.get(), threading.Event().wait, stuck.join) * 8:
        start("idle", wait)
    print(flush=True)
    sys.stdin.readline()
