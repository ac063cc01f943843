"""What a profile of each scene of tests/workloads/java must show, wherever it was recorded."""
import re

from support.java import is_true, method_names, methods, plays, source_line, tier
from support.stacks import both

WHOLE = 0.98


def in_method(name):
    return lambda sample: name in method_names(sample)


def is_leaf(name):
    return lambda sample: sample.user_names[:1] == [name]


def check_stacks(profile, scene, samples=300):
    profile.assert_stacks(is_true, plays(scene), WHOLE, samples)
    profile.assert_share(0.9, in_method(f"{scene}.round"), plays(scene))


def check_split(profile, samples=4000):
    working = both(plays("Split"), is_leaf("Split.work"))
    profile.gather(samples, working)
    assert abs(profile.share(in_method("Split.heavy"), working) - 0.75) < 0.03
    profile.assert_share(0.98, lambda sample: "// hot" in source_line(sample.user_frames[0]),
                         working)


def check_inlined(profile):
    def is_expanded(sample):
        return [(frame.name, frame.inlined, tier(frame)) for frame in sample.user_frames[:3]] == [
            ("Inlined.inner", True, "C2"), ("Inlined.middle", True, "C2"),
            ("Inlined.outerApart", False, "C2")]

    profile.gather(50, is_expanded)


def check_deep(profile):
    profile.assert_stacks(lambda sample: method_names(sample).count("Deep.descend") == 700,
                          both(plays("Deep"), in_method("Deep.bottomApart")), WHOLE, 100)


def check_calls(profile):
    profile.gather(5, both(plays("Calls"), lambda sample: tier(sample.user_frames[0]) == "stub"))


def check_mixed(profile):
    def alternates(sample):
        return [tier(frame) == "interpreted" for frame in methods(sample)[2:]] == [
            True, False, True, False, True]

    profile.gather(20, both(plays("Mixed"), alternates))


def check_native(profile):
    in_c = both(plays("Native"), is_leaf("work_in_c"))
    profile.assert_stacks(
        lambda sample: sample.calls("Native.round", "Native.cross", "Java_Native_cross"), in_c,
        WHOLE, 20)
    profile.assert_stacks(
        lambda sample: sample.calls("Native.cross", "Java_Native_cross", "call_back")
        and sample.calls("call_stub", "Native.back"), in_method("Native.back"), WHOLE, 20)


def check_exceptions(profile):
    def passes_one_on(sample):
        leaf = sample.user_frames[0]
        return tier(leaf) == "stub" and re.search("ExceptionBlob|rethrow|unwind_exc", leaf.name)

    profile.assert_stacks(
        lambda sample: sample.user_names[1] in ("Exceptions.passApart", "Exceptions.catchApart"),
        both(plays("Exceptions"), passes_one_on), WHOLE, 100)


def check_lambdas(profile):
    profile.gather(20, in_method("Lambdas.lambda$round$0"))
    profile.gather(20, in_method("Lambdas.handled"))
    assert not profile.count(lambda sample: any("0x" in name for name in method_names(sample)))


def check_unloading(profile):
    for letter in "XY":
        in_plugin = in_method(f"Unloading$Plugin{letter}.applyAsLong")
        profile.assert_stacks(in_method(f"Unloading.use{letter}"), in_plugin, WHOLE, 50)


def check_virtual(profile):
    def is_complete(sample):
        names = method_names(sample)
        ours = [name for name in names if name.startswith("Virtual$Task.")]
        return (names[0].endswith("ForkJoinWorkerThread.run") and ours == [
            "Virtual$Task.run", "Virtual$Task.beginSlowly", *200 * ["Virtual$Task.descendApart"],
            "Virtual$Task.bottomApart"])

    profile.assert_stacks(
        is_complete, lambda sample: sample.calls("Virtual$Task.bottomApart", "Split.work"), WHOLE,
        1000)


def check_resumed(profile, samples=300):
    kinds = {"Resumed.narrowApart": ("Resumed$Narrow.run", 150),
             "Resumed.wideApart": ("Resumed$Wide.run", 50)}

    def has_own_frames(sample, method):
        task, depth = kinds[method]
        names = method_names(sample)
        ours = [name for name in names if name.startswith("Resumed")]
        path = [task, *depth * [method]]
        is_at_bottom = ours[-1] in ("Resumed.yieldApart", "Resumed.workApart")
        return names[0].endswith("ForkJoinWorkerThread.run") and (
            ours[:-1] == path if is_at_bottom else ours == path[:len(ours)])

    def is_thawing(sample):
        return any(re.match("cont_(thaw|return)|Cont thaw", name) for name in sample.names)

    for method in kinds:
        profile.assert_stacks(lambda sample: has_own_frames(sample, method), in_method(method),
                              WHOLE, samples)
    profile.assert_stacks(
        lambda sample: is_true(sample) and method_names(sample)[-1].endswith(".Continuation.run"),
        is_thawing, 0.9, samples // 30)


def check_monitors(profile):
    path = ["Monitors$Task.run", *30 * ["Monitors$Task.descendApart"], "Monitors$Task.bottomApart",
            "Monitors$Task.waitApart"]

    def has_each_frame_once(sample):
        ours = [name for name in method_names(sample) if name.startswith("Monitors$Task.")]
        return is_true(sample) and ours == path[:len(ours)]

    profile.assert_stacks(has_each_frame_once, in_method("Monitors$Task.bottomApart"), WHOLE, 2000)


CHECKS = {"Split": check_split, "Inlined": check_inlined, "Deep": check_deep, "Calls": check_calls,
          "Mixed": check_mixed, "Native": check_native, "Lambdas": check_lambdas,
          "Unloading": check_unloading, "Virtual": check_virtual, "Resumed": check_resumed,
          "Exceptions": check_exceptions, "Intrinsics": None, "Garbage": None, "Deoptimized": None}


def check_scene(profile, scene):
    # A check may record more, and that must be true too.
    if CHECKS[scene]:
        CHECKS[scene](profile)
    check_stacks(profile, scene)


def can_play(release, scene):
    return scene not in ("Virtual", "Resumed") or release >= 21
