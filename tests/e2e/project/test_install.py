"""The ways to get bpfprof onto a machine, each ending with the main job outside the checkout."""
import os
import re
import shutil
from pathlib import Path

import pytest

from support.profiles import read_profile
from support.tools import ROOT, compile_workload, run, running

USERS_PATH = "/usr/local/bin:/usr/bin:/bin"


@pytest.fixture(scope="module")
def sample_program(tmp_path_factory):
    return compile_workload("quickstart.c", tmp_path_factory.mktemp("sample") / "sample")


def make(clone, *arguments):
    return run("make", f"-j{os.cpu_count()}", *arguments, cwd=clone, env={"PATH": USERS_PATH},
               timeout=900)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A fresh clone of the last commit, built without sbin, where bpftool is, on PATH."""
    folder = tmp_path_factory.mktemp("clone") / "bpfprof"
    settings = folder.with_name("gitconfig")
    settings.write_text("[safe]\ndirectory = *\n")  # under sudo the checkout is another user's
    run("git", "clone", "--quiet", ROOT.as_uri(), folder,
        env={**os.environ, "GIT_CONFIG_GLOBAL": str(settings)})
    make(folder)
    return folder


@pytest.fixture(scope="module")
def package(clone):
    make(clone, "deb")
    (file,) = clone.glob("build/bpfprof_*.deb")
    return file


def assert_profiles_the_sample(path):
    read_profile(path).assert_stacks(
        lambda sample: sample.calls("main", "count_primes", "is_prime"),
        among=lambda sample: "is_prime" in sample.names, whole=0.95)


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_quickstart_prints_the_hot_functions(clone):
    printed = run(clone / "scripts" / "quickstart", cwd="/", timeout=900).stdout
    assert "is_prime" in printed and "compare_numbers" in printed
    assert_profiles_the_sample(clone / "build" / "quickstart.pb.gz")
    assert run("git", "status", "--porcelain", cwd=clone).stdout == ""


def test_install_honours_prefix_and_destdir(clone, sample_program, tmp_path):
    stage = tmp_path / "staged here"
    make(clone, "install", "PREFIX=/opt/tools", f"DESTDIR={stage}")
    prefix = stage / "opt" / "tools"
    assert len(files_under(stage)) == len(files_under(prefix))
    assert {name for name in files_under(prefix) if not name.startswith("share/doc/")} == {
        "bin/bpfprof", "share/man/man1/bpfprof.1", "share/bash-completion/completions/bpfprof",
        "share/zsh/site-functions/_bpfprof", "lib/systemd/system/bpfprof.service"}
    assert "\nExecStart=/opt/tools/bin/bpfprof serve" in (
        prefix / "lib/systemd/system/bpfprof.service").read_text()

    with running(sample_program) as target:
        run(prefix / "bin/bpfprof", "-p", target.pid, "-F", 499, "-d", "30s", "-o", "cpu.pb.gz",
            cwd=tmp_path)
    assert_profiles_the_sample(tmp_path / "cpu.pb.gz")

    make(clone, "uninstall", "PREFIX=/opt/tools", f"DESTDIR={stage}")
    assert files_under(stage) == set()


def test_package_depends_on_each_library_that_it_loads(clone, package):
    field = run("dpkg-deb", "--field", package, "Depends").stdout
    depends = {entry.split()[0] for entry in field.split(",")}
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", clone / "build/bpfprof").stdout)
    owners = [set(re.findall(r"^[^:]+", run("dpkg", "-S", f"*/{name}").stdout, re.M))
              for name in needed]
    assert all(packages & depends for packages in owners)
    assert depends <= set.union(*owners)


def functions_in(file, kinds):
    listing = run("nm", "--defined-only", file, status=None).stdout
    return set(re.findall(rf" [{kinds}] (\w+)$", listing, re.M))


def test_package_has_the_licence_of_each_library_in_the_static_binary(clone, package, tmp_path):
    run("dpkg-deb", "--extract", package, tmp_path)
    listing = (tmp_path / "usr/share/doc/bpfprof/library-licences").read_text()
    link = make(clone, "--dry-run", "--what-if=build/user/cli/main.o", "static").stdout
    names = {name or f"lib{short}.a" for name, short in re.findall(r" -l(?::(\S+)|(\S+))", link)}
    in_binary = functions_in(clone / "build/bpfprof-static", "Tt")
    archives = [Path(run("gcc", f"-print-file-name={name}").stdout.strip()).resolve()
                for name in {*names, "libc.a", "libgcc_eh.a"}]
    contained = [archive for archive in archives if in_binary & functions_in(archive, "T")]
    assert {"libbpf.a", "libc.a", "libiberty.a"} <= {archive.name for archive in contained}
    for archive in contained:
        owner = run("dpkg", "--search", archive).stdout.split(":")[0]
        assert re.search(rf"^  {re.escape(owner)} .* {re.escape(archive.name)}", listing, re.M)
        assert Path("/usr/share/doc", owner, "copyright").read_text() in listing


def test_package_installs_and_runs(package, sample_program, tmp_path):
    """dpkg works on overlays of the machine's own folders, which vanish with the namespace."""
    (tmp_path / "layers").mkdir()
    script = f"""
        mount -t tmpfs tmpfs layers
        for folder in usr etc var; do
            mkdir layers/$folder layers/$folder.work
            mount -t overlay overlay /$folder \\
                -o lowerdir=/$folder,upperdir=layers/$folder,workdir=layers/$folder.work
        done
        dpkg --no-triggers --install {package}
        dpkg --verify bpfprof | grep -v ' /usr/share/' && exit 1
        bpfprof -F 499 -o cpu.pb.gz -- {sample_program}
        dpkg --no-triggers --purge bpfprof
        test ! -e /usr/bin/bpfprof
    """
    run("unshare", "--mount", "sh", "-ec", script, cwd=tmp_path,
        env={"PATH": "/usr/bin:/usr/sbin:/bin:/sbin"})
    assert_profiles_the_sample(tmp_path / "cpu.pb.gz")


def test_static_binary_needs_no_other_file(tmp_path):
    root = tmp_path / "root"
    for name in ("proc", "sys"):
        (root / name).mkdir(parents=True)
    shutil.copy(ROOT / "build" / "bpfprof-static", root / "bpfprof")
    compile_workload("quickstart.c", root / "sample", "-static")
    run("unshare", "--mount", "sh", "-ec", """
        mount --rbind /proc proc
        mount --rbind /sys sys
        chroot . /bpfprof -F 499 -o cpu.pb.gz -- /sample""", cwd=root)
    assert_profiles_the_sample(root / "cpu.pb.gz")
    (root / "stacks").write_text("main;é 2\n", "utf-16")
    assert run("chroot", root, "/bpfprof", "report", "stacks", "--format", "folded").stdout == (
        "main;é 2\n")


@pytest.mark.parametrize("name", ["bpfprof", "bpfprof-static"])
def test_binary_is_hardened(name):
    listing = run("readelf", "--wide", "--dynamic", "--segments", "--symbols",
                  "--debug-dump=info", "--dwarf-depth=1", ROOT / "build" / name).stdout
    assert re.search(r"FLAGS_1.*NOW.*PIE", listing)
    assert "GNU_RELRO" in listing and re.search(r"GNU_STACK.* RW ", listing)
    assert "__stack_chk_fail" in listing and "__vsnprintf_chk" in listing
    producers = re.findall(r"DW_AT_producer.*", listing)
    assert producers and all("-fstack-protector-strong" in producer and
                             "-fstack-clash-protection" in producer for producer in producers)
