"""A poll of a real cluster by a real console, beside the engine's own tool."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.engines import ComparisonCluster
from benchmarks.report import Figure, Target
from benchmarks.usage import cpu_seconds
from tests.services.console import Console
from tests.services.console_client import Client
from tests.waiting import wait

POLLS = 12
LONGEST_POLL_SECONDS = 2
_SEND_EVERY = 0.02
# Each look takes a little of the console's time, so they are no more frequent than catching every poll needs.
_LOOK_EVERY = 0.25


def compare(cluster: ComparisonCluster, folder: Path, interval: float) -> list[Figure]:
    with Console(folder, POLL_SECONDS=interval) as console:
        admin = console.add_user("admin", "admin")
        with _traffic(cluster.send):
            registered = admin.post("clusters/", name="bench", engine=cluster.engine, endpoints=cluster.endpoints)
            watch = _Watch(admin, registered["id"], interval)
            first = watch.next_poll()
            cpu_before = cpu_seconds(console)
            polls = [watch.next_poll() for _ in range(POLLS)]
            cpu = (cpu_seconds(console) - cpu_before) / POLLS
        watch.wait_for_poll_after(datetime.now(UTC))
        ours = {group["name"]: group["lag"] for group in admin.list("groups/") if group["lag_complete"]}

    # The console has stopped, so the tool has the machine and the brokers to itself.
    began = time.monotonic()
    theirs = cluster.lags_by_tool()
    tool_seconds = time.monotonic() - began
    factor = tool_seconds / median(polls)
    return [
        _poll_figure("First poll, which makes every row", first, required=False),
        _poll_figure(f"Poll, median of {POLLS}", median(polls), required=True),
        _poll_figure(f"Poll, worst of {POLLS}", max(polls), required=True),
        Figure("The console's CPU for each interval", f"{cpu:.3f} s"),
        Figure(cluster.tool, f"{tool_seconds:.1f} s"),
        Figure("Times faster than the tool", f"{factor:.0f}", Target(f"{cluster.goal}", factor >= cluster.goal)),
        *agreement(ours, theirs, cluster.groups),
    ]


def _poll_figure(name: str, seconds: float, *, required: bool) -> Figure:
    target = Target(f"under {LONGEST_POLL_SECONDS} s", seconds < LONGEST_POLL_SECONDS, required)
    return Figure(name, f"{seconds:.3f} s", target)


def agreement(ours: Mapping[str, int], theirs: Mapping[str, int], groups: Sequence[str]) -> list[Figure]:
    """A group that either side leaves out counts as a difference. The first few differences follow the count."""
    differing = [name for name in groups if name not in ours or ours[name] != theirs.get(name)]
    target = Target("all", not differing, required=True)
    return [
        Figure("Groups whose lag equals the tool's", f"{len(groups) - len(differing)} of {len(groups)}", target),
        *(Figure(f"  {name}", f"{ours.get(name)}, the tool {theirs.get(name)}") for name in differing[:5]),
    ]


class _Watch:
    def __init__(self, client: Client, cluster_id: int, interval: float) -> None:
        self._client, self._path, self._patience = client, f"clusters/{cluster_id}/", interval + 60
        self._last = self._wait(lambda seen: seen["polled_at"])

    def next_poll(self) -> float:
        """A poll raises `poll_seconds` once more after it has stored, so its time is the last one seen with it."""
        polled_at, looks = self._last["polled_at"], [self._last]

        def superseded(seen: dict[str, Any]) -> bool:
            looks.append(seen)
            return bool(seen["polled_at"] != polled_at)

        self._last = self._wait(superseded)
        finished = looks[-2]
        if finished["status"] != "ok":
            raise RuntimeError(f"A poll that left the cluster {finished['status']} is no measure: {finished}")
        return float(finished["poll_seconds"])

    def wait_for_poll_after(self, moment: datetime) -> None:
        """Wait for one that also began after it."""
        self._wait(
            lambda seen: (datetime.fromisoformat(seen["polled_at"]) - moment).total_seconds() > seen["poll_seconds"]
        )

    def _wait(self, condition: Callable[[dict[str, Any]], object]) -> dict[str, Any]:
        def look() -> dict[str, Any] | None:
            seen: dict[str, Any] = self._client.get(self._path)
            return seen if condition(seen) else None

        found: dict[str, Any] = wait(look, "a poll", self._patience, every=_LOOK_EVERY)
        return found


@contextmanager
def _traffic(send: Callable[[int], None]) -> Iterator[None]:
    """Messages go to one topic after another, so no broker is idle and every poll has figures to change."""
    stop = threading.Event()

    def flow() -> None:
        for number in count():
            send(number)
            if stop.wait(_SEND_EVERY):
                return

    with ThreadPoolExecutor(1) as pool:
        flowing = pool.submit(flow)
        try:
            yield
        finally:
            stop.set()
        flowing.result()
