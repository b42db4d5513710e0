import pytest

from benchmarks.comparison import agreement
from benchmarks.report import Figure, Target, table

GROUPS = ["a", "b"]


def test_equal_lags_pass():
    (figure,) = agreement({"a": 0, "b": 7}, {"a": 0, "b": 7}, GROUPS)
    assert (figure.value, figure.failed) == ("2 of 2", False)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"a": 0, "b": 7}, {"a": 0, "b": 8}),
        ({"a": 0}, {"a": 0, "b": 7}),
        ({"a": 0, "b": 7}, {"a": 0}),
        ({"a": 0}, {"a": 0}),
    ],
)
def test_a_lag_that_differs_or_is_missing_fails_and_is_named(ours, theirs):
    count, difference = agreement(ours, theirs, GROUPS)
    assert (count.value, count.failed) == ("1 of 2", True)
    assert difference.name.strip() == "b"


def test_a_missed_goal_is_shown_but_fails_nothing():
    figure = Figure("Times faster", "40", Target("100", met=False))
    assert not figure.failed
    assert table([figure]).endswith("not met")
