#!/usr/bin/python3
"""usage: unpack_kernel.py VMLINUZ VMLINUX. Takes the ELF file out of an x86 boot image."""
import struct
import subprocess
import sys
from pathlib import Path

DECOMPRESSORS = {b"\xfd7zX": "xz", b"\x28\xb5\x2f\xfd": "zstd", b"\x02\x21\x4c\x18": "lz4"}


def main(source, destination):
    # The offsets are those of the x86 boot protocol. The payload ends with its unpacked size.
    image = Path(source).read_bytes()
    offset, length = struct.unpack_from("<II", image, 0x248)
    start = (image[0x1F1] + 1) * 512 + offset
    payload = image[start:start + length - 4]
    with open(destination, "wb") as output:
        subprocess.run([DECOMPRESSORS[payload[:4]], "-dc"], input=payload, stdout=output,
                       check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
