from types import SimpleNamespace as Part

from mqconsole.brokers.kafka.nodes import quorum_voters
from mqconsole.brokers.kafka.quorum import describe_quorum
from mqconsole.brokers.readings import Quorum
from mqconsole.coordinators.kraft import judge_quorum
from mqconsole.simulator.specs import ClusterSpec
from tests.coordinators.reading import attention, statuses

SHOP = ClusterSpec("shop", brokers=1, coordinators=3)


def judged(*ends_and_fetches):
    states = [
        Part(replica_id=node, log_end_offset=end, last_fetch_timestamp=at)
        for node, (end, at) in enumerate(ends_and_fetches)
    ]
    quorum = Part(error_code=0, leader_id=0, leader_epoch=7, current_voters=states)
    reply = Part(error_code=0, nodes=None, topics=[Part(partitions=[quorum])])
    return judge_quorum(describe_quorum(reply, quorum_voters(reply)))


def test_lag_and_last_fetch_are_measured_against_the_leader():
    verdict = judged((900, 500_000), (890, 499_600), (900, 499_900), (100, 400_000), (-1, -1))
    figures = [(member.figures["lag"], member.figures["last_fetch_ms"]) for member in verdict.members]
    assert figures == [(0, 0), (10, 400), (0, 100), (800, 100_000), (None, None)]
    assert (verdict.status, verdict.may_fail, verdict.epoch) == ("degraded", 0, 7)


def test_a_leader_that_answers_without_a_majority_has_lost_its_quorum():
    assert judged((900, 500_000), (100, 400_000)).status == "down"


def test_a_quorum_that_tells_no_times_or_refuses_the_console_is_unknown():
    silent = judged((900, -1), (900, -1), (900, -1))
    assert (silent.status, silent.may_fail) == ("unknown", None)
    assert judge_quorum(Quorum(problem="Not allowed.")).status == "unknown"


def test_an_election_and_a_lost_quorum_are_followed(simulate, register, look):
    simulator = simulate(SHOP)
    cluster = register(simulator, SHOP)
    first = look(cluster)
    assert (first["kind"], first["status"], first["leader"], first["may_fail"]) == ("kraft", "ok", "1001", 1)
    assert attention() == []

    simulator.control.stop_broker("shop", "1001")
    second = look(cluster)
    assert (second["leader"], second["epoch"]) == ("1002", first["epoch"] + 1)

    simulator.control.stop_broker("shop", "1002")
    lost = look(cluster)
    assert (lost["status"], lost["leader"], lost["may_fail"]) == ("down", None, None)
    assert statuses(lost) == dict.fromkeys(("1001", "1002", "1003"), "unknown")
    assert attention() == [("down", "KRaft quorum")]

    simulator.control.stop_broker("shop", "1")
    assert look(cluster)["status"] == "unknown"
    assert attention() == [("unreachable", "shop")]


def test_a_voter_that_is_down_needs_attention_once(simulate, register, look, monkeypatch):
    monkeypatch.setattr("mqconsole.brokers.kafka.nodes.SILENT_VOTER_SECONDS", 0)
    simulator = simulate(SHOP)
    cluster = register(simulator, SHOP)
    simulator.control.stop_broker("shop", "1003")
    seen = look(cluster)
    assert (seen["status"], seen["may_fail"], statuses(seen)["1003"]) == ("degraded", 0, "down")
    assert attention() == [("down", "Controller 1003")]
