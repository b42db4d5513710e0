"""RocketMQ, simulated and real, as targets of the contract suite."""

import signal
from contextlib import contextmanager
from dataclasses import replace

from mqconsole.brokers.connection import Engine
from mqconsole.simulator.process import SimulatorProcess
from mqconsole.simulator.specs import ClusterSpec, FleetSpec
from tests.contract.targets import Target
from tests.services.rocketmq import RocketMQ
from tests.services.rocketmq_clients import RocketMQClients


class RocketMQTarget(Target):
    engine = Engine.ROCKETMQ
    identity = "contract"
    brokers = ("broker-a", "broker-b")
    settings = {"message.type": "FIFO"}
    refused_setting = {"message.type": "SOMETIMES"}
    node_setting = "flushDiskType"
    system_topic = "broker-a"

    def __init__(self, endpoints):
        self.endpoints = tuple(endpoints)
        self.clients = RocketMQClients(self.endpoints, self.identity)
        self._addresses = self.clients.masters()

    @property
    def connection(self):
        return replace(super().connection, broker_groups=self.brokers)

    def node_key(self, broker):
        return self._addresses[broker]

    def topic_names(self):
        return self.clients.topic_names()

    def create_topic(self, name, per_broker=1):
        self.clients.create_topic(name, per_broker)

    def delete_topic(self, name):
        self.clients.delete_topic(name)

    def produce(self, topic, slot, count):
        self.clients.produce(topic, slot, count)

    def commit(self, group, topic, slot, offset):
        self.clients.commit(group, topic, slot, offset)

    def member(self, group, topic):
        return self.clients.member(group, topic)


class SimulatedRocketMQ(RocketMQTarget):
    def __init__(self, simulator):
        super().__init__(simulator.endpoints(self.identity))
        self._control = simulator.control

    def stop(self, broker):
        self._control.stop_broker(self.identity, self.node_key(broker))

    def start(self, broker):
        self._control.start_broker(self.identity, self.node_key(broker))

    def freeze(self, broker):
        self._control.hang_broker(self.identity, self.node_key(broker))

    def thaw(self, broker):
        self._control.resume_broker(self.identity, self.node_key(broker))


class RealRocketMQ(RocketMQTarget):
    def __init__(self, rocketmq):
        super().__init__(rocketmq.endpoints)
        self._rocketmq = rocketmq
        self._nodes = dict(zip(self.brokers, rocketmq.brokers, strict=True))

    def stop(self, broker):
        self._nodes[broker].stop(signal.SIGKILL)

    def start(self, broker):
        self._nodes[broker].start()
        self._nodes[broker].wait_ready()
        self._rocketmq.wait_serving()

    def freeze(self, broker):
        self._nodes[broker].send(signal.SIGSTOP)

    def thaw(self, broker):
        self._nodes[broker].send(signal.SIGCONT)
        self._rocketmq.wait_serving()


@contextmanager
def simulated(folder):
    spec = ClusterSpec(RocketMQTarget.identity, Engine.ROCKETMQ, brokers=2, catch_up=0.1)
    with SimulatorProcess(FleetSpec((spec,)), folder) as simulator:
        yield SimulatedRocketMQ(simulator)


@contextmanager
def real(folder):
    with RocketMQ(folder, groups=2, name=RocketMQTarget.identity) as rocketmq:
        yield RealRocketMQ(rocketmq)
