"""Files are written whole or not at all, and under sudo with the invoking user's rights."""
import os
import resource
import shutil
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.reports import plain_environment, report
from support.tools import BPFPROF, run, running

STACKS = "main;work 3\n"
LARGE = "".join(f"main;function_{index:06} 1\n" for index in range(20000))
NOBODY = 65534


def write(*paths, stacks=STACKS, **options):
    return report("-", "--format", "folded", *(f"--output={path}" for path in paths), input=stacks,
                  **options)


def write_under_sudo(*paths, **options):
    return write(*paths, env=plain_environment(SUDO_UID=str(NOBODY), SUDO_GID=str(NOBODY)),
                 **options)


@pytest.fixture
def world():
    """Unlike pytest's directories, it can be entered by another user."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "home").mkdir()
        os.chown(folder / "home", NOBODY, NOBODY)
        (folder / "precious").write_text("precious")
        (folder / "precious").chmod(0o664)
        yield folder


@pytest.mark.root
def test_under_sudo_the_file_is_the_users(world):
    write_under_sudo(world / "home" / "first", world / "home" / "second")
    for path in (world / "home").iterdir():
        assert (path.stat().st_uid, path.stat().st_gid, path.read_text()) == (
            NOBODY, NOBODY, STACKS)
    assert len(os.listdir(world / "home")) == 2


@pytest.mark.root
def test_under_sudo_nothing_leads_to_roots_files(world):
    home = world / "home"
    (home / "link").symlink_to(world / "precious")
    (home / "dangling").symlink_to(world / "new")
    (home / "folder").symlink_to(world)
    (home / "hard").hardlink_to(world / "precious")
    os.mkfifo(world / "pipe", 0o600)
    for path in (world / "precious", world / "new", world / "pipe", home / "link", home / "hard",
                 home / "dangling", home / "folder" / "new", home / ".." / "precious"):
        assert "under sudo" in write_under_sudo(path, status=1).stderr
    assert (world / "precious").read_text() == "precious" and not (world / "new").exists()


@pytest.mark.root
def test_a_link_swapped_in_after_the_check_is_refused(world):
    os.mkfifo(world / "input")
    output = world / "home" / "out.txt"
    with running(BPFPROF, "report", world / "input", "-o", output, stderr=subprocess.PIPE,
                 env=plain_environment(SUDO_UID=str(NOBODY), SUDO_GID=str(NOBODY))) as process:
        with open(world / "input", "w") as pipe:  # opens once the outputs have been checked
            output.symlink_to(world / "precious")
            pipe.write(STACKS)
        assert process.wait(60) == 1 and b"Permission denied" in process.stderr.read()
    assert (world / "precious").read_text() == "precious"


@pytest.mark.root
def test_report_needs_no_privileges(world):
    program = shutil.copy(BPFPROF, world)
    assert "work" in run(program, "report", "-", input=STACKS, user=NOBODY, group=NOBODY).stdout


@pytest.mark.root
def test_a_full_disk_leaves_the_earlier_file_and_spares_the_others(tmp_path):
    (tmp_path / "disk").mkdir()
    done = run("unshare", "--mount", "sh", "-ec", f"""
        mount -t tmpfs -o size=64k tmpfs disk
        echo earlier > disk/a.folded
        {BPFPROF} report - -o disk/a.folded -o b.folded || echo status $?
        ls -A disk; cat disk/a.folded""", input=LARGE, cwd=tmp_path)
    assert done.stdout == "status 1\na.folded\nearlier\n"
    assert "disk/a.folded: No space left on device" in done.stderr
    assert (tmp_path / "b.folded").read_text() == LARGE


def test_a_size_limit_is_an_error(tmp_path):
    done = write(tmp_path / "out", stacks=LARGE, status=1,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
    assert "File too large" in done.stderr and not os.listdir(tmp_path)


def test_paths_are_checked_before_any_is_written(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    for path, cause in ((tmp_path / "missing" / "out", "create its directory"),
                        (tmp_path, "Is a directory"), (tmp_path / "loop", "symbolic links"),
                        (tmp_path / ("x" * 300), "too long")):
        assert cause in write(tmp_path / "good", path, status=1).stderr
    assert os.listdir(tmp_path) == ["loop"]


def test_replacing_keeps_links_and_modes(tmp_path):
    (tmp_path / "private").touch(0o600)
    (tmp_path / "link").symlink_to("private")
    (tmp_path / "dangling").symlink_to("new")
    write("link", "dangling", "x" * 255, cwd=tmp_path)
    assert (tmp_path / "link").is_symlink() and (tmp_path / "dangling").is_symlink()
    assert (tmp_path / "private").read_text() == (tmp_path / "new").read_text() == STACKS
    assert stat.S_IMODE((tmp_path / "private").stat().st_mode) == 0o600


def test_pipes_and_devices_are_written_in_place(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with running("cat", tmp_path / "pipe", stdout=subprocess.PIPE, text=True) as reader:
        assert write(tmp_path / "pipe", "/dev/null", "/dev/stdout").stdout == STACKS
        assert reader.stdout.read() == STACKS
    assert (tmp_path / "pipe").is_fifo() and Path("/dev/null").is_char_device()


def test_a_reader_that_leaves_costs_nothing(tmp_path):
    done = run("bash", "-o", "pipefail", "-c",
               f"{BPFPROF} report - --format folded -o - -o all | head -1", input=LARGE,
               cwd=tmp_path)
    assert done.stderr == "" and (tmp_path / "all").read_text() == LARGE


def test_the_shells_descriptors_are_written_as_they_were_opened(tmp_path):
    run("sh", "-ec", f"""echo first > log
        {BPFPROF} report - --format folded -o /dev/stderr -o /dev/fd/3 2>> log 3>> log""",
        input=STACKS, cwd=tmp_path)
    assert (tmp_path / "log").read_text() == "first\n" + 2 * STACKS


@pytest.mark.root
def test_a_mounted_file_is_refused_before_any_work(tmp_path):
    done = run("unshare", "--mount", "sh", "-ec",
               f"touch a b; mount --bind a b; {BPFPROF} report missing -o b",
               cwd=tmp_path, status=1)
    assert "mount its directory" in done.stderr
