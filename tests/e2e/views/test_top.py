"""`bpfprof top`, on real sampling, driven by keys in tmux."""
import os
import re
import select
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support.profiles import read_profile
from support.recording import NEW_PID_NAMESPACE, waiting
from support.reports import plain_environment
from support.tools import BPFPROF, compile_workload, run, running
from support.waiting import wait_for_state


class Terminal:
    def __init__(self, folder):
        self.folder = folder

    def tmux(self, *arguments, **options):
        return run("tmux", "-u", "-f", "/dev/null", "-S", "socket", *arguments, cwd=self.folder,
                   env=plain_environment(LC_ALL="C.UTF-8", SHELL="/bin/sh"), **options).stdout

    def start(self, *arguments, under=()):
        """Afterwards the screen tells the exit status, and whether the terminal is as before."""
        top = shlex.join(map(str, (*under, BPFPROF, "top", "-F", 499, "-i", "200ms", *arguments)))
        self.tmux("new-session", "-d", "-x", 120, "-y", 30,
                  f'modes=$(stty -g); {top}; status=$?; [ "$modes" = "$(stty -g)" ] && '
                  'echo "restored, status $status"; read line')

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def expect(self, pattern, without="$^"):
        deadline = time.monotonic() + 60
        while True:
            screen = self.screen()
            if re.search(pattern, screen, re.M) and not re.search(without, screen):
                return screen
            assert time.monotonic() < deadline, f"no {pattern} without {without} in:\n{screen}"
            time.sleep(0.05)

    def expect_first_row(self, pattern):
        return self.expect(rf"\A(.*\n){{3}}.*{pattern}")

    def top_pid(self):
        shell = int(self.tmux("display-message", "-p", "#{pane_pid}"))
        return int(Path(f"/proc/{shell}/task/{shell}/children").read_text())


@pytest.fixture(scope="module")
def lopsided(tmp_path_factory):
    return compile_workload("lopsided.c", tmp_path_factory.mktemp("top") / "lopsided")


@pytest.fixture
def terminal(tmp_path):
    terminal = Terminal(tmp_path)
    yield terminal
    terminal.tmux("kill-server", status=None)


@pytest.fixture
def target(lopsided):
    with running(lopsided, stdout=subprocess.DEVNULL) as process:
        yield process


def test_sort_filter_and_open(terminal, target):
    terminal.start("-p", target.pid)
    terminal.expect_first_row(r"[6-9]\d\.\d% .* heavy_leaf +lopsided$")
    terminal.expect(rf"PID {target.pid}(.*\n)+.* light_leaf")
    terminal.press("s")
    terminal.expect(r"Total\*(.*\n)+.* outer (.*\n)+.* heavy_leaf")
    terminal.press("s", "/", "_LEAF")
    terminal.expect(r"Function\*.*\n.* heavy_leaf.*\n.* light_leaf.*\n$", without="outer")
    terminal.press("Enter", "Down", "Enter")
    terminal.expect_first_row(r"light_leaf.*\nCallers\n.* outer ")
    terminal.press("Down", "Enter")
    terminal.expect(r"^Callers\n.* main .*\nCallees\n.* heavy_leaf .*\n.* light_leaf (.*\n)+"
                    r"Lines\n.* lopsided.c:\d+  heavy_leaf\(\);")
    terminal.press("Left", "Left")
    terminal.expect(r"/_LEAF(.*\n)+2/2  light_leaf")
    terminal.press("Escape")
    terminal.expect("outer", without="/_LEAF")
    terminal.press("?")
    terminal.expect("pause the display")
    terminal.press("x", "q")
    terminal.expect("restored, status 0")


def test_pausing_holds_the_screen_but_not_the_sampling(terminal, target, tmp_path):
    terminal.start("-p", target.pid)
    terminal.expect_first_row("heavy_leaf")
    terminal.press("a", "Space")
    paused = terminal.expect(r"PAUSED.*\nAll")
    shown = int(re.search(r"(\d+) samples", paused)[1])
    for attempt in range(200):
        terminal.press("w", "C-u", f"{attempt}.pb.gz", "Enter")
        screen = terminal.expect(rf"saved .* to {attempt}.pb.gz")
        assert screen.splitlines()[:-2] == paused.splitlines()[:-2]
        saved = read_profile(tmp_path / f"{attempt}.pb.gz")
        if saved.count() > shown:
            break
    assert saved.count() > shown
    saved.assert_share(0.9, lambda sample: sample.calls("main", "outer"))
    terminal.press("w", "C-u", "missing/x.html", "Enter")
    terminal.expect("cannot write missing/x.html")
    terminal.press("Space")
    terminal.expect("samples", without=rf"PAUSED| {shown} samples")
    terminal.press("C-c")
    terminal.expect("restored, status 0")


