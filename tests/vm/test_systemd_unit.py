"""The packaged unit, started by systemd as a guest's first process, with its whole sandbox."""
import re

import pytest

from cases import guest_workloads, run_cases
from support.profiles import read_profile
from support.stacks import has, physical
from support.tools import BPFPROF, ROOT

KERNEL = "6.1"
UNITS = "/etc/systemd/system"
ARGUMENTS = "rdinit=/lib/systemd/systemd systemd.unit=cases.service"
TEXTS = {
    f"{UNITS}/cases.service": "[Unit]\nDefaultDependencies=no\n[Service]\nExecStart=/init\n",
    f"{UNITS}/sysinit.target": "[Unit]\nDefaultDependencies=no\n",
    "/etc/os-release": "ID=guest\n",
    "/var/tmp/placeholder": "",
}
COMMON = """
PROFILE=http://127.0.0.1:6060/debug/pprof/profile
start() {
    mkdir -p /run/systemd/system/bpfprof.service.d
    cat >/run/systemd/system/bpfprof.service.d/override.conf
    systemctl daemon-reload
    systemctl start bpfprof
    until_true wget -qO- http://127.0.0.1:6060/healthz
}
stop() {
    systemctl stop bpfprof
    systemctl show bpfprof -p Result -p NRestarts >>results
}
"""
# The targets are another user's, in places that the sandbox hides or replaces.
TARGETS = COMMON + """
mkdir -p /home/user
cp /bin/shapes /home/user/at-home
cp /bin/shapes /tmp/deleted
chown -R user /home/user && chmod 700 /home/user
su user -c 'exec /home/user/at-home system_call 600000' & workloads=$!
su user -c 'exec /tmp/deleted realigned 600000' & workloads="$workloads $!"
until_true pidof deleted
rm /tmp/deleted
start <<END
[Service]
StandardError=append:$PWD/log
Environment="BPFPROF_OPTIONS=-F 199 --interval 1s"
END
grep -E '^(Seccomp|NoNewPrivs):' /proc/$(systemctl show bpfprof -p MainPID --value)/status >sandbox
wget -qO running.pb.gz "$PROFILE?seconds=2"
kill $workloads
unshare -m sh -c 'mount -t tmpfs none /root && cp /bin/shapes /root/contained &&
    exec /root/contained callback 600000' & workloads=$!
wget -qO later.pb.gz "$PROFILE?seconds=2&comm=contained"
kill $workloads
stop
systemctl start bpfprof
until_true wget -qO history.pb.gz "$PROFILE?from=-1h"
stop
chmod -R a+rX .
"""
TOKEN = COMMON + """
mkdir -p /etc/bpfprof
(umask 077 && echo secret >/etc/bpfprof/token)
start </manual-override
wget -qO- http://127.0.0.1:6060/metrics 2>refused || true
wget -qO metrics --header 'Authorization: Bearer secret' http://127.0.0.1:6060/metrics
stop
"""


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("systemd")
    files = guest_workloads(KERNEL, folder) | {
        "/lib/systemd/systemd": "/lib/systemd/systemd", "/bin/systemctl": "/bin/systemctl",
        "/usr/bin/bpfprof": BPFPROF,
        f"{UNITS}/bpfprof.service": ROOT / "packaging/bpfprof.service"}
    override = re.search("```ini\n(.*?)```", (ROOT / "docs/deploying.md").read_text(), re.S)[1]
    for index, (path, text) in enumerate({**TEXTS, "/manual-override": override}.items()):
        files[path] = folder / f"text-{index}"
        files[path].write_text(text)
    return run_cases(KERNEL, {"targets": TARGETS, "token": TOKEN}, folder, files,
                     arguments=ARGUMENTS)


def test_the_sandbox_costs_no_stack_or_name(cases):
    case = cases["targets"]
    assert case.status == 0, case.output
    assert (case.folder / "sandbox").read_text().split() == ["NoNewPrivs:", "1", "Seccomp:", "2"]
    assert "warning" not in (case.folder / "log").read_text()
    assert (case.folder / "results").read_text().split() == ["Result=success", "NRestarts=0"] * 2
    running, later, history = (read_profile(case.folder / f"{name}.pb.gz")
                               for name in ("running", "later", "history"))
    for profile, process, scene in ((running, "at-home", "system_call"),
                                    (running, "deleted", "realigned"),
                                    (later, "contained", "callback")):
        for source in profile, history:
            source.assert_share(0.9, has(scene), lambda sample: sample.labels["process"] == process)
            source.assert_stacks(lambda sample: physical(sample)[3:5] == ["main", scene],
                                 among=has(scene), whole=0.9)
    assert running.count(lambda sample: "vfs_read" in sample.names)


def test_the_manuals_override_turns_the_token_on(cases):
    case = cases["token"]
    assert case.status == 0, case.output
    assert "401" in (case.folder / "refused").read_text()
    assert "bpfprof_samples_total" in (case.folder / "metrics").read_text()
