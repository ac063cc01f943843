"""`bpfprof check`, for what needs no change to the machine. tests/vm has the other hosts."""
import re
import shutil

import pytest

from support.tools import BPFPROF, run


@pytest.fixture
def anyones_bpfprof(tmp_path):
    """Started by a relative path, since other users may not enter the folders above."""
    tmp_path.chmod(0o777)
    shutil.copy(BPFPROF, tmp_path)
    return "./bpfprof"


def test_root_can_sample_here():
    printed = run(BPFPROF, "check").stdout
    assert re.search(r"^ok +sampler ", printed, re.M) and "bpfprof can sample here" in printed
    assert printed.count("\n") < 20


@pytest.mark.parametrize("under, cause, fix", [
    ("setpriv --reuid 65534 --regid 65534 --clear-groups", "CAP_BPF and CAP_PERFMON", "sudo"),
    ("setpriv --bounding-set -sys_admin,-perfmon", "or CAP_PERFMON", "sudo"),
    ("unshare --map-root-user", "user namespace", "on the host"),
    ("unshare --pid --fork", "another PID namespace", "mount -t proc"),
])
def test_check_and_record_agree_on_a_refusal(anyones_bpfprof, tmp_path, under, cause, fix):
    command = (*under.split(), anyones_bpfprof)
    printed = run(*command, "check", status=1, cwd=tmp_path).stdout
    assert re.search(f"^FAIL .*{cause}.*\n +fix: .*{fix}", printed, re.M), printed
    assert printed.count("FAIL") == 1 and "cannot sample here" in printed
    refusal = run(*command, "--", "true", status=1, cwd=tmp_path).stderr
    assert re.fullmatch(f"bpfprof: .*{cause}.*{fix}.*\n", refusal)


@pytest.mark.parametrize("file, reason", [("missing", "No such file"), ("/bin/sh", "it has none"),
                                          ("/", "Is a directory")])
def test_a_bad_btf_file_is_named(file, reason):
    assert f"BTF from {file} ({reason}" in run(BPFPROF, "check", "--btf", file, status=1).stdout


def test_bad_usage():
    assert "unexpected argument 'now'" in run(BPFPROF, "check", "now", status=2).stderr
