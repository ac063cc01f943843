"""The files and processes of a crowded host, for tests and the benchmark."""
import contextlib
import os
import shutil
import subprocess
from pathlib import Path

from support.tools import compile_workload, run, running


def make_libraries(folder, count):
    """lib00000.so has link_00000, and so on. They have one build ID, and one size."""
    original = compile_workload("crowd_link.c", folder / "link.so", "-shared", "-fPIC",
                                "-g0").read_bytes()
    for number in range(count):
        renamed = original.replace(b"link_00000", b"link_%05d" % number)
        (folder / f"lib{number:05}.so").write_bytes(renamed)


def copy_with_libc(program, folder):
    libc = next(word for word in run("ldd", program).stdout.split() if "/libc.so" in word)
    folder.mkdir()
    shutil.copy(libc, folder)
    return Path(shutil.copy(program, folder))


@contextlib.contextmanager
def tenants(program, folder, count, milliseconds):
    """Processes that each have their own program and libc. Yields their PIDs and a way to start."""
    first = copy_with_libc(program, folder / "tenant0").parent
    for number in range(1, count):
        shutil.copytree(first, folder / f"tenant{number}")
    with contextlib.ExitStack() as stack:
        told, tell = os.pipe()
        stack.callback(os.close, tell)
        stack.callback(os.close, told)
        processes = [stack.enter_context(running(
            home / program.name, milliseconds, "tenant", stdin=told, stdout=subprocess.PIPE,
            env={"LD_LIBRARY_PATH": str(home)})) for home in folder.glob("tenant*")]
        for process in processes:
            process.stdout.readline()
        yield [process.pid for process in processes], lambda: os.write(tell, b"\n" * count)
