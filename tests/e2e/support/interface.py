"""Lists what bpfprof offers, in the form in which tests/releases keeps it for each release."""
import re

from support.tools import BPFPROF, run


def commands():
    listing = run(BPFPROF, "--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


def options(command):
    """Short and long ones, with "=" after each that takes a value."""
    listing = run(BPFPROF, command, "--help").stdout
    found = re.findall(r"^  (?:(-\w),|   ) (--[\w-]+)( \S)?", listing, re.MULTILINE)
    return [name + "=" * bool(value) for *names, value in found for name in names if name]


def json_fields(value, path=""):
    """The path and type of every field. Arrays are left out of the path."""
    if isinstance(value, dict):
        return {field for key, item in value.items()
                for field in json_fields(item, f"{path}.{key}".lstrip("."))}
    if isinstance(value, list):
        return {f"{path}: array"}.union(*(json_fields(item, path) for item in value))
    kinds = {bool: "boolean", str: "string", int: "number", float: "number", type(None): "null"}
    return {f"{path}: {kinds[type(value)]}"}


def metric_series(text):
    """Each name with its labels. The version is the one label whose value may change."""
    return {re.sub(r'version="[^"]*"', "version", line.rpartition(" ")[0])
            for line in text.splitlines() if not line.startswith("#")}
