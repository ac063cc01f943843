"""Checks the outage that support/outage.py has played since the session began."""
from support.store import assert_store_matches_history


def test_nothing_is_missing_or_doubled_after_two_minutes_and_a_restart(long_outage):
    store, history, log, during, after = long_outage
    assert_store_matches_history(store, history)
    assert sum(dict((item.time, item.duration) for item in store.series).values()) > 120e9
    assert during["push_waiting_intervals"] > 0 and during["push_failures_total"] > 0
    assert [value for name, value in after.items() if "dropped" in name] == [0] * 4
    for line in ("cannot connect", "left for the next start", "catching up", "works again"):
        assert line in log
    failed = [request for request in store.requests if request.status != 200]
    assert 0 < len(failed) < 30, "it must back off"
