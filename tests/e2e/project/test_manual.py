"""The manual page and the completions, checked against --help in real man, bash and zsh."""
import os
import re
import time

import pytest

from support.tools import BPFPROF, ROOT, run

COMMANDS = ("record", "report", "diff", "top", "symbolize", "serve", "check")


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    for kind, template, name in (("man", "bpfprof.1", "bpfprof.1"),
                                 ("bash", "completion.bash", "bpfprof.bash"),
                                 ("zsh", "completion.zsh", "_bpfprof")):
        (folder / name).write_text(run(ROOT / "packaging/from-help", kind, BPFPROF,
                                       ROOT / "packaging" / f"{template}.in").stdout)
    return folder


def long_options(command):
    listed = re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", run(BPFPROF, command, "--help").stdout, re.M)
    assert len(listed) > 1
    return set(listed)


def complete_in_bash(generated, line):
    return set(run("bash", "-c", """
        source /usr/share/bash-completion/bash_completion
        source ./bpfprof.bash
        COMP_LINE=$1 COMP_POINT=${#1}
        read -ra COMP_WORDS <<<"$1"
        [[ $1 != *' ' ]] || COMP_WORDS+=('')
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _bpfprof
        echo "${COMPREPLY[@]}"
        """, "-", line, cwd=generated).stdout.split())


@pytest.fixture(scope="module")
def complete_in_zsh(generated):
    """Types a line and Tab into an interactive zsh, and gives the line that results."""
    (generated / ".zshrc").write_text("""
        fpath=($PWD $fpath)
        autoload compinit && compinit -u -D
        finish() { zle expand-or-complete; print -r -- $BUFFER >line.new; mv line{.new,}; BUFFER= }
        zle -N finish && bindkey '^I' finish
        touch line""")
    # tmux starts commands through the login shell, which some users lack.
    tmux = ("env", "SHELL=/bin/sh", "tmux", "-S", generated / "socket", "-f", os.devnull)

    def take_line():
        file, deadline = generated / "line", time.monotonic() + 60
        while not file.exists():
            assert time.monotonic() < deadline, run(*tmux, "capture-pane", "-p").stdout
            time.sleep(0.01)
        line = file.read_text().rstrip()
        file.unlink()
        return line

    def complete(line):
        run(*tmux, "send-keys", "-l", line + "\t")
        return take_line()

    run(*tmux, "new-session", "-d", "-c", generated, f"ZDOTDIR={generated} exec zsh -d")
    try:
        take_line()
        yield complete
    finally:
        run(*tmux, "kill-server")


def test_manual_has_every_word_of_the_help(generated):
    shown = run("man", "--warnings", "--local-file", generated / "bpfprof.1",
                env={**os.environ, "MANWIDTH": "200", "LC_ALL": "C.UTF-8"})
    assert shown.stderr == ""
    page = " ".join(shown.stdout.replace(":", "").split())
    for command in COMMANDS:
        words = run(BPFPROF, command, "--help").stdout.replace(":", "").split()[1:]
        assert " ".join(words) in page


@pytest.mark.parametrize("command", COMMANDS)
def test_bash_offers_exactly_the_options(generated, command):
    assert complete_in_bash(generated, f"bpfprof {command} --") == long_options(command)


def test_bash_completes_commands_and_values(generated):
    assert complete_in_bash(generated, "bpfprof ") == set(COMMANDS)
    assert str(os.getpid()) in complete_in_bash(generated, "bpfprof -p ")
    assert complete_in_bash(generated, "bpfprof -d ") == set()
    assert complete_in_bash(generated, "bpfprof report bpfprof.b") == {"bpfprof.bash"}
    assert "sleep" in complete_in_bash(generated, "bpfprof -F 9 -- slee")


@pytest.mark.parametrize("option", ["--mode", "--format", "--push-format"])
def test_offered_values_are_the_accepted_ones(generated, complete_in_zsh, option):
    refusal = run(BPFPROF, "record", option, "nonsense", status=2).stderr
    accepted = set(re.split(r", | or ", re.search(r"expected (.*?) \(see", refusal)[1]))
    assert complete_in_bash(generated, f"bpfprof {option} ") == accepted
    for value in accepted:
        assert complete_in_zsh(f"bpfprof {option} {value[:-1]}") == f"bpfprof {option} {value}"


@pytest.mark.parametrize("typed, completed", [
    ("bpfprof sym", "bpfprof symbolize"),
    ("bpfprof --vers", "bpfprof --version"),
    ("bpfprof -a --user-o", "bpfprof -a --user-only"),
    ("bpfprof check --user-o", "bpfprof check --user-o"),
    ("bpfprof report bpfprof.b", "bpfprof report bpfprof.bash"),
    ("bpfprof -o bpfprof.b", "bpfprof -o bpfprof.bash"),
    ("bpfprof -- sha512s", "bpfprof -- sha512sum"),
    *((f"bpfprof {command} --hel", f"bpfprof {command} --help") for command in COMMANDS),
])
def test_zsh_completes(complete_in_zsh, typed, completed):
    assert complete_in_zsh(typed) == completed
