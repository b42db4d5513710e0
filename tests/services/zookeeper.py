"""A real ZooKeeper ensemble, from the jars that Kafka 3.9 brings."""

import subprocess
from pathlib import Path

from tests.services.jars import jars
from tests.services.jvm import JVM, Node, write_properties


def ensemble(folder: Path, size: int, port: int) -> list[Node]:
    """Not yet started. Server n takes clients on `port` + n, and its peers 10 and 20 higher."""
    numbers = range(1, size + 1)
    peers = {f"server.{n}": f"127.0.0.1:{port + 10 + n}:{port + 20 + n}" for n in numbers}
    servers = []
    for n in numbers:
        home = folder / f"zookeeper-{n}"
        config = write_properties(home / "zoo.cfg", {
            "dataDir": home, "clientPort": port + n, "clientPortAddress": "127.0.0.1", "admin.enableServer": "false",
            "4lw.commands.whitelist": "mntr", "tickTime": 2000, "initLimit": 20, "syncLimit": 10, **peers,
        })  # fmt: skip
        (home / "myid").write_text(str(n))
        arguments = ["-Xmx128m", "org.apache.zookeeper.server.quorum.QuorumPeerMain", str(config)]
        servers.append(Node(home, port + n, jars("kafka", "3.9.2"), arguments, "binding to port"))
    return servers


def shell(server: Node, commands: list[str]) -> str:
    """Run commands in ZooKeeper's own client, in one session."""
    client = [*JVM, "-cp", server.classpath, "org.apache.zookeeper.ZooKeeperMain", "-server", server.address]
    script = "".join(f"{command}\n" for command in (*commands, "quit"))
    return subprocess.run(client, input=script, capture_output=True, text=True, timeout=120, check=True).stdout
