"""Each awkward host works, works with a stated loss, or is refused with the cause and the fix."""
import re
import shutil

import pytest

from cases import each_kernel, guest_workloads, run_cases
from support.tools import ROOT

# busybox has applets of the same names, with fewer options.
TOOLS = {f"/usr/bin/{name}": shutil.which(name) for name in ("setpriv", "prlimit")}
WORK = "-- shapes system_call 300"
WITHOUT_RESOURCE = "/usr/bin/setpriv --bounding-set -sys_resource,-ipc_lock"


def documented_capabilities():
    table = re.findall(r"^\| (`CAP_.*?) \|", (ROOT / "docs" / "security.md").read_text(), re.M)
    return [name.lower() for name in re.findall(r"CAP_(\w+)", " ".join(table))]


def as_user(*capabilities):
    listed = ",".join(["-all", *(f"+{name}" for name in capabilities)])
    return (f"/usr/bin/setpriv --reuid 1000 --regid 1000 --clear-groups "
            f"--inh-caps {listed} --ambient-caps {listed}")


def with_mounts(mounts, commands):
    return f"export RECORD; unshare -m sh -ec '{mounts}; {commands}'"


def claiming_release(release, commands):
    return with_mounts(f"echo {release} >release; mount --bind release /proc/sys/kernel/osrelease",
                       commands)


def without_btf(commands):
    return with_mounts("cp /sys/kernel/btf/vmlinux /tmp/btf; mount -t tmpfs none /sys/kernel/btf",
                       commands)


def under_limit(limit, commands):
    return f"/usr/bin/prlimit --memlock={128 << 20} --{limit} {WITHOUT_RESOURCE} {commands}"


# In order: settings stay as a case leaves them, and lockdown cannot be undone.
SETTINGS = {
    "memlock_tiny": under_limit("memlock=65536", f"$RECORD {WORK}"),
    "memlock_ample": under_limit(f"memlock={128 << 20}", f"$RECORD {WORK}"),
    "paranoid": f"{as_user('bpf', 'perfmon')} $RECORD {WORK}",
    "capabilities": f"""
        sysctl -qw kernel.perf_event_paranoid=2
        mkdir -m 700 /tmp/private && cp /bin/shapes /tmp/private/deleted
        /tmp/private/deleted system_call 600000 & target=$!
        trap 'kill $target' EXIT
        until_true grep deleted /proc/$target/comm
        rm /tmp/private/deleted
        {as_user(*documented_capabilities())} $RECORD -p $target -d 1s""",
    "no_btf": without_btf(f"$RECORD {WORK}"),
    "btf_file": without_btf(f"$RECORD --btf /tmp/btf {WORK}"),
    "btf_file_waits": without_btf(f"$RECORD --btf /tmp/btf --mode wall {WORK}"),
    "bad_btf_file": without_btf(f"$RECORD --btf /etc/passwd {WORK}"),
    "freezing": claiming_release("6.2.16", f"$RECORD {WORK}"),
    "freezing_check": claiming_release("6.2.16", "bpfprof check"),
    "freezing_forced": claiming_release("6.2.16", f"$RECORD --force {WORK}"),
    "freezing_kernel_only": claiming_release("6.2.16", f"$RECORD --kernel-only {WORK}"),
    "descriptors_soft": """
        ulimit -Sn 12
        $RECORD -- sh -c 'ulimit -Sn >limit; shapes system_call 300'""",
    "descriptors_few": under_limit("nofile=64", f"$RECORD {WORK}"),
    "descriptors_too_few": under_limit("nofile=12", f"$RECORD {WORK}"),
    "kptr_restrict": f"""
        sysctl -qw kernel.kptr_restrict=2
        trap 'sysctl -qw kernel.kptr_restrict=0' EXIT
        bpfprof check >check
        $RECORD {WORK}""",
    "integrity": f"""
        mount -t securityfs none /sys/kernel/security
        echo integrity >/sys/kernel/security/lockdown
        $RECORD {WORK}""",
    "confidentiality": f"""
        echo confidentiality >/sys/kernel/security/lockdown
        $RECORD {WORK}""",
}

# CPU 1 starts offline, comes online, and goes away and comes back. CPU 2 never starts.
HOTPLUG = {
    "offline": f"$RECORD {WORK}",
    "hotplug": """
        cat >/tmp/hotplug <<'END'
            play() { ln -s /bin/shapes /tmp/$1; taskset $((1 << $2)) /tmp/$1 steady 500; }
            online() { echo $1 >/sys/devices/system/cpu/cpu1/online; sleep 1; }
            online 1; play plugged 1
            online 0; play unplugged 0
            online 1; play replugged 1\nEND
        $RECORD -- sh -e /tmp/hotplug""",
}


