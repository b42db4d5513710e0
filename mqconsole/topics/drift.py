"""Where a topic is no longer what was approved."""

from typing import NamedTuple

from django.utils.translation import gettext as _

from mqconsole.clusters.values import same_value
from mqconsole.monitoring.models import Topic
from mqconsole.topics.models import registration_of

PARTITIONS, REPLICAS = "partitions", "replicas"


class Difference(NamedTuple):
    # One of the two above, or a setting's name.
    what: str
    approved: object
    found: object

    def __str__(self) -> str:
        what = {PARTITIONS: _("Partitions"), REPLICAS: _("Replicas")}.get(self.what, self.what)
        return _("%(what)s: %(found)s, but %(approved)s was approved.") % {**self._asdict(), "what": what}


def differences_of(topic: Topic) -> list[Difference]:
    registration = registration_of(topic)
    if registration is None or topic.gone_at:
        return []
    # On RocketMQ no number of replicas is approved, so none is compared.
    counts = (
        Difference(PARTITIONS, registration.partitions, topic.partitions),
        Difference(REPLICAS, registration.replicas, topic.replicas),
    )
    differences = [count for count in counts if count.approved not in (None, count.found)]
    for name, approved in registration.config.items() if topic.settings else ():
        found = (topic.settings or {}).get(name, [None])[0]
        if not same_value(approved, found):
            differences.append(Difference(name, approved, found))
    return differences


def drift_of(topic: Topic) -> list[str]:
    return [str(difference) for difference in differences_of(topic)]
