import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mqconsole.readiness.fates import Loss, Shape, judge
from mqconsole.readiness.rocketmq_rules import RocketMQRules, topic_allows_writes

ASYNC = {"brokerRole": "ASYNC_MASTER"}
SYNC_4 = {"brokerRole": "SYNC_MASTER"}
SYNC_5 = SYNC_4 | {"inSyncReplicas": "1"}
TWO_COPIES = SYNC_4 | {"inSyncReplicas": "2"}
DEGRADING = TWO_COPIES | {"enableAutoInSyncReplicas": "true", "enableSlaveActingMaster": "true"}
ALL_ACK = SYNC_5 | {"allAckInSyncStateSet": "true"}


def fate(mode, nodes, config, lost, down=""):
    """The first node is the master."""
    rules = RocketMQRules({"g": mode}, dict.fromkeys(nodes, config) if config else {}, frozenset(down))
    found = judge(rules, Shape("g", nodes[0], tuple(nodes)), Loss(frozenset(lost), silent=frozenset(down)))
    return found and (found.effect, found.reason)


@pytest.mark.parametrize(
    ("mode", "nodes", "config", "lost", "down", "expected"),
    [
        ("master", "a", ASYNC, "a", "", ("offline", "all_replicas")),
        ("master-slave", "ab", ASYNC, "a", "", ("offline", "master_lost")),
        ("master-slave", "ab", ASYNC, "b", "", None),
        ("master-slave", "ab", SYNC_4, "b", "", ("no_quorum", "too_few_slaves")),
        ("master-slave", "abc", SYNC_4, "b", "", None),
        ("master-slave", "ab", SYNC_4, "z", "b", ("already_no_quorum", "too_few_slaves")),
        ("master-slave", "ab", SYNC_5, "b", "", None),
        ("master-slave", "ab", TWO_COPIES, "b", "", ("no_quorum", "too_few_slaves")),
        ("master-slave", "ab", DEGRADING, "b", "", None),
        ("master-slave", "ab", None, "b", "", ("unknown", "unread")),
        ("dledger", "abc", SYNC_4, "a", "", None),
        ("dledger", "abc", SYNC_4, "bc", "", ("offline", "no_majority")),
        ("dledger", "abc", SYNC_4, "b", "c", ("offline", "no_majority")),
        ("dledger", "abc", {"dLegerPeers": "n0-a;n1-b;n2-c;n3-d;n4-e"}, "b", "", ("offline", "no_majority")),
        ("controller", "ab", SYNC_5, "a", "", ("may_lose_data", "async_failover")),
        ("controller", "ab", SYNC_5, "a", "b", ("offline", "all_replicas")),
        ("controller", "ab", ALL_ACK, "a", "", None),
        ("controller", "ab", ALL_ACK | {"minInSyncReplicas": "2"}, "b", "", ("no_quorum", "too_few_slaves")),
        ("controller", "ab", TWO_COPIES, "a", "", ("no_quorum", "too_few_slaves")),
        ("controller", "abc", TWO_COPIES, "a", "", None),
        ("controller", "ab", None, "a", "", ("unknown", "unread")),
        ("", "ab", None, "b", "", ("unknown", "unread")),
    ],
)
def test_the_fate_of_a_broker_group(mode, nodes, config, lost, down, expected):
    assert fate(mode, nodes, config, lost, down) == expected


keys = st.frozensets(st.sampled_from("abc"))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.sampled_from(["master-slave", "dledger", "controller"]),
    st.sampled_from([ASYNC, SYNC_4, SYNC_5, TWO_COPIES, DEGRADING, ALL_ACK]),
    keys,
    keys,
)
def test_what_is_safe_stays_so_with_fewer_lost_and_nothing_unread_hides_harm(mode, config, lost, spared):
    if fate(mode, "abc", config, lost) is None:
        assert fate(mode, "abc", config, lost - spared) is None
    else:
        assert fate(mode, "abc", None, lost) is not None
        assert fate("", "abc", None, lost) is not None


def test_a_topics_permission_may_differ_by_group():
    assert topic_allows_writes("6", "a")
    assert not topic_allows_writes("4", "a")
    assert [topic_allows_writes("a: 6, b: 4", group) for group in "abc"] == [True, False, False]
