"""Where a topic is no longer what was approved."""

from django.utils.translation import gettext as _

from mqconsole.clusters.values import same_value
from mqconsole.monitoring.models import Topic
from mqconsole.topics.models import registration_of


def drift_of(topic: Topic) -> list[str]:
    registration = registration_of(topic)
    if registration is None or topic.gone_at:
        return []
    # On RocketMQ no number of replicas is approved, so none is compared.
    counts = (
        (_("Partitions"), registration.partitions, topic.partitions),
        (_("Replicas"), registration.replicas, topic.replicas),
    )
    differences: list[tuple[str, object, object]] = [row for row in counts if row[1] not in (None, row[2])]
    for name, approved in registration.config.items() if topic.settings else ():
        found = (topic.settings or {}).get(name, [None])[0]
        if not same_value(approved, found):
            differences.append((name, approved, found))
    text = _("%(what)s: %(found)s, but %(approved)s was approved.")
    return [text % {"what": what, "approved": approved, "found": found} for what, approved, found in differences]
