import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mqconsole.readiness.fates import SEVERITY, Effect, Loss, Reason, Shape, judge
from mqconsole.readiness.kafka_rules import KafkaRules, all_since, coordinator_partition

seeded = settings(derandomize=True, max_examples=200, deadline=None)
BROKERS = "12345"
SURE = (Effect.OFFLINE, Effect.NO_QUORUM)


def shape(replicas, in_sync=None, minimum=1, unclean=False):
    in_sync = replicas if in_sync is None else in_sync
    return Shape(None, in_sync[:1] or None, tuple(replicas), tuple(in_sync), minimum, unclean)


def fate(partition, lost, maybe="", **rules):
    rules = KafkaRules(**{k: frozenset(v) if isinstance(v, str) else v for k, v in rules.items()})
    found = judge(rules, partition, Loss(frozenset(lost), frozenset(maybe), rules.down))
    return found and (found.effect, found.reason)


@pytest.mark.parametrize(
    ("partition", "lost", "rules", "expected"),
    [
        (shape("123"), "12", {}, None),
        (shape("12"), "12", {}, ("offline", "all_replicas")),
        (shape("123", "12"), "12", {}, ("offline", "in_sync_lost")),
        (shape("123", "12", unclean=True), "12", {}, ("may_lose_data", "unclean")),
        (shape("123", "12", unclean=True), "12", {"down": "3"}, ("offline", "all_replicas")),
        (shape("123", "12", 2, unclean=True), "12", {}, ("no_quorum", "unclean")),
        (shape("123", minimum=2), "1", {}, None),
        (shape("123", "12", 2), "1", {}, ("no_quorum", "below_minimum")),
        (shape("123", "12", 2), "3", {}, None),
        (shape("12", minimum=3), "3", {}, None),
        (shape("12", minimum=3), "2", {}, ("no_quorum", "below_minimum")),
        (shape("12", minimum=3), "2", {"caps_minimum": False}, ("already_no_quorum", "below_minimum")),
        (shape("12", ""), "1", {}, ("already_offline", "no_leader")),
        (shape("123", "1", 2), "2", {}, ("already_no_quorum", "below_minimum")),
        (shape("123", "1", 2), "1", {}, ("unknown", "eligible")),
        (shape("123", "1", 2), "1", {"may_have_eligible_leaders": False}, ("offline", "in_sync_lost")),
        (shape("123", minimum=None, unclean=None), "1", {}, ("unknown", "unread")),
        (shape("12", minimum=None, unclean=None), "12", {}, ("offline", "all_replicas")),
        (shape("134"), "1", {"voters": "123"}, None),
        (shape("134"), "12", {"voters": "123"}, ("offline", "no_election")),
        (shape("314"), "12", {"voters": "123"}, ("no_quorum", "no_shrinking")),
        (shape("34"), "12", {"voters": "123"}, None),
        (shape("14"), "1", {"voters": "123", "down": "2"}, ("offline", "no_election")),
        (shape("14"), "1", {"voters": "123", "unheard": "123"}, ("unknown", "voters")),
        (shape("14"), "1", {"voters": None}, ("unknown", "voters")),
    ],
)
def test_the_fate_of_a_partition(partition, lost, rules, expected):
    assert fate(partition, lost, **rules) == expected


def test_a_node_with_no_host_makes_unknown_only_what_it_could_change():
    assert fate(shape("12"), "1", maybe="2") == (Effect.UNKNOWN, Reason.UNPLACED)
    assert fate(shape("123"), "1", maybe="2") is None
    assert fate(shape("12"), "1", maybe="9", voters="9") == (Effect.UNKNOWN, Reason.UNPLACED)


@st.composite
def shapes(draw):
    replicas = draw(st.lists(st.sampled_from(BROKERS), min_size=1, max_size=4, unique=True))
    in_sync = draw(st.lists(st.sampled_from(replicas), min_size=1, unique=True))
    return shape("".join(replicas), "".join(in_sync), draw(st.integers(1, 4)), draw(st.booleans()))


keys = st.frozensets(st.sampled_from(BROKERS))


@seeded
@given(shapes(), st.lists(st.sampled_from(BROKERS), unique=True))
def test_it_agrees_with_fencing_the_brokers_one_by_one(partition, order):
    partition = partition._replace(unclean=False)
    leader, in_sync = partition.leader, list(partition.in_sync)
    needed = min(partition.min_in_sync, len(partition.replicas))
    took_writes = len(in_sync) >= needed
    for broker in order:
        in_sync = [key for key in in_sync if key != broker]
        if leader == broker:
            leader = next((key for key in partition.replicas if key in in_sync), None)
    refusing = "no_quorum" if took_writes else "already_no_quorum"
    expected = "offline" if leader is None else refusing if len(in_sync) < needed else None
    assert (fate(partition, order, may_have_eligible_leaders=False) or [None])[0] == expected


@seeded
@given(shapes(), keys, keys, keys, st.booleans(), st.data())
def test_what_is_said_despite_unknowns_holds_however_they_turn_out(partition, lost, maybe, voters, hidden, data):
    known = partition._replace(min_in_sync=None, unclean=None) if hidden else partition
    said = judge(KafkaRules(voters=voters), known, Loss(lost, maybe - lost))
    really_lost = lost | (maybe & data.draw(keys))
    truth = judge(KafkaRules(voters=voters), partition, Loss(really_lost))
    if said is None:
        assert truth is None or truth.effect is Effect.ALREADY_NO_QUORUM
    elif said.effect is Effect.OFFLINE:
        assert truth.effect is Effect.OFFLINE
    elif said.effect is Effect.NO_QUORUM and not hidden:
        assert truth.effect is Effect.NO_QUORUM or (said.may_be_worse and truth.effect is Effect.OFFLINE)


@seeded
@given(shapes(), keys, keys, keys)
def test_losing_more_never_helps(partition, lost, more, voters):
    fewer = fate(partition, lost, voters=voters)
    if fewer and fewer[0] in SURE:
        assert SEVERITY[fate(partition, lost | more, voters=voters)[0]] <= SEVERITY[fewer[0]]


@pytest.mark.parametrize(
    ("versions", "expected"),
    [(["3.7", "4.3+"], True), (["3.6"], False), (["3.5+"], None), (["3.6", "3.9"], None), ([""], None), ([], None)],
)
def test_a_release_is_known_only_where_all_brokers_agree(versions, expected):
    assert all_since(versions, (3, 7)) is expected


def test_a_groups_coordinator_goes_by_javas_hash():
    # Their hash codes are 99162322, -2147483648 (which Kafka takes as 0) and, from a surrogate pair, 1772899.
    assert [coordinator_partition(name, 50) for name in ("hello", "polygenelubricants", "😀")] == [22, 0, 49]
