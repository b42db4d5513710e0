from hypothesis import given, settings
from hypothesis import strategies as st

from mqconsole.brokers.rocketmq.rota import PERIOD_SECONDS, SMALL, due

MANY = [f"group-{number}" for number in range(600)]


def test_a_small_cluster_is_read_whole_at_every_poll():
    assert due(MANY[:SMALL], None, 1000) == due(MANY[:SMALL], 999.9, 1000) == set(MANY[:SMALL])


def test_the_first_poll_of_a_large_cluster_takes_only_its_share():
    assert 50 < len(due(MANY, None, 1000)) < 150


def test_a_clock_that_was_set_back_makes_everything_due():
    assert due(MANY, 1000, 900) == set(MANY)


@settings(derandomize=True, deadline=None, database=None, max_examples=30)
@given(st.integers(0, 2**31), st.lists(st.integers(1, 90), min_size=60, max_size=60))
def test_every_name_has_its_turn_within_a_minute_however_the_polls_fall(start, gaps):
    seen, now = set(), start
    while now - start < PERIOD_SECONDS:
        previous, now = now, now + gaps.pop()
        seen |= due(MANY, previous, now)
    assert seen == set(MANY)
