"""Stacks are whole and right where the unwind data is odd, wrong, or not there at all."""
import os
import re

import pytest
from support.recording import record, record_enough, record_waiting, waiting
from support.stacks import has, incomplete, physical
from support.tools import compile_workload, run


def build(tmp_path_factory, name, *flags):
    return compile_workload(f"odd/{name}.c", tmp_path_factory.mktemp(name) / name, *flags)


@pytest.fixture(scope="module")
def fibers(tmp_path_factory):
    return build(tmp_path_factory, "fibers")


@pytest.fixture(scope="module")
def careless_cfi(tmp_path_factory):
    return build(tmp_path_factory, "careless_cfi", "-fno-omit-frame-pointer")


@pytest.fixture(scope="module")
def bare_assembly(tmp_path_factory):
    return build(tmp_path_factory, "bare_assembly", "-fno-omit-frame-pointer")


@pytest.fixture(scope="module")
def jits(tmp_path_factory):
    return build(tmp_path_factory, "jits")


def play(directory, program, scene, among, milliseconds=200):
    return record(directory, "--user-only", "--", program, scene, milliseconds, rate=1999,
                  samples=100, among=among)


def reads(*from_main):
    def is_right(sample):
        names = physical(sample)
        return names[0] == "_start" and names[names.index("main") + 1:] == list(from_main)
    return lambda sample: "main" in sample.names and is_right(sample)


def is_in(name):
    return lambda sample: sample.user_names[:1] == [name]


@pytest.mark.parametrize("scene, switch", [
    ("marked", "marked_switch"), ("unmarked", "unmarked_switch"), ("by_rbx", "switch_by_rbx"),
    ("by_link", "after_switch switch_by_link")])
def test_fiber_leads_back_to_its_thread(tmp_path, fibers, scene, switch):
    profile = play(tmp_path, fibers, scene, is_in("leaf"))
    profile.assert_stacks(reads(scene, "run_fiber", *switch.split(), "task", "leaf"),
                          is_in("leaf"))
    assert not profile.count(has("never_called"))
    assert profile.stats["finished_in_kernel"] > 0


def test_fiber_whose_stack_lies_above_its_callers(tmp_path, fibers):
    """They are not in the copy, so only the kernel can reach them, once it has the rules."""
    profile = play(tmp_path, fibers, "above", is_in("leaf"), 500)
    profile.assert_stacks(reads("above", "run_fiber", "marked_switch", "task", "leaf"),
                          is_in("leaf"), whole=0.5)


def test_miss_brings_the_other_stack_once_a_walk_has_led_there(tmp_path, fibers):
    profile = play(tmp_path, fibers, "nested", is_in("general_leaf"), 1500)
    profile.assert_stacks(reads("nested", "marked_switch", "outer_task", "marked_switch",
                                "inner_task", "general_leaf"), is_in("general_leaf"), whole=0.5)


def test_fiber_that_claims_to_have_no_caller_is_not_whole(tmp_path, fibers):
    profile = play(tmp_path, fibers, "for_good", is_in("leaf"))
    profile.assert_share(1, incomplete("stack switch"), is_in("leaf"))
    profile.assert_share(1, lambda sample: sample.calls("switch_for_good", "task", "leaf"),
                         is_in("leaf"))


@pytest.mark.parametrize("scene", ["after_epilogue", "too_large", "in_jump_table",
                                   "silent_frame_pointer", "silent_push", "under_blanket",
                                   "in_a_loop", "finds_itself", "realigned",
                                   "realigned_after_push"])
def test_code_is_believed_over_its_unwind_data(tmp_path, careless_cfi, scene):
    profile = play(tmp_path, careless_cfi, scene, is_in(scene))
    profile.assert_stacks(reads(f"scene_{scene}", "outer", "middle", scene), is_in(scene))