def test_processes_with_hostile_names_on_a_shrinking_screen(terminal, lopsided, tmp_path):
    hostile = tmp_path / "\033[2J;\n<b>"
    hostile.symlink_to(lopsided)
    script = '"$0" >/dev/null & "$1" >/dev/null & shift; exec "$@"'
    terminal.start(under=(*NEW_PID_NAMESPACE, "sh", "-c", script, lopsided, hostile))
    terminal.expect_first_row("heavy_leaf")
    terminal.press("p")
    terminal.expect(r"PID .* Service(?=(.*\n)+.* lopsided )(.*\n)+.* \?\[2J;\?<b> ")
    terminal.press("/", "2J", "Enter", "Enter")
    terminal.expect(r"all processes > \?\[2J;\?<b> \(pid \d\)(.*\n)+.* heavy_leaf")
    terminal.press("t")
    terminal.expect(r"TID .* Thread.*\n100.0% .* \?\[2J", without="lopsided")
    for columns, lines in (10, 2), (50, 9):
        terminal.tmux("resize-window", "-x", columns, "-y", lines)
    terminal.press("t")
    terminal.expect(r"\A(.*\n){3}.* heavy_leaf\n(.*\n){4}\? help")


def test_a_service_is_one_row_and_opens_into_its_processes(terminal, lopsided):
    script = '"$0" >/dev/null & "$0" >/dev/null & exec "$@"'
    terminal.start(under=(*NEW_PID_NAMESPACE, "sh", "-c", script, lopsided))
    terminal.expect_first_row("heavy_leaf")
    terminal.press("p", "/", "lopsided", "Enter")
    terminal.expect(r"Service.*\n.* 2 procs .* lopsided\n$")
    terminal.press("Enter")
    terminal.expect(r"all processes > lopsided(.*\n)+.* heavy_leaf")
    terminal.press("p")
    terminal.expect(r"PID .* Process.*\n(.*% +\d .* lopsided .*\n){2}$")
    terminal.press("Enter")
    terminal.expect(r"> lopsided \(pid \d\)(.*\n)+.* heavy_leaf")


def test_a_command_keeps_off_the_screen_and_its_result_stays(terminal, lopsided, tmp_path):
    terminal.start("-o", "all.folded", "--", lopsided, 300, 7,
                   under=("env", "NO_COLOR=1", "LC_ALL=C"))
    screen = terminal.expect(r"ENDED(.*\n){3}.* heavy_leaf")
    assert screen.isascii() and not re.search(r"\033\[[\d;]*3[1-7]m", terminal.screen("-e"))
    terminal.press("q")
    terminal.expect("lopsided has started(.*\n)+restored, status 7")
    assert "main;outer;heavy_leaf " in (tmp_path / "all.folded").read_text()


def test_forgetting_after_the_end_saves_a_valid_empty_profile(terminal, lopsided, tmp_path):
    terminal.start("-o", "all.pb.gz", "-o", "all.txt", "-o", "all.html", "--", lopsided, 100, 0)
    terminal.expect("ENDED")
    terminal.press("z", "q")
    assert "restored, status 0" in terminal.expect("restored, status")
    assert read_profile(tmp_path / "all.pb.gz").samples == []


def test_losses_are_saved_with_the_profile(terminal, lives, tmp_path):
    with waiting(lives, "waiting", 2500) as workload:
        terminal.start("-p", workload.pid, "-F", 4999, "--small-tables", "-o", "all.pb.gz")
        terminal.expect("bpfprof top")
        os.kill(terminal.top_pid(), signal.SIGSTOP)
        wait_for_state(terminal.top_pid(), "T")
        workload.go()
        wait_for_state(workload.pid, "Z")
        os.kill(terminal.top_pid(), signal.SIGCONT)
    terminal.expect("lost in all")
    terminal.press("q")
    terminal.expect("restored, status 0")
    comments = read_profile(tmp_path / "all.pb.gz").comments
    assert any("samples were lost" in comment for comment in comments)


def test_kernel_time_can_go_to_its_caller(terminal):
    terminal.start("--", "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M")
    terminal.expect_first_row(r"\[kernel\]")
    terminal.press("u")
    terminal.expect_first_row(r"read +libc")
    terminal.press("z", "q")
    terminal.expect("restored, status 0")


def test_a_signal_restores_the_terminal(terminal, target):
    terminal.start("-p", target.pid, under=("env", "TERM=unheard-of"))
    terminal.expect("heavy_leaf")
    os.kill(terminal.top_pid(), signal.SIGTERM)
    terminal.expect("restored, status 0")


def test_it_ends_with_its_terminal(terminal, target):
    terminal.start("-p", target.pid, under=("env", "--ignore-signal=HUP"))
    terminal.expect("heavy_leaf")
    exit_notice = os.pidfd_open(terminal.top_pid())
    terminal.tmux("kill-server")
    with open(exit_notice) as notice:
        assert select.select([notice], [], [], 60)[0]


def test_without_a_terminal(target):
    assert "needs a terminal" in run(BPFPROF, "top", "-p", target.pid, status=2).stderr
