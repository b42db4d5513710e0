"""One object's figures over a stretch of time."""

from dataclasses import dataclass

import numpy as np
from django.db.models import Q

from mqconsole.clusters.models import stale_after
from mqconsole.monitoring.history.blocks import COMPACTED_WIDTH, OPEN_WIDTH, SCALES, Block, Quality, Scope, metrics_of
from mqconsole.monitoring.models import HistoryBlock
from mqconsole.monitoring.packing import Integers

MAX_POINTS = 720


@dataclass(frozen=True)
class Series:
    # None is a gap. Where `complete` is false, the value is a lower bound.
    values: list[float | None]
    complete: list[bool]


@dataclass(frozen=True)
class History:
    times: list[float]
    series: dict[str, Series]


def read_history(cluster_id: int, scope: Scope, object_id: int, since: float, until: float) -> History:
    """Past MAX_POINTS samples, a point is the peak of its stretch."""
    metrics = metrics_of(scope)
    times, values, qualities = _samples(cluster_id, scope, object_id, since, until)
    longest_step = stale_after().total_seconds() * 1000
    if times.size > MAX_POINTS:
        step = int(times[-1] - times[0]) // MAX_POINTS + 1
        starts = np.unique((times - times[0]) // step, return_index=True)[1]
        known = np.maximum.reduceat(qualities, starts, axis=1) > Quality.UNKNOWN
        qualities = np.maximum(np.minimum.reduceat(qualities, starts, axis=1), known * Quality.PARTIAL)
        times, values = times[starts], np.maximum.reduceat(values, starts, axis=1)
        longest_step += step
    # Where no poll was stored, say so, or a chart would draw a line across.
    gaps = np.flatnonzero(np.diff(times) > longest_step) + 1
    times = np.insert(times, gaps, (times[gaps - 1] + times[gaps]) // 2)
    values, qualities = (np.insert(array, gaps, 0, axis=1) for array in (values, qualities))
    series = {}
    for metric, own, quality in zip(metrics, values.tolist(), qualities.tolist(), strict=True):
        scale = SCALES[metric]
        figures = [
            None if not known else value if scale == 1 else value / scale
            for value, known in zip(own, quality, strict=True)
        ]
        series[metric] = Series(figures, [grade == Quality.COMPLETE for grade in quality])
    return History((times / 1000).tolist(), series)


def _samples(
    cluster_id: int, scope: Scope, object_id: int, since: float, until: float
) -> tuple[Integers, Integers, Integers]:
    # Each side of the OR names the whole index, or SQLite scans the cluster's history.
    own = {"cluster_id": cluster_id, "scope": scope, "last_at__gte": since, "first_at__lte": until}
    stored = HistoryBlock.objects.filter(
        Q(compacted__in=[False], bucket=object_id // OPEN_WIDTH, **own)
        | Q(compacted__in=[True], bucket=object_id // COMPACTED_WIDTH, **own)
    )
    metrics = metrics_of(scope)
    nothing = np.zeros((len(metrics), 0), np.int64)
    times, values, qualities = [nothing[0]], [nothing], [nothing]
    for data in stored.values_list("data", flat=True):
        block = Block.unpack(data)
        position = block.ids.searchsorted(object_id)
        if position < block.ids.size and block.ids[position] == object_id:
            times.append(block.times)
            values.append(block.values[:, position].copy())
            qualities.append(block.qualities[:, position].copy())
    all_times = np.concatenate(times)
    order = all_times.argsort()
    order = order[(all_times[order] >= since * 1000) & (all_times[order] <= until * 1000)]
    return all_times[order], np.hstack(values)[:, order], np.hstack(qualities)[:, order]
