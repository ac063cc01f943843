"""Runs `bpfprof report`, and reads its text and folded output."""
import json
import os
import re

from support.tools import BPFPROF, go_pprof, run

_AMOUNT = r"[-+]?[\d.]+[A-Za-z]*"
_FUNCTION_ROW = re.compile(rf"\s*({_AMOUNT}) +\S+ +({_AMOUNT}) +\S+  (.+?)( \(inlined\))?(  .*)?")
_INSTRUCTION_ROW = re.compile(
    r"^(?: *(\S+) +\S+% +(\S+) +\S+%)? +([0-9a-f]+) ([ |,`>-]*) (\.?[a-z].*)$", re.M)


def plain_environment(**changes):
    """Without what would change the text's width or colours."""
    kept = {key: value for key, value in os.environ.items() if key not in ("COLUMNS", "NO_COLOR")}
    return {**kept, **changes}


def wait_sites(profile):
    return json.loads(report(profile.path, "--format", "json").stdout)["wait_sites"]


def report(*arguments, **options):
    options.setdefault("env", plain_environment())
    return run(BPFPROF, "report", *arguments, **options)


def folded(*arguments, **options):
    """From each stack to its count."""
    lines = report(*arguments, "--format", "folded", **options).stdout.splitlines()
    return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}


def table(text, last_heading):
    """The rows of the first table whose headings include `last_heading`."""
    for block in text.split("\n\n")[1:]:
        headings, *rows = block.splitlines()
        if last_heading in headings:
            return rows
    raise AssertionError(f"no table of {last_heading} in:\n{text}")


def words(rows):
    return [" ".join(row.split()) for row in rows]


def function_rows(text):
    """From each function's name to its own and total amounts, in the order shown."""
    rows = (_FUNCTION_ROW.fullmatch(row) for row in table(text, "Function"))
    return {row[3]: (row[1], row[2]) for row in rows if row}


def instruction_rows(listing):
    """From each address to its own and total amounts, arrows and text."""
    return {int(address, 16): (own, total, arrows, text)
            for own, total, address, arrows, text in _INSTRUCTION_ROW.findall(listing)}


def pprof_top(*arguments):
    """The same, as `go tool pprof -top` has them."""
    text = go_pprof("-top", "-nodefraction=0", "-symbolize=none", *arguments)
    rows = re.findall(r"^ *(\S+) +\S+% +\S+% +(\S+) +\S+%  (.+?)(?: \(\S*inline\))?$", text, re.M)
    return {name: (own, total) for own, total, name in rows if (own, total) != ("0", "0")}
