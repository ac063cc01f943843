"""What stores are sent, shown with made profiles and `report --push`."""
import socket
from collections import Counter

import pytest

from support.made_profile import MILLISECOND, START, Call, MadeProfile, _field
from support.profiles import _Message
from support.store import ROUTES, Answer, Store
from support.tools import BPFPROF, run

POD = {"service": "checkout", "container_name": "app", "container": "ab" * 32, "user": "www",
       "pod": "checkout-7d9", "namespace": "shop", "process": "java", "thread": "main", "pid": 7}
OTLP_KEYS = {"service_name": "service.name", "host": "host.name", "container": "container.name",
             "pod": "k8s.pod.name", "namespace": "k8s.namespace.name", "user": "process.owner"}


@pytest.fixture
def push(tmp_path):
    def pushed(store, profile, *options, status=0):
        return run(BPFPROF, "report", profile.write(tmp_path / "made.pb.gz"), "--push", store.url,
                   *options, status=status)
    return pushed


def cpu_profile():
    made = MadeProfile(duration=10_000 * MILLISECOND)
    made.fields += [_field(11, _field(1, made._string("cpu")) +
                           _field(2, made._string("nanoseconds"))), _field(12, 10 * MILLISECOND)]
    return made


def services(*names):
    made = cpu_profile()
    for name in names:
        made.add(["main", f"work_of_{name}"], 10, process=name)
    return made


def by_service(store):
    found = {}
    for series in store.series:
        name = series.labels.get("service_name") or series.labels["service.name"]
        found.setdefault(name, Counter()).update(series.stacks)
    return found


@pytest.mark.parametrize("protocol", ROUTES)
def test_each_service_is_a_series_with_exact_stacks(push, protocol):
    handle = Call("handle", "shop.c", 12, inlined=("parse",))
    made = (cpu_profile().add(["main", handle], 10, **POD)
            .add(["main", handle], 10, **{**POD, "thread": "other", "pid": 8})
            .add(["main", "idle"], 10, **{**POD, "pod": "checkout-x2k"})
            .add(["run"], 10, process="cron", unit="cron.service")
            .add([b"bad\xff"], 10, process=b'a"\xff\n', container="cd" * 32)
            .add(["worker_thread"], 10, process="kworker/0:1")
            .add(["worker_thread"], 10, process="kworker/u4:2"))
    with Store() as store:
        done = push(store, made, "--push-format", protocol, "--push-label", "env=prod, eu")
    assert (done.stdout, done.stderr) == ("", f"bpfprof: pushed to {store.url}{ROUTES[protocol]}\n")
    pod = {"service_name": "checkout", "container": "app", "namespace": "shop", "user": "www"}
    expected = [({**pod, "pod": "checkout-7d9"}, ("main", "handle", "parse"), 20),
                ({**pod, "pod": "checkout-x2k"}, ("main", "idle"), 10),
                ({"service_name": "cron", "unit": "cron.service"}, ("run",), 10),
                ({"service_name": 'a"\ufffd?', "container": "cd" * 6}, ("bad\ufffd",), 10),
                ({"service_name": "kworker"}, ("worker_thread",), 20)]
    common = {"host": socket.gethostname(), "env": "prod, eu", **{
        "pyroscope": {"__name__": "process_cpu", "__delta__": "false"},
        "parca": {"__name__": "process_cpu"}, "otlp": {}}[protocol]}
    keys = OTLP_KEYS if protocol == "otlp" else {}
    found = [(series.labels, series.stacks) for series in store.series]
    assert len(store.requests) == 1 and len(found) == len(expected)
    for labels, stack, milliseconds in expected:
        labels = {keys.get(key, key): value for key, value in {**labels, **common}.items()}
        assert (labels, {stack: milliseconds * MILLISECOND}) in found
    assert {(item.time, item.duration) for item in store.series} == {(START, 10 ** 10)}
    if protocol != "otlp":
        assert not any(sample.labels for item in store.series for sample in item.source.samples)


