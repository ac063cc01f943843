"""Real programs that switch stacks, or whose JITs keep no frame pointer."""
import os
import re
import shutil

import pytest
from support.recording import record
from support.stacks import has, leads_to_a_root, physical
from support.tools import CACHE, WORKLOADS, run

LUA = """
local function waves(count)
  local sum = 0
  for i = 1, count do sum = sum + math.sin(i) % 3 end
  return sum
end
local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end
while os.clock() < 0.5 do waves(1e5) fib(24) end
"""


def is_generated(sample):
    return any(name.startswith("[jit]") for name in sample.names)


@pytest.fixture(scope="module")
def effects(tmp_path_factory):
    ocaml, folder = CACHE / "ocaml", tmp_path_factory.mktemp("effects")
    if not ocaml.exists():
        pytest.skip("OCaml is missing: run scripts/fetch-ocaml")
    shutil.copy(WORKLOADS / "odd" / "effects.ml", folder)
    run(ocaml / "bin" / "ocamlopt.opt", "-g", "effects.ml", "-o", "effects", cwd=folder,
        env={"OCAMLLIB": ocaml / "lib" / "ocaml", "PATH": f"{ocaml}/bin:{os.environ['PATH']}"})
    return folder / "effects"


def test_ocaml_fibers_and_their_calls_of_c(tmp_path, effects):
    def path(sample):
        return " ".join(re.sub(r"^caml(?=[A-Z])|_\d+( .*)?$", "", name)
                        for name in physical(sample))

    def is_right(sample):
        return leads_to_a_root(sample) and re.search(
            r" caml_start_program .* Effects.schedule caml_runstack Effects.task Effects"
            r"(.fib( Effects.fib)*|.hash Stdlib__Digest.string caml_c_call caml_md5_string .*)$",
            path(sample))

    def is_working(sample):
        return re.search(r"(Effects.fib|caml_MD5Transform)$", path(sample))

    # Until the kernel has the rules, a sample brings only the stack that it was taken on.
    profile = record(tmp_path, "--user-only", "--", effects, rate=499, samples=300,
                     among=is_working)
    profile.assert_stacks(is_right, is_working, whole=0.95)
    profile.assert_stacks(
        lambda sample: path(sample).endswith(" Effects.task Effects.catch caml_raise_exn"),
        has("caml_raise_exn"), whole=0.95, samples=100)


def test_grep_in_the_jit_of_pcre2(tmp_path):
    (tmp_path / "text").write_text("abcdef fedcba badcfe cafe bead deaf faced decade\n" * 100_000)
    profile = record(tmp_path, "--user-only", "--", "sh", "-c",
                     r"grep -cP '(\w+)\s(?:\w+\s)*\1\d|(?i)(a|b)+c.*hh$' text; true", cwd=tmp_path,
                     samples=300, among=is_generated)
    profile.assert_stacks(lambda sample: leads_to_a_root(sample) and sample.calls(
        "pcre2_match_8", "pcre2_jit_match_8"), is_generated)


def test_traces_of_luajit(tmp_path):
    profile = record(tmp_path, "--user-only", "--", "luajit", "-e", LUA, samples=300,
                     among=is_generated)
    profile.assert_stacks(lambda sample: leads_to_a_root(sample) and "lua_cpcall" in sample.names
                          and "lua_pcall [jit]" in " ".join(sample.names[::-1]), is_generated)
