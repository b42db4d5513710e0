from django.db import models


class Lease(models.Model):
    """The right to do one piece of work. It lapses by itself when its holder dies."""

    key = models.CharField(max_length=400, primary_key=True)
    holder = models.UUIDField()
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.key
