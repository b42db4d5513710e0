"""After each poll: every region's rate goes into history, and its highest of each day is kept."""

from datetime import UTC, datetime, timedelta
from typing import Any

from mqconsole.brokers.readings import Snapshot
from mqconsole.clusters.models import Cluster, Region
from mqconsole.monitoring.history.blocks import Scope
from mqconsole.monitoring.history.writing import record
from mqconsole.regions.levels import PEAK_DAYS, levels_of


def note_rates(cluster: Cluster, snapshot: Snapshot, **_: Any) -> None:
    regions = list(cluster.regions.all())
    levels = levels_of(regions)
    figures = {pk: {"tps_in": own.rate.used, "tps_in_complete": own.rate.complete} for pk, own in levels.items()}
    record(cluster, Scope.REGION, snapshot.ends_read_at, figures)

    day = datetime.fromtimestamp(snapshot.ends_read_at, UTC).date()
    today, oldest = day.isoformat(), (day - timedelta(PEAK_DAYS)).isoformat()
    for region in regions:
        rate = levels[region.pk].rate
        if rate.used is not None and rate.used > region.daily_peaks.get(today, -1):
            kept = {date: peak for date, peak in region.daily_peaks.items() if date > oldest}
            Region.objects.filter(pk=region.pk).update(daily_peaks=kept | {today: rate.used})
