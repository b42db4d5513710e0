import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mqconsole.monitoring.frames import Frame
from mqconsole.monitoring.lag import NO_COMMIT, UNKNOWN, RowState, measure_lag
from mqconsole.monitoring.totals import total
from mqconsole.monitoring.trends import input_rates, progress

seeded = settings(derandomize=True, deadline=None, database=None)
offsets = st.integers(0, 20) | st.integers(0, 2**63 - 1)


def measure(commit, start, end):
    return tuple(int(column[0]) for column in measure_lag(np.array([commit]), np.array([start]), np.array([end])))


@pytest.mark.parametrize(
    ("commit", "start", "end", "expected"),
    [
        (3, 0, 10, (RowState.OK, 7, 0)),
        (10, 0, 10, (RowState.OK, 0, 0)),
        (0, 0, 0, (RowState.OK, 0, 0)),
        (2, 6, 10, (RowState.EXPIRED, 4, 4)),
        (2, 10, 10, (RowState.EXPIRED, 0, 8)),
        (11, 0, 10, (RowState.AHEAD, UNKNOWN, UNKNOWN)),
        (NO_COMMIT, 0, 10, (RowState.NO_COMMIT, UNKNOWN, UNKNOWN)),
        (UNKNOWN, 0, 10, (RowState.UNKNOWN, UNKNOWN, UNKNOWN)),
        (3, UNKNOWN, UNKNOWN, (RowState.UNKNOWN, UNKNOWN, UNKNOWN)),
        (NO_COMMIT, UNKNOWN, UNKNOWN, (RowState.UNKNOWN, UNKNOWN, UNKNOWN)),
    ],
)
def test_row_has_the_state_that_its_offsets_give(commit, start, end, expected):
    assert measure(commit, start, end) == expected


@seeded
@given(offsets, offsets, offsets)
def test_every_unread_message_is_either_lag_or_expired(commit, one, other):
    start, end = sorted((one, other))
    state, lag, expired = measure(commit, start, end)
    if commit > end:
        assert (state, lag, expired) == (RowState.AHEAD, UNKNOWN, UNKNOWN)
    else:
        assert lag == end - max(commit, start)
        assert lag + expired == end - commit
        assert (state == RowState.EXPIRED) == (expired > 0)


@seeded
@given(st.lists(st.tuples(st.integers(0, 3), st.none() | st.integers(0, 10**12))))
def test_totals_carry_the_unknown_forward(parts):
    values = np.array([math.nan if value is None else value for _, value in parts], float)
    totals = total(values, np.array([owner for owner, _ in parts], np.int64), 4)
    for owner, (figure, complete) in enumerate(zip(totals.plain(), totals.complete, strict=True)):
        own = [value for holder, value in parts if holder == owner]
        known = [value for value in own if value is not None]
        assert figure == (None if own and not known else sum(known))
        assert complete == (own == known)


def frame(at, start=0, end=1000, commit=0):
    return Frame(at, at, [None], *(np.array([value]) for value in (1, start, end, 1, 0, commit)))


@pytest.mark.parametrize(
    ("earlier", "rate"),
    [
        ([frame(0, end=800)], 20),
        ([], math.nan),
        ([frame(0, end=5000)], math.nan),
        ([frame(0, UNKNOWN, UNKNOWN), frame(5, end=950)], 10),
        ([frame(10, end=800)], math.nan),
    ],
    ids=["steady", "first poll", "made anew", "unknown at first", "no time between"],
)
def test_input_rate_is_messages_a_second_or_unknown(earlier, rate):
    assert input_rates(frame(10), earlier)[0] == pytest.approx(rate, nan_ok=True)


@pytest.mark.parametrize(
    ("before", "rate"),
    [
        (frame(0, commit=400), 10),
        (frame(0, start=450, commit=0), 5),
        (frame(0, commit=900), math.nan),
        (frame(0, commit=NO_COMMIT), math.nan),
        (frame(9, commit=400), math.nan),
    ],
    ids=["steady", "jump over expired", "rewound", "first commit", "shorter than a commit interval"],
)
def test_output_rate_counts_only_what_was_read(before, rate):
    assert progress(frame(10, commit=500), [before]).rates[0] == pytest.approx(rate, nan_ok=True)
