"""What a true profile of each scene of the Go workloads looks like, on any machine and release."""
import re

from support.stacks import is_unplaced

MAIN = ("runtime.main", "main.main", "workloads/cpu.RunScenes")

# Below these, a goroutine that is just starting or ending has only frames that Go hides.
HIDDEN_ROOTS = {"runtime.goexit1", "runtime.asyncPreempt", "runtime.sigreturn",
                "runtime.sigreturn__sigaction", "__kernel_rt_sigreturn"}
GO_WRAPPER = r"(main\.\w+Scene|runtime\.\w+)(\.func|\.gowrap|·dwrap·)\d+|runtime\.goexit"
# The first frame of a goroutine, of the scheduler, or of a thread that C started.
ROOTS = {
    "runtime.main", "runtime.mcall", "runtime.morestack", "runtime.mstart", "runtime.rt0_go",
    "runtime.clone", "runtime.gogo", "gogo", "runtime.gcBgMarkWorker", "runtime.bgsweep",
    "runtime.bgscavenge", "runtime.forcegchelper", "runtime.runfinq", "runtime.runFinalizers",
    "runtime.updateMaxProcsGoroutine", "main.grow", "main.yield", *HIDDEN_ROOTS,
}


def path(sample):
    """User frames from the root."""
    return tuple(sample.user_names[::-1])


def has(*names):
    return lambda sample: all(name in sample.names for name in names)


def leaf_is(name):
    return lambda sample: sample.user_names[:1] == [name]


def starts(*names):
    return lambda sample: sample.whole and path(sample)[:len(names)] == names


def assert_all(profile, among, wanted, least=0.95):
    profile.assert_stacks(wanted, among, whole=least)


def is_go_code(sample):
    return any(name.startswith(("runtime.", "main.")) for name in sample.user_names)


def has_true_root(sample):
    # The wrapper of a `go` statement is hidden, unless it is all that the goroutine has.
    return (path(sample)[0] in ROOTS or path(sample)[0].startswith("runtime.gcenable") or
            bool(re.fullmatch(GO_WRAPPER, " ".join(path(sample)))))


def check_roots(profile):
    # A wait whose end the kernel did not tell of has no stack to unwind, and may be a long one.
    profile.assert_share(0.99, lambda sample: sample.whole, lambda sample: not is_unplaced(sample))
    assert profile.share(is_unplaced) < 0.1
    assert_all(profile, is_go_code, has_true_root)


def check_leaf(profile):
    callers = ("main.leafScene", "main.pair.work", "main.recurse", "main.afterFault", "main.with",
               "main.generic[")
    assert_all(profile, leaf_is("main.leaf"), lambda sample: sample.whole and
               sample.user_names[1].startswith(callers))
    assert_all(profile, has("main.leafScene"), starts(*MAIN, "main.leafScene"))


def check_assembly(profile):
    assert_all(profile, leaf_is("main.countInFramePointer"),
               starts(*MAIN, "main.assemblyScene", "main.countInFramePointer"))


def check_wrapper(profile):
    assert_all(profile, has("main.pair.work"), starts(*MAIN, "main.wrapperScene", "main.pair.work"))


def check_deep(profile):
    whole = (*MAIN, "main.deepScene", *["main.recurse"] * 1000, "main.leaf")
    assert_all(profile, lambda sample: leaf_is("main.leaf")(sample) and
               sample.names.count("main.recurse") > 900, lambda sample: path(sample) == whole)


def check_system_stack(profile):
    assert_all(profile, has("runtime.Stack.func1"), lambda sample: starts(*MAIN)(sample) and
               sample.calls("main.systemScene", "runtime.Stack", "runtime.systemstack",
                            "runtime.Stack.func1"))


def check_growth(profile):
    def is_deep_copy(sample):
        return has("runtime.copystack", "runtime.morestack")(sample)

    assert_all(profile, is_deep_copy, lambda sample: path(sample)[0] != "runtime.morestack" and
               sample.calls("runtime.morestack", "runtime.newstack"))
    # Other functions outgrow their stacks too.
    profile.assert_share(0.8, lambda sample: sample.calls("main.recurse", "runtime.morestack"),
                         is_deep_copy)


def check_clock(profile):
    def is_in_vdso(sample):
        """arm64 has the trampoline of signals there too."""
        return not any("sigreturn" in name for name in sample.names) and any(
            frame.mapping and frame.mapping.file == "[vdso]" for frame in sample.frames)

    assert_all(profile, is_in_vdso, lambda sample: sample.whole)
    # It is about a quarter on emulated arm64, of some 200 samples.
    profile.assert_share(0.1, is_in_vdso, has("main.clockScene"))
    assert_all(profile, has("time.Since"), starts(*MAIN, "main.clockScene", "time.Since"))


