"""What each thread of wait_causes.c waits on and for whom, here and in guests."""

# A thread, and the `wait`, `wait_object` and `waker` of all but its naps.
CAUSES = [
    ("contender", "lock", "ledger_lock", "wait_causes, thread holder"),
    ("server", "network", "tcp 127.0.0.1:{port}", "network interrupt"),
    ("client", "network", "tcp to 127.0.0.1:{port}", "network interrupt"),
    ("pipe", "event", "pipe", "wait_causes, thread ticker"),
    ("poller", "network", "unix polled", "wait_causes, thread ticker"),
    ("selector", "network", "unix selected", "wait_causes, thread ticker"),
    ("relay", "other", None, "wait_causes, thread ticker"),
    ("ring", "network", None, "wait_causes, thread ticker"),
    ("times-out", "event", None, "timer interrupt"),
    ("backend", "event", "[signalfd]", "wait_causes, thread setter"),
]


def ended_wait(thread):
    return lambda sample: (sample.labels["thread"] == thread and "waker" in sample.labels
                           and sample.labels["state"] == "sleeping"
                           and sample.labels["wait"] != "sleep")


def check_cause(profile, port, thread, wait, wait_object, waker):
    among = ended_wait(thread)
    profile.gather(2, among)
    found = {tuple(sample.labels.get(key) for key in ("wait", "wait_object", "waker"))
             for sample in filter(among, profile.samples)}
    if thread in ("poller", "selector"):
        # Their lists are read when they get a CPU, which a run's last wait may be too late for.
        unnamed = profile.count(lambda sample: among(sample) and "wait_object" not in sample.labels)
        assert unnamed <= profile.runs
        found.discard((wait, None, waker))
    assert found == {(wait, wait_object and wait_object.format(port=port), waker)}


def check_opens(profile, folder):
    """Of the threads that each open a FIFO of their own name. The last never returns."""
    for name in "near", "within", "far", "unused":
        def is_opening(sample, name=name):
            return sample.labels["thread"] == name and "fifo_open" in sample.names and (
                sample.labels["state"] == "sleeping")

        profile.gather(1, is_opening)
        assert {sample.labels.get("wait_object") for sample in filter(is_opening, profile.samples)
                } == {f"{folder}/fifos/{name}"}


def check_mapped_files(profile, *paths):
    """Of mapped_files.c, which has two functions for each of its files."""
    for ordinal, path in zip(("first", "second"), paths):
        for function in f"reads_{ordinal}", f"syncs_{ordinal}":
            def is_waiting(sample, function=function):
                return sample.labels.get("wait") == "disk" and function in sample.names

            profile.gather(10, is_waiting)
            assert {sample.labels.get("wait_object")
                    for sample in filter(is_waiting, profile.samples)} == {str(path)}, function


def check_holder_is_shown(profile):
    def has_both_stacks(sample):
        names = sample.names[::-1]
        joint = names.index("[woken by wait_causes, thread holder]")
        return "contender" in names[:joint] and sample.calls("holder", "update_ledger") and (
            "holder" in names[joint:])

    profile.assert_stacks(has_both_stacks, ended_wait("contender"), 0.9)
