"""First inputs of the fuzzers of V8's structures."""
import struct

# As fuzz_v8_heap.c numbers them: 128 plus their place in enum v8_constant.
BYTECODES, CODE, SCOPE, SCRIPT, SHARED, STREAM = 135, 136, 139, 140, 141, 142
ONE_BYTE_STRING, PAIR_OF_STRINGS, ARRAY = 8, 1, 200
TURBOFAN, SPARKPLUG, NEWEST_RELEASE = 12, 10, 3


def v8_tables(scratch):
    yield b"\x05\x00" + bytes([2, 20, 8, 9, 6, 0x82, 0x80, 0x80, 0x80, 0x10])
    yield b"\x07\x00" + bytes([3, 2, 4, 9, 2, 0, 3, 9, 9])
    yield b"\x30\x00" + struct.pack("<II", 2, 1 | 1 << 4 | 1 << 7) + bytes([9, 1, 45, 20, 2, 49])
    yield b"\x0b\x00" + bytes([14, 0, 2, 2, 1, 8, 2, 0, 4, 20, 1, 14, 11, 4, 4, 47, 1, 6, 4, 0, 2])


class Heap:
    def __init__(self):
        self.words = [0] * 8

    def add(self, kind, *fields):
        """An object at a multiple of 16 bytes, after its map."""
        self.words += [0] * (len(self.words) % 2) + [0, integer(kind)]
        self.words += [reference(len(self.words) - 2), *fields]
        return reference(len(self.words) - len(fields) - 1)


def integer(value):
    return value << 2


def reference(index):
    return index << 2 | 1


def raw(value):
    return value << 2 | 2


def v8_heap(scratch):
    """One function, interpreted and in each kind of compiled code."""
    for kind in (None, SPARKPLUG, TURBOFAN):
        heap = Heap()
        piece = heap.add(ONE_BYTE_STRING, integer(2), raw(0x0a61))
        text = heap.add(PAIR_OF_STRINGS, integer(4), piece, piece)
        script = heap.add(SCRIPT, text, text, *[0] * 6)
        scope = heap.add(SCOPE, raw(1 << 12), 0, 0, 0, 0, text, 0)
        table = heap.add(ARRAY, integer(2), raw(0x0404))
        bytecodes = heap.add(BYTECODES, integer(8), raw(0x0202), table)
        shared = heap.add(SHARED, bytecodes, 0, scope, 0, script, 0, 0)
        data = heap.add(ARRAY, integer(10), *[shared] * 8, table, 0)
        # No word can hold the address of the instructions, but for V8 10, which has no need of it.
        code = heap.add(CODE, 0, bytecodes if kind == SPARKPLUG else data, table, 0, raw(64),
                        raw(kind or 0))
        address = (code >> 2) * 8 + 60 if kind else 0
        for release in (0, NEWEST_RELEASE):
            yield struct.pack(f"<BBHBH{len(heap.words)}H", release + 8, 0, address, 16, shared,
                              *heap.words)
