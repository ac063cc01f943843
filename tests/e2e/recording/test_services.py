"""Which process is this: the labels that say so, and choosing targets by them."""
import json
import os
import pwd
import signal
import time

import pytest
from support.made_profile import MadeProfile
from support.recording import pid_namespace, record, record_enough, recording, waiting
from support.reports import report
from support.stacks import has
from support.targets import CONTAINER, record_namespace, values
from support.tools import BPFPROF, run
from support.waiting import wait_until

AS_NOBODY = "setpriv --reuid=nobody --inh-caps=+dac_read_search --ambient-caps=+dac_read_search"
SPIN = "sub spin { my $end = (times)[0] + shift; while ((times)[0] < $end) { $x++ for 1..1e4 } }"


def is_service(name):
    return lambda sample: sample.labels["service"] == name


@pytest.fixture
def scripts(tmp_path):
    for name in "billing.pl", "search.pl":
        (tmp_path / name).write_text(f"{SPIN} spin(shift);")
    return tmp_path / "billing.pl", tmp_path / "search.pl"


def test_scripts_of_one_interpreter_are_told_apart_without_their_secrets(tmp_path, scripts):
    script = f"perl {scripts[0]} 0.2 --password=hunter2; perl {scripts[1]} 0.1"
    profile = record(tmp_path, "--", "sh", "-c", script)
    profile.assert_share(0.9, lambda sample: sample.labels["service"].endswith(".pl"))
    assert profile.count(is_service("billing.pl")) > profile.count(is_service("search.pl")) > 0
    assert values(profile, "user") == {"root"} and values(profile, "cmdline") == {None}
    assert b"hunter2" not in run("zcat", profile.path, text=False).stdout
    assert " billing.pl\n" in report(profile.path).stdout

    profile = record(tmp_path, "--cmdline", "--", "sh", "-c", script)
    assert f"perl {scripts[0]} 0.2 --password=hunter2" in values(profile, "cmdline")
    assert "--password=hunter2\n" in report(profile.path, "--group-by", "cmdline").stdout


def test_a_script_and_its_fork_that_are_gone_before_they_can_be_read(tmp_path):
    (tmp_path / "brief.pl").write_text(
        f"{SPIN} fork or $0 = 'shop: mailer'; spin(0.1); wait;")
    with (waiting("sh", "-c", f"echo; read x; perl {tmp_path}/brief.pl; echo; read x") as shell,
          recording(tmp_path, "--children", "-p", shell.pid) as recorder):
        os.kill(recorder.pid, signal.SIGSTOP)
        shell.go()
        shell.next_line()
        os.kill(recorder.pid, signal.SIGCONT)
        profile = recorder.finish(signal.SIGINT)
    assert {"brief.pl", "shop: mailer"} <= values(profile, "service") <= {
        "brief.pl", "shop: mailer", "sh", "perl"}  # within exec it has no arguments yet
    assert profile.count(is_service("brief.pl")) > 20 < profile.count(is_service("shop: mailer"))


def test_a_title_that_is_set_later_and_outgrows_the_arguments(tmp_path):
    (tmp_path / "s").write_text(f"{SPIN} spin(0.05); $0 = 'shop: mail writer at 7'; <STDIN>;"
                                "spin(0.3);")
    profile = record(tmp_path, "--cmdline", "--", "perl", "s", cwd=tmp_path, samples=100,
                     among=is_service("shop: mail writer"))
    assert values(profile, "cmdline") <= {None, "perl s", "shop: mail writer at 7"}


def test_a_main_class_after_a_long_class_path(tmp_path):
    (tmp_path / "Main.java").write_text("package shop; class Main { public static void main("
                                        "String[] a) throws Exception { Thread.sleep(300); } }")
    run("javac", "-d", tmp_path, tmp_path / "Main.java")
    profile = record(tmp_path, "--", "java", "-cp", f"{tmp_path}{':' * 9000}", "shop.Main",
                     samples=5, among=is_service("shop.Main"))
    assert values(profile, "service") <= {"shop.Main", "java"}


@pytest.mark.parametrize("user", ["nobody", pwd.getpwnam("nobody").pw_uid])
def test_by_user(tmp_path, programs, user):
    first, second = programs
    profile = record_namespace(tmp_path, f"{first} 100; {AS_NOBODY} {second} 100", "-u", user)
    assert values(profile, "user") == {"nobody"} and not profile.count(has("in_first"))


def test_an_unknown_user_and_a_bad_expression_are_refused():
    assert "there is no user 'nobodyy'" in run(BPFPROF, "-u", "nobodyy", status=2).stderr
    assert "not a regular expression" in run(BPFPROF, "--match", "(", status=2).stderr


@pytest.mark.parametrize("mode", ["cpu", "wall"])
def test_by_command_line(tmp_path, programs, mode):
    second = programs[1]
    profile = record_namespace(tmp_path, f"{second} 101; {second} 10$((1+1))", "--mode", mode,
                               "--cmdline", "--match", "second 102")
    assert values(profile, "cmdline") == {f"{second} 102"}