@pytest.mark.parametrize("scene", ["by_register", "returns_to_pushed"])
def test_disproved_unwind_data_is_not_used(tmp_path, careless_cfi, scene):
    """Nor does the code show the caller."""
    profile = play(tmp_path, careless_cfi, scene, is_in(scene))
    profile.assert_stacks(reads(f"scene_{scene}", "outer", "middle", scene), is_in(scene), whole=0)
    profile.assert_share(0.9, incomplete("no unwind data"), is_in(scene))


@pytest.mark.parametrize("scene, leaf", [
    ("kept_in_register", []), ("kept_on_stack", []), ("unrolled", []), ("saves_twice", []),
    ("unaligned_call", ["helper"]), ("kept_across_call", ["helper"])])
def test_assembly_without_unwind_data(tmp_path, bare_assembly, scene, leaf):
    truth = [f"scene_{scene}", "outer", "middle", scene, *leaf]
    profile = play(tmp_path, bare_assembly, scene, is_in(truth[-1]), 400)
    profile.assert_stacks(reads(*truth), is_in(truth[-1]))
    assert profile.stats["finished_in_kernel"] > 0


@pytest.mark.parametrize("scene", ["register_set_later", "slot_set_later"])
def test_place_that_does_not_hold_the_stack_pointer_yet(tmp_path, bare_assembly, scene):
    """What it holds meanwhile leads to a true call."""
    profile = play(tmp_path, bare_assembly, scene, is_in(scene))
    profile.assert_stacks(reads(f"scene_{scene}", "outer", "middle", scene), is_in(scene), whole=0)


def play_jit(directory, program, scene, among, milliseconds=300):
    profile = play(directory, program, scene, among, milliseconds)
    for perf_map in profile.stdout.split():
        os.remove(perf_map)
    return profile


@pytest.mark.parametrize("scene, callees", [("stubs", ["leaf"]), ("frameless_leaf", []),
                                            ("rewritten", []), ("dual_mapped", []),
                                            ("guarded", [])])
def test_generated_code(tmp_path, jits, scene, callees):
    truth = ["jit_outer", "jit_inner", *callees]
    profile = play_jit(tmp_path, jits, scene, is_in(truth[-1]))
    profile.assert_stacks(reads(scene, *truth), is_in(truth[-1]))


def test_stub_that_has_popped_its_return_address_hides_no_caller(tmp_path, jits):
    profile = play_jit(tmp_path, jits, "popped_return", is_in("jit_inner"))
    profile.assert_stacks(reads("popped_return", "jit_outer", "jit_inner"), is_in("jit_inner"),
                          whole=0)


PROBED_CALLS = ["calls_through", "calls_brief", "brief"]


def check_probed_instruction(directory, probed, function, whole=0.99, **settings):
    def is_in_call(sample):
        return not sample.whole or (not set(PROBED_CALLS).isdisjoint(sample.names) and
                                    "first_hit" not in sample.names)

    def is_in_function(sample):
        return is_in_call(sample) and (not sample.whole or function in sample.names)

    def is_right(sample):
        calls = PROBED_CALLS[:sum(name in PROBED_CALLS for name in sample.names)]
        return sample.user_names[:len(calls) + 2] == [*reversed(calls), "stepped", "play_scene"]

    settings["DEPTH"] = PROBED_CALLS.index(function)
    profile = record(directory, "--", probed, "stepped", 300, samples=1000, among=is_in_call,
                     env={name: str(value) for name, value in settings.items()})
    profile.assert_stacks(is_right, is_in_call, whole=whole)
    # After a probed return most samples are in the caller, and would hide the incomplete ones.
    profile.assert_stacks(is_right, is_in_function, whole=whole, samples=300)


@pytest.mark.parametrize("function, offset", [
    ("calls_through", 0), ("calls_brief", 0), *(("brief", each) for each in (0, 1, 2, 10, 11, 12))])
