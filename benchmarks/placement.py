"""Placing the largest topic that can be asked for on the largest cluster that we state."""

import time
from statistics import median

from benchmarks.report import Figure, Target
from mqconsole.topics.planning.placement import Broker, place

PARTITIONS, BROKERS, COPIES, RUNS = 10_000, 200, 3, 5


def measure_placement() -> list[Figure]:
    """Two brokers on each host, ten racks, and unequal loads."""
    brokers = [Broker(str(n), f"h{n // 2}", f"r{n // 2 % 10}", n * 7 % 90, n * 13 % 270) for n in range(BROKERS)]
    seconds = []
    for run in range(RUNS):
        began = time.perf_counter()
        place(brokers, PARTITIONS, COPIES, seed=f"topic-{run}")
        seconds.append(time.perf_counter() - began)
    return [
        Figure(f"median of {RUNS}", f"{median(seconds):.2f} s"),
        Figure("slowest", f"{max(seconds):.2f} s", Target("under 1 s", max(seconds) < 1, required=True)),
    ]
