from dataclasses import replace

import pytest

from mqconsole.brokers.changes import Layout, NewTopic
from mqconsole.brokers.engines import open_driver
from mqconsole.brokers.errors import Cause, DriverError
from mqconsole.brokers.readings import TopicKind


def cause_of(call, *arguments):
    with pytest.raises(DriverError) as raised:
        call(*arguments)
    return raised.value.cause


def placement(driver, name):
    return {(item.broker, item.number): item.leader for item in driver.read_topic(name).partitions}


def planned(target, per_broker):
    return {slot: target.node_key(broker) for slot, broker in target.slots(per_broker).items()}


def values(driver, name, keys):
    settings = driver.read_topic_settings([name])[name]
    return {key: settings[key].value if key in settings else None for key in keys}


def test_a_created_topic_lies_where_it_was_asked_and_takes_messages(target, driver, name):
    driver.create_topic(NewTopic(name, target.layout(2)))
    assert placement(driver, name) == planned(target, 2)
    assert name in target.topic_names()
    *_, last = target.slots(2)
    target.produce(name, last, 1)
    assert driver.read_topic_offsets(name).ends[last] == 1


def test_a_created_topic_has_its_settings(target, driver, name):
    driver.create_topic(NewTopic(name, target.layout(), target.settings))
    assert values(driver, name, target.settings) == target.settings


def test_validating_changes_nothing(target, driver, topic):
    before = driver.read_topic_settings([topic])
    driver.validate_topic(NewTopic(f"{topic}-new", target.layout(), target.settings))
    driver.validate_topic_settings(topic, target.settings)
    assert f"{topic}-new" not in target.topic_names()
    assert driver.read_topic_settings([topic]) == before


def test_an_existing_topic_is_never_overwritten(target, driver, topic):
    before = driver.read_topic_settings([topic])
    rival = NewTopic(topic, target.layout(2), target.settings)
    assert cause_of(driver.validate_topic, rival) is Cause.EXISTS
    assert cause_of(driver.create_topic, rival) is Cause.EXISTS
    assert placement(driver, topic) == planned(target, 1)
    assert driver.read_topic_settings([topic]) == before


def test_resuming_a_creation_makes_the_topic_once_and_keeps_its_messages(target, driver, name):
    wanted = NewTopic(name, target.layout())
    driver.create_topic(wanted, resume=True)
    first, *_ = target.slots()
    target.produce(name, first, 2)
    driver.create_topic(wanted, resume=True)
    assert placement(driver, name) == planned(target, 1)
    assert driver.read_topic_offsets(name).ends[first] == 2


@pytest.mark.parametrize("illegal", ["", "two words", "订单", "<b>", "a" * 300, "line\n"])
def test_a_name_that_the_engine_would_refuse_is_refused_with_the_reason(target, driver, illegal):
    assert driver.topic_name_problem(illegal)
    assert cause_of(driver.validate_topic, NewTopic(illegal, target.layout())) is Cause.INVALID
    assert cause_of(driver.create_topic, NewTopic(illegal, target.layout())) is Cause.INVALID


def test_a_layout_that_is_empty_or_names_no_real_broker_is_refused(target, driver, name):
    assert driver.topic_name_problem(name) is None
    assert cause_of(driver.create_topic, NewTopic(name, Layout())) is Cause.INVALID
    elsewhere = NewTopic(name, Layout(replicas=(("404",),), queues={"404": 1}))
    assert cause_of(driver.validate_topic, elsewhere) is cause_of(driver.create_topic, elsewhere)
    assert name not in target.topic_names()


def test_a_bad_setting_is_refused_and_nothing_beside_it_is_written(target, driver, topic):
    before = driver.read_topic_settings([topic])
    changes = target.settings | target.refused_setting
    assert cause_of(driver.validate_topic_settings, topic, changes) is Cause.INVALID
    assert cause_of(driver.change_topic_settings, topic, changes) is Cause.INVALID
    assert cause_of(driver.create_topic, NewTopic(f"{topic}-new", target.layout(), changes)) is Cause.INVALID
    assert driver.read_topic_settings([topic]) == before
    assert f"{topic}-new" not in target.topic_names()


def test_a_change_touches_only_the_settings_that_it_names(target, driver, topic):
    defaults = values(driver, topic, target.settings)
    expected = dict(defaults)
    for key, value in target.settings.items():
        driver.change_topic_settings(topic, {key: value})
        expected[key] = value
        assert values(driver, topic, defaults) == expected
    for key in target.settings:
        expected[key] = defaults[key]
        for _ in range(2):
            driver.change_topic_settings(topic, {key: None})
            assert values(driver, topic, defaults) == expected
    assert placement(driver, topic) == planned(target, 1)


def test_growing_adds_what_is_missing_keeps_the_settings_and_never_shrinks(target, driver, name):
    driver.create_topic(NewTopic(name, target.layout(), target.settings))
    for per_broker in (3, 3, 2):
        driver.grow_topic(name, target.layout(per_broker))
        assert placement(driver, name) == planned(target, 3)
    assert values(driver, name, target.settings) == target.settings


def test_changing_a_missing_topic_does_not_create_it(target, driver, name):
    assert cause_of(driver.grow_topic, name, target.layout(2)) is Cause.NOT_FOUND
    assert cause_of(driver.validate_topic_settings, name, target.settings) is Cause.NOT_FOUND
    assert cause_of(driver.change_topic_settings, name, target.settings) is Cause.NOT_FOUND
    assert name not in target.topic_names()


def test_deleting_is_safe_to_repeat_and_a_poll_does_not_bring_the_topic_back(target, driver, topic):
    with open_driver(target.connection) as poller:
        assert topic in poller.read_snapshot().topics
        for _ in range(2):
            driver.delete_topic(topic)
            assert driver.read_topic(topic) is None
        assert topic not in poller.read_snapshot().topics
    assert topic not in target.topic_names()


def test_one_driver_s_write_shows_in_another_s_next_poll(target, driver, topic):
    with open_driver(target.connection) as poller:
        poller.read_snapshot()
        driver.grow_topic(topic, target.layout(2))
        snapshot = poller.read_snapshot()
    assert len(snapshot.topics[topic].partitions) == len(target.slots(2))
    assert snapshot.offsets[topic].ends == dict.fromkeys(target.slots(2), 0)


def writes(target, driver, name):
    return [
        (driver.create_topic, NewTopic(name, target.layout())),
        (driver.grow_topic, name, target.layout(2)),
        (driver.change_topic_settings, name, target.settings),
        (driver.delete_topic, name),
    ]


def test_a_read_only_driver_writes_nothing(target, topic):
    with open_driver(replace(target.connection, read_only=True)) as driver:
        assert {cause_of(*write) for write in writes(target, driver, topic)} == {Cause.READ_ONLY}
        assert placement(driver, topic) == planned(target, 1)


def test_a_system_topic_is_never_changed(target, driver):
    assert driver.topic_kind(target.system_topic) is TopicKind.SYSTEM
    assert {cause_of(*write) for write in writes(target, driver, target.system_topic)} == {Cause.INVALID}
