"""After each poll: every region's rate goes into history, and its highest of each day is kept."""

from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from mqconsole.brokers.readings import Snapshot
from mqconsole.clusters.models import Cluster, Region
from mqconsole.monitoring.history.blocks import Scope
from mqconsole.monitoring.history.writing import blocks_of_poll
from mqconsole.monitoring.models import HistoryBlock
from mqconsole.monitoring.totals import Totals
from mqconsole.regions.levels import PEAK_DAYS, levels_of


def note_rates(cluster: Cluster, snapshot: Snapshot, **_: Any) -> None:
    regions = list(cluster.regions.all())
    levels = levels_of(regions)
    rates = [levels[region.pk].rate for region in regions]
    totals = Totals(np.array([rate.used for rate in rates], float), np.array([rate.complete for rate in rates], bool))
    ids = [region.pk for region in regions]
    HistoryBlock.objects.bulk_create(
        blocks_of_poll(cluster, Scope.REGION, snapshot.ends_read_at, ids, {"tps_in": totals})
    )

    day = datetime.fromtimestamp(snapshot.ends_read_at, UTC).date()
    today, oldest = day.isoformat(), (day - timedelta(PEAK_DAYS)).isoformat()
    for region, rate in zip(regions, rates, strict=True):
        if rate.used is not None and rate.used > region.daily_peaks.get(today, -1):
            kept = {date: peak for date, peak in region.daily_peaks.items() if date > oldest}
            Region.objects.filter(pk=region.pk).update(daily_peaks=kept | {today: rate.used})