def test_a_process_that_was_turned_down_matches_after_an_exec(tmp_path, programs):
    def once():
        with (pid_namespace() as inside,
              recording(tmp_path, "--match", "^second$", under=inside) as recorder):
            run(*inside, "perl", "-e", f"{SPIN} spin(2.5); exec '{programs[1]}', 100")
            return recorder.finish(signal.SIGINT)

    profile = record_enough(once, 80, has("in_second"))
    assert values(profile, "service") == {"second"}
    # The kernel passes over most of a process that does not match, once that has run for a second.
    assert profile.stats["filtered"] < 20 * profile.stats["samples"]


def annotated(**annotations):
    return json.dumps({"process": {"env": ['X="nerdctl/name":"false"']},
                       "annotations": annotations}, separators=(",", ":"))


KUBERNETES = {"container_name": "till-v2", "pod": "checkout-5d9f", "namespace": "shop"}
RUNTIMES = {
    "kubelet": (f"var/log/containers/checkout-5d9f_shop_till-v2-{CONTAINER}.log", "", KUBERNETES),
    "containerd": (f"run/containerd/io.containerd.runtime.v2.task/k8s.io/{CONTAINER}/config.json",
                   annotated(**{"io.kubernetes.cri.container-name": "till-v2",
                                "io.kubernetes.cri.sandbox-name": "checkout-5d9f",
                                "io.kubernetes.cri.sandbox-namespace": "shop"}), KUBERNETES),
    "cri-o": (f"run/containers/storage/overlay-containers/{CONTAINER}/userdata/config.json",
              json.dumps({"annotations": {"io.kubernetes.container.name": "till-v2",
                                          "io.kubernetes.pod.name": "checkout-5d9f",
                                          "io.kubernetes.pod.namespace": "shop"}}, indent=1),
              KUBERNETES),
    "docker": (f"var/lib/docker/containers/{CONTAINER}/config.v2.json",
               '{"Config":{"Labels":{"Name":"/no"}},"Name":"/eager_till","Driver":"overlay2",'
               '"MountPoints":{"/data":{"Name":"volume"}}}', {"container_name": "eager_till"}),
    "podman": ("var/lib/containers/storage/overlay-containers/containers.json",
               f'[{{"id":"{"f" * 64}","names":["no"]}},{{"id":"{CONTAINER}","names":["till"]}}]',
               {"container_name": "till"}),
}


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_container_is_named_while_its_files_last(tmp_path, programs, cgroup, runtime):
    name, text, expected = RUNTIMES[runtime]
    path = tmp_path / name
    path.parent.mkdir(parents=True)
    path.write_text(text)
    top = name.split("/")[0]
    watched = path.parent if runtime == "kubelet" else path
    os.utime(watched, (0, time.time()))
    host = ("unshare", "--mount", "sh", "-ec", f'mount --bind {tmp_path}/{top} /{top}; exec "$@"',
            "sh")
    script = (f"echo 0 > {cgroup}/chosen/docker-{CONTAINER}.scope/cgroup.procs; echo; read line;"
              f"{programs[0]} 100; echo; read line")
    with (waiting("sh", "-c", script) as shell,
          recording(tmp_path, "--children", "-p", shell.pid, under=host) as recorder):
        shell.go()
        shell.next_line()
        wait_until(lambda: watched.stat().st_atime or "noatime" in run(
            "findmnt", "-no", "OPTIONS", "-T", tmp_path).stdout)
        if watched.stat().st_atime and watched == path:
            path.unlink()
        profile = recorder.finish(signal.SIGINT)
    for key in KUBERNETES:
        assert values(profile, key) == {expected.get(key)}
    assert values(profile, "unit") == {None}


def test_a_unit(tmp_path, programs, cgroup):
    unit = cgroup / "other" / "till.service"
    unit.mkdir()
    try:
        profile = record(tmp_path, "--", "sh", "-c",
                         f"echo 0 > {unit}/cgroup.procs; exec {programs[0]} 50")
    finally:
        unit.rmdir()
    profile.assert_share(1, lambda sample: sample.labels["unit"] == "till.service",
                         among=has("in_first"))


def test_views_name_services_and_containers(tmp_path):
    made = MadeProfile()
    made.add(["main"], 30, 0, pid=1, tid=1, process="python3", service="billing.py",
             container=CONTAINER, container_name="till")
    made.add(["main"], 20, 0, pid=2, tid=2, process="python3", service="search.py",
             container=CONTAINER, container_name="app", pod="search-5d9f")
    path = made.write(tmp_path / "p")
    text = report(path).stdout
    assert " billing.py in till\n" in text and " search.py in search-5d9f\n" in text
    assert ">billing.py (" in report(path, "--format", "svg").stdout
    assert '{"name":"search.py"}' in report(path, "--format", "trace").stdout
    assert report(path, "--format", "folded").stdout.startswith("python3;main ")