def check_syscall(profile):
    assert_all(profile, has("syscall.Read"), starts(*MAIN, "main.syscallScene", "syscall.Read"))
    profile.assert_share(0.5, lambda sample: sample.frames != sample.user_frames,
                         has("syscall.Read"))


def check_spawn(profile):
    assert_all(profile, has("syscall.rawVforkSyscall"), starts(*MAIN, "main.spawnScene"))


def check_signal(profile):
    assert_all(profile, has("runtime.sigtramp"), has_true_root)
    assert_all(profile, has("runtime.sigtramp", "syscall.Tgkill"),
               starts(*MAIN, "main.signalScene", "syscall.Tgkill"))


def check_signal_storm(profile):
    """Of the signal scene alone, where no goroutine starts or ends, so none has hidden frames."""
    def is_in_handler(sample):
        return any("sigtramp" in name or "sigreturn" in name for name in sample.user_names)

    assert_all(profile, is_in_handler, lambda sample: path(sample)[0] in ROOTS - HIDDEN_ROOTS,
               least=1)


def check_fault(profile):
    assert_all(profile, has("main.afterFault"),
               starts(*MAIN, "main.faultScene", "main.load", "runtime.sigpanic"))


def check_scheduler(profile):
    """The scheduler works for no goroutine, so none may appear under it."""
    assert_all(profile, has("runtime.schedule"), lambda sample: sample.whole and
               path(sample)[0] in ("runtime.mcall", "runtime.morestack", "runtime.mstart"))


def check_collector(profile):
    assert_all(profile, has("runtime.gcDrain"), starts("runtime.gcBgMarkWorker"))


STACKS_CHECKS = [check_roots, check_leaf, check_assembly, check_wrapper, check_deep,
                 check_system_stack, check_growth, check_clock, check_syscall, check_spawn,
                 check_signal, check_fault, check_scheduler, check_collector]


def ours(sample):
    """The cgo workload's own functions, without the glue that cgo generates."""
    return tuple(name for name in path(sample) if name.startswith(("c_", "main.go", "main.main"))
                 or name.endswith("Scene") or name == "main")


ROUND = ("c_outer", "c_inner", "main.goMiddle")


def assert_nests(profile, among, *chain):
    for leaf in ("main.goLeaf", "c_leaf"):
        assert_all(profile, lambda sample, leaf=leaf: among(sample) and leaf_is(leaf)(sample),
                   lambda sample, leaf=leaf: sample.whole and ours(sample) == (*chain, leaf))


def check_nested(profile):
    assert_nests(profile, lambda sample: "c_thread" not in sample.names,
                 "main.main", "main.nestedScene", *ROUND, *ROUND)
    assert_all(profile, has("main.nestedScene"), starts(*MAIN, "main.nestedScene"))


def check_c_thread(profile):
    assert_nests(profile, has("c_thread"), "c_thread", *ROUND)


def check_crossing(profile):
    """These samples land on every instruction of the switches."""
    whole = ("main.main", "main.crossingScene", "c_cross", "main.goCrossing", "c_call_back_often")
    profile.assert_share(0.99, lambda sample: sample.whole)
    assert_all(profile, has("c_call_back_often"), lambda sample: starts(*MAIN)(sample) and
               ours(sample)[:len(whole)] == whole)
    assert_all(profile, lambda sample: "runtime.cgocall" in sample.names and
               "c_thread" not in sample.names, starts("runtime.main"))


CGO_CHECKS = [check_nested, check_c_thread, check_crossing]


def program_labels(sample):
    return {key: value for key, value in sample.labels.items()
            if key not in ("process", "thread", "pid", "tid", "cgroup", "container",
                           "container_name", "service", "user", "unit", "pod", "namespace",
                           "state", "wait", "wait_length", "wait_object", "waker")}


def check_labels(profile):
    def labelled(function, labels):
        assert_all(profile, has(function), lambda sample: program_labels(sample) == labels)

    labelled("main.withOne", {"tenant": "blue"})
    labelled("main.withNested", {"tenant": "green", "route": "/pay"})
    labelled("main.withSixteen", {f"key{i}": f"value{i}" for i in range(16)})
    labelled("main.withNone", {})


def check_library(profile):
    assert_nests(profile, lambda sample: True, "main", "main.goMiddle", *ROUND)
    assert_all(profile, has("main.goMiddle"), starts("_start"))


def check_sleepers(profile):
    profile.assert_share(0.95, lambda sample: sample.whole)
    assert_all(profile, has("main.goMiddle"), lambda sample: starts(
        "runtime.main", "main.main", "runtime/pprof.Do", "main.inC")(sample)
        and program_labels(sample) == {"place": "c"})
    assert_all(profile, has("main.inSystemCall"), lambda sample: starts(
        "runtime/pprof.Do", "main.inSystemCall", "syscall.Read")(sample)
        and program_labels(sample) == {"place": "kernel", "key": "odd"})
