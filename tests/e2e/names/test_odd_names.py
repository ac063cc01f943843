"""Names are right where a function has several symbols, or a symbol has no size."""
import pytest
from support.recording import record
from support.reports import folded
from support.stacks import has
from support.symbols import functions, symbolize
from support.tools import compile_workload, run

LOOP = "(volatile long *total) { for (int i = 0; i < 1000; i++) *total = *total * 31 + 7; }\n"


def build(directory, sources, *flags, compiler="gcc"):
    for name, text in sources.items():
        (directory / name).write_text(text)
    run(compiler, "-O2", *flags, *sources, "-o", "program", cwd=directory)
    return directory / "program"


def addresses_of(program):
    rows = map(str.split, run("nm", "--defined-only", program).stdout.splitlines())
    return {name: int(address, 16) for address, _, name in rows}


def names_at(program, *addresses):
    return [frames[-1].name for frames in symbolize(program, addresses)]


@pytest.mark.parametrize("linker, compiler, is_one_file", [
    ("lld", "clang", False), ("gold", "clang", False), ("mold", "clang", False),
    ("lld", "clang++", True), ("lld", "gcc", True)])
def test_folded_function_has_its_own_lines(tmp_path, linker, compiler, is_one_file):
    lines = {"count_apples": 100, "count_figs": 200, "count_oranges": 300}
    texts = [f"#line {line}\nvoid {name}{LOOP}" for name, line in lines.items()]
    texts = ["".join(texts)] if is_one_file else texts
    program = build(tmp_path, {f"{index}.c": text for index, text in enumerate(texts)}, "-g",
                    "-shared", "-fPIC", "-fvisibility=hidden", "-ffunction-sections",
                    f"-fuse-ld={linker}", "-Wl,--icf=all", compiler=compiler)
    (address, size), = {symbol[1:] for symbol in functions(program) if "count_" in symbol.name}
    answers = symbolize(program, range(address, address + size))
    assert any(frame.line for frame, in answers)
    assert all(frame.line in (0, lines[frame.name]) for frame, in answers)


def test_blocks_in_sections_of_their_own_read_as_their_function(tmp_path):
    program = build(tmp_path, {"a.c": f"void spin{LOOP}"}, "-g", "-shared",
                    "-fbasic-block-sections=all", compiler="clang")
    parts = [symbol.address for symbol in functions(program) if ".__part." in symbol.name]
    assert set(names_at(program, *parts)) == {"spin"}


def test_bare_label_names_only_what_its_code_reaches(tmp_path):
    program = build(tmp_path, {"a.S": """
        .fill 128, 1, 0xcc
        outer:  push %rbx; call spin; pop %rbx; ret   # 8 bytes
                xor %eax, %eax; ret
        spin:   jmp 2f
                xor %eax, %eax; ret
        1:      imul %eax, %eax
        2:      dec %ecx; jnz 1b; ret
        fails:  call spin
                push %rbp; ret
        dies:   call abort@plt
                xor %eax, %eax; ret
        """}, "-shared", "-nostdlib")
    outer, spin, fails, dies = map(addresses_of(program).get, ("outer", "spin", "fails", "dies"))
    assert names_at(program, outer + 5, outer + 7, spin + 5, spin + 12, fails + 4, dies + 4) == [
        "outer", "outer", "spin", "spin", "fails", "dies"]
    assert all("+0x" in name
               for name in names_at(program, outer + 8, spin + 2, fails + 5, dies + 5))


def test_local_labels_read_as_their_function(tmp_path):
    program = build(tmp_path, {"a.S": """
        .fill 128, 1, 0xcc
        "..@1.start":
        blur:           xor %eax, %eax
        "..@2.loop":    dec %ecx; jnz "..@2.loop"; jmp *%rdx
        blur.wide:      xor %eax, %eax
        "..@3.branch":  xor %eax, %eax
        ._ladder:       xor %eax, %eax
        blur.narrow:    ret
        module.entry:   ret
        """}, "-shared", "-nostdlib")
    blur, entry = map(addresses_of(program).get, ("blur", "module.entry"))
    assert set(names_at(program, *range(blur, entry))) == {"blur"}
    assert names_at(program, entry) == ["module.entry"]


def test_d_names(tmp_path):
    names = {"_Dmain": "D main", "_D3app4Grid3sumMxFiAyaZl": "app.Grid.sum",
             "_D3app__T5twiceTiZ5twiceFNaNbiZi": "app.twice!(int).twice", "_DYNAMO": "_DYNAMO",
             "_D3app5outerFiZ5innerMFZv.part.0": "app.outer(int).inner", "_D9short": "_D9short"}
    program = build(tmp_path, {"a.S": "".join(f"{name}: ret\n.size {name}, 1\n" for name in names)},
                    "-shared", "-nostdlib")
    assert names_at(program, *map(addresses_of(program).get, names)) == list(names.values())


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_overloads_are_told_apart(tmp_path, debug):
    program = compile_workload("odd/overloads.cc", tmp_path / "overloads", debug)
    record(tmp_path, "--user-only", "--", program)
    path, = tmp_path.glob("*/cpu.pb.gz")
    leaves = {stack.split(";")[-1] for stack in folded(path)}
    assert [sum(leaf.startswith(name) for leaf in leaves)
            for name in ("blend", "mix", "Base::Base")] == [2, 2, 1]


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_split_function_does_not_seem_to_call_itself(tmp_path, debug):
    program = compile_workload("odd/split_functions.c", tmp_path / "split", debug,
                               "-fno-optimize-sibling-calls",
                               "--param=max-inline-recursive-depth-auto=0")
    assert {"called_in_part", "called_in_part.part.0", "recursive.part.0"} <= set(
        addresses_of(program))
    profile = record(tmp_path, "--user-only", "--", program, 300, samples=200)
    for name in ("called_in_part", "put_together"):
        profile.assert_stacks(lambda sample: sample.names[:2] == [name, "caller"],
                              lambda sample: sample.names[0] == name, samples=20)
    for depth in (1, 2, 3):
        profile.assert_share(0.2, lambda sample: sample.names.count("recursive") == depth,
                             has("recursive"))
    if debug == "-g":
        profile.assert_share(0.9, has("inner_of_macro"), has("outer_of_macro"))
