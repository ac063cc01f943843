"""`bpfprof symbolize`, and the places where debug files are looked for."""
import os
import shutil
import tempfile
import uuid
from pathlib import Path

import pytest

from support import chain
from support.profiles import Profile, read_profile
from support.recording import record
from support.symbols import build_id, symbolize, symbolize_file, write_unnamed_profile
from support.tools import BPFPROF, go_pprof, run


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return chain.build(tmp_path_factory.mktemp("original"))


@pytest.fixture(scope="module")
def other_build(tmp_path_factory):
    return chain.build(tmp_path_factory.mktemp("other"), "-O1")


@pytest.fixture
def program(original, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "debug").mkdir()
    return Path(shutil.copy(original, tmp_path / "bin"))


@pytest.fixture
def addresses(original):
    return chain.leaf_addresses(original)


def is_bare(answers, addresses):
    return {frames[0].name for frames in answers} == {f"chain+{addresses[0]:#x}"}


@pytest.mark.parametrize("place", ["bin/x.dbg", "bin/.debug/x.dbg", "debug/x.dbg"])
def test_debug_link_without_build_id(place, tmp_path):
    program = chain.build(tmp_path / "bin", "-Wl,--build-id=none")
    addresses = chain.leaf_addresses(program)
    debug_file = chain.strip(program, tmp_path / place, link=True)
    options = ("--debug-dir", debug_file.parent) if place.startswith("debug") else ()
    assert chain.has_lines(symbolize(program, addresses, *options))

    debug_file.write_bytes(debug_file.read_bytes() + b"\0")
    answers = symbolize(program, addresses, *options)
    assert is_bare(answers, addresses)
    assert f"warning: not using {debug_file} for chain: it does not match" in answers.stderr


@pytest.mark.parametrize("place", [".build-id/{0:.2}/{1}.debug", "{0}/debuginfo", "chain.debug",
                                   "some/where/any-name"])
def test_debug_directory(place, program, addresses, tmp_path):
    identity = build_id(program)
    chain.strip(program, tmp_path / "debug" / place.format(identity, identity[2:]))
    assert is_bare(symbolize(program, addresses), addresses)
    answers = symbolize(program, addresses, "--debug-dir", program.parent,
                        "--debug-dir", tmp_path / "debug")
    assert chain.has_lines(answers) and "warning" not in answers.stderr


@pytest.mark.parametrize("has_same_id", [False, True])
def test_debug_file_of_another_build_is_refused(has_same_id, program, addresses, tmp_path):
    flags = [f"-Wl,--build-id=0x{build_id(program)}"] * has_same_id
    other = chain.build(tmp_path / "other", "-O0", *flags)
    planted = chain.strip(other, chain.by_build_id(tmp_path / "debug", program))
    run("strip", program)
    answers = symbolize(program, addresses, "--debug-dir", tmp_path / "debug")
    assert is_bare(answers, addresses)
    assert answers.stderr.count(f"not using {planted} for chain: it does not match") == 1


def test_replaced_binary_gives_no_names(program, other_build, addresses, tmp_path):
    source = write_unnamed_profile(tmp_path / "in.pb.gz", program, addresses)
    identity = build_id(program)
    shutil.copy(other_build, program)
    answers = symbolize_file(source)
    assert {frames[0].name for frames in answers} == {""}
    assert f"no file with build ID {identity} was found" in answers.stderr


@pytest.mark.parametrize("skipped_pages", [0, 1], ids=["whole", "partial"])
@pytest.mark.parametrize("flags", ["-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld", "-fuse-ld=mold",
                                   "-no-pie", "-Wl,-Ttext-segment=0x7000000"])
def test_only_the_debug_file_is_at_hand(flags, skipped_pages, tmp_path):
    """The debug file does not say at which offset the code was in the binary."""
    program = chain.build(tmp_path, flags, "-Wl,-u,discarded")
    addresses = chain.leaf_addresses(program)
    source = write_unnamed_profile(tmp_path / "in.pb.gz", program, addresses,
                                   skipped_pages=skipped_pages)
    expected = list(map(chain.places, symbolize_file(source)))
    chain.strip(program, tmp_path / "debug" / "chain.debug")
    program.unlink()
    answers = symbolize_file(source, "--debug-dir", tmp_path / "debug")
    assert chain.has_lines(answers) and list(map(chain.places, answers)) == expected


def frames_by_address(profile):
    """Of the program itself."""
    found = {}
    for sample in profile.samples:
        for address in {frame.address for frame in sample.frames}:
            frames = [frame for frame in sample.frames
                      if frame.address == address and frame.mapping == profile.mappings[0]]
            if frames:
                found[address - frames[0].mapping.start] = [(*frame[:5], frame.inlined)
                                                            for frame in frames]
    return found


