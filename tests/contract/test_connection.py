from dataclasses import replace

import pytest

from mqconsole.brokers.changes import NewTopic
from mqconsole.brokers.engines import open_driver
from mqconsole.brokers.errors import Cause, DriverError
from tests.services.listeners import closed_port, http_server, silent_server


def check(target, **changes):
    with open_driver(replace(target.connection, **changes)) as driver:
        return driver.check_connection()


def test_a_sound_cluster_is_named_and_has_no_problems(target):
    report = check(target, identity="")
    assert (report.usable, report.identity, report.node_count) == (True, target.identity, len(target.brokers))
    assert report.problems == ()
    assert report.missing_permissions == ()


@pytest.mark.parametrize(
    ("listener", "cause"),
    [(closed_port, Cause.REFUSED), (silent_server, Cause.TIMED_OUT), (http_server, Cause.WRONG_ENGINE)],
)
def test_an_endpoint_that_is_no_broker_is_reported_with_its_cause(target, listener, cause):
    with listener() as address:
        report = check(target, endpoints=(address,), timeout=0.5 if cause is Cause.TIMED_OUT else 5)
    assert not report.usable
    assert [(problem.cause, problem.address) for problem in report.problems] == [(cause, address)]


def test_one_dead_endpoint_leaves_the_cluster_usable(target, topic):
    with closed_port() as dead:
        connection = replace(target.connection, endpoints=(dead, *target.endpoints))
        with open_driver(connection) as driver:
            report = driver.check_connection()
            assert topic in driver.read_snapshot().topics
    assert report.usable
    assert [(problem.cause, problem.address) for problem in report.problems] == [(Cause.REFUSED, dead)]


def test_an_unreachable_cluster_is_an_error_and_never_an_absence(target):
    with closed_port() as dead, open_driver(replace(target.connection, endpoints=(dead,))) as driver:
        for read in (driver.read_snapshot, driver.read_nodes, lambda: driver.read_topic("orders")):
            with pytest.raises(DriverError) as raised:
                read()
            assert raised.value.retryable


def test_another_cluster_at_the_endpoints_is_neither_read_nor_written(target, topic, name):
    with open_driver(replace(target.connection, identity="some-other-cluster")) as driver:
        report = driver.check_connection()
        for call in (
            driver.read_snapshot,
            lambda: driver.create_topic(NewTopic(f"{name}-new", target.layout())),
            lambda: driver.grow_topic(topic, target.layout(2)),
            lambda: driver.change_topic_settings(topic, target.settings),
            lambda: driver.delete_topic(topic),
        ):
            with pytest.raises(DriverError) as raised:
                call()
            assert raised.value.cause is Cause.WRONG_CLUSTER
    assert not report.usable
    assert {problem.cause for problem in report.problems} == {Cause.WRONG_CLUSTER}
    assert target.topic_names() & {topic, f"{name}-new"} == {topic}
