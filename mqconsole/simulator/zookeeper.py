"""A ZooKeeper ensemble's four-letter words. Its figures follow the clock and the size of the clusters on it."""

import asyncio
from collections.abc import Mapping

from mqconsole.simulator.listeners import HangUp, Link, Listener
from mqconsole.simulator.model.cluster import Cluster
from mqconsole.simulator.model.nodes import Node
from mqconsole.simulator.model.traffic import Wave, fraction

VERSION = "3.8.4-simulated, built on 2024-02-12 22:16 UTC"
NOT_SERVING = "This ZooKeeper instance is not currently serving requests\n"
WRITES_PER_BROKER, READS_PER_BROKER = 3.0, 10.0


class WordListener(Listener):
    async def _read_request(self, reader: asyncio.StreamReader) -> bytes:
        return await reader.readexactly(4)


class Ensemble:
    in_order = True

    def __init__(self, clusters: list[Cluster]) -> None:
        # They all see the same servers, and so elect the same leader.
        self._clusters, self._first = clusters, clusters[0]
        self._brokers = sum(len(cluster.nodes) for cluster in clusters)
        self._epoch, self._elected_at = self._first.quorum.epoch, self._first.clock.now()

    def closed(self, link: Link) -> None:
        """Each connection carries one word."""

    def tick(self) -> None:
        if self._epoch != self._first.quorum.epoch:
            self._epoch, self._elected_at = self._first.quorum.epoch, self._first.clock.now()

    async def answer(self, link: Link, payload: bytes) -> bytes | None:
        word = payload.decode("latin-1")
        if word in ("mntr", "srvr", "ruok"):
            self._first.request_counts[word] += 1
            link.writer.write(self._reply(word, link.node).encode())
        raise HangUp

    def _reply(self, word: str, node: Node) -> str:
        if word not in ("srvr", *self._first.spec.four_letter_words):
            return f"{word} is not executed because it is not in the whitelist.\n"
        if word == "ruok":
            return "imok"
        if self._first.quorum.leader is None:
            return NOT_SERVING
        figures = self._figures(node)
        if word == "mntr":
            return "".join(f"zk_{name}\t{value}\n" for name, value in figures.items())
        writes = int(WRITES_PER_BROKER * self._brokers * self._felt("writes"))
        lines = {
            "Zookeeper version": VERSION,
            "Connections": figures["num_alive_connections"],
            "Outstanding": figures["outstanding_requests"],
            "Zxid": hex((self._epoch << 32 if len(self._first.coordinators) > 1 else 0) + writes),
            "Mode": figures["server_state"],
            "Node count": figures["znode_count"],
        }
        return "".join(f"{name}: {value}\n" for name, value in lines.items())

    def _felt(self, *names: str) -> float:
        """The time since the election, running faster and slower in waves."""
        wave = Wave(repr((self._first.spec.name, *names)), steady=False)
        return wave.felt(self._first.clock.now()) - wave.felt(self._elected_at)

    def _figures(self, node: Node) -> Mapping[str, object]:
        now, servers = self._first.clock.now(), self._first.coordinators
        living = [server for server in servers if server.seems_alive(now) or server is node]
        leads = servers.index(node) == self._first.quorum.leader
        brokers = sum(len(cluster.alive) for cluster in self._clusters)
        sessions = len(range(living.index(node), brokers, len(living)))
        topics = [topic for cluster in self._clusters for topic in cluster.topics.values()]
        pace = READS_PER_BROKER * self._brokers / len(servers)
        requests = int(pace * self._felt(node.name, "requests"))
        milliseconds = int(pace * (0.6 + fraction(node.name)) * self._felt(node.name, "latency"))
        figures: dict[str, object] = {
            "version": VERSION,
            "server_state": "standalone" if len(servers) == 1 else "leader" if leads else "follower",
            "avg_latency": round(milliseconds / max(requests, 1), 4),
            "cnt_readlatency": requests,
            "sum_readlatency": milliseconds,
            "cnt_updatelatency": 0,
            "sum_updatelatency": 0,
            # The asker's own connection counts.
            "num_alive_connections": sessions + 1,
            "outstanding_requests": int(4 * fraction(node.name, int(now)) ** 4),
            "watch_count": sessions * (4 + len(topics) // max(brokers, 1)),
            "znode_count": 5 + brokers + sum(3 + 2 * len(topic.partitions) for topic in topics),
        }
        if len(servers) > 1:
            figures["quorum_size"] = len(servers)
            if leads:
                figures |= {"synced_followers": len(living) - 1, "synced_non_voting_followers": 0}
        return figures


def zookeeper_services(clusters: list[Cluster]) -> dict[Node, Ensemble]:
    services: dict[Node, Ensemble] = {}
    for cluster in clusters:
        if cluster.spec.mode == "zookeeper" and cluster.coordinators[0] not in services:
            ensemble = Ensemble([each for each in clusters if each.coordinators == cluster.coordinators])
            services |= dict.fromkeys(cluster.coordinators, ensemble)
    return services