def test_otlp_has_lines_and_binaries_and_counts_cpu_by_its_period(push):
    made = cpu_profile().add([Call("main", "m.c", 3), Call("read", "r.c", 9, "/lib/libc.so")], 10)
    with Store() as store:
        push(store, made, "--push-format", "otlp", "--push-label", "deployment.environment=test")
    series, = store.series
    assert series.labels["deployment.environment"] == "test"
    assert [series.source[key] for key in ("Scope", "Type", "Unit", "PeriodType", "Period")] == [
        "bpfprof", "samples", "count", "cpu", 10 * MILLISECOND]
    assert [(frame["Name"], frame["File"], frame["Line"], frame["Binary"])
            for frame in series.source["Samples"][0]["Frames"]] == [
        ("read", "r.c", 9, "/lib/libc.so"), ("main", "m.c", 3, "/bin/program")]


def test_otlp_gives_other_sample_types_a_profile_each_unless_it_would_be_empty(push):
    made = MadeProfile((("alloc_objects", "count"), ("inuse_space", "bytes"),
                        ("alloc_space", "bytes")))
    with Store() as store:
        push(store, made.add_values(["main"], (3, 0, 4096)), "--push-format", "otlp")
    assert {item.source["Type"]: item.stacks for item in store.series} == {
        "alloc_objects": {("main",): 3}, "alloc_space": {("main",): 4096}}
    assert len({item.id for item in store.series}) == 2


@pytest.mark.parametrize("types, name, sent", [
    ((("samples", "count"), ("wall", "nanoseconds")), "wall", "wall"),
    ((("alloc_objects", "count"), ("alloc_space", "bytes")), "memory", "alloc_space"),
    ((("samples", "count"), ("cache-misses", "count")), "cache_misses", "cache_misses")])
def test_other_kinds_of_profile_get_names_that_stores_accept(push, types, name, sent):
    with Store() as store:
        push(store, MadeProfile(types).add_values(["main"], (1, 5)), "--push-format", "parca")
    series, = store.series
    assert (series.labels["__name__"], series.source.sample_types[1][0]) == (name, sent)
    assert _Message(series.source.plain)[11], "Parca needs a period type"


def test_labels_can_be_replaced_or_left_out(push):
    made = cpu_profile().add(["main"], 10, **POD).add(["main"], 10, **{**POD, "pod": "second"})
    with Store() as store:
        push(store, made, "--push-format", "parca", *(
            f"--push-label={label}" for label in ("service=till", "pod=", "user=", "host=node-1")))
    series, = store.series
    assert series.labels == {"__name__": "process_cpu", "service_name": "till", "container": "app",
                             "namespace": "shop", "host": "node-1"}
    assert series.stacks == {("main",): 20 * MILLISECOND}


def test_series_past_the_limit_share_one_and_lose_no_time(push):
    made = services(*(f"job{number}" for number in range(500)))
    made.add_values(["serve"], (100, 1000 * MILLISECOND), process="nginx")
    with Store() as store:
        assert "--push-max-series" in push(store, made, "--push-max-series", 20).stderr
    found = by_service(store)
    assert len(found) <= 21 and found["nginx"] == {("serve",): 1000 * MILLISECOND}
    assert sum(stacks.total() for stacks in found.values()) == 6000 * MILLISECOND
    assert all(stack[-1] == f"work_of_{stack[0]}" for stack in found["[other]"])


