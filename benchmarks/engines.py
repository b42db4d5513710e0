"""The two comparison clusters: each with its traffic, and with the tool that its operators would use for lag."""

import re
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.services.kafka import Kafka
from tests.services.kafka_clients import KafkaClients
from tests.services.kafka_comparison import fill_comparison_cluster as fill_kafka
from tests.services.rocketmq import RocketMQ
from tests.services.rocketmq_comparison import fill_comparison_cluster as fill_rocketmq

TOPICS, GROUPS = 1000, 500
_PATIENCE = 300


@dataclass(frozen=True)
class ComparisonCluster:
    engine: str
    endpoints: Sequence[str]
    groups: Sequence[str]
    # Sends one message to the topic of that number, or one through each master.
    send: Callable[[int], None]
    tool: str
    command: Sequence[str]
    parse_lags: Callable[[str], dict[str, int]]
    # How many times faster than the tool a poll should be.
    goal: int

    def lags_by_tool(self) -> dict[str, int]:
        # The quick compiler suits a short test, but would hold back a tool that runs this long.
        command = [word for word in self.command if not word.startswith("-XX:TieredStopAtLevel")]
        done = subprocess.run(command, check=False, capture_output=True, text=True, timeout=_PATIENCE)
        # mqadmin exits with 0 after most failures.
        if done.returncode or not (lags := self.parse_lags(done.stdout)):
            raise RuntimeError(f"{self.tool} failed:\n{done.stdout[-1000:]}{done.stderr[-3000:]}")
        return lags


@contextmanager
def kafka(folder: Path) -> Iterator[ComparisonCluster]:
    with Kafka(folder, "4.3.2", brokers=3) as cluster:
        groups = fill_kafka(cluster.endpoints, TOPICS, GROUPS)
        producer = KafkaClients(cluster.endpoints).producer({"enable.idempotence": False})
        producer.list_topics(timeout=_PATIENCE)

        def send(number: int) -> None:
            producer.produce(_topic(number), b"message", partition=number % 5)
            if producer.flush(_PATIENCE):
                raise TimeoutError(f"Kafka took no message for {_topic(number)}.")

        yield ComparisonCluster(
            "kafka",
            cluster.endpoints,
            list(groups),
            send,
            "kafka-consumer-groups --describe --all-groups",
            cluster.command("consumer.group.ConsumerGroupCommand", "--describe", "--all-groups"),
            _parse_descriptions,
            goal=100,
        )


@contextmanager
def rocketmq(folder: Path) -> Iterator[ComparisonCluster]:
    with RocketMQ(folder, "5.3.3", groups=2) as cluster, ExitStack() as stack:
        groups = fill_rocketmq(cluster.clients, TOPICS, GROUPS)
        links = [stack.enter_context(cluster.clients.link(master)) for master in cluster.clients.masters().values()]

        def send(number: int) -> None:
            for link in links:
                link.send(_topic(number), number % 4)

        yield ComparisonCluster(
            "rocketmq",
            cluster.endpoints,
            list(groups),
            send,
            "mqadmin consumerProgress",
            cluster.command("consumerProgress"),
            _parse_progress,
            goal=15,
        )


def _topic(number: int) -> str:
    return f"topic-{number % TOPICS:04}"


def _parse_descriptions(output: str) -> dict[str, int]:
    """Its rows begin: group, topic, partition, committed, end, lag."""
    lags = Counter[str]()
    for row in map(str.split, output.splitlines()):
        if len(row) > 5 and row[2].isdigit() and row[5].isdigit():
            lags[row[0]] += int(row[5])
    return dict(lags)


def _parse_progress(output: str) -> dict[str, int]:
    """Its rows begin with the group and its number of members, and end with the lag."""
    return {group: int(lag) for group, lag in re.findall(r"(?m)^(\S+) +\d+ .* (\d+) *$", output)}
