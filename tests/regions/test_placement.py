from collections import Counter
from math import ceil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mqconsole.topics.planning.placement import MOST_TILT, Broker, host_count, place

quick = settings(derandomize=True, deadline=None, max_examples=80, database=None)


@st.composite
def regions(draw):
    """Brokers on hosts in racks, some of each unknown, with any load."""
    racks = draw(st.lists(st.sampled_from(["", "r1", "r2", "r3"]), min_size=1, max_size=8))
    hosts = draw(st.lists(st.none() | st.integers(0, len(racks) - 1), min_size=1, max_size=12))
    loads = st.integers(0, 300)
    return [
        Broker(str(n), *(("", "") if host is None else (f"h{host}", racks[host])), draw(loads), draw(loads))
        for n, host in enumerate(hosts)
    ]


@st.composite
def problems(draw):
    brokers = draw(regions())
    return brokers, draw(st.integers(1, 40)), draw(st.integers(1, min(host_count(brokers), 5)))


def spread(counts, brokers):
    return max(counts[b.key] for b in brokers) - min(counts[b.key] for b in brokers)


def alike(count, racks=0):
    return [Broker(str(n), f"h{n}", f"r{n % racks}" if racks else "") for n in range(count)]


@quick
@given(problems())
def test_replicas_lie_in_the_region_on_different_hosts_and_as_many_racks_as_there_are(problem):
    brokers, partitions, copies = problem
    by_key = {broker.key: broker for broker in brokers}
    racks = len({broker.rack or broker.machine for broker in brokers})

    placed = place(brokers, partitions, copies, seed="orders")

    assert len(placed) == partitions
    for keys in placed:
        assert len({by_key[key].machine for key in keys}) == len(keys) == copies
        assert len({by_key[key].rack or by_key[key].machine for key in keys}) == min(copies, racks)


@quick
@given(problems(), st.randoms(use_true_random=False))
def test_the_same_input_in_any_order_gives_the_same_placement(problem, random):
    brokers, partitions, copies = problem
    shuffled = random.sample(brokers, len(brokers))

    assert place(brokers, partitions, copies, seed="a") == place(shuffled, partitions, copies, seed="a")


@quick
@given(problems())
def test_a_leader_goes_to_a_busier_broker_only_when_the_others_have_their_fill_of_the_topic(problem):
    brokers, partitions, copies = problem
    led = Counter(keys[0] for keys in place(brokers, partitions, copies, seed="orders"))
    fill = ceil(MOST_TILT * partitions / len(brokers))

    assert max(led.values()) <= fill
    for giver in (broker for broker in brokers if led[broker.key]):
        for taker in (broker for broker in brokers if led[broker.key] < fill):
            assert giver.leaders + led[giver.key] <= taker.leaders + led[taker.key] + 1


@quick
@given(st.integers(1, 4), st.integers(0, 8), st.lists(st.integers(1, 30), min_size=1, max_size=4))
def test_topic_after_topic_keeps_equal_brokers_even(copies, spare, sizes):
    brokers, leaders, replicas = alike(copies + spare), Counter(), Counter()
    for number, partitions in enumerate(sizes):
        loaded = [Broker(b.key, b.host, "", leaders[b.key], replicas[b.key]) for b in brokers]
        placed = place(loaded, partitions, copies, seed=f"topic-{number}")
        leaders.update(keys[0] for keys in placed)
        replicas.update(key for keys in placed for key in keys)

        assert spread(leaders, brokers) <= 1
        assert spread(replicas, brokers) <= (2 if number else 1)


@quick
@given(st.integers(1, 4), st.integers(1, 40))
def test_three_equal_racks_are_filled_evenly(per_rack, partitions):
    brokers = alike(3 * per_rack, racks=3)

    placed = place(brokers, partitions, 3, seed="orders")

    assert spread(Counter(key for keys in placed for key in keys), brokers) <= 1


def test_added_partitions_go_to_the_broker_that_has_none_of_the_topic():
    brokers = [Broker("1", leaders=2, replicas=2), Broker("2", leaders=2, replicas=2), Broker("3")]

    assert place(brokers, 2, 1, seed="orders", existing=(("1",), ("2",)) * 2) == (("3",), ("3",))


def test_an_empty_broker_does_not_get_the_whole_topic():
    brokers = [*(Broker(str(n), leaders=500, replicas=1500) for n in range(3)), Broker("new")]

    assert Counter(keys[0] for keys in place(brokers, 12, 2, seed="orders"))["new"] == 5


def test_a_brokers_partitions_fail_over_to_several_others():
    placed = place(alike(6), 120, 2, seed="orders")

    assert len({keys[1] for keys in placed if keys[0] == "0"}) >= 4


def test_more_replicas_than_hosts_is_an_error():
    with pytest.raises(ValueError, match="3 replicas need 3 hosts"):
        place([Broker("1", "a"), Broker("2", "a"), Broker("3", "b")], 1, 3, seed="orders")