@pytest.fixture(scope="module", params=each_kernel("5.10", "6.12"))
def kernel(request):
    return request.param


@pytest.fixture(scope="module")
def cases(kernel, tmp_path_factory):
    folder = tmp_path_factory.mktemp(kernel)
    return run_cases(kernel, SETTINGS, folder / "out", guest_workloads(kernel, folder) | TOOLS)


@pytest.fixture(scope="module")
def hotplug(kernel, tmp_path_factory):
    folder = tmp_path_factory.mktemp(kernel)
    return run_cases(kernel, HOTPLUG, folder / "out", guest_workloads(kernel, folder), cpus=3,
                     arguments="maxcpus=1")


def assert_user_stacks(profile):
    profile.assert_stacks(
        lambda sample: "main" in sample.names and sample.calls("system_call", "read"),
        among=lambda sample: "read" in sample.names, samples=5)


def assert_works(case):
    profile = case.profile()
    assert_user_stacks(profile)
    profile.assert_share(0.5, lambda sample: "vfs_read" in sample.names,
                         among=lambda sample: "read" in sample.names)


@pytest.mark.parametrize("name", ["memlock_ample", "capabilities", "btf_file", "descriptors_soft",
                                  "integrity"])
def test_works_without_a_warning(cases, name):
    assert_works(cases[name])
    assert "warning" not in cases[name].output


@pytest.mark.parametrize("name, words", [
    ("paranoid", ["perf_event_paranoid is 3", "sysctl kernel.perf_event_paranoid=2"]),
    ("no_btf", ["/sys/kernel/btf/vmlinux", "--btf FILE"]),
    ("btf_file_waits", ["own BTF", "--mode cpu"]),
    ("bad_btf_file", ["/etc/passwd", "BTF"]),
    ("freezing", ["6.2.16 can freeze", "--force"]),
    ("descriptors_too_few", ["12 open files", "ulimit -Hn"]),
    ("confidentiality", ["lockdown", "lockdown=integrity"]),
])
def test_is_refused_with_cause_and_fix(cases, name, words):
    cases[name].assert_refused(*words)


def test_a_tiny_memlock_limit_stops_only_kernels_that_charge_maps_to_it(cases, kernel):
    if kernel == "5.10":
        cases["memlock_tiny"].assert_refused("memlock limit of 64 KiB", "ulimit -Hl")
    else:
        assert_works(cases["memlock_tiny"])


def test_a_launched_command_keeps_its_own_limits(cases):
    assert (cases["descriptors_soft"].folder / "limit").read_text() == "12\n"


def test_few_descriptors_are_enough_for_a_small_target(cases):
    assert_works(cases["descriptors_few"])
    assert "limit of 64 open files" in cases["descriptors_few"].output


def test_a_freezing_kernel_can_be_forced_or_sampled_without_user_memory(cases):
    assert cases["freezing_check"].status == 1
    assert re.search(r"FAIL +kernel .*can freeze.*\n +fix: ", cases["freezing_check"].output)
    assert_works(cases["freezing_forced"])
    assert "can freeze" in cases["freezing_forced"].output
    profile = cases["freezing_kernel_only"].profile()
    assert profile.count(lambda sample: "vfs_read" in sample.names) >= 5
    assert profile.count(lambda sample: sample.user_frames) == 0


def test_hidden_kernel_symbols_cost_only_kernel_names(cases):
    case = cases["kptr_restrict"]
    profile = case.profile()
    assert_user_stacks(profile)
    kernel_names = {frame.name for sample in profile.samples for frame in sample.frames
                    if frame.address >> 63}
    assert kernel_names and all("kernel" in name and "_" not in name for name in kernel_names)
    assert "sysctl kernel.kptr_restrict=1" in case.output
    assert re.search(r"warn +kernel names.*\n +fix: .*kptr_restrict=1",
                     (case.folder / "check").read_text())


def test_offline_cpus_are_skipped(hotplug):
    assert_works(hotplug["offline"])


@pytest.mark.parametrize("process", ["plugged", "unplugged", "replugged"])
def test_cpus_that_come_and_go_are_sampled(hotplug, process):
    profile = hotplug["hotplug"].profile(samples=15)

    def is_working(sample):
        return sample.labels["process"] == process and "leaf" in sample.names

    profile.assert_stacks(lambda sample: sample.calls("steady", *["descend"] * 26, "leaf"),
                          among=is_working, samples=5)
