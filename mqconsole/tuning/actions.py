"""What a job and the polls store about changed settings."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.utils import timezone

from mqconsole.brokers.readings import Settings
from mqconsole.clusters.models import Cluster, Node
from mqconsole.core.announce import announce
from mqconsole.monitoring.polling.settings import stored_form
from mqconsole.tuning.models import PendingRestart
from mqconsole.workflow.models import Request


@transaction.atomic
def await_restart(node: Node, running: Mapping[str, str], started_at: float, request: Request) -> None:
    """A setting that already waits keeps its `running_value`: that is still what the process started with."""
    node.pending_restarts.exclude(started_at=started_at).delete()
    for name, value in running.items():
        defaults = {"running_value": value, "started_at": started_at, "request": request}
        node.pending_restarts.update_or_create(name=name, defaults={"request": request}, create_defaults=defaults)


@transaction.atomic
def store_settings(node: Node, settings: Settings) -> None:
    fresh = {"settings": stored_form(settings), "settings_problem": "", "settings_read_at": timezone.now()}
    Node.objects.filter(pk=node.pk).update(**fresh)
    for waiting in node.pending_restarts.all():
        if waiting.name in settings and settings[waiting.name].value == waiting.running_value:
            waiting.delete()
    announce(node.cluster.subject)


def notice_restarts(*, cluster: Cluster, reached: bool, **_: Any) -> None:
    """After a poll. A restart can fall between two polls, so the nodes that wait for one are asked."""
    rows = PendingRestart.objects.filter(node__cluster=cluster, node__polled_up=True)
    if not reached or not (waiting := list(rows.values_list("pk", "node__key", "started_at"))):
        return
    with cluster.open_driver() as driver:
        starts = driver.read_start_times({key for _pk, key, _at in waiting})
    if over := [pk for pk, key, started_at in waiting if starts.get(key, started_at) != started_at]:
        PendingRestart.objects.filter(pk__in=over).delete()
        announce(cluster.subject)
