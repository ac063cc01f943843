"""Many cases in one boot: each is a shell script that runs in a folder of its own."""
import functools
import inspect
import re
import tempfile
from pathlib import Path

import pytest

from guest import boot, is_arm64, kernel_folder, static_bpfprof
from support.profiles import everything
from support.recording import read_recorded
from support.tools import compile_workload

# Emulated CPUs are slow, and sampling must leave the workloads some time.
RATE = 199
PRELUDE = f"""set -e
RECORD='bpfprof record -F {RATE} -o cpu.pb.gz --stats stats.json'
until_true() {{ until "$@" >/dev/null 2>&1; do sleep 0.1; done; }}
"""


class Case:
    def __init__(self, folder, run_again):
        self.folder, self.run_again = folder, run_again
        self.status = int((folder / "status").read_text())
        self.output = (folder / "output").read_text(errors="replace")

    def profile(self, samples=0, among=everything):
        """With `samples`, as `record` does: the case runs again, alone in a new guest."""
        assert self.status == 0, self.output
        profile = read_recorded(self.folder)
        if samples:
            profile.record_again = lambda: self.run_again().profile()
        return profile.gather(samples, among)

    def assert_refused(self, *words):
        """One line that has the words, and no profile."""
        assert self.status == 1 and self.output.count("\n") == 1, self.output
        assert all(word in self.output for word in words), self.output
        assert not (self.folder / "cpu.pb.gz").exists()


def require_kernel(kernel):
    if not kernel_folder(kernel).exists() or not static_bpfprof(kernel).exists():
        pytest.skip(f"Linux {kernel} or its static bpfprof is missing: run scripts/test")


def guest_workloads(kernel, folder):
    """On arm64, return addresses are signed."""
    require_kernel(kernel)
    compiler, flags = (("aarch64-linux-gnu-gcc", ["-mbranch-protection=standard"])
                       if is_arm64(kernel) else ("gcc", []))
    extra_flags = {"shapes": [], "waits": [], "wait_causes": [], "mapped_files": [],
                   "signal_storm": [], "leaves": ["-fno-pic", "-no-pie", "-Wl,-z,lazy"]}
    return {f"/bin/{name}": compile_workload(f"{name}.c", folder / name, *flags, *extra,
                                             compiler=compiler)
            for name, extra in extra_flags.items()}


def each_kernel(*kernels):
    """Parameters for a fixture that boots: a kernel's tests go to one worker."""
    module = Path(inspect.stack()[1].filename).stem
    return [pytest.param(kernel, marks=pytest.mark.xdist_group(f"{module}-{kernel}"))
            for kernel in kernels]


def run_cases(kernel, scripts, folder, files, **options):
    """Returns a Case for each name in `scripts`. The kernel must not complain."""
    def run_again(name):
        again = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=folder))
        return run_cases(kernel, {name: scripts[name]}, again, files, **options)[name]

    require_kernel(kernel)
    with tempfile.TemporaryDirectory() as scratch:
        contents = dict(files)
        for name, script in scripts.items():
            contents[f"/cases/{name}"] = Path(scratch, name)
            contents[f"/cases/{name}"].write_text(PRELUDE + script)
        result = boot(kernel, f"""
            for name in {' '.join(scripts)}; do
                mkdir -m 777 /out/$name && cd /out/$name
                timeout -s KILL 180 sh /cases/$name >output 2>&1
                echo $? >status
            done""", folder, contents, **options)
    assert not re.search(r"BUG:|WARNING: CPU|Oops", result.kernel_log), result.kernel_log[-6000:]
    return {name: Case(result.folder / name, functools.partial(run_again, name))
            for name in scripts}
