"""Programs that pass for a runtime. Each is in a folder under the name of its kind."""
from support.recording import record
from support.tools import compile_workload

HOSTILE = ("future", "cycles", "huge", "scribbled")


def record_honest(folder):
    """Alone: the others may keep the profiler from reading it until it has gone."""
    return record(folder, "--", "./honest", "honest", 400, samples=1, rate=499, cwd=folder)


def record_hostile(folder, milliseconds):
    """All of them at once, beside a C program."""
    compile_workload("shapes.c", folder / "shapes")
    script = "".join(f"./{kind} {kind} {milliseconds} & " for kind in HOSTILE)
    return record(folder, "--", "sh", "-c", script + "./shapes deep 300; wait", samples=1, rate=499,
                  cwd=folder)


def spins(kind):
    return lambda sample: sample.labels["process"] == kind and "spin" in sample.names
