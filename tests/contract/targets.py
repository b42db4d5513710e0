"""What the contract suite needs of a cluster. A target does it all with clients that share no code with the driver."""

from abc import ABC, abstractmethod
from contextlib import contextmanager

from mqconsole.brokers.changes import Layout
from mqconsole.brokers.connection import Connection, Engine


class Target(ABC):
    """A running cluster of at least two brokers. Here a broker is a Kafka broker, or a RocketMQ group of one master."""

    engine: Engine
    endpoints: tuple[str, ...]
    identity: str
    # Kafka's node ids as text, or RocketMQ's broker names, in order.
    brokers: tuple[str, ...]
    # Topic settings, each with a value that is not its default; and a setting that the engine refuses.
    settings: dict[str, str]
    refused_setting: dict[str, str]
    # A setting that every broker has, and a topic name that belongs to the engine.
    node_setting: str
    system_topic: str

    @property
    def connection(self):
        return Connection(self.engine, self.endpoints, self.identity, timeout=5)

    def slots(self, per_broker=1):
        """The partitions of a topic that has this many on each broker, each with the one broker that holds it."""
        if self.engine is Engine.KAFKA:
            return {(None, number): broker for number, broker in enumerate(self.brokers * per_broker)}
        return {(broker, number): broker for broker in self.brokers for number in range(per_broker)}

    def layout(self, per_broker=1):
        if self.engine is Engine.KAFKA:
            return Layout(replicas=tuple((broker,) for broker in self.slots(per_broker).values()))
        return Layout(queues=dict.fromkeys(self.brokers, per_broker))

    @abstractmethod
    def node_key(self, broker):
        """The `Node.key` that the driver should give it."""

    @abstractmethod
    def topic_names(self):
        """Every topic that the cluster lists."""

    @abstractmethod
    def create_topic(self, name, per_broker=1):
        """Lay it out as `slots` says, and return once any client would find it."""

    @abstractmethod
    def delete_topic(self, name):
        """Return once no client would find it."""

    @abstractmethod
    def produce(self, topic, slot, count):
        """Return once the messages, stamped with the present time, can be read."""

    @abstractmethod
    def commit(self, group, topic, slot, offset):
        """Store an offset for a group that has no members, making the group if need be."""

    @abstractmethod
    def member(self, group, topic):
        """A context manager, inside which the group has one live member that subscribes to the topic."""

    @abstractmethod
    def stop(self, broker):
        """Kill it without warning."""

    @abstractmethod
    def start(self, broker):
        """Return once it serves again."""

    @abstractmethod
    def freeze(self, broker):
        """It takes connections and answers nothing."""

    @abstractmethod
    def thaw(self, broker):
        """Return once it serves again."""

    @contextmanager
    def stopped(self, broker):
        self.stop(broker)
        try:
            yield
        finally:
            self.start(broker)

    @contextmanager
    def frozen(self, broker):
        self.freeze(broker)
        try:
            yield
        finally:
            self.thaw(broker)
