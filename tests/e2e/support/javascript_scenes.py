"""What a profile of each scene in tests/workloads/javascript must show, on any machine."""
from support.javascript import function_names, functions, is_true, source_line, tier
from support.stacks import both, has

WHOLE = 0.98


def is_leaf(name):
    return lambda sample: sample.user_names[:1] == [name]


def calls(*chain):
    return lambda sample: sample.calls(*chain)


def check_all_stacks(profile, samples=300):
    """A stack that is cut short has lost its scene, so this goes by all of them."""
    profile.assert_stacks(is_true, whole=WHOLE, samples=samples)


def check_split(profile, samples=4000):
    working = both(has("split"), has("work"))
    profile.gather(samples, working)
    assert abs(profile.share(has("heavy"), working) - 0.75) < 0.03
    check_hot_line(profile)


def check_hot_line(profile):
    profile.gather(100, is_leaf("work"))
    profile.assert_share(0.98, lambda sample: "// hot" in source_line(sample.user_frames[0]),
                         both(has("split"), is_leaf("work")))


def check_inlined(profile):
    def is_expanded(sample):
        return [(frame.name, frame.inlined, tier(frame)) for frame in sample.user_frames[:2]] == [
            ("inner", True, "TurboFan"), ("middle", True, "TurboFan")]

    profile.gather(50, both(is_expanded, calls("inlined", "middle", "inner")))


def check_deep(profile):
    profile.assert_stacks(lambda sample: sample.names.count("descend") == 700,
                          both(has("deep"), has("work")), WHOLE, 100)


def check_calls(profile):
    profile.gather(10, calls("calls", "measure", "area"))
    profile.gather(10, both(has("measure"), lambda sample: sample.names[0].startswith("LoadIC")))


def check_callbacks(profile):
    def between(sample, outer, inner):
        return sample.frames[sample.names.index(inner) + 1:sample.names.index(outer)]

    profile.gather(5, both(calls("callbacks", "ArrayPrototypeSort"), has("compare")))
    profile.assert_stacks(
        lambda sample: any(not tier(frame) for frame in between(sample, "callbacks", "revive")),
        has("revive"), WHOLE, 20)
    profile.assert_stacks(lambda sample: function_names(sample)[-2:] == ["callbacks", "update"],
                          has("SHA512_Update"), WHOLE, 10)


def check_exceptions(profile):
    profile.gather(20, calls("exceptions", "fail"))


def check_patterns(profile):
    def is_of_node_itself(sample):
        return any(frame.file.startswith("node:") for frame in functions(sample)[-1:])

    profile.assert_stacks(lambda sample: has("patterns")(sample) or is_of_node_itself(sample),
                          is_leaf("[regexp]"), WHOLE, 100)
    profile.gather(20, calls("patterns", "RegExpPrototypeTest", "[regexp]"))


def check_assembly(profile):
    profile.assert_stacks(calls("assembly", "[wasm]"), is_leaf("[wasm]"), WHOLE, 20)
    profile.assert_stacks(calls("assembly", "[wasm]", "back"), has("back"), WHOLE, 20)


def check_garbage(profile):
    profile.gather(20, calls("even", "ofEven"))
    profile.gather(20, calls("odd", "ofOdd"))
    profile.assert_share(0.95, lambda sample: sample.whole, has("garbage"))


def check_deoptimized(profile):
    profile.assert_stacks(calls("deoptimized", "ofUpset", "through", "upset", "work"),
                          both(has("upset"), is_leaf("work")), WHOLE, 50)


def check_names(profile):
    profile.assert_stacks(
        lambda sample: function_names(sample)[-6:] == [
            "names", "(anonymous)", "produce", "holder.member", "größe", "work"],
        both(has("names"), is_leaf("work")), WHOLE, 50)
    frame = next(frame for sample in profile.samples for frame in functions(sample)
                 if frame.name == "größe")
    assert source_line(frame._replace(line=frame.start_line)) == "function größe() {"


CHECKS = {"split": check_split, "inlined": check_inlined, "deep": check_deep, "calls": check_calls,
          "callbacks": check_callbacks, "exceptions": check_exceptions, "patterns": check_patterns,
          "assembly": check_assembly, "garbage": check_garbage, "deoptimized": check_deoptimized,
          "names": check_names}
