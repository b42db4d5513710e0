from dataclasses import replace

import pytest

from mqconsole.brokers.readings import NameServer
from mqconsole.coordinators import name_servers
from mqconsole.coordinators.name_servers import MOST_TRACKED, SETTLING_SECONDS, judge_name_servers
from mqconsole.simulator.errors import SimulatorError
from mqconsole.simulator.specs import ClusterSpec, TopicSpec
from tests.coordinators.reading import attention, keys, statuses

TRADE = ClusterSpec("trade", "rocketmq", 2, (TopicSpec("orders"),), coordinators=2, name_service="names")


def judged(*polls):
    """The last verdict, after polls that are each a time and the topics that one server lacks."""
    notes = {}
    for now, missing in polls:
        servers = [NameServer("a:1", True), NameServer("b:1", True, missing_topics=missing)]
        verdict = judge_name_servers(servers, notes, now)
        notes = {member.key: member.notes for member in verdict.members}
    return verdict


def test_only_one_and_the_same_difference_that_lasts_is_a_disagreement():
    late = SETTLING_SECONDS
    assert judged((0, ("x",)), (late - 1, ("x",))).status == "ok"
    assert judged((0, ("x",)), (late, ("y",)), (2 * late, ("z",))).status == "ok"
    assert judged((0, ("x",)), (1, ()), (late, ("x",))).status == "ok"
    assert judged((0, ("x",)), (late, ("x",))).problem == "The name servers disagree: b:1 does not list topic x."


def test_a_large_difference_is_counted_and_only_a_part_of_it_is_kept():
    missing = tuple(f"t{n}" for n in range(20_000))
    verdict = judged((0, missing), (SETTLING_SECONDS, missing))
    assert verdict.problem.endswith("topic t0, topic t1, topic t2 and 19,997 more.")
    assert len(verdict.members[1].notes["missing"]) == MOST_TRACKED


def test_name_servers_that_go_on_disagreeing_need_attention(simulate, register, look, viewer, monkeypatch):
    simulator = simulate(TRADE)
    cluster, (first, second) = register(simulator, TRADE), keys(simulator, TRADE)
    sound = look(cluster)
    assert (sound["kind"], sound["status"], sound["may_fail"]) == ("name_servers", "ok", 1)

    simulator.control.split_name_server("trade", second)
    settling = look(cluster)
    assert (settling["status"], attention()) == ("ok", [])
    assert "may be on its way" in settling["members"][second]["problem"]
    assert viewer.find("clusters/")["status"] == "ok"

    monkeypatch.setattr(name_servers, "SETTLING_SECONDS", 0)
    split = look(cluster)
    assert statuses(split) == {first: "up", second: "degraded"}
    assert [member["broker_groups"] for member in split["members"].values()] == [2, 1]
    assert "as id 0 of trade-broker-b" in split["problem"]
    assert attention() == [("degraded", f"Name server {second}")]
    look(cluster)
    assert viewer.find("clusters/")["status"] == "degraded"

    simulator.control.mend_name_server("trade", second)
    assert (look(cluster)["status"], attention()) == ("ok", [])
    with pytest.raises(SimulatorError, match="not a name server"):
        simulator.control.split_name_server("trade", simulator.control.nodes("trade")[0].key)


def test_name_servers_are_judged_apart_from_the_brokers(simulate, register, look):
    simulator = simulate(TRADE)
    cluster, (first, second) = register(simulator, TRADE), keys(simulator, TRADE)
    simulator.control.stop_broker("trade", first)
    seen = look(cluster)
    assert (seen["status"], seen["may_fail"], seen["members"][first]["latency_ms"]) == ("degraded", 0, None)
    assert attention() == [("down", f"Name server {first}")]

    for node in simulator.control.nodes("trade"):
        simulator.control.stop_broker("trade", node.key)
    assert statuses(look(cluster)) == {first: "down", second: "up"}

    simulator.control.stop_broker("trade", second)
    assert look(cluster)["status"] == "down"
    assert attention() == [("unreachable", "trade")]


def test_shared_name_servers_are_shown(simulate, register, look, viewer):
    neighbour = replace(TRADE, name="neighbour", topics=())
    simulator = simulate(TRADE, neighbour)
    cluster = register(simulator, TRADE)
    register(simulator, neighbour)
    assert look(cluster)["shared_with"] == ["neighbour"]
    assert viewer.page("/coordinators/").count("Shared with") == 2
