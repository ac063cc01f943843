"""Each target's first inputs, made from real programs and files. SEEDS needs an entry a target."""
import gzip
import tempfile
from pathlib import Path

import symbol_seeds
from support.tools import BPFPROF, run


def pclntab(scratch):
    """Inputs that are not ELF files patch one of the target's own small programs."""
    yield from (bytes([release, way]) for release in range(9) for way in range(8))
    (scratch / "main.go").write_text("package main\n\nfunc main() {}\n")
    run("go", "build", "-ldflags=-s -w", "-o", "program", "main.go", cwd=scratch)
    yield (scratch / "program").read_bytes()


def go_profile(scratch):
    """What Go's own profiler writes."""
    source = Path(run("go", "env", "GOROOT").stdout.strip(), "src/net/http")
    run("gofmt", "-l", "-cpuprofile", scratch / "go.pb.gz", f"{source}/")
    return scratch / "go.pb.gz"


def pprof(scratch):
    theirs, ours = go_profile(scratch), scratch / "ours.pb.gz"
    run(BPFPROF, "report", theirs, "-o", ours)
    for file in (theirs, ours):
        yield from (file.read_bytes(), gzip.decompress(file.read_bytes()))


def folded(scratch):
    lines = run(BPFPROF, "report", go_profile(scratch), "--format", "folded").stdout.encode()
    yield from (lines, lines.partition(b"\n")[0], b"app;main;js_[j];inlined_[i];read_[k] 12\n")


def times(scratch):
    yield from (b"500ms", b"0.5s", b"1m30s", b"2h", b"7d", b"30", b"-10m", b"now", "9µs".encode(),
                b"2026-03-01T14:05:00.25Z", b"2026-03-01 14:05+02:00", b"2024-02-29")


SEEDS = {generate.__name__: generate for generate in (
    pclntab, pprof, folded, times, *symbol_seeds.SEEDS)}


def write_seeds(target, folder):
    with tempfile.TemporaryDirectory() as scratch:
        for index, seed in enumerate(SEEDS[target](Path(scratch))):
            (folder / str(index)).write_bytes(seed)
