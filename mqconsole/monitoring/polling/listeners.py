from collections.abc import Callable

from django.dispatch import Signal

from mqconsole.clusters.models import Cluster

# Sent after a poll is stored and while its lease is held, with `cluster` (as now stored), `snapshot` and `reached`.
# A listener that fails is logged and stops neither the poll nor the others. Slow work belongs in a task.
polled = Signal()

# Each says whether a cluster is degraded by something that a listener found, and that no snapshot shows.
WEAKNESSES: list[Callable[[Cluster], bool]] = []