@pytest.mark.parametrize("level", ["none", "names", "full"])
@pytest.mark.root
def test_naming_later_gives_what_naming_at_once_does(level, program, tmp_path):
    debug = tmp_path / "debug"
    chain.strip(program, debug / "chain.debug")
    at_once = record(tmp_path, "--debug-dir", debug, "--", program, chain.ROUNDS, samples=30)
    chain.assert_full_frames(at_once)
    bare = record(tmp_path, f"--symbols={level}", "--timestamps", "--", program, chain.ROUNDS)
    assert bare.share(lambda sample: "leaf" in sample.names) == 0
    assert bare.mappings[0].has_functions == (level != "none")
    program.unlink()

    run(BPFPROF, "symbolize", bare.path, "-o", tmp_path / "later.pb.gz", "--debug-dir", debug)
    later = read_profile(tmp_path / "later.pb.gz")
    chain.assert_full_frames(later)
    expected, found = frames_by_address(at_once), frames_by_address(later)
    shared = expected.keys() & found.keys()
    assert len(shared) >= 5 and all(expected[key] == found[key] for key in shared)
    later.assert_share(1, lambda sample: sample.calls("__libc_start_main", "__libc_start_call_main",
                                                      "main"),
                       lambda sample: "leaf" in sample.names)
    assert [(each.values, each.labels) for each in later.samples] == [
        (each.values, each.labels) for each in bare.samples]
    assert (later.time, later.duration, later.period, later.comments) == (
        bare.time, bare.duration, bare.period, bare.comments)


@pytest.mark.root
def test_names_level_reads_no_dwarf(program, tmp_path):
    chain.assert_only_functions(record(tmp_path, "--symbols=names", "--", program, chain.ROUNDS))


def test_profile_that_pprof_wrote(program, addresses, tmp_path):
    source = write_unnamed_profile(tmp_path / "in.pb.gz", program, addresses,
                                   identity=build_id(program).upper())
    go_pprof("-symbolize=none", "-proto", "-output", tmp_path / "theirs.pb.gz", source)
    assert chain.has_lines(symbolize_file(tmp_path / "theirs.pb.gz"))
    assert "mix" in go_pprof("-symbolize=none", "-top", tmp_path / "named.pb.gz")


def test_profile_of_gos_own_profiler_is_left_as_it_is(tmp_path):
    # With a name that it has seen, Go takes the package from its cache and runs no compiler.
    theirs = tmp_path / f"{uuid.uuid4()}.pb.gz"
    run("go", "build", f"-gcflags=-cpuprofile={theirs}", "go/parser", cwd=tmp_path)
    before = {tuple(frame[:6] for frame in each.frames) for each in Profile(theirs).samples}
    after = {tuple(frame[:6] for frame in frames) for frames in symbolize_file(theirs)}
    assert before and after == before


@pytest.mark.root
def test_go_program_without_a_build_id_named_later(tmp_path):
    root = Path(run("go", "env", "GOROOT").stdout.strip())
    program = Path(shutil.copy(root / "bin/gofmt", tmp_path))
    bare = record(tmp_path, "--symbols=none", "--user-only", "--", program, "-l",
                  root / "src/go/types/expr.go", root / "src/net/http/h2_bundle.go", rate=3989)
    assert not any(name.startswith("go/") for sample in bare.samples for name in sample.names)
    frames = [frame for stack in symbolize_file(bare.path) for frame in stack]
    assert any(frame.name == "main.processFile" and frame.line for frame in frames)
    assert not any(frame.name == "runtime.goexit" for frame in frames)


@pytest.mark.root
def test_without_a_build_id_a_newer_file_is_not_trusted(tmp_path):
    program = chain.build(tmp_path, "-Wl,--build-id=none")
    bare = record(tmp_path, "--symbols=none", "--", program, 8)
    assert any(frame.name == "leaf" for stack in symbolize_file(bare.path) for frame in stack)
    program.touch()
    answers = symbolize_file(bare.path)
    assert not any(frame.name == "leaf" for stack in answers for frame in stack)
    assert "it is newer than the profile" in answers.stderr


@pytest.mark.root
def test_needs_no_privileges(original, addresses):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        program = shutil.copy(original, folder)
        source = write_unnamed_profile(folder / "in.pb.gz", program, addresses)
        run(shutil.copy(BPFPROF, folder), "symbolize", source, "-o", folder / "out.pb.gz",
            user=65534, group=65534, extra_groups=[], env={"PATH": os.environ["PATH"]})
        assert chain.has_lines(each.frames for each in Profile(folder / "out.pb.gz").samples)


def test_build_id_is_not_a_path(program, addresses, tmp_path):
    chain.strip(program, tmp_path / "planted.debug")
    answers = symbolize(program, addresses, "--debug-dir", tmp_path / "debug",
                        identity="../../planted")
    assert {frames[0].name for frames in answers} == {""} and "not using" not in answers.stderr


@pytest.mark.parametrize("arguments, status, message", [
    ((), 2, "exactly one profile"),
    (("in.pb.gz",), 2, "-o FILE"),
    (("in.pb.gz", "-o", "out.pb.gz", "--symbols=some"), 2, "none, names or full"),
    (("in.pb.gz", "-o", "out.pb.gz", "--debug-dir", "nowhere"), 2, "No such file"),
    (("in.pb.gz", "-o", "out.pb.gz"), 1, "in.pb.gz")])
def test_bad_usage(arguments, status, message, tmp_path):
    done = run(BPFPROF, "symbolize", *arguments, status=status, cwd=tmp_path)
    assert message in done.stderr and done.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())
