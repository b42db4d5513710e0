"""The saved state: one SQLite file, written before each answer, so that even kill -9 loses nothing acknowledged."""

import json
import sqlite3
from pathlib import Path

from mqconsole.simulator import documents
from mqconsole.simulator.errors import SimulatorError
from mqconsole.simulator.model.cluster import Cluster, Journal

FORMAT = 2
STATE_FILE = "state.sqlite3"
_SCHEMA = f"""
BEGIN;
CREATE TABLE clusters (name TEXT PRIMARY KEY, document TEXT);
CREATE TABLE topics (cluster TEXT, name TEXT, id TEXT, document TEXT, PRIMARY KEY (cluster, name));
CREATE TABLE groups (cluster TEXT, name TEXT, document TEXT, PRIMARY KEY (cluster, name));
CREATE TABLE messages (
    topic TEXT, broker TEXT, number INTEGER, position INTEGER, key BLOB, value BLOB, envelope TEXT,
    PRIMARY KEY (topic, broker, number, position)
);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Store:
    def __init__(self, folder: Path) -> None:
        path = folder / STATE_FILE
        try:
            self._database = sqlite3.connect(path, timeout=0)
            # The exclusive lock is also what keeps a second simulator out of the folder.
            self._database.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"
            )
            (found,) = self._database.execute("PRAGMA user_version").fetchone()
            if not found:
                self._database.executescript(_SCHEMA)
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise SimulatorError(f"Another simulator is running in {folder}.") from error
            raise SimulatorError(f"{path} can't be used ({error}). Delete it to start afresh.") from error
        if found not in (0, FORMAT):
            raise SimulatorError(
                f"{path} has format {found}, and this version reads {FORMAT}. Delete it to start afresh."
            )

    def close(self) -> None:
        self._database.close()

    def load(self, cluster: Cluster) -> bool:
        """False if the cluster has never been saved."""
        query, name = self._database.execute, (cluster.spec.name,)
        core = query("SELECT document FROM clusters WHERE name = ?", name).fetchone()
        if not core:
            return False
        documents.load_core(cluster, json.loads(core[0]))
        for (document,) in query("SELECT document FROM topics WHERE cluster = ?", name):
            documents.load_topic(cluster, json.loads(document))
        for (document,) in query("SELECT document FROM groups WHERE cluster = ?", name):
            documents.load_group(cluster, json.loads(document))
        for topic, broker, number, offset, key, value, envelope in query(
            "SELECT messages.* FROM messages JOIN topics ON topic = id WHERE cluster = ? ORDER BY position", name
        ):
            log = cluster.topics_by_id[topic].partitions[broker or None, number].log
            log.hold(documents.load_message(offset, key, value, json.loads(envelope)))
            cluster.clock.latest = max(cluster.clock.latest, log.produced[-1].stored_at)
        cluster.journal = Journal()
        return True

    def save(self, cluster: Cluster) -> None:
        journal, name, write = cluster.journal, cluster.spec.name, self._database.execute
        if not (journal.core or journal.topics or journal.groups or journal.appended):
            return
        cluster.journal = Journal()
        with self._database:
            if journal.core:
                write("REPLACE INTO clusters VALUES (?, ?)", (name, json.dumps(documents.dump_core(cluster))))
            self._database.executemany(
                "INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?)",
                (
                    (topic, broker or "", number, m.offset, m.key, m.value, json.dumps(documents.dump_envelope(m)))
                    for topic, (broker, number), m in journal.appended
                ),
            )
            for topic_name in journal.topics:
                self._save_topic(cluster, topic_name)
            for group_name in journal.groups:
                if group := cluster.groups.get(group_name):
                    write(
                        "REPLACE INTO groups VALUES (?, ?, ?)",
                        (name, group_name, json.dumps(documents.dump_group(group))),
                    )
                else:
                    write("DELETE FROM groups WHERE cluster = ? AND name = ?", (name, group_name))

    def _save_topic(self, cluster: Cluster, name: str) -> None:
        query, key = self._database.execute, (cluster.spec.name, name)
        topic = cluster.topics.get(name)
        for topic_id, broker, number in query(
            "SELECT DISTINCT id, broker, number FROM topics JOIN messages ON topic = id WHERE cluster = ? AND name = ?",
            key,
        ).fetchall():
            partition = topic.partitions.get((broker or None, number)) if topic and topic.id == topic_id else None
            query(
                "DELETE FROM messages WHERE topic = ? AND broker = ? AND number = ? AND position < ?",
                (topic_id, broker, number, partition.log.floor if partition else float("inf")),
            )
        if topic:
            query("REPLACE INTO topics VALUES (?, ?, ?, ?)", (*key, topic.id, json.dumps(documents.dump_topic(topic))))
        else:
            query("DELETE FROM topics WHERE cluster = ? AND name = ?", key)
