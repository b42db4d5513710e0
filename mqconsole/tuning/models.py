from django.db import models

from mqconsole.clusters.models import Node
from mqconsole.workflow.models import Request


class PendingRestart(models.Model):
    """A broker shows a changed setting at once, even one that it goes on ignoring until it restarts."""

    node = models.ForeignKey(Node, models.CASCADE, related_name="pending_restarts")
    name = models.CharField(max_length=200)
    running_value = models.CharField(max_length=200)
    # When the process that has this value started, by its own clock.
    started_at = models.FloatField()
    request = models.ForeignKey(Request, models.CASCADE, related_name="+")

    class Meta:
        ordering = ["node_id", "name"]
        constraints = [models.UniqueConstraint(fields=["node", "name"], name="one_pending_restart_a_setting")]

    def __str__(self) -> str:
        return f"{self.name} on {self.node}"
