"""Java's frames on the oldest kernel, and on arm64."""
import os
from pathlib import Path

import pytest

from cases import require_kernel, run_cases
from guest import is_arm64
from support import java_scenes
from support.java import CONTROLS, build_scenes
from support.tools import CACHE

JDKS = os.environ.get("BPFPROF_TEST_GUEST_JDKS", "17-arm64").split()
SCENES = os.environ.get("BPFPROF_TEST_GUEST_SCENES", "Mixed").split()
MILLISECONDS = 500
JDK_FILES = ("bin/java", "lib/libjli.so", "lib/jli/libjli.so", "lib/libjava.so", "lib/libjimage.so",
             "lib/libnet.so", "lib/libnio.so", "lib/libverify.so", "lib/libzip.so", "lib/modules",
             "lib/server/libjvm.so", "lib/server/classes.jsa")
LIBRARIES = ("ld-linux-aarch64.so.1", "libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0",
             "librt.so.1", "libgcc_s.so.1", "libstdc++.so.6", "libz.so.1")


def jdk_files(kernel, release):
    """As little of Debian's JDK as runs the scenes."""
    root = CACHE / f"jdk-{release}-arm64" if is_arm64(kernel) else Path("/")
    jdk = root / f"usr/lib/jvm/java-{release}-openjdk-{'arm64' if is_arm64(kernel) else 'amd64'}"
    if not jdk.is_dir():
        pytest.skip(f"{jdk} is missing: run scripts/fetch-jdks")
    files = {f"/jdk/{name}": jdk / name for name in JDK_FILES}
    files["/jdk/lib/jvm.cfg"] = jdk / "lib/jvm.cfg-default"
    files["/jdk/conf/security/java.security"] = (
        root / f"etc/java-{release}-openjdk/security/java.security")
    if is_arm64(kernel):
        files |= {f"/lib/{name}": path for name in LIBRARIES
                  for path in root.glob(f"**/lib/aarch64-linux-gnu/{name}")}
    return {name: path for name, path in files.items() if path.exists()}


@pytest.mark.parametrize("jdk", JDKS)
def test_scenes(jdk, tmp_path):
    kernel, release = "6.1-arm64" if jdk.endswith("-arm64") else "5.10", int(jdk.split("-")[0])
    require_kernel(kernel)
    classes = build_scenes(tmp_path / "classes",
                           "aarch64-linux-gnu-gcc" if is_arm64(kernel) else None)
    files = jdk_files(kernel, release)
    files |= {f"/classes/{file.name}": file for file in classes.iterdir()}
    scenes = [scene for scene in SCENES if java_scenes.can_play(release, scene)]
    options = " ".join(f"'{option}'" for option in CONTROLS)
    script = (f"$RECORD -F 999 -- /jdk/bin/java {options} -Djava.library.path=/classes "
              f"-cp /classes Scenes {MILLISECONDS} {' '.join(scenes)}")
    profile = run_cases(kernel, {"java": script}, tmp_path / "out", files)["java"].profile(1)
    for scene in scenes:
        java_scenes.check_scene(profile, scene)
    assert profile.stats["finished_in_user_space"] < profile.stats["samples"] / 2
