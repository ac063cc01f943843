#!/usr/bin/python3
"""Runs a shell script as root in a throw-away QEMU guest: software emulation, no network.

The guest has busybox, the static bpfprof, and the given files with their shared libraries. The
script starts in /out, and whatever it leaves there comes back.

    tests/vm/guest.py 5.10 'bpfprof -o cpu.folded -- spin; cat cpu.folded' -f /tmp/spin
"""
import argparse
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections import namedtuple
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from support.tools import CACHE, ROOT, run  # noqa: E402

KERNELS = ("5.10", "6.1", "6.12", "6.1-arm64")
ARM64_LIBRARIES = Path("/usr/aarch64-linux-gnu/lib")
# A guest's clock counts its instructions, 4 ns each, so a busy host does not cost it samples.
EMULATION = ("-accel", "tcg", "-icount", "shift=2")

Result = namedtuple("Result", "status output kernel_log folder")


def is_arm64(kernel):
    return kernel.endswith("arm64")


def kernel_folder(kernel):
    return CACHE / f"kernel-{kernel}"


def static_bpfprof(kernel):
    return ROOT / "build" / ("arm64" if is_arm64(kernel) else "") / "bpfprof-static"


def shared_libraries(kernel, file):
    """Maps paths in the guest to paths here."""
    if not is_arm64(kernel):
        listing = run("ldd", file, status=None).stdout
        return {path: path for path in re.findall(r"(/\S+) \(0x", listing)}
    found = {}
    for name in re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", file, status=None).stdout):
        if (library := ARM64_LIBRARIES / name).exists():
            found |= {f"/lib/{name}": library, **shared_libraries(kernel, library)}
    return found


def write_initramfs(kernel, script, files, scratch):
    if not isinstance(files, dict):
        files = {f"/bin/{Path(file).name}": file for file in files}
    contents = {"/init": Path(__file__).with_name("init"),
                "/bin/busybox": kernel_folder(kernel) / "busybox",
                "/bin/bpfprof": static_bpfprof(kernel), **files}
    for file in files.values():
        contents = shared_libraries(kernel, file) | contents
    tree = scratch / "tree"
    for name, source in contents.items():
        copy = tree / name.lstrip("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, copy)
    (tree / "script").write_text(script)
    run("sh", "-c", "chmod -R a+rX . && find . | cpio --quiet -o -H newc -R 0:0 -O ../initramfs",
        cwd=tree)
    return scratch / "initramfs"


def machine_options(kernel, arguments):
    if is_arm64(kernel):
        # Pointer authentication is on, with a hash that is cheap to emulate.
        program, image, console = "aarch64", "vmlinuz", "ttyAMA0"
        machine = ["-machine", "virt", "-cpu", "max,pauth-impdef=on,sve=off,sme=off"]
    else:
        program, image, console = "x86_64", "vmlinux", "ttyS0"
        machine = ["-machine", "q35", "-cpu", "Nehalem"]
    return [f"qemu-system-{program}", *machine, "-kernel", kernel_folder(kernel) / image,
            "-append", f"console={console} quiet panic=-1 mitigations=off cryptomgr.notests "
            f"no_timer_check {arguments}"]


def boot(kernel, script, folder, files=(), cpus=1, arguments="", timeout=600):
    """`files` go to /bin, or is a dict from paths in the guest to paths here."""
    with tempfile.TemporaryDirectory(prefix="bpfprof-guest-") as name:
        scratch = Path(name)
        disk, console = scratch / "disk", scratch / "console"
        disk.touch()
        os.truncate(disk, 1 << 30)
        try:
            run(*machine_options(kernel, arguments), *EMULATION, "-nodefaults", "-nic", "none",
                "-display", "none", "-no-reboot", "-m", "2048", "-smp", cpus,
                "-initrd", write_initramfs(kernel, script, files, scratch),
                "-serial", f"file:{console}", "-device", "nvme,drive=results,serial=results",
                "-drive", f"file={disk},format=raw,if=none,id=results,cache=unsafe",
                timeout=timeout)
        except subprocess.TimeoutExpired:
            pass
        with tarfile.open(disk) as results:
            assert "./.status" in results.getnames(), (
                f"the guest crashed or ran for over {timeout} s:\n"
                + console.read_text(errors="replace")[-6000:])
            results.extractall(folder)
    status, output, log = (Path(folder, name).read_text(errors="replace")
                           for name in (".status", ".output", ".dmesg"))
    return Result(int(status), output, log, Path(folder))


def main():
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kernel", choices=KERNELS)
    parser.add_argument("script", help="shell commands, or - to read them from standard input")
    parser.add_argument("-f", "--file", action="append", default=[], metavar="FILE[:PATH]",
                        help="a file to copy in, to /bin unless PATH is given")
    parser.add_argument("-o", "--out", metavar="FOLDER", help="where to keep the guest's /out")
    parser.add_argument("--cpus", type=int, default=1)
    parser.add_argument("--append", default="", metavar="WORDS", help="kernel arguments")
    parser.add_argument("--timeout", type=int, default=120, metavar="SECONDS")
    options = parser.parse_args()
    files = {}
    for source, _, path in (item.partition(":") for item in options.file):
        files[path or f"/bin/{Path(source).name}"] = source
    with tempfile.TemporaryDirectory() as scratch:
        result = boot(options.kernel, sys.stdin.read() if options.script == "-" else options.script,
                      options.out or scratch, files, options.cpus, options.append, options.timeout)
    sys.stdout.write(result.output)
    return result.status


if __name__ == "__main__":
    sys.exit(main())