def test_instruction_that_a_probe_steps_or_emulates(tmp_path, tmp_path_factory, function, offset):
    check_probed_instruction(tmp_path, build(tmp_path_factory, "probed"), function, OFFSET=offset)


def test_push_that_a_return_probe_emulates(tmp_path, tmp_path_factory):
    """A fifth of the time goes to the return's trampoline, where stacks are incomplete."""
    check_probed_instruction(tmp_path, build(tmp_path_factory, "probed"), "brief", whole=0.5,
                             IS_FOR_RETURN=1)


def test_return_addresses_that_probes_have_replaced(tmp_path, tmp_path_factory):
    profile = play(tmp_path, build(tmp_path_factory, "probed"), "probed", is_in("leaf"))
    profile.assert_stacks(reads("probed", "outer", "middle", "leaf"), is_in("leaf"))
    assert profile.stats["finished_in_kernel"] > 0


@pytest.fixture
def play_loader(tmp_path, tmp_path_factory):
    flags = ("-shared", "-fPIC", "-nostdlib")
    library = build(tmp_path_factory, "library", *flags, "-Wl,-e,library_work")
    other = build(tmp_path_factory, "library", *flags, "-Wl,-e,other_work", "-O0",
                  "-Dlibrary_work=other_work", "-Dlibrary_spin=other_spin")
    loaders = build(tmp_path_factory, "loaders")

    def once(scene, offset):
        place = {"LIBRARY": library, "OTHER": other, "OFFSET": str(offset)}
        with waiting(loaders, scene, 400, env=place) as target:
            return record_waiting(tmp_path, target)

    def play_it(scene, among, offset=0):
        library.write_bytes(b"PK\3\4".ljust(offset)[:offset] + library.read_bytes() + bytes(offset))
        return record_enough(lambda: once(scene, offset), 100, among)

    return play_it


def is_called_by(scene):
    """In what the scene runs last, whatever that is named."""
    return lambda sample: not {"used_page", "unmapped_page"} & set(sample.names) and (
        not sample.whole or any(sample.calls(scene, name) for name in sample.names
                                if re.match(r"library|other|\[", name)))


@pytest.mark.parametrize("scene, offset", [
    ("in_archive", 16384), ("remapped", 0), ("unpacked", 0), ("moved", 0), ("moved_over", 0),
    ("moved_to_unmapped", 0), ("copied_back", 0)])
def test_code_that_is_not_mapped_from_its_own_file(play_loader, scene, offset):
    profile = play_loader(scene, is_called_by(scene), offset)
    profile.assert_stacks(reads(scene, "library_work", "library_spin"), is_in("library_spin"))
    profile.assert_share(0.8, is_in("library_spin"), is_called_by(scene))
    assert not profile.count(lambda sample: sample.calls(scene, "other_work"))


@pytest.mark.parametrize("scene", ["copied_over", "copy_moved_over"])
def test_other_code_in_a_librarys_place_does_not_get_its_names(play_loader, scene):
    profile = play_loader(scene, is_called_by(scene))
    profile.assert_stacks(lambda sample: sample.user_names[0].startswith("[jit]"),
                          is_called_by(scene))


@pytest.mark.parametrize("is_linked", [True, False])
def test_unwind_data_that_is_only_in_a_debug_file(tmp_path, tmp_path_factory, is_linked):
    program = build(tmp_path_factory, "threaded", "-fno-asynchronous-unwind-tables",
                    "-Wl,--build-id=none" if is_linked else "-Wl,--build-id")
    debug = (program.parent if is_linked else tmp_path) / "threaded.debug"
    run("objcopy", "--only-keep-debug", program, debug)
    run("objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug}"] * is_linked, program)
    profile = record(tmp_path, "--debug-dir", tmp_path, "--user-only", "--", program, "threaded",
                     200, samples=100, among=is_in("leaf"))
    profile.assert_stacks(reads("threaded", "interpret", "leaf"), is_in("leaf"))
