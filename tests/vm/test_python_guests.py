"""CPython's frames on the oldest kernel, and on arm64."""
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from cases import each_kernel, require_kernel, run_cases
from guest import is_arm64
from support import python
from support.python import SCENES, under
from support.tools import CACHE

LIBRARY = Path("/usr/lib/python3.11")
MODULES = ("encodings", "collections", "functools.py", "keyword.py", "operator.py", "reprlib.py",
           "types.py", "threading.py", "_weakrefset.py")
CASES = {
    "busy": "$RECORD -F 999 -- python3 -S /scenes.py 300 callback split compress",
    "asleep": """
        sleep 600 | python3 -S /scenes.py 0 asleep >ready & target=$!
        trap 'kill $target' EXIT
        until_true test -s ready
        until_true sh -c "grep -q nanosleep /proc/$target/task/*/stack"
        $RECORD --mode wall -p $target -d 300ms""",
}


def python_files(kernel, folder):
    with zipfile.PyZipFile(folder / "library.zip", "w") as archive:
        for module in MODULES:
            archive.writepy(LIBRARY / module)
    files = {"/usr/lib/python311.zip": folder / "library.zip", "/scenes.py": SCENES}
    if not is_arm64(kernel):
        return {**files, "/usr/bin/python3": "/usr/bin/python3"}
    if not (root := CACHE / "python-arm64").exists():
        pytest.skip("Python for arm64 is missing: run scripts/fetch-python-arm64")
    return {**files, "/usr/bin/python3": root / "usr/bin/python3.11",
            **{f"/lib/{name}": root / "lib/aarch64-linux-gnu" / name
               for name in ("libz.so.1", "libexpat.so.1")}}


@pytest.fixture(scope="module", params=each_kernel("5.10", "6.1-arm64"))
def guest(request, tmp_path_factory):
    require_kernel(request.param)
    folder = tmp_path_factory.mktemp("python-guest")
    scripts = {name: f"PATH=$PATH:/usr/bin\n{script}" for name, script in CASES.items()}
    return SimpleNamespace(**run_cases(request.param, scripts, folder / "out",
                                       python_files(request.param, folder)))


def test_frames_lines_and_the_native_code_between(guest):
    profile = guest.busy.profile(samples=100, among=under("split"))
    python.check_split(profile)
    python.check_lines(profile)
    python.check_callback(profile)
    python.check_compress(profile)


def test_a_thread_that_was_asleep_before_the_run(guest):
    python.check_sleeper(guest.asleep.profile(samples=1, among=under("doze")))
