"""Java's frames, read from outside a JVM that was started with no option for it."""
import os

import pytest

from support import java_scenes
from support.java import NEWEST, OLDEST, build_scenes, java_of, record_scenes

RELEASES = os.environ.get("BPFPROF_TEST_JDKS", f"{OLDEST} {NEWEST}").split()


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return build_scenes(tmp_path_factory.mktemp("classes"))


@pytest.fixture(scope="module", params=RELEASES)
def java(request):
    return java_of(request.param)


@pytest.mark.parametrize("scene", ["Inlined", "Deep", "Calls", "Native"])
def test_scene(java, classes, scene, tmp_path):
    java_scenes.check_scene(record_scenes(tmp_path, java, classes, [scene], 400), scene)
