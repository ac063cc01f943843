"""Asks `bpfprof symbolize` and llvm-symbolizer about addresses in an ELF file."""
import gzip
import json
import os
import random
import re
import tempfile
from collections import namedtuple
from pathlib import Path

from support.made_profile import _field, _message
from support.profiles import Profile
from support.tools import BPFPROF, run

LOAD_ADDRESS = 0x7F12_3450_0000
Symbol = namedtuple("Symbol", "name address size")
Section = namedtuple("Section", "address offset size")


def build_id(path):
    found = re.search(r"Build ID: (\w+)", run("readelf", "-n", path, status=None).stdout)
    return found[1] if found else ""


def system_debug_file(path):
    identity = build_id(path)
    return Path(f"/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug")


def sections(path):
    rows = re.findall(r"\] (\S+) +\S+ +([0-9a-f]{8,}) (\w+) (\w+)",
                      run("readelf", "-SW", path).stdout)
    return {name: Section(*(int(number, 16) for number in numbers)) for name, *numbers in rows}


def functions(path):
    rows = (line.split() for line in run("nm", "-S", "--defined-only", path).stdout.splitlines())
    return [Symbol(row[3], int(row[0], 16), int(row[1], 16))
            for row in rows if len(row) == 4 and row[2] in "tTwWi"]


def random_addresses(path, count):
    """Spread evenly over the bytes of the file's functions, the same each time."""
    listed = functions(path)
    generator = random.Random(1)
    chosen = generator.choices(listed, [symbol.size for symbol in listed], k=count)
    return sorted({symbol.address + generator.randrange(symbol.size) for symbol in chosen})


def write_unnamed_profile(output, binary, addresses, path=None, identity=None, skipped_pages=0):
    """As a tool that does not symbolize would: a real mapping, and one sample an address."""
    headers = run("readelf", "-lW", binary).stdout
    segment = re.search(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) R?.?E", headers)
    offset, address, size = (int(number, 16) for number in segment.groups())
    bias = 0 if "type is EXEC" in headers else LOAD_ADDRESS
    skipped = 4096 * skipped_pages
    strings = ("", "samples", "count", str(path or binary),
               build_id(binary) if identity is None else identity)
    fields = [_field(1, _message(1, 2)),
              _field(3, _message(1, (bias + address & -4096) + skipped,
                                 bias + address + size + 4095 & -4096,
                                 (offset & -4096) + skipped, 3, 4))]
    for index, wanted in enumerate(addresses, 1):
        fields += [_field(4, _message(index, 1, bias + wanted)), _field(2, _message(index, 1))]
    fields += [_field(6, text.encode()) for text in strings]
    Path(output).write_bytes(gzip.compress(b"".join(fields), 1))
    return output


class Answers(list):
    """A list of frames for each address, and what the command printed in `stderr`."""


def symbolize_file(source, *options, under=(), **run_options):
    output = Path(source).with_name("named.pb.gz")
    done = run(*under, BPFPROF, "symbolize", source, "-o", output, *options, **run_options)
    answers = Answers(sample.frames for sample in Profile(output).samples)
    answers.stderr = done.stderr
    return answers


def symbolize(binary, addresses, *options, under=(), env=None, **mapping):
    with tempfile.TemporaryDirectory() as folder:
        source = write_unnamed_profile(Path(folder) / "in.pb.gz", binary, addresses, **mapping)
        return symbolize_file(source, *options, under=under, env=env)


def _with_parts_joined(frames):
    """llvm-symbolizer shows a function that GCC has split as calling itself from its first line."""
    joined = frames[:1]
    for caller in frames[1:]:
        callee = joined[-1]
        # A function of C may go by an alias, and the instances of a generic one share their lines.
        is_same = caller["FunctionName"].split(".")[0] == callee["FunctionName"] or (
            not callee["FunctionName"].startswith(("_Z", "_R"))
            and caller["StartFileName"] == callee["StartFileName"])
        if is_same and caller["Line"] == caller["StartLine"] == callee["StartLine"]:
            joined[-1] = {**callee, "FunctionName": caller["FunctionName"]}
        else:
            joined.append(caller)
    return joined


def llvm_symbolize(path, addresses):
    """For each address, a list of (function, file, line), innermost first."""
    output = run("llvm-symbolizer", "--output-style=JSON", "--no-demangle", f"--obj={path}",
                 input="\n".join(map(hex, addresses)), env={"PATH": os.environ["PATH"]}).stdout
    return [[(frame["FunctionName"], frame["FileName"], frame["Line"])
             for frame in _with_parts_joined(json.loads(line)["Symbol"])]
            for line in output.splitlines()]


def _same_file(ours, theirs):
    """llvm-symbolizer puts a relative working directory in front twice."""
    ours, theirs = os.path.normpath(ours), os.path.normpath(theirs)
    return ours == theirs or (not os.path.isabs(ours) and theirs.endswith("/" + ours))


def disagreements(answers, reference, addresses):
    """Where function, file, line or inline chain differ. Aliases count as one function."""
    starts = {}
    for symbol in functions(reference):
        starts.setdefault(symbol.name.split("@")[0], set()).add(symbol.address)
    found = []
    for address, ours, theirs in zip(addresses, answers, llvm_symbolize(reference, addresses),
                                     strict=True):
        mine, other = ours[-1].system_name, theirs[-1][0].split("@")[0]
        if not (len(ours) == len(theirs)
                and (mine == other or starts.get(mine, set()) & starts.get(other, set()))
                and [frame.system_name for frame in ours[:-1]] == [row[0] for row in theirs[:-1]]
                and all(frame.line == line and (not line or _same_file(frame.file, file))
                        for frame, (_, file, line) in zip(ours, theirs))):
            found.append((hex(address), [(f.system_name, f.file, f.line) for f in ours], theirs))
    return found
