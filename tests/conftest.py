"""Rules for the whole suite."""
import os

import pytest

# So that the shared checks, too, show their values when they fail.
pytest.register_assert_rewrite("support")

pytest_plugins = ["support.outage", "support.pauses", "support.targets", "support.workloads"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share costly fixtures, so one worker runs them unless they say otherwise."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


def fail_skip_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"in CI no test may be skipped or expected to fail: {report.longrepr}"
        vars(report).pop("wasxfail", None)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    fail_skip_in_ci((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_skip_in_ci((yield).get_result())


def pytest_terminal_summary(terminalreporter):
    if skipped := terminalreporter.stats.get("skipped"):
        terminalreporter.write_sep("!", f"{len(skipped)} tests DID NOT RUN", red=True, bold=True)
