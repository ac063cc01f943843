"""Workloads that several test files share, as a pytest plugin."""
import pytest

from support.tools import compile_workload


@pytest.fixture(scope="session")
def lives(tmp_path_factory):
    return compile_workload("lives.c", tmp_path_factory.mktemp("lives") / "lives")


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    return compile_workload("shapes.c", tmp_path_factory.mktemp("shapes") / "shapes")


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