def test_a_large_service_is_split_to_fit_pyroscopes_limits(push):
    made = cpu_profile()
    for number in range(20000):
        made.add([f"outer{number // 200}", f"inner{number % 200}"], 10, process="many")
    for number in range(3000):
        made.add([f"{number}_" + "long" * 200], 10, process="wordy")
    made.add(["recurse"] * 1500 + ["leaf"], 10, process="deep")
    with Store() as store:
        push(store, made)
    requests = [request.series for request in store.taken]
    assert all(sum(len(item.source.plain) for item in items) <= 1 << 20 for items in requests)
    series = sum(requests, [])
    assert max(len(item.source.samples) for item in series) <= 16000
    assert len({(item.labels["service_name"], item.time // MILLISECOND) for item in series}) == len(
        series), "Pyroscope takes parts with the same time for duplicates"
    found = by_service(store)
    assert Counter(found["many"].values()) == {10 * MILLISECOND: 20000}
    assert Counter(found["wordy"].values()) == {10 * MILLISECOND: 3000}
    assert list(found["deep"]) == [
        ("[incomplete: deeper than 1000 frames]", *["recurse"] * 998, "leaf")]


def test_pyroscope_does_not_take_the_profile_for_one_of_gos_own(push):
    with Store() as store:
        push(store, cpu_profile().add([Call("main.main", "main.go")], 10))
    strings = _Message(store.series[0].source.plain).fields[6]
    assert strings.index(b"core.rs") < strings.index(b"main.go")


def test_only_the_series_that_pyroscope_limited_are_sent_again(push):
    def limit_one(request):
        limited, = (item for item in request.series if item.labels["service_name"] == "b")
        return Answer(429, body=f"push series with index 1 and id {limited.id} failed".encode())
    with Store(limit_one) as store:
        push(store, services("a", "b", "c"))
    first, second = (request.series for request in store.requests)
    assert len(first) == 3
    assert [(item.labels["service_name"], item.id) for item in second] == [
        ("b", item.id) for item in first if item.labels["service_name"] == "b"]


def test_otlp_partial_success_is_a_failure_that_is_not_repeated(push):
    with Store(Answer(200, body=_field(1, _field(1, 1) + _field(2, b"too old")))) as store:
        assert "too old" in push(store, services("a"), "--push-format", "otlp", status=1).stderr
    assert len(store.requests) == 1


@pytest.mark.parametrize("path, sent", [
    ("/", ROUTES["parca"]), ("/behind/proxy/", "/behind/proxy" + ROUTES["parca"]),
    (ROUTES["parca"] + "?key=hidden", ROUTES["parca"] + "?key=hidden")])
def test_the_route_is_added_to_the_url_once(push, path, sent):
    with Store() as store:
        store.url += path
        assert "hidden" not in push(store, services("a"), "--push-format", "parca").stderr
    assert store.requests[0].path == sent


def test_folded_stacks_are_pushed_with_the_present_time_and_outputs_still_work(tmp_path):
    with Store() as store:
        done = run(BPFPROF, "report", "-", "--push", store.url, "--format", "folded", "-o", "-",
                   input="main;work 3\n")
    series, = store.series
    assert done.stdout == "main;work 3\n" and series.stacks == {("main", "work"): 3}
    assert series.labels["service_name"] == "unknown" and series.time > START


@pytest.mark.parametrize("options, message", [
    (["--push", "store:4040"], "expected a URL"),
    (["--push", "ftp://localhost"], "expected a URL"),
    (["--push", "http://me:hunter2@localhost"], "--push-basic-file"),
    (["--push-tenant", "a"], "need --push URL"),
    (["--push-tenant", "a\r\nb: c"], "one word"),
    (["--push-label", "novalue"], "KEY=VALUE"),
    (["--push-label", "__name__=x"], "KEY=VALUE"),
    (["--push-label", "a=1", "--push-label", "a=2"], "twice"),
    (["--push-label", "service="], "needs a service"),
    ([f"--push-label=k{number}=v" for number in range(17)], "16 labels"),
    (["--push", "STORE", "--push-label", "a.b=c"], "only otlp"),
    (["--push", "STORE", "--push-ca-file", "x"], "https"),
    (["--push", "STORE", "--push-token-file", "x", "--push-basic-file", "x"], "only one"),
    (["--push", "STORE", "--base", "-"], "difference")])
def test_wrong_options_are_explained(tmp_path, options, message):
    made = services("a").write(tmp_path / "made.pb.gz")
    with Store() as store:
        options = [{"STORE": store.url, "-": made}.get(word, word) for word in options]
        said = run(BPFPROF, "report", made, *options, status=2).stderr
    assert message in said and "hunter2" not in said and not store.requests
