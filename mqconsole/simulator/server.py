"""The running fleet: one event loop for every node's port and the control port."""

import asyncio
import contextlib
import gc
import json
import os
import resource
import signal
import tempfile
from collections.abc import Callable
from pathlib import Path

from mqconsole.brokers.connection import Engine
from mqconsole.simulator.commands import Commands
from mqconsole.simulator.control import CONTROL_FILE
from mqconsole.simulator.errors import SimulatorError
from mqconsole.simulator.kafka.seeding import seed_kafka
from mqconsole.simulator.kafka.service import KafkaService
from mqconsole.simulator.listeners import Listener, Service
from mqconsole.simulator.model.cluster import Cluster
from mqconsole.simulator.model.nodes import HOST, Node
from mqconsole.simulator.model.seeding import empty_clusters, finish_seeding
from mqconsole.simulator.model.traffic import Clock
from mqconsole.simulator.rocketmq.seeding import seed_rocketmq
from mqconsole.simulator.rocketmq.service import rocketmq_services
from mqconsole.simulator.specs import FleetSpec
from mqconsole.simulator.store import Store
from mqconsole.simulator.zookeeper import WordListener, zookeeper_services

TICK = 0.1
OPEN_FILES = 8192

OnReady = Callable[[dict[str, list[str]]], None]


def serve(spec: FleetSpec, folder: Path, on_ready: OnReady, parent: int | None = None) -> None:
    """Serve until SIGINT or SIGTERM, or until this process is no longer the child of `parent`."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < OPEN_FILES:
        resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES if hard < 0 else min(OPEN_FILES, hard), hard))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SimulatorError(f"The simulator's folder can't be made: {error}") from error
    with contextlib.closing(Store(folder)) as store:
        # A large fleet is a million long-lived objects, which the collector would otherwise visit again and again.
        gc.set_threshold(100_000)
        clusters = _load_or_seed(spec, store)
        gc.freeze()
        asyncio.run(_Fleet(clusters, store).run(folder, on_ready, parent))


def _load_or_seed(spec: FleetSpec, store: Store) -> list[Cluster]:
    clusters = empty_clusters(spec, Clock())
    for cluster in clusters:
        if store.load(cluster):
            cluster.settle(force=True)
        else:
            now = cluster.clock.now()
            (seed_kafka if cluster.spec.engine is Engine.KAFKA else seed_rocketmq)(cluster, now)
            finish_seeding(cluster, now)
    return clusters


class _Fleet:
    def __init__(self, clusters: list[Cluster], store: Store) -> None:
        self._clusters, self._store = clusters, store
        services: dict[Node, Service] = {}
        for cluster in clusters:
            if cluster.spec.engine is Engine.KAFKA:
                services |= dict.fromkeys((*cluster.nodes, *cluster.coordinators), KafkaService(cluster))
        services |= rocketmq_services([cluster for cluster in clusters if cluster.spec.engine is Engine.ROCKETMQ])
        ensembles = zookeeper_services(clusters)
        services |= ensembles
        self._services = set(services.values())
        self._listeners = {
            node: (WordListener if node in ensembles else Listener)(node, service, self._save)
            for node, service in services.items()
        }

    async def run(self, folder: Path, on_ready: OnReady, parent: int | None) -> None:
        ending = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, ending.set)
        await self._open_ports()
        commands = Commands({cluster.spec.name: cluster for cluster in self._clusters}, self._listeners, self._settle)
        control = await asyncio.start_server(commands.converse, HOST, 0)
        try:
            # The temporary file is private to its owner, and appears under its name only when it is whole.
            with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as contact:
                json.dump({"port": control.sockets[0].getsockname()[1], "token": commands.token}, contact)
            os.replace(contact.name, folder / CONTROL_FILE)
            on_ready({cluster.spec.name: commands.do_endpoints(cluster) for cluster in self._clusters})
            while not ending.is_set() and parent in (None, os.getppid()):
                self._settle()
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(ending.wait(), TICK)
        finally:
            (folder / CONTROL_FILE).unlink(missing_ok=True)
            control.close()
            for listener in self._listeners.values():
                await listener.close()
            self._save()

    async def _open_ports(self) -> None:
        # Remembered ports come first, or a node that needs a new one might be given another's.
        for listener in self._listeners.values():
            if listener.node.port:
                listener.bind()
        for listener in self._listeners.values():
            listener.bind_anywhere()
        for listener in self._listeners.values():
            await listener.follow_state()
        for cluster in self._clusters:
            cluster.journal.core = True
        self._settle()

    def _settle(self) -> None:
        for cluster in self._clusters:
            cluster.settle()
        for service in self._services:
            service.tick()
        self._save()

    def _save(self) -> None:
        for cluster in self._clusters:
            self._store.save(cluster)
