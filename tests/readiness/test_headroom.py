import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mqconsole.readiness.headroom import HostLoad, Sums, Verdict, busiest

seeded = settings(derandomize=True, max_examples=200, deadline=None)
rates = st.integers(1, 10**7)


@pytest.mark.parametrize(
    ("sums", "broken", "doubts", "verdict"),
    [
        (Sums(2, 100, 1000, 0.5), 0, False, "ready"),
        (Sums(4, 100, 1000, 0.5), 0, False, "tight"),
        (Sums(5, 100, 1000, 0.5), 0, False, "tight"),
        (Sums(5.1, 100, 1000, 0.5), 3, True, "short"),
        (Sums(2, 100, 1000, 0.5), 3, True, "outage"),
        (Sums(2, 100, 1000, 0.5), 0, True, "unknown"),
        (Sums(2, 100, 1000, 0), 0, False, "short"),
        (Sums(2, 0, 1000, 0.5), 0, False, "unknown"),
        (Sums(2, 100, None, 0.5), 0, False, "unknown"),
        (Sums(2, 100, 1000, None), 0, False, "unknown"),
    ],
)
def test_the_verdict(sums, broken, doubts, verdict):
    assert sums.verdict(broken_partitions=broken, doubts=doubts) == verdict


@seeded
@given(rates, rates, st.integers(0, 8))
def test_the_largest_factor_fits_and_a_hundredth_more_does_not(peak, capacity, eighths):
    largest = Sums(1, peak, capacity, eighths / 8).max_factor
    assert Sums(largest, peak, capacity, eighths / 8).headroom >= -1e-6
    beyond = Sums(largest + 0.01, peak, capacity, eighths / 8)
    assert beyond.verdict(broken_partitions=0, doubts=False) is Verdict.SHORT


@seeded
@given(st.dictionaries(st.sampled_from("abcde"), st.builds(HostLoad, st.integers(0, 2), st.integers(0, 3)), min_size=1))
def test_the_busiest_host_takes_in_the_most_and_then_costs_the_most(hosts):
    chosen = hosts[busiest(hosts)]
    assert chosen.rate == max(load.rate for load in hosts.values())
    assert chosen.serving_without == min(load.serving_without for load in hosts.values() if load.rate == chosen.rate)
    assert busiest(dict(reversed(hosts.items()))) == busiest(hosts)
