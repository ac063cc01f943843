"""Writes pprof files with exactly known contents, sharing no code with bpfprof."""
import gzip
from collections import namedtuple
from pathlib import Path

MILLISECOND = 1_000_000
START = 1_700_000_000_000_000_000
CPU = (("samples", "count"), ("cpu", "nanoseconds"))
LANGUAGES = ("python", "ruby", "php", "perl", "java", "javascript")

# `inlined` names the functions inlined into this one, outermost first.
Call = namedtuple("Call", "name file line binary inlined start_line",
                  defaults=("", 0, "/bin/program", (), 0))
# A place in a real file.
Code = namedtuple("Code", "name offset binary build_id")


def _varint(value):
    value &= (1 << 64) - 1
    data = bytearray()
    while value >= 0x80:
        data.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes((*data, value))


def _field(number, value):
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def _message(*values):
    """Fields 1, 2, 3 and so on."""
    return b"".join(_field(number, value) for number, value in enumerate(values, 1) if value)


class MadeProfile:
    def __init__(self, types=CPU, duration=0, comments=(), start=START):
        self.strings, self.mappings, self.functions, self.locations = {"": 0}, {}, {}, {}
        self.fields = [_field(1, _message(*map(self._string, pair))) for pair in types]
        self.fields += [_field(9, start), _field(10, duration)]
        self.fields += [_field(13, self._string(comment)) for comment in comments]

    def set_period(self, nanoseconds):
        self.fields += [_field(11, _message(*map(self._string, CPU[1]))), _field(12, nanoseconds)]

    def _string(self, text):
        return self.strings.setdefault(text, len(self.strings))

    def _id(self, table, key, number, encode):
        if key not in table:
            table[key] = len(table) + 1
            self.fields.append(_field(number, encode(table[key])))
        return table[key]

    def _line(self, name, call):
        key = name, call.file, call.start_line
        function = self._id(self.functions, key, 5, lambda index: _message(
            index, self._string(name), 0, self._string(call.file), call.start_line))
        return _field(4, _message(function, call.line))

    def _code_location(self, code):
        mapping = self._id(self.mappings, code[2:], 3, lambda index: _message(
            index, index << 32, index + 1 << 32, 0, self._string(str(code.binary)),
            self._string(code.build_id), 1))
        return self._id(self.locations, code, 4, lambda index: _message(
            index, mapping, (mapping << 32) + code.offset) + self._line(code.name, Call(code.name)))

    def _location(self, call):
        if isinstance(call, Code):
            return self._code_location(call)
        call = call if isinstance(call, Call) else Call(call)
        mapping = self._id(self.mappings, call.binary, 3, lambda index: _message(
            index, index << 32, index + 1 << 32, 0, self._string(call.binary), 0, 1))
        return self._id(self.locations, call, 4, lambda index: b"".join((
            _message(index, mapping, (mapping << 32) + index),
            *(self._line(name, call) for name in (*call.inlined[::-1], call.name)))))

    def _label(self, key, value):
        if not isinstance(value, int):
            return _field(3, _message(self._string(key), self._string(value)))
        unit = self._string("nanoseconds" if key in ("timestamp", "wait_length") else "")
        return _field(3, _message(self._string(key), 0, value, unit))

    def add_values(self, stack, values, **labels):
        """`stack` is names, Calls or Codes, callers first. A name may be bytes."""
        locations = b"".join(_varint(self._location(call)) for call in reversed(stack))
        sample = _message(locations, b"".join(map(_varint, values)))
        self.fields.append(_field(2, sample + b"".join(map(self._label, labels, labels.values()))))
        return self

    def add(self, stack, milliseconds, at=None, **labels):
        """One sample of that length, `at` so many milliseconds from the start."""
        if at is not None:
            labels["timestamp"] = START + round(at * MILLISECOND)
        return self.add_values(stack, (1, round(milliseconds * MILLISECOND)), **labels)

    def write(self, path):
        strings = (_field(6, text if isinstance(text, bytes) else text.encode())
                   for text in self.strings)
        Path(path).write_bytes(gzip.compress(b"".join((*self.fields, *strings)), 1))
        return path
