"""Go toolchains, and the programs of tests/workloads/go built with them."""
import os
from collections import namedtuple

import pytest

from support.stacks import line_of
from support.tools import CACHE, WORKLOADS, run

SOURCES = WORKLOADS / "go"
SYSTEM = "system"
NEWEST = "1.26.3"
STRIPPED = "-ldflags=-s -w"

Toolchain = namedtuple("Toolchain", "go environment release")


def toolchain(version, **settings):
    """`version` is SYSTEM, or one that scripts/fetch-go installs."""
    # What `go env -w` stored can be too new for an old release.
    environment = {**os.environ, "GOENV": "off", "GOTOOLCHAIN": "local", "GOPROXY": "off",
                   "CGO_ENABLED": "0", "GOFLAGS": "", **settings}
    go = "go"
    if version != SYSTEM:
        root = CACHE / f"go-{version}" / "go"
        if not root.is_dir():
            pytest.skip(f"Go {version} is missing: run scripts/fetch-go {version}")
        go, environment["GOROOT"] = root / "bin" / "go", str(root)
    release = int(run(go, "version", env=environment).stdout.split()[2].split(".")[1])
    # Git refuses a checkout that belongs to another user, as it does under sudo.
    if release >= 18:
        environment["GOFLAGS"] = "-buildvcs=false"
    return Toolchain(go, environment, release)


def build_go(version, name, output, *flags, arm64=False, cgo=False):
    """Returns the finished command, whose stderr has the compiler's diagnostics."""
    settings = {"GOARCH": "arm64"} if arm64 else {}
    if cgo or name == "cgo":
        settings |= {"CGO_ENABLED": "1", "CC": "aarch64-linux-gnu-gcc" if arm64 else "gcc"}
    tools = toolchain(version, **settings)
    return run(tools.go, "build", "-o", output, *flags, cwd=SOURCES / name, env=tools.environment,
               timeout=600)


def go_line(file, marker):
    return line_of(SOURCES / file, marker)
