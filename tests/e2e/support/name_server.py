"""Pushes to a store by a name that only a DNS server knows. Run it in new network and mount
namespaces, with a folder, bpfprof and a profile."""
import socket
import struct
import sys
import threading
from pathlib import Path

from support.store import Store
from support.tools import run

KNOWN = b"\5store\4shop\4test\0"


def answer_queries(listener):
    while True:
        query, client = listener.recvfrom(512)
        end = query.index(b"\0", 12) + 1
        is_known = query[12:end] == KNOWN
        # Nothing listens on the first address.
        addresses = ("127.0.0.8", "127.0.0.9") if is_known and query[end + 1] == 1 else ()
        header = struct.pack(">5H", 0x8180 if is_known else 0x8183, 1, len(addresses), 0, 0)
        records = (struct.pack(">3HIH", 0xC00C, 1, 1, 60, 4) + socket.inet_aton(address)
                   for address in addresses)
        listener.sendto(query[:2] + header + query[12:end + 4] + b"".join(records), client)


def main(folder, program, profile):
    settings = Path(folder) / "resolv.conf"
    settings.write_text("nameserver 127.0.0.1\nsearch other.test shop.test\noptions ndots:5\n")
    settings.chmod(0o644)
    run("mount", "--bind", settings, "/etc/resolv.conf")
    run("ip", "link", "set", "lo", "up")
    listener = socket.socket(type=socket.SOCK_DGRAM)
    listener.bind(("127.0.0.1", 53))
    threading.Thread(target=answer_queries, args=(listener,), daemon=True).start()
    with Store(address="127.0.0.9") as store:
        run(program, "report", profile, "--push", f"http://store:{store.port}")
        assert len(store.taken) == 1
    said = run(program, "report", profile, "--push", "http://nothing", status=1).stderr
    assert "cannot find the address of nothing: there is no such name" in said, said


if __name__ == "__main__":
    main(*sys.argv[1:])
