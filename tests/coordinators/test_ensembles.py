"""From ZooKeeper's replies to a verdict, for the releases and states that the simulator does not have."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mqconsole.brokers.errors import DriverError
from mqconsole.brokers.zookeeper import Server, State, parse_connect_string, parse_replies
from mqconsole.coordinators.ensembles import judge_ensemble

SRVR = "Zookeeper version: 3.4.14-4c25d48, built on 03/06/2019 16:18 GMT\nZxid: 0x300000010\nMode: leader\n"
MNTR = "zk_version\t3.4.14-4c25d48\nzk_avg_latency\t2\nzk_server_state\tleader\nzk_synced_followers\t2\n"
LEADER = Server("a:1", State.SERVING, mode="leader", read_at=100, zxid=3 << 32, voters=3, voters_in_sync=3)
FOLLOWER = Server("b:1", State.SERVING, mode="follower", read_at=100, voters=3)
SILENT = Server("c:1", State.SILENT, "c:1 can't be connected to.")


def judged(*polls):
    notes = {}
    for servers in polls:
        verdict = judge_ensemble(servers, notes, 30)
        notes = {member.key: member.notes for member in verdict.members}
    return verdict


@pytest.mark.parametrize(
    ("text", "broker", "expected"),
    [
        ("ZK1:2182, zk2 ,[fd00::1]:2181/a/b", "k1:9092", (["zk1:2182", "zk2:2181", "[fd00::1]:2181"], "/a/b")),
        ("localhost:2181/", "k1:9092", (["k1:2181"], "")),
        ("127.0.0.2:2181", "localhost:9092", (["127.0.0.2:2181"], "")),
        ("", "", ([], "")),
    ],
)
def test_the_brokers_setting_is_read_as_they_mean_it(text, broker, expected):
    assert parse_connect_string(text, broker) == expected


def test_a_setting_that_is_no_address_is_refused():
    with pytest.raises(DriverError, match="zk1:99999 is not an address"):
        parse_connect_string("zk1:99999")


def test_an_old_release_gives_its_lifelong_latency_and_is_sized_by_its_leader():
    verdict = judged([parse_replies("a:1", SRVR, MNTR)])
    [member] = verdict.members
    assert (member.version, member.figures["latency_ms"], member.figures["watches"]) == ("3.4.14", 2, None)
    assert (verdict.status, verdict.epoch, verdict.may_fail) == ("ok", 3, 1)


@pytest.mark.parametrize(
    ("srvr", "state"),
    [("Mode: read-only\n", State.NOT_SERVING), ("", State.UNREADABLE), ("HTTP/1.1 400 secret", State.UNREADABLE)],
)
def test_what_is_not_a_serving_zookeeper_is_not_taken_for_one(srvr, state):
    server = parse_replies("a:1", srvr, "")
    assert (server.state, "secret" in server.problem) == (state, False)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.one_of(st.text(), st.floats().map(str), st.integers().map(str), st.just("999999999999999E9")))
def test_any_value_is_a_storable_count_or_unknown(value):
    watches = parse_replies("a:1", f"Zxid: {value}", f"{MNTR}zk_watch_count\t{value}\n").watches
    assert watches is None or 0 <= watches < 2**53


@pytest.mark.parametrize(
    ("later", "rate"),
    [
        ({"read_at": 110, "zxid": (3 << 32) + 250}, 25),
        ({"read_at": 110}, 0),
        ({"read_at": 110, "zxid": (4 << 32) + 250}, None),
        ({"read_at": 110, "zxid": 5}, None),
        ({"read_at": 500, "zxid": (3 << 32) + 250}, None),
    ],
    ids=["writes", "idle", "an election", "data wiped", "polls missed"],
)
def test_the_write_rate_is_unknown_where_the_count_was_broken(later, rate):
    assert judged([LEADER], [replace(LEADER, **later)]).members[0].figures["write_rate"] == rate


def test_latency_is_that_of_the_requests_since_the_last_poll():
    before = replace(LEADER, requests=1_000_000, request_ms=1_000_000, mean_latency_ms=1)
    slow = replace(before, read_at=110, requests=1_000_010, request_ms=1_005_000)
    restarted = replace(slow, requests=10, request_ms=10)
    assert [judged([before], [now]).members[0].figures["latency_ms"] for now in (slow, restarted)] == [500, None]


@pytest.mark.parametrize(
    ("servers", "status", "may_fail", "words"),
    [
        ([LEADER, FOLLOWER, SILENT], "unknown", 1, "never answered"),
        ([replace(LEADER, voters_in_sync=2), FOLLOWER, SILENT], "degraded", 0, "can't be connected to"),
        ([replace(LEADER, voters_in_sync=2), FOLLOWER], "degraded", 0, "Only 2 of ZooKeeper's 3 voters"),
        ([FOLLOWER], "unknown", None, "leader is not among"),
        ([LEADER, replace(LEADER, address="d:1")], "degraded", None, "not one ensemble"),
        ([Server("a:1", State.NOT_SERVING), SILENT], "down", None, "No ZooKeeper server is serving"),
    ],
)
def test_an_ensemble_that_is_seen_in_part(servers, status, may_fail, words):
    verdict = judged(servers)
    assert (verdict.status, verdict.may_fail) == (status, may_fail)
    assert words in verdict.problem


def test_a_majority_that_falls_silent_is_a_lost_quorum_whatever_is_unknown_of_the_rest():
    gone = [replace(SILENT, address=server.address) for server in (LEADER, FOLLOWER)]
    assert judged([LEADER, FOLLOWER, SILENT], [*gone, SILENT]).status == "down"
    assert judged([*gone, SILENT]).status == "unknown"


def test_a_lost_observer_costs_no_vote():
    verdict = judged([LEADER, replace(FOLLOWER, address="c:1", mode="observer")], [LEADER, SILENT])
    assert (verdict.status, verdict.may_fail) == ("degraded", 1)
