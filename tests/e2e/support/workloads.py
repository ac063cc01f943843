"""Workloads that several test files share, as a pytest plugin."""
import pytest

from support.tools import WORKLOADS, compile_workload, run


@pytest.fixture(scope="session")
def lives(tmp_path_factory):
    return compile_workload("lives.c", tmp_path_factory.mktemp("lives") / "lives")


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    return compile_workload("shapes.c", tmp_path_factory.mktemp("shapes") / "shapes")


@pytest.fixture(scope="session")
def go_profiles(tmp_path_factory):
    """A folder with `program`, the profiles that it wrote, and those of a second run in `again`."""
    folder = tmp_path_factory.mktemp("go")
    run("go", "build", "-o", folder / "program", WORKLOADS / "go_profiles" / "main.go")
    (folder / "again").mkdir()
    run(folder / "program", folder)
    run(folder / "program", folder / "again")
    return folder


def build_pair(folder, *flags):
    return [compile_workload("named.c", folder / name, f"-DNAME=in_{name}", f"-DFRAME_SIZE={size}",
                             *flags) for name, size in (("first", 256), ("second", 1024))]


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    """`first` and `second`: the same addresses, and different names and frames."""
    return build_pair(tmp_path_factory.mktemp("programs"), "-no-pie")


@pytest.fixture(scope="session")
def libraries(tmp_path_factory):
    return build_pair(tmp_path_factory.mktemp("libraries"), "-shared", "-fPIC")
