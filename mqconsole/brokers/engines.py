"""From an engine's name to its driver."""

from mqconsole.brokers.connection import Connection, Engine
from mqconsole.brokers.driver import Driver
from mqconsole.brokers.kafka.driver import KafkaDriver
from mqconsole.brokers.rocketmq.driver import RocketMQDriver

DRIVERS: dict[Engine, type[Driver]] = {Engine.KAFKA: KafkaDriver, Engine.ROCKETMQ: RocketMQDriver}


def open_driver(connection: Connection) -> Driver:
    return DRIVERS[connection.engine](connection)
