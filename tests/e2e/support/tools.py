"""Where things are, and running them."""
import contextlib
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
WORKLOADS = ROOT / "tests" / "workloads"
BPFPROF = Path(os.environ.get("BPFPROF", ROOT / "build" / "bpfprof"))
# Downloads that outlive a checkout: kernels, Go toolchains.
CACHE = Path(os.environ.get("BPFPROF_TEST_CACHE", "/var/cache/bpfprof-test"))
AS_NOBODY = ("setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups")
# `go` and `gofmt` are the distribution's, whatever else is on PATH. Newer ones are in the cache.
os.environ["PATH"] = "/usr/lib/go/bin:" + os.environ["PATH"]
os.environ.pop("GOROOT", None)


def run(*command, status=0, timeout=240, **options):
    """Runs a command to its end. `status=None` accepts any exit status."""
    options = {"text": True, "errors": "replace", **options}
    if not options["text"]:
        del options["errors"]
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([str(word) for word in command], capture_output=True, timeout=timeout,
                          **options)
    assert status is None or done.returncode == status, (
        f"{command} exited with {done.returncode}\n{done.stdout[-2000:]}\n{done.stderr[-4000:]}")
    return done


@contextlib.contextmanager
def running(*command, **options):
    """A process that is killed when the block ends."""
    with subprocess.Popen([str(word) for word in command], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def compile_workload(source, output, *flags, compiler=None):
    """Builds a file of tests/workloads the way that programs ship: without frame pointers."""
    compiler = compiler or ("g++" if str(source).endswith(".cc") else "gcc")
    run(compiler, "-O2", "-g", "-fomit-frame-pointer", "-D_GNU_SOURCE", "-pthread",
        WORKLOADS / source, "-o", output, *flags)
    return output


def compile_rust(source, output, *flags):
    run("/usr/bin/rustc", "-O", *flags, WORKLOADS / source, "-o", output)
    return output


def go_pprof(*arguments, **options):
    return run("go", "tool", "pprof", *arguments, **options).stdout
