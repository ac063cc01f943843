"""A Rack application under Puma, which has a Unix socket and no network."""
import contextlib

from support.ruby import RUBY
from support.server import children_of
from support.tools import run, running
from support.waiting import wait_until


@contextlib.contextmanager
def shop(folder):
    """Yields the PIDs of the master and its worker, and a function that asks for some pages."""
    address = folder / "socket"

    def get_pages(count=20):
        run("curl", "--fail", "--noproxy", "*", "--unix-socket", address,
            *["http://localhost/"] * count)

    with running("unshare", "--net", "/usr/bin/ruby", "/usr/bin/puma", "--workers", 1, "--threads",
                 "1:1", "--bind", f"unix://{address}", RUBY.scenes.with_name("shop.ru"),
                 cwd=folder) as master:
        try:
            wait_until(address.exists)
            get_pages(1)
            yield master.pid, *children_of(master.pid), get_pages
        finally:
            master.terminate()
            master.wait()
