"""A running console on RocketMQ 5.3.3: two broker groups, each a master and its slave."""

import json

import pytest

from tests.services.console import Console
from tests.services.rocketmq import RocketMQ
from tests.waiting import wait

pytestmark = pytest.mark.real

AS_THE_PROFILE_ASKS = {"fileReservedTime": 12, "timerWheelEnable": "false"}


@pytest.fixture(scope="module")
def rocketmq(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rocketmq")
    with RocketMQ(folder, "5.3.3", groups=2, mode="master-slave", settings=AS_THE_PROFILE_ASKS) as rocketmq:
        yield rocketmq


@pytest.fixture(scope="module")
def ada(rocketmq, tmp_path_factory):
    """An admin. broker-a is the region `fast`, on two hosts; broker-b stays in `default`, all on one."""
    with Console(tmp_path_factory.mktemp("console"), POLL_SECONDS=1) as console:
        ada = console.add_user("ada", "admin")
        ada.register("pay", "rocketmq", rocketmq.endpoints)
        wait(lambda: len(ada.list("nodes/", up=True)) == 4, "every node to be seen", every=0.5)
        ada.post("regions/", cluster="pay", name="fast", profile="throughput")
        for name in ("one", "two", "three"):
            ada.post("hosts/", name=name)
        for node, host in zip(ada.list("nodes/", broker="broker-a"), ("two", "three"), strict=True):
            ada.patch(f"nodes/{node['id']}/", host=host, region="fast")
        for node in ada.list("nodes/", broker="broker-b"):
            ada.patch(f"nodes/{node['id']}/", host="one")
        # Once none is without a host, a review has seen all of the above.
        wait(lambda: ada.get("findings/")["complete"], "everything to be checked", 60, every=0.5)
        yield ada
        assert "Traceback" not in console.output


def test_a_master_and_its_slave_on_one_host_are_a_finding(ada):
    (finding,) = ada.list("findings/", kind="master_and_slave_on_one_host")
    assert (finding["subject"], finding["severity"], finding["cause"]) == ("broker-b", "serious", "on one")


def test_a_setting_changed_with_mqadmin_shows_as_drift(ada, rocketmq):
    assert ada.list("findings/", kind="broker_drift") == []
    (master,) = ada.list("nodes/", broker="broker-a", role="master")
    assert "success" in rocketmq.tool(
        "updateBrokerConfig", "-b", master["address"], "-k", "fileReservedTime", "-v", "1"
    )
    finding = ada.wait_for("findings/", kind="broker_drift")
    assert finding["evidence"] == "fileReservedTime is 1. The profile throughput of region fast asks for 12."
    assert ada.list("findings/", kind="broker_drift") == [finding]
    assert master["address"] in finding["subject"]


def test_an_approved_topic_lies_on_its_region_s_masters_only_until_someone_spreads_it(ada, rocketmq):
    request = ada.apply("topic.create", name="orders", cluster="pay", region="fast", partitions=4)
    assert ada.approve(request)["state"] == "done"
    printed = rocketmq.tool("topicRoute", "-t", "orders")
    queues = json.JSONDecoder().raw_decode(printed[printed.index("[", printed.index('"queueDatas"')) :])[0]
    assert [(each["brokerName"], each["writeQueueNums"]) for each in queues] == [("broker-a", 4)]
    assert ada.list("findings/", subject="orders") == []

    (other,) = ada.list("nodes/", broker="broker-b", role="master")
    assert "success" in rocketmq.tool("updateTopic", "-b", other["address"], "-t", "orders", "-r", "2", "-w", "2")
    assert "2 of 6 queues (on broker-b)" in ada.wait_for("findings/", kind="outside_region")["evidence"]
    assert ada.wait_for("findings/", kind="request_drift")["evidence"] == "Partitions: 6, but 4 was approved."
