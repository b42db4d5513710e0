"""Scenarios that run on several RocketMQ releases and modes."""

import time
from dataclasses import replace

import pytest

from mqconsole.brokers.changes import Layout, NewTopic
from mqconsole.brokers.connection import Connection, Engine, Security
from mqconsole.brokers.errors import DriverError
from mqconsole.brokers.readings import GroupKind, TopicKind
from mqconsole.brokers.rocketmq.driver import RocketMQDriver
from tests.services.rocketmq_traffic import Traffic
from tests.waiting import wait

# An idle 5.x broker costs much less without its timer wheel.
QUIET = {"timerWheelEnable": "false"}


def driver_for(rocketmq, keys=None, **changes):
    security = Security(username=keys[0], password=keys[1]) if keys else Security()
    connection = Connection(Engine.ROCKETMQ, tuple(rocketmq.endpoints), rocketmq.name, security, timeout=10)
    return RocketMQDriver(replace(connection, **changes))


def check(rocketmq, keys=None, **changes):
    with driver_for(rocketmq, keys, **changes) as driver:
        return driver.check_connection()


def refusal(call, *arguments):
    with pytest.raises(DriverError) as raised:
        call(*arguments)
    return raised.value


def lag(snapshot, group):
    commits = snapshot.groups[group].commits
    return sum(snapshot.offsets[topic].ends[slot] - at for topic in commits for slot, at in commits[topic].items())


def a_topic_s_life(driver, clients, name="life"):
    brokers = list(clients.masters())
    first, last = (brokers[0], 0), (brokers[0], 1)
    driver.create_topic(NewTopic(name, Layout(queues=dict.fromkeys(brokers, 2))))
    assert all(clients.routed_to(name, address) == set(brokers) for address in clients.endpoints)

    # The moment lies nearer to the message before it, which is the one that an old broker would answer with.
    clients.produce(name, first, 40)
    moment = time.time() + 0.002
    wait(lambda: time.time() > moment + 0.2, "the clock")
    clients.produce(name, first, 2)
    clients.produce(name, last, 5)
    assert {slot: at for slot, at in driver.read_offsets_at(name, moment).items() if at} == {first: 40}
    usage = driver.read_topic_usage(name)
    assert (usage.writers, usage.problems) == (("a producer at 127.0.0.1",), ())
    assert usage.last_write_at > moment

    # An operator drains a queue: it is still read, but no longer written.
    clients.commit(f"{name}-readers", name, last, 2)
    clients.create_topic(name, 2, brokers[:1], writeQueueNums=1, perm=4)
    snapshot = driver.read_snapshot()
    assert (snapshot.offsets[name].ends[last], lag(snapshot, f"{name}-readers")) == (5, 3)

    driver.grow_topic(name, Layout(queues={brokers[0]: 3}))
    assert driver.read_topic_settings([name])[name]["perm"].value in ("4", f"{brokers[0]}: 4, {brokers[-1]}: 6")
    assert len(driver.read_topic(name).partitions) == 2 * len(brokers) + 1

    driver.delete_topic(name)
    assert driver.read_topic(name) is None
    assert not any(clients.routed_to(name, address) for address in clients.endpoints)
    assert driver.read_snapshot().groups[f"{name}-readers"].commits == {}


def stock_clients_run(rocketmq, driver):
    """Read a producer and a consumer while they run, then leave a backlog and compare its size with mqadmin's."""
    rocketmq.clients.create_topic("orders", 2)
    # A consumer that has to make its own retry topic takes up to a minute to find it.
    rocketmq.clients.create_topic("%RETRY%billing")

    def consuming():
        snapshot = driver.read_snapshot(fresh=True)
        group = snapshot.groups.get("billing")
        return group and "%RETRY%billing" in group.commits and "%DLQ%billing" in snapshot.topics and snapshot

    with Traffic(rocketmq, topic="orders", group="billing", rate=50, failEvery=20, retries=0) as traffic:
        snapshot = wait(consuming, "the consumer to commit", 120)
        usage = driver.read_topic_usage("orders")
    group = snapshot.groups["billing"]
    assert (group.kind, group.state, group.subscriptions) == (GroupKind.CLUSTERING, "online", {"orders": ""})
    assert [member.host for member in group.members] == ["127.0.0.1"]
    assert snapshot.topics["%RETRY%billing"].kind is TopicKind.RETRY
    assert snapshot.topics["%DLQ%billing"].kind is TopicKind.DEAD_LETTER
    assert list(usage.readers) == ["billing"]

    rocketmq.clients.produce("orders", (rocketmq.groups[0], 1), 37)
    snapshot = driver.read_snapshot(fresh=True)
    assert sum(snapshot.offsets["orders"].ends.values()) == traffic.result["acknowledged"] + 37
    assert lag(snapshot, "billing") == rocketmq.lags()["billing"] >= 37
    assert snapshot.groups["billing"].state == "offline"
    return usage
